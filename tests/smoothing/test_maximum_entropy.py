import math
from collections import Counter

import numpy as np
import pytest
from corpora import assert_sums_to_one, zipf_corpus
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import brentq, minimize
from scipy.special import log_softmax

import ngramkit as nk
from ngramkit.smoothing import MaximumEntropy


def test_by_hand():
    """a and </s> occur once each and <unk> never, so each λ solves 1 - 2 P = λ / σ²."""
    weight = brentq(lambda w: 1 - 2 * math.exp(w) / (2 * math.exp(w) + 1) - w / 2, 0, 9)
    model = nk.NgramModel(nk.NgramCounter(["a"], 1), MaximumEntropy(2))
    assert model.prob("<unk>") == approx(1 / (2 * math.exp(weight) + 1), rel=1e-3)


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.sampled_from("abc"), min_size=1, max_size=5), min_size=1, max_size=6),
    st.integers(1, 4),
)
def test_it_is_the_optimum_of_the_plain_formula(corpus, order):
    variances = [4, 1, 2, 0.5][:order]
    model = nk.NgramModel(nk.NgramCounter(corpus, order), MaximumEntropy(variances))
    words = list(model.vocabulary)
    padded = [("<s>", *sentence, "</s>") for sentence in corpus]
    events = Counter(
        each[max(at - order + 1, 0) : at + 1] for each in padded for at in range(1, len(each))
    )
    features = sorted({event[start:] for event in events for start in range(len(event))})

    def active(history):
        rows = [[(*history, word)[-len(f) :] == f for f in features] for word in words]
        return np.array(rows, float)

    tables = {event: active(event[:-1]) for event in events}
    priors = np.array([variances[len(feature) - 1] for feature in features])

    def loss(weights):
        return (weights**2 / priors).sum() / 2 - sum(
            count * log_softmax(tables[event] @ weights)[words.index(event[-1])]
            for event, count in events.items()
        )

    weights = minimize(loss, np.zeros(len(features))).x
    for history in [*(event[:-1] for event in events), ("c", "c", "c"), ()]:
        expected = np.exp(log_softmax(active(history) @ weights))
        assert model.distribution(list(history)) == approx(expected, rel=0.01)


def test_a_dev_text_fits_the_prior_and_the_model_is_an_ordinary_one(tmp_path):
    counter, dev = nk.NgramCounter(zipf_corpus(1), 3), zipf_corpus(2)
    model = nk.NgramModel(counter, "maximum-entropy", dev=dev)
    assert len(model.info()["parameters"]["variances"]) == 3
    assert model.perplexity(dev) < nk.NgramModel(counter, "maximum-entropy").perplexity(dev)
    model.save(tmp_path / "m.arpa")
    for same in nk.load(tmp_path / "m.arpa"), nk.pack(model):
        assert same.perplexity(dev) == approx(model.perplexity(dev), rel=1e-5)
    assert_sums_to_one(nk.prune(model, size=500), dev)
    assert_sums_to_one(nk.NgramModel(counter, "maximum-entropy", prune=[0, 1]), dev)


@pytest.mark.parametrize("variances", [0, -1, [], [[1]], math.nan])
def test_bad_variances(variances):
    with pytest.raises(nk.NgramError, match="variances must be"):
        MaximumEntropy(variances)
