import math
import pickle
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.tag import UnigramTagger

import ngramkit as nk


def tagged(*lines):
    return [[tuple(pair.split("/")) for pair in line.split()] for line in lines]


def conllu(*sentences):
    """Each word is FORM/UPOS/HEAD."""
    return "".join(
        "".join(
            f"{number}\t{form}\t{form.lower()}\t{upos}\t_\t_\t{head}\tdep\t_\t_\n"
            for number, (form, upos, head) in enumerate(sentence, 1)
        )
        + "\n"
        for sentence in tagged(*sentences)
    )


FISH = tagged("we/P fish/V", "they/P fish/V", "the/D fish/N swam/V", "the/D dog/N walked/V")
TREES = "The/D/2 dog/N/3 chased/V/0 the/D/5 cat/N/3", "We/P/2 fish/V/0"


def test_context_decides_and_the_unigram_tagger_ignores_it():
    words = ["the", "fish", "walked"]
    assert nk.Tagger(2).fit(FISH).tags(words) == ["D", "N", "V"]
    assert nk.Tagger(1).fit(FISH).tag(words) == UnigramTagger(FISH).tag(words)
    assert nk.Tagger(1).fit(FISH).tags(words) == ["D", "V", "V"]  # fish: V twice, N once


def test_unknown_words_go_by_suffix_and_capitals():
    corpus = tagged("walked/V", "jumped/V", "Anne/NAME", "Ahab/NAME", "dogs/N", "cats/N", "12/NUM")
    assert nk.Tagger(1).fit(corpus).tags("talked Alfred rats 345") == ["V", "NAME", "N", "NUM"]


@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("XYZ")), min_size=1, max_size=5),
        min_size=1,
        max_size=8,
    ),
    st.lists(st.sampled_from("abcd"), min_size=1, max_size=4),
    st.integers(1, 4),
    st.sampled_from(["witten-bell", "kneser-ney", "laplace", "stupid-backoff", "good-turing"]),
)
def test_viterbi_finds_the_best_of_all_paths(corpus, words, order, smoothing):
    tagger = nk.Tagger(order, smoothing, beam=math.inf).fit(corpus)
    bounds, tags, log10s = tagger._word_model.emissions
    choices = [
        {tagger.tag_model.vocabulary[tags[at]]: log10s[at] for at in range(*bounds[row : row + 2])}
        for row in tagger._word_model.rows(words)
    ]

    def score(path):
        return tagger.tag_model.log10prob(path) + sum(map(dict.get, choices, path, strict=True))

    assert score(tagger.tags(words)) == pytest.approx(max(map(score, product(*choices))))


def test_unseen_paths_and_long_sentences_still_get_tags():
    tagger = nk.Tagger(3, "mle").fit(tagged("the/D dog/N") * 1000)  # It has seen no N before D.
    assert tagger.tags(["dog", "the"] * 500) == ["N", "D"] * 500


