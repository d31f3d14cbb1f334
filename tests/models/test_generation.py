from collections import Counter

import numpy as np
import pytest
from corpora import zipf_corpus
from scipy.stats import chisquare

import ngramkit as nk
from ngramkit.smoothing.method_names import METHODS

COUNTER = nk.NgramCounter(zipf_corpus(0, types=40), 3, min_count=12)
RESHAPINGS = [
    {"temperature": 0.6},
    {"temperature": 3},
    {"top_k": 7},
    {"top_p": 0.85},
    {"top_p": 0.6, "temperature": 1.5},
    {"top_k": 25, "top_p": 0.9, "temperature": 0.8},
]


def allowed(model, context, temperature=1, top_k=None, top_p=1):
    """The next word's probabilities, by the definitions. Ties go to the earlier word."""
    pairs = zip(model.vocabulary, model.distribution(context)[:-1], strict=False)
    ranked = sorted(pairs, key=lambda pair: -pair[1])[:top_k]
    weights = np.array([p for _, p in ranked]) ** (1 / temperature)
    if top_p < 1:
        weights *= weights.cumsum() - weights < top_p * weights.sum() * (1 - 1e-7)
    return dict(zip(dict(ranked), weights / weights.sum(), strict=True))


def assert_drawn_from(drawn, probabilities):
    """A chi-squared test, with the rare outcomes pooled."""
    observed, size = Counter(drawn), len(drawn)
    assert all(probabilities.get(outcome, 0) > 0 for outcome in observed)
    common = [outcome for outcome, p in probabilities.items() if p * size >= 10]
    found, expected = [observed[o] for o in common], [probabilities[o] * size for o in common]
    if size - sum(expected) > 1e-3:
        found, expected = [*found, size - sum(found)], [*expected, size - sum(expected)]
    expected = np.multiply(expected, sum(found) / sum(expected))  # They differ by rounding.
    assert len(found) == 1 or chisquare(found, expected).pvalue > 1e-4


