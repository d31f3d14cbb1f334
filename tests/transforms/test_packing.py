import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest
import xxhash
from corpora import corpora, orders, zipf_corpus
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import ngramkit as nk
from ngramkit.engine.layouts import packed
from ngramkit.engine.packing import packer
from ngramkit.engine.workspace import workspace
from ngramkit.formats.ngk import read_ngk
from ngramkit.smoothing.method_names import METHODS


def same_tables(one, other):
    arrays = zip(*([*each.trie, each.log10s, each.backoffs] for each in (one, other)), strict=True)
    return one.rule == other.rule and all(a.tobytes() == b.tobytes() for a, b in arrays)


def walked(model, sentences):
    """Each token's score by single steps and by batches, and how many states there were."""
    decoder, singles, pairs = model.decoder, [], []
    for sentence in sentences:
        state = decoder.start
        for word in sentence:
            pairs.append((state, word))
            log10, state = decoder.step(state, word)
            singles.append(log10)
    states, words = map(list, zip(*pairs, strict=True))
    return (
        singles,
        decoder.steps(states, words)[0].tolist(),
        len(set(states)),
        decoder.distributions(states[-2:]).tolist(),
    )


@given(corpora, orders, st.sampled_from(list(METHODS)), corpora)
def test_nothing_is_lost(corpus, order, method, text):
    model = nk.NgramModel(nk.NgramCounter(corpus, order), method)
    small = pickle.loads(pickle.dumps(nk.pack(model)))
    assert small.log10probs(text).tolist() == model.log10probs(text).tolist()
    assert small.unknown_share == approx(model.unknown_share) and "tables" not in vars(small)
    assert same_tables(small.tables, model.tables)
    assert walked(small, text) == walked(model, text)


def test_a_real_model_is_smaller_and_does_all_that_its_source_does(austen_model, tmp_path):
    nk.pack(austen_model).save(path := tmp_path / "m.ngk")
    small = nk.load(path)
    assert path.stat().st_size < 7.5 * sum(small.info()["ngrams"])
    assert small.perplexity(nk.example.DEV1) == austen_model.perplexity(nk.example.DEV1)
    assert same_tables(small.tables, austen_model.tables)
    assert small.generate(5, seed=0) == austen_model.generate(5, seed=0)
    text = [line.split() for line in nk.example.DEV1.read_text().splitlines()[:200]]
    assert walked(small, text) == walked(austen_model, text)


def test_long_buckets_and_many_partitions(monkeypatch):
    monkeypatch.setattr(packed, "_BUCKET", 100)
    model, text = nk.NgramModel(nk.NgramCounter(zipf_corpus(0, 3000), 3)), zipf_corpus(1)
    assert nk.pack(model).log10probs(text).tolist() == model.log10probs(text).tolist()
    monkeypatch.setattr(packed, "_BUCKET", 1)
    monkeypatch.setattr(packer, "_PARTITION_BITS", packed.GROUP_BITS)
    assert same_tables(nk.pack(model).tables, model.tables)


@pytest.mark.parametrize(("bits", "loss"), [(8, 0.003), ((5, 4), 0.02)])
def test_quantising(austen_model, bits, loss):
    small = nk.pack(austen_model, bits=bits)
    trigrams = small.tables.trie.level(3)
    assert len(set(small.tables.log10s[trigrams].tolist())) <= 2 ** small.info()["bits"][0]
    assert small.perplexity(nk.example.DEV1) == approx(
        austen_model.perplexity(nk.example.DEV1), rel=loss
    )


def test_quantising_keeps_zeros_and_missing_answers():
    model, text = nk.NgramModel(nk.NgramCounter(zipf_corpus(0), 3), "mle"), zipf_corpus(1)
    for each in (lambda m: m.evaluate(text).per_token.log10prob), lambda m: m.tables.backoffs:
        exact, small = each(model), each(nk.pack(model, bits=3))
        assert np.array_equal(np.isinf(small), np.isinf(exact)) and np.array_equal(
            small == 0, exact == 0
        )


@pytest.mark.parametrize("bits", [None, 6])
def test_the_bytes_depend_on_neither_threads_nor_memory(austen_model, tmp_path, monkeypatch, bits):
    nk.pack(austen_model, bits=bits).save(tmp_path / "1.ngk")
    monkeypatch.setenv("NGRAMKIT_THREADS", "1")
    monkeypatch.setattr(workspace, "SMALL", 0)
    monkeypatch.setattr(workspace.Workspace, "_room", lambda self: 0)
    nk.pack(austen_model, bits=bits, memory="400M", temp_dir=tmp_path).save(tmp_path / "2.ngk")
    assert (tmp_path / "1.ngk").read_bytes() == (tmp_path / "2.ngk").read_bytes()


@pytest.mark.hypothesis  # So that it also runs with bounds checks.
def test_damage_under_a_right_checksum_never_crashes(tiny, tmp_path):
    nk.pack(nk.NgramModel(tiny, order=3), bits=2).save(tmp_path / "m.ngk")
    whole, refused = (tmp_path / "m.ngk").read_bytes()[:-8], 0
    changed = np.flatnonzero(
        np.frombuffer(whole, np.uint8)[:-2] != np.frombuffer(whole, np.uint8)[2:]
    )
    for at in changed.tolist():
        data = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        (path := tmp_path / f"{at}.ngk").write_bytes(data + xxhash.xxh3_64_digest(data))
        try:
            model = nk.load(path)
            model.log10prob("a b"), model.decoder.step(model.decoder.start, "a"), model.predict("a")
        except nk.NgramError:
            refused += 1
    assert 0 < refused < len(changed)


def test_commands_and_format_versions(cli):
    cli("train", "t.txt", "--output", "m.ngk")
    out = cli("pack", "m.ngk", "--bits", 5, 4, "--dev", "t.txt", "--output", "p.ngk")[0]
    assert f"{os.path.getsize('p.ngk'):,} bytes" in out and "before" in out
    cli("train", "t.txt", "--pack", "--bits", 5, 4, "--output", "q.ngk")
    assert Path("p.ngk").read_bytes() == Path("q.ngk").read_bytes()
    assert json.loads(cli("info", "p.ngk", "--json")[0])["bits"] == [5, 4]
    nk.Mixture([nk.load("m.ngk"), nk.load("p.ngk")], [1, 1]).save("mixture.ngk")
    for name, version in ("m.ngk", 1), ("p.ngk", 2), ("mixture.ngk", 2):
        with read_ngk(name) as contents:
            assert contents.description["version"] == version
    assert "as .ngk" in cli("pack", "m.ngk", "--output", "p.arpa", status=1)[1]
    assert "mix makes one" in cli("pack", "mixture.ngk", "--output", "x.ngk", status=1)[1]
    assert "at most 16" in cli("pack", "m.ngk", "--bits", 20, "--output", "x.ngk", status=1)[1]


@pytest.mark.parametrize(
    ("options", "name"), [([], "s.ngk"), ([], "s.arpa.gz"), ([], "s.bin"), (["--bits", 8], "s.ngk")]
)
def test_prune_fills_a_file_of_a_given_size(cli, options, name):
    cli("train", nk.example.DEV1, "--order", 3, *options, "--output", "m.ngk")
    cli("prune", "m.ngk", "--bytes", "500kB", "--output", name)
    assert 490_000 <= os.path.getsize(name) <= 500_000
    assert (nk.load(name).info().get("layout") == "packed") == bool(options)
    assert "unigrams alone" in cli("prune", "m.ngk", "--bytes", 99, "--output", name, status=1)[1]
