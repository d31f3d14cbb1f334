"""`explain`, the textbook tables and `info`, against fractions worked by hand."""

import json
import math
import pickle
from dataclasses import dataclass
from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from corpora import corpora, orders, words, zipf_corpus
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import ngramkit as nk
from ngramkit.smoothing import Interpolated, JelinekMercer, KneserNey, Laplace, UniformInterpolation
from ngramkit.smoothing.method_names import METHODS

SAM = ["I am Sam", "Sam I am", "I do not like green eggs and ham"]


@dataclass
class PowerLaw(Interpolated):
    power: float = 0.4

    def keep(self, ngrams):
        return (ngrams.counts - 0.8 * ngrams.counts**self.power) / ngrams.context_total


@pytest.fixture
def sam():
    """17 tokens. V is 10 words, </s> and <unk>."""
    return nk.NgramCounter(SAM, 2)


def test_kneser_ney_by_hand(sam):
    """There are 15 distinct bigrams, which end in 11 words. `am` follows only `I`."""
    table = nk.NgramModel(sam, KneserNey(discounts=0.75)).explain("am", "I")
    unigram = F(1, 4) / 15 + F(3, 4) * 11 / 15 / 12
    assert table.context.tolist() == ["", "I"]
    expected = {
        "order": [1, 2],
        "count": [2, 2],
        "continuation_count": [1, 2],
        "context_total": [15, 3],
        "discount": [0.75, 0.75],
        "kept": [F(1, 60), F(5, 12)],
        "weight": [F(11, 20), F(1, 2)],
        "lower_probability": [F(1, 12), unigram],
        "probability": [unigram, F(5, 12) + unigram / 2],
    }
    for name, values in expected.items():
        assert table[name].tolist() == approx(list(map(float, values))), name


@given(
    corpora,
    orders,
    st.sampled_from([*METHODS, PowerLaw()]),
    st.lists(words, max_size=5),
    words,
    st.data(),
)
def test_every_method_shows_its_own_working(corpus, order, method, context, word, data):
    counter = nk.NgramCounter(corpus, order, unk=data.draw(st.booleans()))
    model = nk.NgramModel(
        counter, method, prune=data.draw(st.sampled_from([[], [0, 1][:order], [1]]))
    )
    context = data.draw(st.sampled_from([context, ["<s>", *corpus[0][:2]], corpus[0]]))
    table = model.explain(word, context)
    assert table.probability.iloc[-1] == model.prob(word, context)
    assert table.order.tolist() == list(range(1, min(order, len(context) + 1) + 1))
    assert "kept" in table  # Or else the working did not agree with the model.
    if (
        method not in ("katz", "mle", "stupid-backoff")
        and word in model.vocabulary
        and counter.vocabulary.unk
    ):
        total = table.kept + table.weight * table.lower_probability
        assert total.tolist() == approx(table.probability.tolist(), rel=1e-5)
    loaded = pickle.loads(pickle.dumps(model))
    again = loaded.explain(
        word, context, counter=counter, smoothing=None if method in list(METHODS) else method
    )
    pd.testing.assert_frame_equal(again, table)


def test_katz_keeps_what_a_renormalised_context_gives():
    table = nk.NgramModel(nk.NgramCounter(SAM, 2, unk=False), "katz").explain("am", "I")
    assert table.kept.tolist() == approx(table.probability.tolist())


def test_without_counts_it_shows_the_path(sam, tmp_path):
    model = nk.NgramModel(sam, "witten-bell")
    model.save(tmp_path / "m.arpa")
    arpa = nk.load(tmp_path / "m.arpa")
    path = arpa.explain("ham", "I")
    assert path.listed.tolist() == [True, False] and path.weight[1] == approx(2 / 5)
    assert path.probability[1] == approx(2 / 5 * model.prob("ham"))
    with pytest.warns(nk.NgramWarning, match="another smoothing"):
        assert arpa.explain("ham", "I", counter=sam)["count"].tolist() == [1, 0]
    assert arpa.explain("am", "I", counter=sam, smoothing="witten-bell").kept[1] == approx(2 / 5)
    with pytest.raises(nk.NgramError, match="fitted on 17 tokens"):
        model.explain("am", "I", counter=nk.NgramCounter(SAM[:2]))


def test_mixtures_show_their_parts(sam):
    parts = [nk.NgramModel(sam, "mle", order=order) for order in (1, 2)]
    table = nk.Mixture(parts, [0.25, 0.75]).explain("am", "I")
    assert table.model_probability.tolist() == approx([2 / 17, 2 / 3])
    assert table.probability.tolist() == approx([1 / 34, 1 / 34 + 1 / 2])
    assert nk.Mixture(parts, [0.25, 0.75]).explain("am", "you").weight.tolist() == [1, 0]
    tuned = nk.tune(SAM, dev=SAM[:1], cache=True)
    table = tuned.explain("am", "<s> I")
    assert table.model.tolist() == list(tuned.components)
    assert (table.weight * table.model_probability).sum() == approx(tuned.prob("am", "<s> I"))
    assert tuned.components["skip 1"].explain("am", "I").context.tolist() == ["", "I"]