def assert_samples_exactly(model, prompt, count, **options):
    expected = {}
    for first, p in allowed(model, f"<s> {prompt}", **options).items():
        if p and first != "</s>":
            for second, q in allowed(model, f"<s> {prompt} {first}", **options).items():
                expected[f"{prompt} {first} {second}".removesuffix(" </s>").strip()] = p * q
        elif p:
            expected[prompt] = p
    drawn = model.generate(count, prompt=prompt, seed=0, max_words=2, **options)
    assert_drawn_from(drawn, expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", [1, 2, 3])
def test_sampling_is_exact(method, order):
    model = nk.NgramModel(COUNTER, method, order=order)
    for prompt in ["w1"] if method == "mle" else ["", "w1 w2", "unseen"]:
        assert_samples_exactly(model, prompt, 40_000)


@pytest.mark.slow
@pytest.mark.hypothesis  # So that it also runs with bounds checks.
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", [1, 2, 3])
def test_sampling_is_exact_under_every_option(method, order):
    model = nk.NgramModel(COUNTER, method, order=order)
    for options in RESHAPINGS:
        for prompt in ["w1"] if method == "mle" else ["w1 w2", "unseen"]:
            assert_samples_exactly(model, prompt, 8000, **options)


def test_a_mixture_samples_exactly():
    by_order = nk.Evaluator.by_order(COUNTER).mixture([0.1, 0.2, 0.3, 0.4])
    other_words = nk.NgramModel(nk.NgramCounter(["w1 x y", "x w2", "z"], 2), "laplace")
    unnormalised = nk.NgramModel(COUNTER, "stupid-backoff")
    no_answers = nk.Mixture.even([nk.NgramModel(COUNTER, "mle")])
    cache = nk.tuning.CacheModel(nk.tuning.Corpus(["w1 w2"]))
    nested = nk.Mixture([by_order, other_words, unnormalised, no_answers], [1, 2, 2, 1])
    for model in by_order, nested, no_answers:
        for prompt in "w2", "unseen":
            assert_samples_exactly(model, prompt, 30_000)
    assert_samples_exactly(nk.Mixture.even([cache, other_words]), "w2", 2000)
    for options in RESHAPINGS:
        assert_samples_exactly(nested, "w2", 500, **options)
    assert nested.generate(1500, seed=1)[:5] == nested.generate(5, seed=1)


@pytest.mark.parametrize("options", [{"temperature": 0}, {"top_p": 1e-9}, {"temperature": 1e-6}])
def test_the_limits_are_greedy(austen_model, options):
    words = ["<s>", "she"]
    for _ in range(2):
        words.append(austen_model.predict(words, 1)[0][0])
    assert austen_model.generate(prompt="she", max_words=2, **options) == [" ".join(words[1:])]


def test_a_sentence_goes_on_from_a_context_with_only_unknown_followers():
    """Starting it again would make such sentences too rare."""
    lines = ["a rare", "a odd", "b", "b"]
    model = nk.NgramModel(nk.NgramCounter(lines, 2, min_count=2), "mle")
    first_words = [line[0] for line in model.generate(2000, seed=0, max_words=2)]
    assert_drawn_from(first_words, {"a": 0.5, "b": 0.5})


def test_rankings_are_dropped_when_they_fill_their_room(monkeypatch):
    expected = nk.NgramModel(COUNTER).generate(200, seed=0, top_p=0.9)
    monkeypatch.setattr("ngramkit.engine.sampling.rankings._ROOM", 0)
    assert nk.NgramModel(COUNTER).generate(200, seed=0, top_p=0.9) == expected


@pytest.mark.parametrize(
    ("options", "weights"),
    [
        ({"temperature": 0.5}, [25, 9, 4]),
        ({"top_k": 2}, [5, 3, 0]),
        ({"top_p": 0.8}, [5, 3, 0]),
        ({"top_p": 0.7, "temperature": 2}, [5**0.5, 3**0.5, 0]),
    ],
)
def test_reshaping(options, weights):
    model = nk.NgramModel(nk.NgramCounter(list("aaaaabbbcc"), 2), "mle")
    expected = dict(zip("abc", np.divide(weights, sum(weights)), strict=True))
    assert_drawn_from(model.generate(2000, seed=0, **options), expected)
    assert set(model.generate(5, temperature=0)) == {"a"}


def test_seeds(austen_model):
    first = austen_model.generate(1500, seed=1)
    assert first[:5] == austen_model.generate(5, seed=1) != austen_model.generate(5, seed=2)
    assert len(set(first)) > 1400


def test_text_begins_with_the_prompt_and_has_no_markers():
    counter = nk.NgramCounter(
        ["She was here. He was not. She left."], tokenizer="prose", min_count=2
    )
    for line in nk.NgramModel(counter).generate(200, prompt="<s> Zoë was", seed=0, max_words=4):
        assert line.startswith("Zoë was") and "<" not in line and len(line.split()) <= 6


def test_an_unseen_prompt_backs_off_even_without_smoothing(tiny):
    assert set(nk.NgramModel(tiny, "mle").generate(20, prompt="z a", max_words=1, seed=0)) == {
        "z a b",
        "z a c",
    }


def test_min_words_passes_over_short_sentences(austen_model):
    drawn = austen_model.generate(200, seed=1)
    long = [sentence for sentence in drawn if len(sentence.split()) >= 20]
    assert austen_model.generate(5, seed=1, min_words=20) == long[:5]


@pytest.mark.parametrize("tokenizer", ["whitespace", "character"])
def test_unlike_passes_over_copies(tokenizer):
    text = ["a b c d e f g h i j", "x b c d e f g h y", "x b z"]
    order = 2 if tokenizer == "whitespace" else 3
    model = nk.NgramModel(nk.NgramCounter(text, order, tokenizer=tokenizer), "mle")
    # Of the six possible, the others are in the text or share eight words with it.
    assert set(model.generate(30, seed=0, unlike=text)) == {"a b z"}
    assert set(model.generate(9, seed=0, unlike=text[:1], prompt="a b c d e f g h")) == {
        "a b c d e f g h y"
    }


def test_it_says_so_if_too_few_pass():
    model = nk.NgramModel(nk.NgramCounter(["a"] * 400 + ["b c"], 2), "mle")
    with pytest.warns(nk.NgramWarning, match="of 2,000 sentences drawn"):
        assert 0 < len(model.generate(20, seed=0, min_words=2)) < 20
    with pytest.raises(nk.NgramError, match="0 were unlike the text"):
        model.generate(unlike=["a", "b c"])
