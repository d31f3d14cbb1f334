import math

import pytest
from nltk import collocations
from nltk.metrics import BigramAssocMeasures, TrigramAssocMeasures
from pytest import approx

import ngramkit as nk


def test_by_hand():
    counter = nk.NgramCounter(["a b c", "a b d", "e c d f"], 2)  # 10 words; a b twice, and E = 0.4
    expected = {
        "pmi": math.log2(2 / 0.4),
        "t-score": 1.6 / math.sqrt(2),
        "z-score": 1.6 / math.sqrt(0.4),
        "log-likelihood": 2 * (2 * math.log(2 / 0.4) + 8 * math.log(8 / 6.4)),
    }
    for measure, score in expected.items():
        table = nk.collocations(counter, measure=measure, min_count=2)
        assert table.values.tolist() == [["a", "b", 2, approx(0.4), approx(score)]]


@pytest.mark.parametrize(
    ("order", "finder", "measures"),
    [
        (2, collocations.BigramCollocationFinder, BigramAssocMeasures),
        (3, collocations.TrigramCollocationFinder, TrigramAssocMeasures),
    ],
)
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("log-likelihood", "likelihood_ratio"), ("pmi", "pmi"), ("t-score", "student_t")],
)
def test_scores_are_nltks(order, finder, measures, ours, theirs):
    sentences = [line.split() for line in nk.example.TRAIN.read_text().splitlines()[:1500]]
    table = nk.collocations(nk.NgramCounter(sentences, 3), order, measure=ours)
    found = {tuple(row[:order]): row[-1] for row in table.values.tolist()}
    expected = finder.from_documents(sentences).score_ngrams(getattr(measures, theirs))
    assert found == approx(dict(expected), abs=1e-6)


def test_words_that_avoid_each_other_come_last_and_markers_never():
    counter = nk.NgramCounter(["a b"] * 50 + ["a a", "c d", "c d", "c rare"], 2, min_count=2)
    table = nk.collocations(counter)
    assert table[["word1", "word2"]].values.tolist() == [["a", "b"], ["c", "d"], ["a", "a"]]
    assert table.score[2] > table.score[1]


def test_keywords_by_hand_and_against_nltk():
    text, reference = nk.NgramCounter(["a a a b c"]), nk.NgramCounter(["a b b b b b b b d d"])
    table = nk.keywords(text, reference).set_index("word1")
    assert table.direction.to_dict() == {"a": "more", "c": "more", "b": "less"}
    assert list(table.index) == ["a", "c", "b"]
    assert table.log_ratio.tolist() == approx([math.log2(0.6 / 0.1), 2, math.log2(0.2 / 0.7)])
    for _, (count, other, score, *_) in table.iterrows():
        assert score == approx(BigramAssocMeasures.likelihood_ratio(count, (count + other, 5), 15))
    assert (
        nk.keywords(text, reference, 2).set_index(["word1", "word2"]).direction["a", "a"] == "more"
    )


def test_too_little_is_said_clearly(tiny):
    with pytest.warns(nk.NgramWarning, match="no 3-gram"):
        assert list(nk.collocations(tiny, 3)) == [
            "word1",
            "word2",
            "word3",
            "count",
            "expected",
            "score",
        ]
    with pytest.raises(nk.NgramError, match="counter of order 2"):
        nk.collocations(nk.NgramCounter(["a b"], 1))
    with pytest.raises(nk.NgramError, match="different tokenizers"):
        nk.keywords(tiny, nk.NgramCounter(["a"], tokenizer="prose"))
    with pytest.warns(nk.NgramWarning, match="cut to <unk>"):
        assert list(nk.keywords(tiny, nk.NgramCounter(["a a b"], min_count=2)).word1) == ["a"]


def test_the_commands(cli):
    with open("other.txt", "w") as file:
        print("=a b b b", file=file)
    assert cli("collocations", "other.txt", "--top", 1)[0].splitlines()[1].startswith("'=a,b,1,")
    out, _ = cli("keywords", "t.txt", "--reference", "other.txt")
    assert out.splitlines()[0] == "word1,count,reference_count,score,direction,log_ratio"
    assert out.splitlines()[-1].startswith("b,2,3,") and ",less," in out


def test_an_effect_has_its_directions_sign_against_a_small_reference():
    table = nk.keywords(nk.NgramCounter(["a " * 99 + "rare"]), nk.NgramCounter(["a a"]))
    assert table.iloc[0][["word1", "direction", "log_ratio"]].tolist() == [
        "rare",
        "more",
        approx(1),
    ]