def test_a_tagger_is_saved_and_pickled(tmp_path):
    tagger = nk.Tagger(beam=math.inf).fit(FISH)
    tagger.save(path := tmp_path / "tagger.ngk")
    sentences = [["the", "fish", "talked"], [], ["Ahab", "fish"]]
    for copy in nk.Tagger.load(path), pickle.loads(pickle.dumps(tagger)):
        assert copy.tag_sents(sentences) == tagger.tag_sents(sentences)
        assert (copy.order, copy.beam) == (3, math.inf)
    with pytest.raises(nk.NgramError, match="holds a tagger"):
        nk.load(path)
    tagger.tag_model.save(path)
    with pytest.raises(nk.NgramError, match="not a tagger"):
        nk.Tagger.load(path)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nk.Tagger().fit([]), "nothing to fit on"),
        (lambda: nk.Tagger().fit([[]]), "nothing to fit on"),
        (lambda: nk.Tagger().fit(FISH[0]), "not a word and its tag"),
        (lambda: nk.Tagger().fit([[("a", None)]]), "not a word and its tag"),
        (lambda: nk.Tagger().fit([[("a", "<s>")]]), "cannot be a tag"),
        (lambda: nk.Tagger().tag(["a"]), "not fitted"),
        (lambda: nk.Tagger().fit(FISH).tag(FISH[0]), "must be strings"),
        (lambda: nk.Tagger(40).fit(FISH), "order can be at most"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(nk.NgramError, match=cause):
        call()


def test_the_command_tags_text_and_fills_a_column(cli):
    Path("train.conllu").write_text(conllu(*TREES))
    cli("tag", "--train", "train.conllu", "--output", "tagger.ngk")
    Path("text.txt").write_text("The cat chased\nthe dog. We fish\n")
    lines = cli("tag", "tagger.ngk", "text.txt")[0].splitlines()
    assert lines[0].startswith("The/D cat/N chased/V the/D dog/N ./") and lines[1] == "We/P fish/V"
    blank = "# text = We fish\n1-2\tWefish" + "\t_" * 8 + "\n" + conllu("We/_/2 fish/_/0")
    Path("new.conllu").write_bytes(b"\xef\xbb\xbf" + blank.replace("\n", "\r\n").encode())
    filled = blank.replace("we\t_", "we\tP").replace("fish\tfish\t_", "fish\tfish\tV")
    assert cli("tag", "tagger.ngk", "new.conllu")[0] == filled
    assert cli("tag", "tagger.ngk", "new.conllu", "--tags-only")[0] == "P V\n"
    assert cli("tag", "tagger.ngk", "train.conllu", "--accuracy")[0] == "1.0000\n"
    error = cli("tag", "--train", "new.conllu", "--output", "other.ngk", status=1)[1]
    assert "new.conllu, line 3: this word has no upos" in error
    assert "not CoNLL-U" in cli("tag", "--train", "t.txt", "--output", "other.ngk", status=1)[1]


def test_paths_down_a_tree_by_hand(cli):
    Path("trees.conllu").write_text(conllu(*TREES))
    counter = nk.count_syntactic("trees.conllu", 3, field="upos")
    assert counter[1].to_counter() == {("D",): 2, ("N",): 2, ("V",): 2, ("P",): 1}
    assert counter[2].to_counter() == {("V", "N"): 2, ("N", "D"): 2, ("V", "P"): 1}
    assert counter[3].to_counter() == {("V", "N", "D"): 2}
    assert nk.syntactic_ngrams("trees.conllu", 3, lowercase=True) == [
        ["chased>dog>the", "chased>cat>the"],
        [],
    ]
    out, _ = cli("count", "trees.conllu", "--syntactic", "--field", "lemma", "--top", 1)
    assert out.splitlines()[0] == "the\t2" and len(out.splitlines()) == 3
    assert "chased dog The\t1" in cli("count", "trees.conllu", "--syntactic")[0]


@pytest.mark.parametrize(
    ("tree", "cause"),
    [
        ("a/X/0 b/X/3 c/X/2", "line 5: this word's heads form a cycle"),
        ("a/X/1", "line 4: this word's heads form a cycle"),
        ("a/X/0 b/X/7", "line 5: its head, '7', is not in the tree"),
        ("a/X/_", "line 4: its head, '_', is not in the tree"),
    ],
)
def test_a_bad_tree_is_refused_with_its_line(cli, tree, cause):
    Path("bad.conllu").write_text(conllu(TREES[1], tree))
    assert f"bad.conllu, {cause}" in cli("count", "bad.conllu", "--syntactic", status=1)[1]


def test_a_tagger_keeps_its_column(cli):
    text = conllu(*TREES).replace("\t_\t_\t", "\tXP\t_\t")
    Path("x.conllu").write_text(text)
    cli("tag", "--train", "x.conllu", "--column", "xpos", "--output", "x.ngk")
    assert cli("tag", "x.ngk", "x.conllu")[0] == text
    assert cli("tag", "x.ngk", "x.conllu", "--accuracy")[0] == "1.0000\n"
    assert nk.Tagger().fit([nk.Source("x.conllu", field="xpos")]).field == "xpos"
    assert "not a column of tags" in cli("tag", "x.ngk", "x.conllu", "--column", 7, status=1)[1]


def test_tagged_text_keeps_its_ids_its_case_and_its_stops(cli):
    nk.Tagger(1).fit(tagged("We/P fish/V 0/N ./S")).save("t.ngk")
    Path("text").write_text("u1 We fish. We 7\nu2\nu3 fish\n")
    out, _ = cli("tag", "t.ngk", "text", "--ids", "--normalize", "digits")
    assert out == "u1\tWe/P fish/V ./S\nu1\tWe/P 0/N\nu3\tfish/V\n"
    assert "named as CoNLL-U" in cli("tag", "t.ngk", "t.txt", "--output", "o.conllu", status=1)[1]
