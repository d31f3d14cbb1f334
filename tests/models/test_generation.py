from collections import Counter

import numpy as np
import pytest
from corpora import zipf_corpus
from scipy.stats import chisquare

import ngramkit as nk
from ngramkit.smoothing.method_names import METHODS

COUNTER = nk.NgramCounter(zipf_corpus(0, types=40), 3, min_count=12)


def allowed(model, context):
    probabilities = model.distribution(context)[:-1]
    return dict(zip(model.vocabulary, probabilities / probabilities.sum(), strict=False))


def assert_drawn_from(drawn, probabilities):
    """A chi-squared test, with the rare outcomes pooled."""
    observed, size = Counter(drawn), len(drawn)
    assert all(probabilities.get(outcome, 0) > 0 for outcome in observed)
    common = [outcome for outcome, p in probabilities.items() if p * size >= 10]
    found, expected = [observed[o] for o in common], [probabilities[o] * size for o in common]
    if size - sum(expected) > 1e-3:
        found, expected = [*found, size - sum(found)], [*expected, size - sum(expected)]
    expected = np.multiply(expected, sum(found) / sum(expected))  # They differ by rounding.
    assert chisquare(found, expected).pvalue > 1e-4


def assert_samples_exactly(model, prompt, count):
    expected = {}
    for first, p in allowed(model, f"<s> {prompt}").items():
        if p and first != "</s>":
            for second, q in allowed(model, f"<s> {prompt} {first}").items():
                expected[f"{prompt} {first} {second}".removesuffix(" </s>").strip()] = p * q
        elif p:
            expected[prompt] = p
    assert_drawn_from(model.generate(count, prompt=prompt, seed=0, max_words=2), expected)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", [1, 2, 3])
def test_sampling_is_exact(method, order):
    model = nk.NgramModel(COUNTER, method, order=order)
    for prompt in ["w1"] if method == "mle" else ["", "w1 w2", "unseen"]:
        assert_samples_exactly(model, prompt, 40_000)


def test_a_mixture_samples_exactly():
    assert_samples_exactly(nk.Evaluator.by_order(COUNTER).mixture([0.1, 0.2, 0.3, 0.4]), "w2", 3000)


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
