"""No result depends on how the work is cut up."""

import numpy as np
import pytest
from corpora import corpora, everything, orders, zipf_corpus
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from reference import Reference

import ngramkit as nk
from ngramkit.engine.arrays import radix_partition
from ngramkit.engine.compiling import vector_sizes
from ngramkit.engine.queries import batch_scores
from ngramkit.engine.trie import builder, sample_sort, trie
from ngramkit.text import blocks

sizes = st.integers(1, 40)
key_bits = st.sampled_from([9, 11, 63])


def outputs(folder, order, method):
    counter = nk.NgramCounter(folder / "text", order)
    counter.save(folder / "counts")
    nk.NgramModel(counter, method).save(folder / "m.arpa")
    nk.NgramModel(nk.NgramCounter.load(folder / "counts"), method).save(folder / "counted.ngk")
    model = nk.load(folder / "m.arpa")
    files = [(folder / name).read_bytes() for name in ("counts", "m.arpa", "counted.ngk")]
    scores = model.evaluate(folder / "text").per_token.log10prob.tolist()
    return files, scores, model.generate(3, seed=0)


@given(
    corpora,
    orders,
    st.sampled_from(["kneser-ney", "katz"]),
    sizes,
    sizes,
    st.integers(1, 4),
    key_bits,
)
def test_block_sizes_and_threads(tmp_path, corpus, order, method, text, ngrams, threads, key_bits):
    (tmp_path / "text").write_text("\n".join(map(" ".join, corpus)), encoding="utf-8")
    expected = outputs(tmp_path, order, method)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NGRAMKIT_THREADS", str(threads))
        patch.setattr(blocks, "BLOCK_BYTES", 8 * text)
        for module, name in (
            (trie, "BLOCK"),
            (builder, "BLOCK"),
            (sample_sort, "BUCKET_ROWS"),
            (radix_partition, "PIECE"),
        ):
            patch.setattr(module, name, ngrams)
        patch.setattr(radix_partition, "COUNTING_BITS", threads)
        for module in (
            sample_sort,
            builder,
        ):  # So that keys are too wide to be sorted with their places.
            patch.setattr(module, "KEY_BITS", key_bits)
        assert outputs(tmp_path, order, method) == expected


@pytest.mark.parametrize("key_bits", [14, 20, 26])
def test_listed_ngrams_whose_keys_are_too_wide_to_pack(tmp_path, monkeypatch, key_bits):
    counter = nk.NgramCounter(zipf_corpus(0), 4)
    lines = [f"{' '.join(ngram)}\t{count}" for ngram, count in everything(counter).items()]
    (tmp_path / "counts").write_text("\n".join(sorted(lines, key=lambda line: line[::-1])))
    monkeypatch.setattr(builder, "KEY_BITS", key_bits)
    monkeypatch.setattr(builder, "BLOCK", 100)
    assert everything(nk.NgramCounter.load(tmp_path / "counts")) == everything(counter)


@pytest.mark.slow
@given(st.integers(0, 1000), st.integers(2, 4), st.sampled_from(["kneser-ney", "laplace"]))
@settings(max_examples=6)
def test_wide_searches_and_scoring_windows(seed, order, method):
    """This is a generated test so that it also runs with bounds checks."""
    corpus, text = zipf_corpus(seed, 700), zipf_corpus(seed + 1, 1300, types=330)
    model, reference = (
        nk.NgramModel(nk.NgramCounter(corpus, order), method),
        Reference(corpus, order, method),
    )
    text = [text[0], sum(text, []), *text]
    assert np.diff(model.tables.trie.offsets).max() > 8 * vector_sizes.SCAN
    assert len(text[1]) > batch_scores.WINDOW
    expected = [reference.log10prob(sentence) for sentence in text]
    assert model.log10probs(text) == approx(expected, rel=1e-5)
    state, total = model.decoder.start, 0
    for word in [*text[0], "</s>"]:
        log10, state = model.decoder.step(state, word)
        total += log10
    assert total == approx(expected[0], rel=1e-5)
    log10s, _ = model.decoder.steps([model.decoder.start] * 600, [words[0] for words in text[:600]])
    assert 10**log10s == approx(
        [reference.prob(words[0], ["<s>"]) for words in text[:600]], rel=1e-5
    )
