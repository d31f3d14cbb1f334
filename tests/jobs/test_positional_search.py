import math
from collections import Counter

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import ngramkit as nk

words = st.sampled_from("aabcd")


def test_by_hand():
    index = nk.PositionalLikelihood([["a", "b"], ["c", "c"]], "jelinek-mercer", sigma=1)
    near = math.exp(-1 / 2)  # At the position of a, b counts for this much.
    assert 10 ** index.search("a")[0].score == approx(0.5 / (1 + near) + 0.5 / 4)


@pytest.mark.parametrize("options", [{"mu": 3}, {"smoothing": "jelinek-mercer", "weight": 0.3}])
@given(st.lists(st.lists(words, max_size=9), max_size=6), st.lists(words, min_size=1, max_size=3))
def test_it_follows_the_formula(options, documents, query):
    collection = Counter(word for document in documents for word in document)
    assume(known := [word for word in query if word in collection])

    def at_position(document, position):
        weights = [math.exp(-((position - at) ** 2) / 8) for at in range(len(document))]
        share = options.get("weight") or 3 / (sum(weights) + 3)
        counts = Counter()
        for word, weight in zip(document, weights, strict=True):
            counts[word] += weight / sum(weights)
        return sum(
            math.log10((1 - share) * counts[word] + share * collection[word] / collection.total())
            for word in known
        )

    expected = [max(at_position(each, at) for at in range(len(each) or 1)) for each in documents]
    hits = nk.PositionalLikelihood(documents, sigma=2, **options).search(query, top=3)
    assert [hit.score for hit in hits] == approx(sorted(expected, reverse=True)[:3])
    assert [hit.score for hit in hits] == approx([expected[hit.document] for hit in hits])


def test_a_wide_kernel_gives_query_likelihood():
    documents = ["a b c a", "b c", "", "c d d d a"]
    wide, plain = nk.PositionalLikelihood(documents, sigma=1e9), nk.QueryLikelihood(documents)
    assert dict(wide.search("a d x")) == approx(dict(plain.search("a d x")))
    assert wide.search("x") == []


def test_the_command(cli):
    with open("d.txt", "w") as file:
        print("white a b c d whale\na b white whale c d e", file=file)
    assert cli("rank", "d.txt", "white whale")[0].split("\t")[2] == "1"
    assert (
        cli("rank", "d.txt", "white whale", "--positional", "--sigma", 1)[0].split("\t")[2] == "2"
    )
    assert "needs --positional" in cli("rank", "d.txt", "a", "--sigma", 1, status=1)[1]
