import io
import json
import pickle
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from corpora import corpora, orders, sentences, zipf_corpus
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import ngramkit as nk
from ngramkit.smoothing import KneserNey
from ngramkit.text import blocks
from ngramkit.tuning import (
    CacheModel,
    Corpus,
    GatedMixture,
    ViewModel,
    WordClasses,
    count_skipgrams,
    recipe,
)

TRAIN, DEV = zipf_corpus(1, types=40), zipf_corpus(2, 150, types=45)


@pytest.fixture(scope="module", params=[False, True], ids=["no cache", "cache"])
def tuned(request):
    return nk.tune(TRAIN, dev=DEV, cache=request.param)


def log10s(model, text):
    return model.evaluate(text).per_token.log10prob.to_numpy()


@given(corpora, orders, sentences)
def test_the_plain_view_is_kneser_ney(corpus, order, probe):
    view = ViewModel(Corpus(corpus), range(1, order))
    model, text = nk.NgramModel(nk.NgramCounter(corpus, order)), [probe, *corpus]
    assert view.log10probs(text) == approx(model.log10probs(text), abs=1e-5)
    assert view.evaluate(text).unknown_fraction == model.evaluate(text).unknown_fraction


def test_a_skip_model_by_hand():
    """Discounts are 0.5, 1 and 1.5. The unigram counts are a 2, x 1, y 1, b 1 and </s> 2."""
    model = ViewModel(Corpus(["a x b", "a y b"]), [2])
    assert model.prob("b", "a anything") == approx(1 / 2 + 1 / 2 * (0.5 / 7 + 3.5 / 7 / 6))
    assert model.prob("b", "a") == approx(0.5 / 7 + 3.5 / 7 / 6)


def test_classes_find_the_parts_of_speech():
    kinds = [["the", "a"], ["cat", "dog", "fox"], ["sleeps", "runs"]]
    random = np.random.default_rng(0)
    text = [[str(random.choice(words)) for words in kinds] for _ in range(200)]
    classes = WordClasses(nk.NgramCounter(text, 2), 3)
    assert sorted(map(sorted, classes.groups()[:3])) == sorted(map(sorted, kinds))
    model = ViewModel(Corpus(text), [classes.at(1)], predict=classes)
    counts = nk.NgramCounter(text, 1)
    assert model.prob("cat", "the") == model.prob("cat", "a") == approx(counts["cat"] / 200, 0.01)


@given(corpora, st.integers(1, 4))
def test_no_single_move_improves_finished_classes(corpus, count):
    counter = nk.NgramCounter(corpus, 2)
    classes = dict(WordClasses(counter, count, min_count=1, passes=30), **{"<s>": -1})

    def likelihood(of):
        pairs, firsts, seconds = Counter(), Counter(), Counter()
        for (a, b), n in counter[2].items():
            pairs[of[a], of[b]] += n
            firsts[of[a]] += n
            seconds[of[b]] += n
        return sum(n * np.log(n / firsts[a] / seconds[b]) for (a, b), n in pairs.items())

    moves = ({word: other} for line in corpus for word in line for other in range(count))
    assert max(likelihood(classes | move) for move in moves) <= likelihood(classes) + 1e-6


def test_caches_by_hand():
    corpus, text = Corpus(["a b c"]), ["a b", "a b a c"]
    unigram, bigram = CacheModel(corpus, decay=0.5, window=3), CacheModel(corpus, 2)
    assert 10 ** log10s(unigram, text) == approx([0, 0, 0, 1 / 7, 1 / 7, 2 / 7, 0, 0])
    assert 10 ** log10s(bigram, text) == approx([0, 0, 0, 1, 1, 0, 0, 0])
    assert bigram.prob("b", "a b a c a b a") == approx(2 / 3)
    assert (unigram.prob("<unk>", "a x y"), unigram.prob("a", "a x y")) == (0, 1)


@given(corpora, corpora, sentences, st.booleans())
@settings(max_examples=15)
def test_it_sums_to_one_on_any_corpus(corpus, dev, probe, cache):
    model = nk.tune(corpus, dev=dev, cache=cache)
    for context in [], probe, ["<s>", *corpus[0][:2]], ["new"]:
        p = model.distribution(context)
        assert p.min() > 0 and p.sum() == approx(1)
        assert p == approx([model.prob(word, context) for word in model.vocabulary])


