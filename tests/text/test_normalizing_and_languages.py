import json
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from corpora import everything
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import ngramkit as nk
from ngramkit.formats.ngk import read_ngk, write_ngk
from ngramkit.text import blocks
from ngramkit.text.normalizer import STEPS, Normalizer
from ngramkit.text.pipeline import tokenized_blocks


def normalized(text, steps, language=None):
    return Normalizer.of(steps, language)(text.encode()).decode()


def sentences(text, **options):
    found = tokenized_blocks(text, nk.Prose(**options), "utf-8")
    return [line for block in found for line in block.lines() if line]


@pytest.mark.parametrize(
    ("steps", "text", "expected"),
    [
        ("lowercase", "The ÉCOLE\nİyi ΟΔΟΣ <UNK>", "the école\niyi οδος <unk>"),
        ("digits", "3.50 in ２０ or ٤", "0.00 in 00 or 0"),
        ("accents", "Crème brûlée Việt हिन्दी が 한", "Creme brulee Viet हिन्दी が 한"),
        (
            "punctuation",
            "“Go,” he said--don’t; well-known 3.50!",
            "Go he said don't well-known 3.50",
        ),
        ("punctuation", "<s> a , . b <unk> 你好，世界。 </s>", "<s> a b <unk> 你好世界 </s>"),
        ("ccnet", " Él—dijo… «１２»\x07\ta \n\u00a0B 42 ", 'el - dijo... "00"a\nb 00'),
        ("Digits, lowercase", "A1", "a0"),
    ],
)
def test_each_step_by_hand(steps, text, expected):
    assert normalized(text, steps) == expected


@given(st.text("aZ É\u0301İΣ1٤.,'-—…。\t\n\0", max_size=30), st.sets(st.sampled_from(STEPS)))
def test_lines_are_normalised_apart(text, steps):
    assert normalized(text, steps).split("\n") == [
        normalized(line, steps) for line in text.split("\n")
    ]
    assert normalized(text, steps).count("\0") == text.count("\0")


@given(st.text(st.characters(max_codepoint=0x24F, exclude_characters="\n\0«»´\x1c\x1d\x1e\x1f")))
def test_ccnet_as_it_is_described(line):
    decomposed = unicodedata.normalize("NFD", line.strip().lower())
    kept = (c for c in decomposed if unicodedata.category(c) not in ("Mn", "Cc"))
    assert normalized(line, "ccnet") == "".join("0" if c.isdecimal() else c for c in kept)


@pytest.mark.parametrize(
    "tokenizer", ["whitespace", "character", "bpe", "wordpiece", "prose", str.split]
)
def test_a_saved_model_scores_raw_text(tmp_path, tokenizer):
    raw, clean = ["The Café, 12!", "the cafe 34"], ["the cafe 00"] * 2
    steps = ["punctuation", "accents", "digits", "lowercase"]
    counter = nk.NgramCounter(raw, 3, tokenizer=tokenizer, normalize=steps)
    plain = nk.NgramCounter(clean, 3, tokenizer=tokenizer)
    assert everything(counter) == everything(plain)
    nk.NgramModel(counter).save(tmp_path / "m.ngk")
    model = nk.load(tmp_path / "m.ngk", tokenizer=tokenizer if callable(tokenizer) else None)
    expected = nk.NgramModel(plain).log10prob(clean[0])
    assert model.log10prob(raw[0]) == approx(expected)
    assert model.log10probs(raw) == approx([expected] * 2)
    assert model.evaluate(raw).per_sentence.log10prob.tolist() == approx([expected] * 2)
    assert len(set(nk.perplexities(model, raw + clean))) == 1
    assert model.predict("THE") == model.predict("the")
    with pytest.raises(nk.NgramError, match="tokenizers differ"):
        nk.Mixture([model, nk.NgramModel(plain)], [1, 1])


def test_listed_tokens_and_word_lists_are_normalised_too():
    counter = nk.NgramCounter([["The", "END"]], normalize="lowercase", vocabulary=["THE", "End"])
    assert counter["the", "end"] == counter["The End"] == 1 and counter["<unk>"] == 0


def test_prose_finds_its_sentences_before_they_lose_their_stops():
    prose = nk.Prose(lowercase=False, keep_punctuation=True)
    counter = nk.NgramCounter(["He left. She stayed."], tokenizer=prose, normalize="punctuation")
    assert (counter.sentences, counter["left", "</s>"]) == (2, 1)


def test_commands_and_arpa(cli):
    Path("tr.txt").write_text("Işık ışık 7", encoding="utf-8")
    options = "--normalize", "lowercase,digits", "--language", "tr"
    assert cli("tokenize", "tr.txt", *options)[0] == "ışık ışık 0\n"
    assert " ".join(options) in cli("train", "tr.txt", *options, "--output", "m.arpa")[1]
    cli("convert", "m.arpa", "m.ngk", *options)
    assert json.loads(cli("eval", "m.ngk", "tr.txt", "--json")[0])["oov"] == 0
    assert "choose ccnet" in cli("count", "t.txt", "--normalize", "stem", status=1)[1]
    assert "applies only" in cli("count", "t.txt", "--language", "de", status=1)[1]
    assert "two-letter" in cli("count", "t.txt", "--language", "German", status=1)[1]


