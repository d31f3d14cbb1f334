import math
import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from corpora import corpora, sentences
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import ngramkit as nk


def test_the_classifier_by_hand():
    """With |V| = 4, x gives a 3/8 and </s> 3/8, and y gives a 1/6 and </s> 2/6."""
    classifier = nk.NgramClassifier(order=1, smoothing="laplace").fit(["a", "b", "a"], list("xyx"))
    x, y = 2 / 3 * 3 / 8 * 3 / 8, 1 / 3 * 1 / 6 * 2 / 6
    assert classifier.predict_proba(["a", "a?"]).ravel() == approx([x / (x + y), y / (x + y)] * 2)
    assert list(pickle.loads(pickle.dumps(classifier)).predict(["aa", "bbb"])) == ["x", "y"]


def test_a_table_is_not_taken_for_token_lists():
    with pytest.raises(nk.NgramError, match="one column"):
        nk.NgramClassifier().fit(np.array([["a b"], ["c d"]]), [0, 1])


def test_it_works_in_scikit_learn():
    books = [path.read_text().split("\n\n")[50:350] for path in (nk.example.DEV1, nk.example.DEV2)]
    assert is_classifier(nk.NgramClassifier())
    lower = FunctionTransformer(lambda texts: [text.lower() for text in texts])
    search = GridSearchCV(
        make_pipeline(lower, nk.NgramClassifier()), {"ngramclassifier__order": [1, 4]}, cv=2
    )
    search.fit(books[0] + books[1], [0] * 300 + [1] * 300)
    assert search.best_params_ == {"ngramclassifier__order": 4} and search.best_score_ > 0.9


def test_the_command_does_not_favour_the_smaller_vocabulary(cli):
    """By its own <unk>, q would give "a b c" more than T does."""
    Path("q.txt").write_text("q\n")
    for name in "q", "t":
        cli(
            "train",
            f"{name}.txt",
            "--order",
            1,
            "--smoothing",
            "laplace",
            "--output",
            f"{name}.arpa.gz",
        )
    Path("in.txt").write_text("a b c\n\nq\n")
    out = cli("classify", "--model", "q.arpa.gz", "--model", "t.arpa.gz", "in.txt")[0]
    q, t = (1 / 5 / 4) ** 3 * 2 / 5, (3 / 14) ** 3 * 4 / 14
    assert out.split()[:2] == ["t", f"{t / (q + t):.6f}"] and out.split()[2:5] == [
        "-",
        "0.000000",
        "q",
    ]


def test_a_lacking_word_is_no_likelier_than_a_models_rarest():
    """<unk> has 9/14 of the first, whose rarest word has 1/14. The second has 1/4 for each."""
    texts = {"x": "a a a " + "<unk> " * 9 + "c", "y": "a b c"}
    models = {name: nk.NgramModel(nk.NgramCounter([t], 1), "mle") for name, t in texts.items()}
    x, y = 1 / 14 * 1 / 14, 1 / 4 * 1 / 4
    assert nk.NgramClassifier.from_models(models).predict_proba(["b"])[0, 0] == approx(x / (x + y))


def test_models_of_different_tokens_are_refused(cli):
    cli("train", "t.txt", "--output", "a.ngk")
    cli("train", "t.txt", "--tokenizer", "character", "--output", "b.ngk")
    command = "classify", "t.txt", "--model", "a.ngk", "--model"
    assert "tokenizers differ" in cli(*command, "b.ngk", status=1)[1]
    assert "same name" in cli(*command, "a.ngk", status=1)[1]


def test_query_likelihood_by_hand():
    """The collection has a 3/5 and b 1/5."""
    documents = ["A a, b.", "", "a c"]
    dirichlet = nk.QueryLikelihood(documents, mu=5).search("b a unheard")
    assert [(at, 10**score) for at, score in dirichlet] == [
        (0, approx(2 / 8 * 5 / 8)),
        (1, approx(1 / 5 * 3 / 5)),
        (2, approx(1 / 7 * 4 / 7)),
    ]
    (best,) = nk.QueryLikelihood(documents, "jelinek-mercer", weight=0.25).search("b b", top=1)
    assert 10**best.score == approx((0.75 / 3 + 0.25 / 5) ** 2)
    assert nk.QueryLikelihood(documents).search("unheard") == []


@given(corpora, sentences)
def test_query_likelihood_agrees_with_the_formula(corpus, query):
    everything = Counter(word for document in corpus for word in document)
    mu, known = everything.total() / len(corpus), [word for word in query if word in everything]
    hits = nk.QueryLikelihood(corpus).search(query, 100)
    assert sorted(hit.document for hit in hits) == (list(range(len(corpus))) if known else [])
    for at, score in hits:
        counts = (corpus[at].count(w) + mu * everything[w] / everything.total() for w in known)
        expected = sum(math.log10(count / (len(corpus[at]) + mu)) for count in counts)
        assert score == approx(expected, abs=1e-5)


@given(
    st.lists(st.text("aAé😀 \n", max_size=8), max_size=6),
    st.text("abé ", max_size=6),
    st.integers(1, 4),
)
def test_similarity_agrees_with_the_formula(documents, query, order):
    def unit(text):
        text = f" {' '.join(text.lower().split())} " if text.split() else ""
        counts = Counter(text[at : at + order] for at in range(len(text) - order + 1))
        return Counter({gram: n / math.hypot(*counts.values()) for gram, n in counts.items()})

    documents = [*documents, "some text"]
    cosines = [sum(x * unit(text)[gram] for gram, x in unit(query).items()) for text in documents]
    found = dict(nk.Similarity(documents, order).search(query))
    assert found == approx({at: cosine for at, cosine in enumerate(cosines) if cosine})


def test_the_rank_command(cli):
    Path("names.txt").write_text("Emma\n\nAnne Elliot\nAhab\n")
    # " ema " shares two of its three trigrams with the four of " emma ".
    assert cli("rank", "names.txt", "ema", "--similar")[0] == f"1\t{2 / 12**0.5:.6f}\t1\tEmma\n"
    lines = cli("rank", "names.txt", "ahab", "Elliot!", "--top", 1)[0].splitlines()
    assert [line.split("\t")[::2] for line in lines] == [["1", "4"], ["2", "3"]]
    assert "not for --similar" in cli("rank", "names.txt", "a", "--similar", "--mu", 1, status=1)[1]


def test_digits_and_other_scripts_have_no_class():
    texts = ["der Hund 12 schläft", "de hond 345 slaapt"]
    classifier = nk.NgramClassifier(order=2).fit(texts, ["de", "nl"])
    strangers = ["12345", "", "собака спит, da", "hond"]
    assert classifier.predict(strangers).tolist() == ["", "", "", "nl"]
    assert classifier.predict_proba(strangers[:1]).tolist() == [[0.5, 0.5]]
    assert classifier.fit(texts, [0, 1]).predict(strangers).tolist() == [-1, -1, -1, 1]
    numbers = nk.NgramClassifier(order=2).fit(["12/03/24", "555-0100"], ["date", "phone"])
    assert numbers.predict(["03/12"]).tolist() == ["date"]
