import math

import numpy as np
import pytest
from corpora import zipf_corpus
from pytest import approx

import ngramkit as nk

BIGRAM = [0.1, 0, 0.9, 0, 0, 0]
NOVELS = [
    (
        nk.example.DEV1,
        90_664,
        7_092,
        448.416,
        252.793,
        -10.58979,
        -10.32994,
        [782, 3895, 7169, 8450, 8701],
    ),
    (
        nk.example.DEV2,
        231_681,
        50_428,
        1790.088,
        416.268,
        -13.42454,
        -12.70148,
        [2177, 6193, 8786, 9354, 9411],
    ),
]


@pytest.mark.parametrize("figures", NOVELS)
def test_the_novels(austen, austen_model, figures):
    """The perplexities are lmplz's."""
    text, tokens, oov, perplexity, without_oov, of_matrix, of_mixture, unknown = figures
    result = austen_model.evaluate(text)
    assert (len(austen.vocabulary), result.tokens, result.oov) == (24_068, tokens, oov)
    assert result.perplexity == approx(perplexity, abs=1e-3)
    assert result.perplexity_without_oov == approx(without_oov, abs=1e-3)
    assert [round(10_000 * share) for share in result.unknown_fraction] == unknown

    evaluator = nk.Evaluator.by_order(austen)
    matrix = evaluator.matrix(text)
    assert matrix.unknown_fraction == result.unknown_fraction
    assert matrix.average_log_likelihood(BIGRAM) == approx(of_matrix, abs=1e-5)
    mixed = evaluator.mixture(BIGRAM).evaluate(text)
    assert mixed.average_log_likelihood == approx(of_mixture, abs=1e-5)


def test_the_matrix_by_hand():
    matrix = nk.Evaluator.by_order(nk.NgramCounter(["a b", "a c", "b c"], 3)).matrix(
        ["a z", "", "b"]
    )
    frame = matrix.to_frame()
    assert list(frame.columns) == ["uniform", "1-gram", "2-gram", "3-gram"]
    assert list(frame.index) == [(0, "a"), (0, "z"), (0, "</s>"), (1, "b"), (1, "</s>")]
    expected = [
        [1 / 5, 2 / 9, 2 / 3, 2 / 3],
        [1 / 5, 0, 0, 0],
        [1 / 5, 3 / 9, 0, 0],
        [1 / 5, 2 / 9, 1 / 3, 1 / 3],
        [1 / 5, 3 / 9, 1 / 2, 0],
    ]
    assert matrix.values == approx(np.array(expected))
    assert matrix.unknown_fraction == approx([1 / 5, 2 / 5, 3 / 5])
    assert matrix.perplexity([1, 0, 0, 0]) == approx(5)
    assert matrix.perplexity([0, 1, 0, 0]) == math.inf


@pytest.mark.parametrize("weights", [[1], [0] * 6, [2, -1, 0, 0, 0, 0], [math.nan] * 6])
def test_bad_weights(tiny, weights):
    with pytest.raises(nk.NgramError, match="weights"):
        nk.Evaluator.by_order(tiny).matrix(["a"]).perplexity(weights)


def test_em_climbs_to_a_maximum():
    matrix = nk.Evaluator.by_order(nk.NgramCounter(zipf_corpus(1), 3)).matrix(zipf_corpus(2))
    likelihoods = [matrix.average_log_likelihood(weights) for weights in matrix.weight_history()]
    assert likelihoods == sorted(likelihoods)
    for other in np.random.default_rng(0).dirichlet(np.ones(4), 50):
        nearby = 0.9 * matrix.fit_weights() + 0.1 * other
        assert matrix.average_log_likelihood(nearby) < likelihoods[-1]


def test_a_mixture_drops_the_parts_that_have_not_seen_the_context(tiny):
    mixture = nk.Evaluator.by_order(tiny).mixture([0.2, 0.2, 0.6, 0, 0, 0])
    assert mixture.prob("b", "a") == approx(0.2 / 5 + 0.2 * 2 / 9 + 0.6 / 2)
    assert mixture.prob("b", "z") == approx(0.5 / 5 + 0.5 * 2 / 9)
    assert mixture.distribution("z").sum() == approx(1)
    assert nk.Evaluator.by_order(tiny).mixture([0, 0, 1, 0, 0, 0]).prob("a", "z") == approx(1 / 5)


def test_detail(tiny):
    model = nk.NgramModel(tiny, "laplace", order=2)
    result = model.evaluate(["a z", "b c"])
    tokens, sentences = result.per_token, result.per_sentence
    assert list(tokens.word) == ["a", "z", "</s>", "b", "c", "</s>"]
    assert list(tokens.oov) == [False, True, False, False, False, False]
    assert list(tokens.ngram_length) == [2, 1, 1, 2, 2, 2]
    assert list(10**tokens.log10prob) == approx([3 / 8, 1 / 7, 1 / 5, 2 / 8, 2 / 7, 3 / 7])
    assert list(sentences.log10prob) == approx(model.log10probs(["a z", "b c"]))
    assert (list(sentences.oov), result.oov_rate) == ([1, 0], 1 / 6)
    assert result.perplexity_interval() == approx(tuple(sorted(sentences.perplexity)))


def test_sentences_with_and_without_markers(tiny):
    model = nk.NgramModel(tiny, "laplace", order=2)
    assert 10 ** model.log10prob("a b") == approx(3 / 8 * 2 / 7 * 2 / 7)
    assert 10 ** model.log10prob(["a", "b"], eos=False) == approx(3 / 8 * 2 / 7)
    assert 10 ** model.log10prob("a b", bos=False, eos=False) == approx(3 / 14 * 2 / 7)
    rows = ["a b", "", "a\nb\n", ["a", "b"]]
    assert list(10 ** model.log10probs(rows)) == approx([3 / 98, 1 / 8, 3 / 98, 3 / 98])
    assert model.log10probs([]).shape == (0,)


def test_predict(tiny):
    model = nk.NgramModel(tiny, "mle", order=2)
    assert model.predict("<s>") == [("a", approx(2 / 3)), ("b", approx(1 / 3))]
    assert model.predict("a", top=1) == [("b", approx(1 / 2))]


def test_predict_is_the_top_of_the_distribution(austen_model):
    for context in "she was", "", "Zanzibar":
        best = np.sort(austen_model.distribution(context))[::-1][:7]
        assert [p for _, p in austen_model.predict(context, 7)] == list(best)
