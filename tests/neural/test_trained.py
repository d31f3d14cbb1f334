import json
import multiprocessing
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from corpora import zipf_corpus
from pytest import approx

import ngramkit as nk

torch = pytest.importorskip("torch")

from ngramkit.neural import LogBilinear, Recurrent, training  # noqa: E402
from ngramkit.neural.networks import RecurrentNetwork  # noqa: E402

TEXT = ["a x y b", "c x y d"] * 200  # The last word depends on the one three back.
TINY = {"dimensions": 24, "epochs": 12, "learning_rate": 0.02, "dropout": 0.05}


@pytest.fixture(scope="module", params=[LogBilinear, Recurrent])
def model(request):
    return request.param(TEXT, **TINY)


def test_it_learns_what_a_trigram_cannot(model):
    assert model.prob("b", "<s> a x y") > 0.9 and model.prob("d", "<s> c x y") > 0.9
    assert set(model.generate(9, seed=0, top_p=0.8)) == set(TEXT)


def test_every_way_of_asking_agrees(model):
    sentences = ["a x y b", "b", "unheard of " * 400, "c x"]
    assert model.log10probs(sentences) == approx(list(map(model.log10prob, sentences)), rel=1e-4)
    for context in "", "<s>", "x y", "<s> a unheard", "a x y b " * 9:
        distribution = model.distribution(context)
        assert distribution.sum() == approx(1)
        assert distribution == approx([model.prob(w, context) for w in model.vocabulary], rel=1e-4)
    state, total = model.decoder.start, 0
    for word in [*("a x y b " * 4).split(), "</s>"]:
        log10, state = model.decoder.step(state, word)
        total += log10
    assert total == approx(model.log10prob("a x y b " * 4), rel=1e-4)
    assert model.surprisal(["a x"]).bits[0] == approx(-np.log2(model.prob("a", "<s>")), rel=1e-4)


def test_it_is_a_column_and_a_part(model):
    trigram = nk.NgramModel(nk.NgramCounter(TEXT, 3))
    matrix = nk.Evaluator({"network": model, "trigram": trigram}).matrix(TEXT[:2])
    assert matrix.perplexity([1, 0]) == approx(model.perplexity(TEXT[:2]))
    assert nk.Mixture.fit([model, trigram], TEXT[:2]).weights[0] > 0.9
    assert nk.Mixture([model, trigram], [1, 1]).generate(2, seed=0)


def test_it_is_saved_without_a_pickle(model, tmp_path):
    model.save(path := tmp_path / "m.ngk")
    assert b"torch" not in path.read_bytes()
    for copy in nk.load(path), pickle.loads(pickle.dumps(model)):
        assert type(copy) is type(model) and copy.info() == model.info()
        assert copy.log10probs(TEXT[:2]).tolist() == model.log10probs(TEXT[:2]).tolist()
    with pytest.raises(nk.NgramError, match="ARPA cannot hold"):
        model.save(tmp_path / "m.arpa")


def test_the_log_bilinear_formula():
    model = LogBilinear(TEXT[:2], order=3, dimensions=4, epochs=1)
    vectors, network = model.word_vectors, model.network
    two_back, one_back = np.split(network.matrices.weight.detach().numpy(), 2, axis=1)
    query = two_back @ vectors["x"] + one_back @ vectors["y"]
    logits = (
        network.embedding.weight[:-2].detach().numpy() @ query + network.biases.detach().numpy()
    )
    assert model.distribution("a x y") == approx(np.exp(logits) / np.exp(logits).sum(), rel=1e-5)


def test_a_seed_decides_and_the_callers_random_numbers_are_left_alone():
    before = torch.get_rng_state()
    scores = [Recurrent(TEXT, dimensions=8, epochs=1, seed=n).log10prob("a x") for n in (1, 1, 2)]
    assert scores[0] == scores[1] != scores[2] and torch.equal(torch.get_rng_state(), before)


def test_training_stops_early_and_keeps_its_best_epoch():
    dev = ["b y x a"]
    model = Recurrent(TEXT, dev=dev, **TINY)
    assert len(model.dev_perplexities) < TINY["epochs"]
    assert model.perplexity(dev) == approx(min(model.dev_perplexities))


def test_characters_long_lines_and_a_sampled_softmax(monkeypatch):
    model = Recurrent(["abc" * 2000], tokenizer="character", **TINY)
    assert model.generate(prompt="ab", temperature=0, max_words=5) == ["abcabca"]
    monkeypatch.setattr(training, "_SAMPLED_WORDS", 60)
    vocabulary = [*"abcdxy", *map(str, range(200))]
    assert Recurrent(TEXT, vocabulary=vocabulary, **TINY).prob("b", "<s> a x y") > 0.9


def test_a_sample_of_every_word_gives_the_exact_loss():
    network, queries, words = (
        RecurrentNetwork(9, 4, 0, 1),
        torch.ones(3, 4),
        torch.tensor([0, 8, 8]),
    )
    exact = torch.nn.functional.cross_entropy(network.logits(queries), words, reduction="sum")
    sampled = training._sampled_loss(network, queries, words, torch.ones(9))
    assert sampled.item() == approx(exact.item(), rel=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dimensions": 0}, "dimensions must be"),
        ({"dropout": 1}, "dropout must be"),
        ({"device": "abacus"}, "cannot use the device"),
        ({"dev": []}, "dev text has no words"),
        ({"unk": False}, "always has <unk>"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(nk.NgramError, match=cause):
        Recurrent(TEXT, **options)


def test_the_commands(cli):
    for name, seed in ("train.txt", 1), ("dev.txt", 2):
        Path(name).write_text("\n".join(map(" ".join, zipf_corpus(seed))))
    tiny = "--param", "dimensions=8", "--param", "epochs=2", "--dev", "dev.txt"
    _, err = cli("train", "train.txt", "--neural", "recurrent", *tiny, "--output", "rnn.ngk")
    assert "epoch 2: dev perplexity" in err
    cli(
        "train", "train.txt", "--neural", "log-bilinear", "--order", 3, *tiny, "--output", "lbl.ngk"
    )
    assert json.loads(cli("info", "lbl.ngk", "--json")[0])["order"] == 3
    cli("tune", "train.txt", "--dev", "dev.txt", "--with", "rnn.ngk", "--output", "tuned.ngk")
    assert "rnn" in (tuned := nk.load("tuned.ngk")).components
    assert tuned.distribution("w1").sum() == approx(1)
    refused = "train", "t.txt", "--neural", "recurrent", "--output", "x.ngk"
    assert "--prune is not for" in cli(*refused, "--prune", 1, status=1)[1]
    assert "no parameter 'k'" in cli(*refused, "--param", "k=1", status=1)[1]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_a_forked_worker_does_not_hang():
    with torch.no_grad():  # Nor does that stop training.
        model = Recurrent(TEXT, dimensions=256, epochs=1)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(model.perplexity, [TEXT]).get(60) == approx(model.perplexity(TEXT))


def test_a_recurrent_model_is_explained_by_its_whole_context():
    model = Recurrent(TEXT, dimensions=4, epochs=1)
    assert list(model.explain("b", "a x y").context) == ["", "y", "x y", "a x y"]
    assert "order" not in model.info()
