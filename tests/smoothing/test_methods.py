import numpy as np
import pytest
from corpora import corpora, orders, sentences, zipf_corpus
from hypothesis import given
from nltk import FreqDist, SimpleGoodTuringProbDist
from pytest import approx
from reference import Reference

import ngramkit as nk
from ngramkit import smoothing as sm
from ngramkit.smoothing.common import held_out
from ngramkit.smoothing.method_names import METHODS
from ngramkit.study import SMOOTHED

# Maximum entropy has a reference of its own, in test_maximum_entropy.py.
IN_CLOSED_FORM = [name for name in METHODS if name != "maximum-entropy"]

# In T, a is followed by b and c once each. Unigram counts: a 2, b 2, c 2, </s> 3.
# Bigram counts of counts: n1 = 5, n2 = 2. Words seen before each word: a 1, b 2, c 2, </s> 2.
BY_HAND = [
    ("mle", 1 / 2, 0),
    ("laplace", (1 + 1) / (2 + 5), 1 / (2 + 5)),
    (sm.Laplace(0.5), (1 + 0.5) / (2 + 2.5), 0.5 / (2 + 2.5)),
    ("uniform-interpolation", 0.9 / 2 + 0.1 / 5, 0.1 / 5),
    ("stupid-backoff", 1 / 2, 0.4 * 2 / 9),
    ("jelinek-mercer", 0.5 / 2 + 0.5 * (0.5 * 2 / 9 + 0.5 / 5), 0.5 * (0.5 * 2 / 9 + 0.5 / 5)),
    ("witten-bell", (1 + 2 * (2 + 4 / 5) / 13) / 4, 2 * (2 + 4 / 5) / 13 / 4),
    # D = 5/9 for bigrams, and 0.5 for unigrams, which have no singleton.
    ("absolute", (4 / 9) / 2 + 5 / 9 * (1.5 + 2 / 5) / 9, 5 / 9 * (1.5 + 2 / 5) / 9),
    # Discounts 0.5 and 1: the unigrams keep 3.5 of 7, so each word also gets 0.5 / 5.
    ("kneser-ney", 0.5 / 2 + 0.5 * (1 / 7 + 0.1), 0.5 * (0.5 / 7 + 0.1)),
    # D = 5/9 for bigrams and 1/7 for unigrams.
    (
        sm.KneserNey(modified=False),
        2 / 9 + 5 / 9 * (13 / 7 + 4 / 35) / 7,
        5 / 9 * (6 / 7 + 4 / 35) / 7,
    ),
    # d1 = 2 n2 / n1 = 0.8. Unigrams give up 0.5 each, so b and c hold 3/9 and a holds 1.5/9.
    ("katz", 0.8 / 2, 0.2 * (1.5 / 9) / (1 - 3 / 9)),
    # Z = 5 and 2, so r* = 0.8 and 3 (2/3)^log2(2.5), scaled to sum to 4; 13 unseen share 5.
    # That 5/13 is above half of a singleton's r*, so is held there: b and c 1 each, the rest 1/2.
    ("good-turing", 1 / 3.5, 0.5 / 3.5),
]


@pytest.mark.parametrize(("method", "seen", "unseen"), BY_HAND)
def test_by_hand(tiny, method, seen, unseen):
    model = nk.NgramModel(tiny, method, order=2)
    assert model.prob("b", "a") == approx(seen)
    assert model.prob("a", "a") == approx(unseen)


def assert_agrees(corpus, order, method, probes):
    model = nk.NgramModel(nk.NgramCounter(corpus, order), method)
    reference = Reference(corpus, order, method)
    for probe in probes:
        assert model.log10prob(probe) == approx(reference.log10prob(probe), rel=1e-5, abs=1e-6)
        for context in [], probe, probe[:1], ["<s>"], ["<s>", *probe[:2]]:
            expected = [reference.prob(word, context) for word in model.vocabulary]
            assert model.distribution(context) == approx(expected, rel=1e-5)
            assert model.prob(probe[0], context) == approx(
                reference.prob(probe[0], context), rel=1e-5
            )


@pytest.mark.parametrize("method", IN_CLOSED_FORM)
@given(corpus=corpora, order=orders, probe=sentences)
def test_agrees_with_the_reference(method, corpus, order, probe):
    assert_agrees(corpus, order, method, [probe, corpus[0]])


@pytest.mark.parametrize("method", IN_CLOSED_FORM)
def test_agrees_with_the_reference_where_discounts_are_estimated(method):
    corpus = zipf_corpus(1)
    assert_agrees(corpus, 4, method, corpus[:4] + zipf_corpus(2, 4, types=900))


@pytest.mark.parametrize("method", SMOOTHED)
@given(corpus=corpora, order=orders, probe=sentences)
def test_every_word_is_possible_and_they_sum_to_one(method, corpus, order, probe):
    model = nk.NgramModel(nk.NgramCounter(corpus, order), method)
    for context in probe, corpus[0], ["<s>", *corpus[0][:2]], ["new"], ["</s>"]:
        probabilities = model.distribution(context)
        assert probabilities.min() > 0 and probabilities.sum() == approx(1)