def test_items_are_documents_unless_they_are_a_files_lines():
    assert len(sentences(["the dog barked", "the cat slept", "she left"])) == 3
    assert sentences(["It was\n", "wrapped. So\n", "is this."]) == ["it was wrapped", "so is this"]
    assert sentences(pd.Series(["It was\f", "wrapped.\n"])) == ["it was wrapped"]
    assert len(sentences(["One.\nTitle\n", "Two.\nTitle\n"])) == 4


@pytest.mark.parametrize("block_bytes", [5, blocks.BLOCK_BYTES])
def test_lines_with_no_stops_are_sentences(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    (path := tmp_path / "t.txt").write_text("I am Sam\nSam I am\nI do not like green eggs")
    assert sentences(path) == ["i am sam", "sam i am", "i do not like green eggs"]
    path.write_text("we met mr. smith at 3.30\n" + "and then we left\n" * 699)
    assert len(sentences(path)) == 700
    path.write_text("Chapter\n" * 150 + "\n" + "It was\nwrapped.\n" * 100)  # A table of contents.
    assert sentences(path)[1:] == ["it was wrapped"] * 100


def test_score_and_filter_find_the_same_sentences(cli):
    Path("in.txt").write_text("He left. She stayed.\n\n!\nHe left\n")
    cli("train", "in.txt", "--tokenizer", "prose", "--output", "m.ngk")
    model = nk.load("m.ngk")
    both, blank, stop, one = cli("score", "m.ngk", "in.txt", "--per-word")[0].splitlines()
    total = float(both.split()[0])
    assert total == approx(sum(model.log10probs(["he left", "she stayed"])), abs=1e-5)
    assert both.count("</s>") == 2 and blank == stop and one.count("\t") == 3
    assert float(cli("filter", "m.ngk", "in.txt")[0].split()[0]) == approx(
        10 ** (-total / 6), abs=1e-4
    )


@pytest.mark.parametrize(
    ("text", "language", "count"),
    [
        ("आज धूप है। कल बारिश होगी।", None, 2),
        ("کیا حال ہے؟ میں ٹھیک ہوں۔ شکریہ", None, 3),
        ("Բարև։ ሰላም። မင်္ဂလာပါ။ 「你好！」３．５好。", None, 5),
        ("Am 3. Oktober kam er. Er kam z.B. gestern.", "de", 2),
        ("„Komm her. Sofort!“ Dr. Weber kam (bzw. lief). Gut.", "de-DE", 4),
        ("er kam z.b. gestern. sie ging. es regnet.", "de", 3),
        ("你好!你是谁?我是他.再见", None, 4),
        ("i went there and\n" * 8 + "i saw Mr. Smith\n" * 2, None, 10),
        ("M. Dupont est là. Il dort.", "fr", 2),
        ("Он жил в г. Москве. Там холодно.", "ru", 2),
        ("Τι κάνεις; Καλά.", "el", 2),
    ],
)
def test_sentence_ends(text, language, count):
    assert len(sentences([text], language=language)) == count


def test_turkish_and_thai_words():
    assert sentences(["İyi günler. Çok iyi."]) == ["iyi günler", "çok iyi"]
    assert nk.Prose(language="tr").split("Işık ışık") == ["ışık", "ışık"]
    assert nk.Prose().split("สวัสดี ๒๕ ok") == ["ส", "วั", "ส", "ดี", "๒๕", "ok"]


@pytest.mark.parametrize(("text", "rules"), [("สวัสดี İyi", 1), ("good day", 2)])
def test_a_model_from_before_the_word_rules_changed_finds_its_words(tmp_path, text, rules):
    earlier = nk.NgramModel(nk.NgramCounter([text], tokenizer=nk.Prose(word_rules=1)))
    contents = earlier.contents()
    settings = {"name": "prose", "lowercase": True, "keep_punctuation": False, "abbreviations": []}
    contents.description["tokenizer"] = settings
    write_ngk(tmp_path / "old.ngk", contents)
    nk.NgramModel(nk.NgramCounter([text], tokenizer="prose")).save(tmp_path / "new.ngk")
    with read_ngk(tmp_path / "new.ngk") as new:
        assert (new.description["tokenizer"] == settings) == (rules == 2)
    for given_again in None, "prose":
        model = nk.load(tmp_path / "old.ngk", tokenizer=given_again)
        assert model.evaluate([text]).oov == 0 and model.tokenizer == nk.Prose(word_rules=rules)


BOOK = """The Project Gutenberg eBook of Emma. It is free.

*** START OF THE PROJECT GUTENBERG EBOOK EMMA,
A NOVEL ***

She was
happy.

*** END OF THE PROJECT GUTENBERG EBOOK EMMA ***

Section 1. General Terms of Use.
"""


def test_only_a_gutenberg_book_itself_is_read(tmp_path):
    (path := tmp_path / "books.txt").write_text(BOOK * 2)
    assert sentences(path) == sentences([BOOK, BOOK]) == ["she was happy"] * 2
    model = nk.NgramModel(nk.NgramCounter(path, tokenizer="prose"))
    assert model.evaluate(path).per_sentence.row.tolist() == [5, 16]
    assert model.evaluate(path).bits_per_character == approx(
        model.evaluate(["She was happy."]).bits_per_character
    )
    own = "My own text is here.\n" * 200
    path.write_text(own + BOOK + own)
    assert sentences(path).count("my own text is here") == 400