@pytest.mark.slow
def test_it_sums_to_one_at_every_position_of_a_running_text(tuned):
    text = DEV[:4]
    for done, sentence in enumerate(text):
        for end in range(len(sentence) + 1):
            at = sum(len(line) + 1 for line in text[:done]) + end
            texts = ([*text[:done], ["<s>", *sentence[:end], word]] for word in tuned.vocabulary)
            assert sum(10 ** log10s(tuned, each)[at] for each in texts) == approx(1)


@given(st.integers(0, 100), st.integers(0, 10), st.integers(0, 1000))
def test_later_tokens_change_no_earlier_probability(tuned, line, cut, seed):
    start = [*DEV[:line], DEV[line][:cut]]
    other = [*start[:-1], start[-1] + zipf_corpus(seed, 1)[0], *zipf_corpus(seed, 5, types=40)]
    count = sum(map(len, start)) + line
    assert log10s(tuned, other)[:count] == approx(log10s(tuned, DEV)[:count], abs=1e-12)


def test_a_cache_runs_through_each_file_but_not_through_scored_lines(tuned, monkeypatch):
    data = "\n".join(map(" ".join, zipf_corpus(3, 1500, types=45))).encode()
    whole, lines = log10s(tuned, io.BytesIO(data)), data.decode().split("\n")
    assert tuned.log10probs(lines)[-3:] == approx([tuned.log10prob(line) for line in lines[-3:]])
    assert (tuned.log10probs(lines).sum() != approx(whole.sum())) == tuned.has_cache
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 3000)
    assert log10s(tuned, [io.BytesIO(data), io.BytesIO(data)]) == approx(np.tile(whole, 2))
    assert nk.Evaluator({"tuned": tuned}).matrix(io.BytesIO(data)).values[:, 0] == approx(10**whole)
    assert log10s(nk.Mixture([tuned, tuned], [0.5, 0.5]), io.BytesIO(data)) == approx(whole)


def test_it_is_a_model_like_any_other(tuned, tmp_path):
    tuned.save(tmp_path / "m.ngk")
    for copy in nk.load(tmp_path / "m.ngk"), pickle.loads(pickle.dumps(tuned)):
        assert list(log10s(copy, DEV)) == list(log10s(tuned, DEV))
        assert copy.generate(3, seed=0) == tuned.generate(3, seed=0)
        assert copy.word_classes[25] == tuned.word_classes[25]
    state, total = tuned.decoder.start, 0
    for word in [*DEV[0] * 3, "</s>"]:
        log10, state = tuned.decoder.step(state, word)
        total += log10
    assert total == approx(tuned.log10prob(DEV[0] * 3))
    with pytest.raises(nk.NgramError, match="save it as .ngk"):
        tuned.save(tmp_path / "m.arpa")


def test_it_is_far_below_kneser_ney_on_a_novel():
    counter = nk.NgramCounter(nk.example.TRAIN, tokenizer="prose")
    lines = nk.example.DEV1.read_text().splitlines()
    tuned = nk.tune(nk.example.TRAIN, dev=lines[:4000], tokenizer="prose")
    ours, theirs = (model.evaluate(lines[4000:]) for model in (tuned, nk.NgramModel(counter)))
    assert ours.perplexity_without_oov < 0.88 * theirs.perplexity_without_oov
    assert ours.perplexity < theirs.perplexity


def test_a_cache_does_not_reward_gibberish():
    lines = nk.example.DEV1.read_text().splitlines()
    plain, cached = (
        nk.tune(lines[:2000], dev=lines[2000:2500], cache=cache) for cache in (False, True)
    )
    junk = ["She", *(f"zzq{number}" for number in range(10))]
    assert cached.log10prob(junk) <= plain.log10prob(junk)


def test_parts_that_cannot_be_gated_are_refused(tiny):
    for parts, cause in [
        ([CacheModel(Corpus(["a b"]))], "need a ViewModel"),
        (
            [nk.NgramModel(tiny), ViewModel(Corpus(["a"], tokenizer="prose"), [1])],
            "tokenizers differ",
        ),
    ]:
        with pytest.raises(nk.NgramError, match=cause):
            GatedMixture({str(n): part for n, part in enumerate(parts)}, ["a"])


