import io
import pickle
from collections import Counter

import pandas as pd
import pytest
import reference
from corpora import corpora, everything, orders, zipf_corpus
from hypothesis import given

import ngramkit as nk
from ngramkit.engine.trie import sample_sort


def test_counts_by_hand(tiny):
    assert tiny["a"] == tiny["<s>", "a"] == tiny["c </s>"] == 2
    assert tiny["a", "b", "</s>"] == 1
    assert tiny["b", "a"] == tiny["never", "seen"] == tiny["<unk>"] == 0
    assert (tiny.sentences, tiny.tokens) == (3, 9)
    assert list(tiny.vocabulary) == ["a", "b", "c", "</s>", "<unk>"]
    assert [len(counts) for counts in tiny] == [4, 7, 6, 3, 0]


def test_either_spelling_of_the_start(tiny):
    assert tiny["<s>", "<s>", "a"] == tiny[3]["<s>", "<s>", "a"] == tiny["<s>", "a"]


def test_the_start_is_counted_once_a_sentence():
    counter = nk.NgramCounter(["I am Sam", "Sam I am", "I do not like green eggs"])
    assert (
        counter["<s>"] == counter["<s>", "<s>"] == counter[1]["<s>"] == counter[2]["<s> <s>"] == 3
    )
    assert counter["<s>", "I"] / counter["<s>"] == 2 / 3
    assert counter.tokens == sum(counter[1].values()) == 15


@pytest.mark.parametrize(
    ("tokenizer", "text", "keys"),
    [
        ("prose", "I am. So I am.", ["I am", "i am", ("I", "am"), ["i", "Am!"]]),
        ("character", "a a b", ["a ", ("a", " "), ("a", "▁")]),
        ("whitespace", "a <UNK> a <unk>", ["a <UNK>", "a <unk>", ("a", "<UNK>")]),
    ],
)
def test_one_rule_for_keys(tokenizer, text, keys):
    counter = nk.NgramCounter([text], tokenizer=tokenizer)
    for key in keys:
        assert counter[key] == counter[2][key] == 2 and key in counter and key in counter[2]


def test_an_order_reads_like_a_counter(tiny):
    bigrams = tiny[2]
    assert bigrams.most_common(2) == [(("c", "</s>"), 2), (("<s>", "a"), 2)]
    assert bigrams.total() == sum(bigrams.values()) == len(list(bigrams.elements())) == 9
    assert ("a", "b") in bigrams and ("b", "a") not in bigrams
    assert (bigrams.get(("b", "a"), -1), bigrams["b", "a"]) == (-1, 0)
    assert bigrams.to_counter() == Counter(bigrams) == Counter(dict(bigrams.most_common()))
    frame = bigrams.to_frame().set_index(["word1", "word2"])["count"]
    assert frame.to_dict() == dict(bigrams)
    assert bigrams.counts_of_counts() == {1: 5, 2: 2}


@given(corpora, orders)
def test_counts_match_the_reference(corpus, order):
    assert everything(nk.NgramCounter(corpus, order)) == reference.count(corpus, order)


def test_order_twenty():
    corpus = [list("abracadabra" * 4), list("abracadabra")]
    assert everything(nk.NgramCounter(corpus, 20)) == reference.count(corpus, 20)


def test_keys_too_wide_to_pack(monkeypatch):
    monkeypatch.setattr(sample_sort, "KEY_BITS", 24)
    corpus = zipf_corpus(0)
    assert everything(nk.NgramCounter(corpus)) == reference.count(corpus, 5)


@pytest.mark.parametrize(
    ("options", "words", "unknown"),
    [
        ({"min_count": 2}, ["a", "b"], 1),
        ({"max_vocabulary": 1}, ["b"], 3),
        ({"vocabulary": ["z", "a", "<unk>", "a"]}, ["z", "a"], 4),
        ({"vocabulary": {"c", "a"}, "min_count": 2}, ["a", "c"], 4),
    ],
)
def test_words_become_unknown_before_counting(options, words, unknown):
    counter = nk.NgramCounter(["a b c", "a b b"], **options)
    assert list(counter.vocabulary) == [*words, "</s>", "<unk>"]
    assert counter["<unk>"] == unknown
    assert counter["<unk>", "</s>"] > 0 and counter["c"] == 0


@given(corpora, corpora, orders)
def test_adding_equals_counting_both(first, second, order):
    total = nk.NgramCounter(first, order) + nk.NgramCounter(second, order)
    both = nk.NgramCounter(first + second, order)
    assert total.vocabulary == both.vocabulary
    assert everything(total) == everything(both)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"tokenizer": "prose"}, "tokenizers differ"),
        ({"order": 2}, "orders differ"),
        ({"min_count": 2}, "already cut to <unk>"),
        ({"vocabulary": ["a"]}, "different vocabularies"),
    ],
)
def test_adding_is_refused_with_the_reason(tiny, options, reason):
    with pytest.raises(nk.NgramError, match=reason):
        tiny + nk.NgramCounter(["a a"], **options)


def test_every_kind_of_text(tiny, tmp_path):
    lines = ["a b", "a c", "b c"]
    (whole := tmp_path / "whole").write_text("\n".join(lines))
    (first := tmp_path / "first").write_text("a b")
    (rest := tmp_path / "rest").write_text("a c\nb c\n")
    for text in (
        str(whole),
        whole,
        [first, rest],
        io.StringIO(whole.read_text()),
        io.BytesIO(whole.read_bytes()),
        (line + "\n" for line in lines),
        map(str.split, lines),
        pd.Series(lines),
        pd.Series(lines).str.split(),
    ):
        assert everything(nk.NgramCounter(text)) == everything(tiny)
    with pytest.raises(nk.NgramError, match="pass pathlib.Path"):
        nk.NgramCounter([str(first), str(rest)])


def test_tokens_may_hold_spaces():
    assert nk.NgramCounter([["in", "New York"]])["in", "New York"] == 1


def test_markers_are_not_doubled():
    plain = everything(nk.NgramCounter(["a b"]))
    for marked in "<s> a b </s>", "<s> <s> a b </s> </s>":
        assert everything(nk.NgramCounter([marked])) == plain


def test_markers_inside_a_line_become_unknown_with_one_warning():
    with pytest.warns(nk.NgramWarning, match="3 in all; the first in the text, item 3") as caught:
        counter = nk.NgramCounter(["a", "", "a </s> <s> b", "b <s> a"])
    assert len(caught) == 1 and counter["<unk>"] == 3


def test_pickling(tiny):
    assert everything(pickle.loads(pickle.dumps(tiny))) == everything(tiny)