def test_gale_and_sampsons_estimates_by_hand():
    """n_1 = 400, n_2 = 40 and n_3 = 20, so Z_r = n_r and N = 540. </s> is one of the singletons.

    The line has the slope -2.79, and gives 1* = 0.289 and 2* = 0.968. Turing's 1* = 2 * 40 / 400
    differs from that by more than 1.96 * 0.033, and is used. His 2* = 3 * 20 / 40 is within
    1.96 * 0.41, so from there on the line's are. All are then scaled to sum to N - n_1.
    """
    words = [f"{r}-{n}" for r, size in {1: 399, 2: 40, 3: 20}.items() for n in range(size)]
    text = [[word for word in words for _ in range(int(word[0]))]]
    slope = np.polyfit(np.log([1, 2, 3]), np.log([400, 40, 20]), 1)[0]
    smoothed = np.array([0.2, 3 * (3 / 2) ** slope, 4 * (4 / 3) ** slope])
    smoothed *= 140 / (smoothed @ [400, 40, 20])
    model = nk.NgramModel(nk.NgramCounter(text, 1), "good-turing")
    assert [model.prob(word) for word in ("1-0", "2-0", "3-0")] == approx(smoothed / 540)
    assert model.prob("<unk>") == approx(400 / 540)


def test_good_turing_gives_unknown_words_the_singletons_share(austen):
    singletons = austen[1].counts_of_counts()[1] / austen.tokens
    assert nk.NgramModel(austen, "good-turing", order=1).prob("<unk>") == approx(singletons)


def test_a_long_dev_text_is_sampled_evenly(austen, monkeypatch):
    """Its sentences are all of one length, so a sample at a fixed stride could miss a position."""
    lines = map(str.split, nk.example.DEV1.read_text().splitlines())
    dev = [words[:3] for words in lines if len(words) > 2]
    whole = nk.NgramModel(austen, "jelinek-mercer", order=2, dev=dev).info()["parameters"][
        "weights"
    ]
    monkeypatch.setattr(held_out, "MAX_ENTRIES", 14_000)  # A quarter of the tokens.
    sampled = nk.NgramModel(austen, "jelinek-mercer", order=2, dev=dev).info()["parameters"][
        "weights"
    ]
    assert sampled != whole and sampled == approx(whole, abs=0.02)


def test_good_turing_unigrams_agree_with_nltk(austen):
    counts = FreqDist({word: count for (word,), count in austen[1].items()})
    unseen = [f"unseen{n}" for n in range(99_999)]
    theirs = SimpleGoodTuringProbDist(counts, bins=len(counts) + len(unseen) + 1)
    counter = nk.NgramCounter(nk.example.TRAIN, 1, vocabulary=[*counts, *unseen])
    ours = nk.NgramModel(counter, "good-turing")
    for word in "the", "Emma", "1816]", "shrubbery", "unseen0":
        assert ours.prob(word) == approx(theirs.prob(word), rel=1e-4)


def test_jelinek_mercer_weights_fitted_on_dev_text_are_a_maximum():
    counter, dev = nk.NgramCounter(nk.example.TRAIN, 3), nk.example.DEV1
    fitted = nk.NgramModel(counter, "jelinek-mercer", dev=dev)
    weights = np.array(fitted.info()["parameters"]["weights"])
    for step in [*np.eye(3) * 0.01, *np.eye(3) * -0.01]:
        nearby = nk.NgramModel(counter, sm.JelinekMercer(weights + step))
        assert fitted.evaluate(dev).perplexity < nearby.evaluate(dev).perplexity


def test_stupid_backoff_says_that_it_is_no_distribution(tiny):
    model = nk.NgramModel(tiny, "stupid-backoff")
    with pytest.warns(nk.NgramWarning, match="not a distribution"):
        model.evaluate(["a b"])


def test_a_method_that_keeps_too_much_is_refused(tiny):
    class Greedy(sm.Interpolated):
        def keep(self, ngrams):
            return ngrams.counts / 2

    with pytest.raises(nk.NgramError, match="Greedy.keep must return probabilities"):
        nk.NgramModel(tiny, Greedy())


@pytest.mark.parametrize(
    "make",
    [
        lambda: sm.Laplace(0),
        lambda: sm.UniformInterpolation(0),
        lambda: sm.Katz(0.5),
        lambda: sm.AbsoluteDiscounting(2),
        lambda: sm.KneserNey(discounts=[0.5, 3, 1]),
        lambda: sm.JelinekMercer(1),
        lambda: sm.StupidBackoff(-1),
    ],
)
def test_parameters_that_would_break_a_distribution_are_refused(make):
    with pytest.raises(nk.NgramError):
        make()