@given(corpora, orders, sentences)
def test_an_ngram_model_gives_the_evidence_of_the_plain_view(corpus, order, probe):
    view, model = (
        ViewModel(Corpus(corpus), range(1, order)),
        nk.NgramModel(nk.NgramCounter(corpus, order)),
    )
    stream = model.vocabulary.encode(model.tokenizer.pack([probe, *corpus])).stream
    histories = nk.Histories(stream, model.vocabulary.markers)
    expected = view.scores_and_evidence(histories)[1]
    assert model.scores_and_evidence(histories)[1] == approx(expected, abs=1e-5)


def test_any_model_can_be_a_part(tmp_path):
    """The ARPA model has other words, and the unsmoothed one often has no answer."""
    nk.NgramModel(nk.NgramCounter(zipf_corpus(5, types=60), 3), "katz").save(tmp_path / "m.arpa")
    counter = nk.NgramCounter(TRAIN, 3)
    parts = {
        "arpa": nk.load(tmp_path / "m.arpa"),
        "mle": nk.NgramModel(counter, "mle"),
        "mixture": nk.Evaluator.by_order(counter).mixture([0.2, 0.4, 0.4, 0]),
        "cache": CacheModel(Corpus(TRAIN)),
    }
    GatedMixture(parts, DEV).save(tmp_path / "m.ngk")
    gated = nk.load(tmp_path / "m.ngk")
    for context in [], ["<s>"], DEV[0], ["w55", "new"]:
        assert gated.distribution(context).sum() == approx(1)
        assert gated.distribution(context) == approx(
            [gated.prob(w, context) for w in gated.vocabulary]
        )
    assert (
        gated.evaluate(DEV).perplexity
        < nk.Mixture.fit(list(parts.values()), DEV).evaluate(DEV).perplexity
    )


@given(corpora, st.integers(2, 4), st.integers(0, 3))
def test_skipgrams(corpus, n, k):
    expected = Counter()
    for padded in (["<s>", *sentence, "</s>"] for sentence in corpus):
        for places in combinations(range(len(padded)), n):
            expected[tuple(padded[at] for at in places)] += places[-1] - places[0] < n + k
    assert count_skipgrams(Corpus(corpus), n, k).to_counter() == +expected


@pytest.mark.parametrize("modified", [True, False])
def test_discounts_fitted_on_dev_text_are_a_maximum(modified):
    counter, dev = nk.NgramCounter(nk.example.TRAIN, 3), nk.example.DEV1
    fitted = nk.NgramModel(counter, KneserNey(modified=modified), dev=dev)
    best, discounts = fitted.evaluate(dev).perplexity, fitted.info()["parameters"]["discounts"]
    assert best < nk.NgramModel(counter, KneserNey(modified=modified)).evaluate(dev).perplexity
    for step in np.eye(9).reshape(9, 3, 3) if modified else np.eye(3)[:, :, None]:
        for size in -0.02, 0.02:
            nearby = np.minimum(discounts + size * step, [1, 2, 3] if modified else 1)
            assert (
                best <= nk.NgramModel(counter, KneserNey(discounts=nearby)).evaluate(dev).perplexity
            )


def test_the_command(cli):
    cli("tune", "t.txt", "--dev", "t.txt", "--cache", "--output", "m.ngk")
    assert "bigram cache" in json.loads(cli("info", "m.ngk", "--json")[0])["components"]
    Path("twice.txt").write_text("a b\na b\n")
    assert len(set(cli("score", "m.ngk", "twice.txt")[0].split())) == 1
    assert ".ngk" in cli("tune", "t.txt", "--dev", "t.txt", "--output", "m.arpa", status=1)[1]


def test_a_text_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr(recipe, "available_memory", lambda: 10**5)
    with pytest.raises(nk.NgramError, match="too little memory"):
        nk.tune(TRAIN, dev=DEV)


def test_an_arpa_model_joins_with_the_commands_tokenizer(cli):
    characters = "t.txt", "--tokenizer", "character"
    cli("train", *characters, "--order", 2, "--output", "c.arpa")
    cli("tune", *characters, "--dev", "t.txt", "--with", "c.arpa", "--output", "tuned.ngk")
    assert "c" in nk.load("tuned.ngk").components
    cli("report", "t.txt", *characters, "--order", 2, "--with", "c.arpa", "--output", "study")
    with open("study/compared-models.csv", encoding="utf-8-sig") as table:
        *_, counted, given = (line.split(",")[-5:-2] for line in table)
    assert counted == given and given[0] == "character"
