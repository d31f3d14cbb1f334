"""Inputs that have broken other toolkits. Those about ARPA are in test_arpa.py."""

import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import ngramkit as nk
from ngramkit.study import SMOOTHED


def model_of(lines, order, method="kneser-ney"):
    return nk.NgramModel(nk.NgramCounter(lines.split(" / "), order), method)


def test_a_discount_that_comes_out_negative():
    with pytest.warns(nk.NgramWarning, match="to estimate Kneser-Ney's discounts"):
        model = model_of("a / b / b / c / c / c / d / d / d / e / e / e", 2)
    assert model.prob("</s>", "b") == approx(197 / 280)


def test_an_unknown_word_leaves_perplexity_finite(tiny):
    result = nk.NgramModel(tiny, order=2).evaluate(["a z"])
    assert (result.perplexity, result.oov) == (approx(5.813958), 1)


def test_the_start_marker_is_not_scored(tiny):
    results = [nk.NgramModel(tiny, order=n).evaluate(["a b"]) for n in range(1, 6)]
    assert [result.tokens for result in results] == [3] * 5
    assert (results[1].perplexity, results[4].perplexity) == approx((2.586199, 1.866066))


def test_perplexity_is_pooled_over_tokens(tiny):
    model = nk.NgramModel(tiny, "laplace", order=2)
    assert model.evaluate(["a b", "c c c c"]).perplexity == approx(4.624430)


def test_kneser_ney_counts_continuations():
    model = model_of("p q / " * 5 + "x z / y z / w z", 2)
    assert model.prob("z", "new") > model.prob("q", "new")


@pytest.mark.parametrize("text", ["a b c", "a b c d d e e e e e", "a a b b", "a"])
def test_good_turing_keeps_the_order_of_counts(text):
    counter = nk.NgramCounter([text], 1, vocabulary=[*text.split(), "unseen"])
    model = nk.NgramModel(counter, "good-turing")
    counts, p = np.array([counter[word] for word in model.vocabulary]), model.distribution()
    assert p.min() > 0 and p.sum() == approx(1)
    counts, p = counts[:-1], p[:-1]  # <unk> stands for many words, so one unseen word stands in.
    assert (p[:, None] > p)[counts[:, None] > counts].all() and 0 in counts


def test_a_context_followed_by_every_word(tmp_path):
    model = model_of("a a / a <unk>", 2, "katz")
    model.save(tmp_path / "m.arpa")
    assert not re.search("nan|inf", (tmp_path / "m.arpa").read_text())
    assert [model.distribution(word).sum() for word in ("<s>", "a", "<unk>")] == approx([1] * 3)


def test_unk_is_trained_like_any_word():
    assert model_of("a <unk> / a b", 2, "laplace").prob("<unk>", "a") == approx(1 / 3)


@pytest.mark.parametrize("text", ["", "\n \n\t\r\n", "\ufeff"])
def test_nothing_to_train_on(cli, text):
    Path("empty.txt").write_text(text, encoding="utf-8")
    assert "nothing to train on" in cli("train", "empty.txt", "--output", "m.ngk", status=1)[1]
    assert not Path("m.ngk").exists()


def test_a_smaller_vocabulary_is_not_left_to_look_better(tiny):
    models = {"q": model_of("q", 1, "laplace"), "t": nk.NgramModel(tiny, "laplace", order=1)}
    results = [model.evaluate(["a b c"]) for model in models.values()]
    assert [(r.perplexity, r.oov) for r in results] == [
        (approx(4.204482), 3),
        (approx(4.342823), 0),
    ]
    with pytest.warns(nk.NgramWarning, match="different vocabularies"):
        nk.Evaluator(models)


def test_a_string_is_not_read_as_characters():
    model = model_of("ox elk / o x / x o", 3)
    assert model.prob("elk", "ox") == model.prob("elk", ["ox"]) > model.prob("elk", ["o", "x"])


@pytest.mark.parametrize("method", SMOOTHED)
@pytest.mark.parametrize("text", ["a", "<unk>", "<s> </s>", "a a a a a a a", "a b / a b"])
def test_the_smallest_texts_give_usable_models(method, text):
    model = model_of(text, 5, method)
    assert np.isfinite(model.evaluate(["a z b", "z"]).perplexity)
    assert all("<" not in sentence for sentence in model.generate(5, seed=0))
