import io
import math
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from nltk.tokenize import TreebankWordTokenizer
from pytest import approx

import ngramkit as nk
from ngramkit.text import blocks

TEXT = ["The horse, they said, didn’t race.", "She left -- “quickly”."]
TOKENIZERS = [
    "whitespace",
    "prose",
    "character",
    "bpe",
    "wordpiece",
    "unigram",
    TreebankWordTokenizer(),
]


def model_of(text, **options):
    return nk.NgramModel(nk.NgramCounter(text, 3, **options))


def total_bits(model, text):
    tokens = model.evaluate(text).per_token.query("word != '</s>'")
    return -(
        tokens.log10prob.sum() + tokens.oov.sum() * math.log10(model.unknown_share)
    ) / math.log10(2)


def test_by_hand(tiny):
    table = nk.NgramModel(tiny, "laplace", order=2).surprisal(["a  b", "", "z"])
    assert list(table.columns) == ["row", "word", "start", "end", "bits", "oov", "ngram_length"]
    rows = [[0, "a", 0, 1, False, 2], [0, "b", 3, 4, False, 2], [2, "z", 0, 1, True, 1]]
    assert table.drop(columns="bits").values.tolist() == rows
    assert list(2**-table.bits) == approx([3 / 8, 2 / 7, 1 / 8])


def test_an_unknown_word_gets_a_share_of_a_trained_unk():
    model = nk.NgramModel(nk.NgramCounter(["a a b c d e"], 1, min_count=2), "mle")
    assert list(2 ** -model.surprisal(["a z"]).bits) == approx([2 / 7, 2 / 7])


@pytest.mark.parametrize("normalize", [(), "ccnet", "punctuation"])
@pytest.mark.parametrize("tokenizer", TOKENIZERS, ids=lambda each: str(each)[:10])
def test_tokens_are_summed_into_the_typed_words(tokenizer, normalize):
    model = model_of(TEXT, tokenizer=tokenizer, normalize=normalize)
    table = model.surprisal(TEXT)
    assert table.word.tolist() == " ".join(TEXT).split()
    assert table.bits.sum() == approx(total_bits(model, TEXT))
    first_two = table.bits[:2].sum()
    assert first_two == approx(total_bits(model, ["The horse,"]))


@pytest.fixture(scope="module")
def models():
    return [model_of(TEXT + ["猫が好き"], tokenizer=tokenizer) for tokenizer in TOKENIZERS]


@given(
    st.lists(st.text('She. İé\u0301猫が。#"-\t\n\r\xa0\ufeff', max_size=12), max_size=4), st.data()
)
def test_offsets_hold_and_no_bit_is_lost(models, texts, data):
    model, texts = data.draw(st.sampled_from(models)), ["left", *texts]
    table = model.surprisal(texts)
    assert all(texts[row.row][row.start : row.end] == row.word for row in table.itertuples())
    assert table.bits.sum() == approx(total_bits(model, texts))


def test_odd_tokens_are_charged_to_their_own_words():
    table = model_of(["a b"]).surprisal(["<s> a </s> b \u2581 a"])
    assert table.oov.tolist() == [False, False, True, False, True, False] and table.bits[0] == 0
    table = model_of(TEXT, tokenizer="wordpiece").surprisal(["The 猫が好き horse"])
    assert table.word.tolist() == ["The", "猫が好き", "horse"]


def test_a_script_without_spaces_goes_by_token():
    text = ["猫が好き。OK です"]
    assert model_of(text, tokenizer="prose").surprisal(text).word.tolist() == [
        *"猫が好き",
        "OK",
        *"です",
    ]
    assert model_of(text, tokenizer="character").surprisal(text).word.tolist()[4:6] == ["。", "OK"]
    assert model_of(["我们 好"]).surprisal(["我们 好"]).word.tolist() == ["我们", "好"]
    assert model_of(["a"]).surprisal([["New York", "a"]]).end.tolist() == [8, 10]


@pytest.mark.parametrize("block_bytes", [9, blocks.BLOCK_BYTES])
def test_running_prose_keeps_its_lines_and_its_sentences(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    book = (
        "Title\n*** START OF THE PROJECT GUTENBERG EBOOK ***\nShe\n  left. The horse,\n\nthey said."
    )
    (path := tmp_path / "book.txt").write_text(book)
    model = model_of(TEXT, tokenizer="prose")
    table = model.surprisal(path)
    assert table[["row", "start"]].values.tolist() == [
        [2, 0],
        [3, 2],
        [3, 8],
        [3, 12],
        [5, 0],
        [5, 5],
    ]
    assert table.bits[1] == approx(-math.log2(model.prob("left", "<s> she")))
    assert model.surprisal([book]).bits.tolist() == approx(table.bits.tolist())


def test_the_command(cli, tiny):
    nk.NgramModel(tiny).save("m.ngk")
    Path("in.csv").write_text("id,text\nx,a =SUM(A1)\ny,é\n", encoding="utf-8")
    table = pd.read_csv(io.StringIO(cli("surprisal", "m.ngk", "in.csv", "--ids")[0]))
    assert table[["word", "id"]].values.tolist() == [["a", "x"], ["'=SUM(A1)", "x"], ["é", "y"]]
    cli("surprisal", "m.ngk", "*.txt", "--output", "bits.csv")
    assert Path("bits.csv").read_bytes().startswith(b"\xef\xbb\xbfrow,word")
    assert "also an input" in cli("surprisal", "m.ngk", "in.csv", "--output", "in.csv", status=1)[1]


@pytest.mark.filterwarnings("error::UserWarning:matplotlib")
def test_the_plot_draws_any_word(tiny):
    table = nk.NgramModel(tiny, "mle").surprisal(["a $\\x$ \U00020000"])
    ax = nk.plots.surprisal(table, ax=Figure().subplots())
    assert ax.patches[0].get_height() == approx(math.log2(3 / 2))
    assert ax.get_xticklabels()[1].get_text() == "$\\x$"
    ax.figure.savefig(io.BytesIO())
