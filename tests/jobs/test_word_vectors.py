import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import ngramkit as nk
from ngramkit.engine.jobs.cooccurrence import BOUNDARY, SKIPPED
from ngramkit.jobs.count_vectors import positive_pmi, skipgram_counts

ROYALS = [
    f"{person} {word}"
    for person, words in {
        "king": "he his crown throne",
        "queen": "she her crown throne",
        "man": "he his farm field",
        "woman": "she her farm field",
    }.items()
    for word in words.split()
]


def test_counts_and_pmi_by_hand():
    stream = np.array([BOUNDARY, 0, 1, 2, BOUNDARY, 0, SKIPPED, 1, BOUNDARY], np.int32)
    counts = skipgram_counts(stream, 3, window=2)  # 1 for a neighbour, and 1/2 at distance 2
    assert counts.toarray().tolist() == [[0, 1.5, 0.5], [1.5, 0, 1], [0.5, 1, 0]]
    contexts = np.array([2, 2.5, 1.5]) ** 0.75
    contexts /= contexts.sum()
    assert positive_pmi(counts).toarray()[0] == approx([0, math.log(1.5 / 2 / contexts[1]), 0])


def test_the_vectors_factorise_the_matrix():
    vectors = nk.word_vectors(["a b c", "a c d", "b d e a"], 5, min_count=1)
    ids = [[vectors.words.index(word) for word in line] for line in ("abc", "acd", "bdea")]
    stream = np.array([BOUNDARY, *(n for line in ids for n in [*line, BOUNDARY])], np.int32)
    pmi = positive_pmi(skipgram_counts(stream, 5, 5)).toarray()
    gram = vectors.vectors @ vectors.vectors.T  # U Σ Uᵀ
    assert gram @ gram == approx(pmi @ pmi.T, abs=1e-5)


def test_an_analogy_and_the_same_vectors_again(monkeypatch):
    vectors = nk.word_vectors(ROYALS, 8, min_count=1)
    assert vectors.most_similar(["king", "woman"], ["man"])[0] == ("queen", approx(1, abs=1e-3))
    monkeypatch.setenv("NGRAMKIT_THREADS", "1")
    assert np.array_equal(nk.word_vectors(ROYALS, 8, min_count=1).vectors, vectors.vectors)


def test_the_text_format(cli):
    nk.WordVectors(["a", "é\xa0b"], [[1, 0.5], [-2, 1e-7]]).save("v.vec")
    assert Path("v.vec").read_text("utf-8") == "2 2\na 1 0.5\né\xa0b -2 1e-07\n"
    assert nk.WordVectors.load("v.vec")["é\xa0b"] == approx([-2, 1e-7])
    Path("royals.txt").write_text("\n".join(ROYALS))
    cli("vectors", "royals.txt", "--min-count", 1, "--output", "r.vec.gz")
    out, _ = cli(
        *[
            "vectors",
            "--load",
            "r.vec.gz",
            "--near",
            "king",
            "--near",
            "woman",
            "--minus",
            "man",
            "--top",
            "1",
        ]
    )
    assert out.split()[0] == "queen"
    for text, cause in {
        "": "does not start with",
        "2 2\na 1 2\n": "promises 2 words, and has 1",
        "2 1\na 1\na 2\n": "'a' has two vectors",
        "1 1\na nan\n": "'a' is not finite",
        "1 2\na 1 x\n": "line 2: expected a word and 2 numbers",
    }.items():
        Path("bad.vec").write_text(text)
        assert cause in cli("vectors", "--load", "bad.vec", "--near", "a", status=1)[1]


def test_too_little_is_said_clearly():
    for text, cause in ([], "has no words"), (["a b c"], "too small"), (["a"] * 9, "too small"):
        with pytest.raises(nk.NgramError, match=cause):
            nk.word_vectors(text)
    with pytest.warns(nk.NgramWarning, match="only 12 words"):
        vectors = nk.word_vectors(ROYALS, min_count=1)
    with pytest.raises(nk.NgramError, match="'King' has no vector; 'king' has"):
        vectors.most_similar("King")