@pytest.mark.parametrize(
    "options", [["--min-count", 2], ["--prune", 1], ["--min-count", 2, "--no-unk"]]
)
def test_the_command(cli, options):
    Path("sam.txt").write_text("\n".join(SAM))
    cli("train", "sam.txt", *options, "--order", 2, "--output", "m.ngk")
    cli("count", "sam.txt", "--output", "counts.txt")
    out, err = cli("explain", "m.ngk", "am", "I", "--text", "sam.txt")
    assert "continuation count" in out and not err
    assert cli("explain", "m.ngk", "am", "I", "--counts", "counts.txt")[0] == out
    last = json.loads(cli("explain", "m.ngk", "am", "I", "--json")[0].splitlines()[-1])
    assert last["listed"] and last["probability"] == approx(nk.load("m.ngk").prob("am", "I"))


def test_info_shows_what_was_estimated(cli, sam):
    """The bigrams have n_1 = 13 and n_2 = 2."""
    model = nk.NgramModel(sam, "absolute")
    assert model.info()["parameters"]["discount"][1] == approx(13 / 17)
    model.save("m.ngk")
    assert "discount, order 2   0.7647059" in cli("info", "m.ngk")[0]
    counter = nk.NgramCounter(zipf_corpus(0), 3)
    estimated = nk.NgramModel(counter)
    given = nk.NgramModel(counter, KneserNey(**estimated.info()["parameters"]))
    assert given.distribution("w1 w2") == approx(estimated.distribution("w1 w2"), rel=1e-5)


def test_grids(sam):
    assert sam.table("I am Sam", ["<s>", "I"]).values.tolist() == [[2, 0, 1], [0, 2, 0]]
    assert sam.table("<s> I").values.tolist() == [[0, 2], [0, 0]]
    model = nk.NgramModel(sam, "laplace")
    assert model.table(["am", "do", "you"], "I").values[0] == approx([3 / 15, 2 / 15, 1 / 15])
    reconstituted = model.reconstituted_counts("I am", ["<s>", "Sam I"])
    assert reconstituted.values.ravel() == approx([9 / 15, 3 / 15, 3 / 15, 9 / 15])
    assert list(nk.NgramCounter(SAM, tokenizer="prose").table("I am").loc["I"]) == [0, 2]


def test_followers_good_turing_and_frequency_lists(cli, sam):
    assert list(sam.followers("I").items()) == [("am", 2), ("do", 1)] and not sam.followers("you")
    unseen = 11 * 12 - 15
    assert sam.good_turing(2).values.ravel() == approx(
        [0, unseen, 13 / unseen, 1, 13, 4 / 13, 2, 2, 0]
    )
    assert sam[2].most_common(markers=False, min_count=2) == [(("I", "am"), 2)]
    assert len(sam[2].to_frame(markers=False)) == 10
    assert cli("count", "t.txt", "--no-markers", "--at-least", 2)[0] == "a\t2\nb\t2\nc\t2\n"


def test_perplexity_with_and_without_markers(cli, sam):
    model = nk.NgramModel(sam, "mle")
    assert model.perplexity(["I am Sam"]) == approx((2 / 3 * 2 / 3 * 1 / 2 * 1 / 2) ** (-1 / 4))
    result = model.evaluate(["I am", "Sam"], bos=False, eos=False)
    assert result.perplexity == approx((3 / 17 * 2 / 3 * 2 / 17) ** (-1 / 3))
    assert result.per_token.word.tolist() == ["I", "am", "Sam"] and result.unknown_fraction == [
        0,
        0,
    ]
    assert result.per_sentence.tokens.tolist() == [2, 1]
    model.save("m.ngk")
    figures = json.loads(cli("eval", "m.ngk", "t.txt", "--no-eos", "--json")[0])
    assert figures["tokens"] == 6 and figures["perplexity_without_oov"] is None


@pytest.mark.parametrize(("method", "name"), [(Laplace, "k"), (UniformInterpolation, "weight")])
def test_dev_fits_the_one_parameter(method, name):
    counter, dev = nk.NgramCounter(zipf_corpus(0), 3), zipf_corpus(1)
    fitted = nk.NgramModel(counter, method(), dev=dev)
    best = fitted.info()["parameters"][name]
    for factor in 0.98, 1.02:
        assert nk.NgramModel(counter, method(best * factor)).perplexity(dev) > fitted.perplexity(
            dev
        )


def test_jelinek_mercer_as_the_books_have_it(sam, austen):
    model = nk.NgramModel(sam, JelinekMercer([0.3, 0.7], uniform=False))
    assert model.prob("am", "I") == approx(0.3 * 2 / 17 + 0.7 * 2 / 3) and model.prob("you") == 0
    dev = nk.example.DEV1

    def perplexity(method, **options):
        model = nk.NgramModel(austen, method, order=3, **options)
        return model.evaluate(dev).perplexity_without_oov, model.info()["parameters"]["weights"]

    best, weights = perplexity(JelinekMercer(uniform=False), dev=dev)
    assert sum(weights) == approx(1) and math.isfinite(best)
    for step in [0.01, -0.01, 0], [-0.01, 0, 0.01]:
        assert perplexity(JelinekMercer(np.add(weights, step), uniform=False))[0] > best


def test_a_notebook_shows_words_as_text():
    counter = nk.NgramCounter(["<script> $x$"], 2)
    model = nk.NgramModel(counter)
    for shown in counter, counter[2], nk.Evaluator.by_order(counter).matrix(["<script>"]):
        page = shown._repr_html_()
        assert "&lt;script&gt;" in page and "<script>" not in page and "mathjax_ignore" in page
    assert (
        "kneser-ney" in model._repr_html_() and "perplexity" in model.evaluate(["a"])._repr_html_()
    )
