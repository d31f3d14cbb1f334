import io
import re
import shlex
from pathlib import Path

import pytest
from corpora import ARPA, MENDED_BY_HAND, corpora, orders, sentences
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import ngramkit as nk
from ngramkit.smoothing.method_names import METHODS

BACKING_OFF = ["kneser-ney", "katz", "absolute", "witten-bell", "jelinek-mercer", "maximum-entropy"]
SCORES = [-0.563837, -2.522879, -2.154902]
PROSE = "Its mark is \\data\\\nngram 1=nr\n\\1-grams:\np_1 wd_1 bo_wt_1\nend mark: \\end\\\n\n"


def read(text):
    return nk.load(io.BytesIO(text.encode()))


@pytest.mark.parametrize(
    "text",
    [
        ARPA,
        ARPA.replace("\n", "\r\n"),
        ARPA.replace("\n", "\r"),
        "\ufeff" + ARPA,
        ARPA.rstrip(),
        ARPA.replace("\t", "  ").replace("\n", " \n "),
        ARPA.replace("ngram 1=5", "ngram  1=    5"),
        ARPA.replace("\n\n", "\n"),
        ARPA.replace("\n", "\n\n"),
        PROSE + ARPA + "Some notes",
        ARPA.replace("<unk>", "<UNK>"),
        ARPA.replace("-0.69897", "-6.9897E-1")
        .replace("\n-1\t", "\n-1.e+0\t")
        .replace("-0.3", "-.3"),
        ARPA.replace("2=3", "2=3\nngram 3=0").replace("\\end", "\\3-grams:\n\\end"),
        ARPA.replace("2=3", "2=3\nngram 3=0"),
        ARPA.replace("2=3", "2=4").replace("\\end", "-0.1\t</s> <s>\n\\end"),
        ARPA.replace("-99", "-inf"),
    ],
)
def test_dialects(text, tmp_path):
    model = read(text)
    assert model.log10probs(["a b", "b a", "a z"]) == approx(SCORES, abs=1e-6)
    model.save(tmp_path / "m.arpa")
    assert not re.search(" <s>|inf", (tmp_path / "m.arpa").read_text())


@pytest.mark.parametrize("word", ["ż", "-0.5", "1e3", "\\end\\", "\\2-grams:", "ngram"])
def test_odd_words(word):
    model = read(re.sub(r"\ba\b", lambda _: word, ARPA))
    assert model.log10prob(f"{word} b") == approx(SCORES[0], abs=1e-6)


def test_a_closed_vocabulary():
    with pytest.warns(nk.NgramWarning, match="closed vocabulary"):
        model = read(ARPA.replace("-1\t<unk>\n", "").replace("1=5", "1=4"))
    assert model.log10prob("a z") == approx(-101.154902)
    assert model.evaluate(["a z"]).perplexity_without_oov == approx(2.672612)


def test_rounding_above_zero_and_positive_weights():
    assert read(ARPA.replace("-0.18708664", "2e-07")).log10prob("a b") == approx(
        -0.376751, abs=1e-6
    )
    assert read(ARPA.replace("b\t-0.30103", "b\t0.25")).prob("a", "b") == approx(10**0.25 * 0.4)


def test_an_ngram_whose_prefix_and_suffix_are_absent_is_still_used():
    model = read(
        ARPA.replace("2=3", "2=3\nngram 3=1").replace("\\end", "\\3-grams:\n-2 b a a\n\\end")
    )
    assert model.prob("a", "b a") == approx(0.01)
    assert model.prob("b", "b a") == approx(0.65)
    assert model.prob("a", "b") == model.prob("a", "a") == approx(0.5 * 0.4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.18708664", "0.5", "line 14: a log probability cannot be above 0"),
        ("\n\n\\end\\\n", "\n", "line 15: .* cut short"),
        ("2=3", "2=2", "line 3: the header promises 2, but 3"),
        ("-0.22184875\tb </s>\n\n\\end\\\n", "", "cut short"),
        ("\\data\\", "iARPA\n\n\\data\\", "compile-lm --text=yes"),
        ("\\data\\", "qARPA 2 256 256\n\\data\\", "compile-lm --text=yes"),
        ("a\t-0.30103", "a\t-0,30103", "line 9: expected numbers"),
        ("-0.69897", "nan", "line 8: expected numbers"),
        ("\ta b", "\ta c", "line 14: .* not among the unigrams"),
        ("\ta b", "\ta", "line 14: expected a log probability, 2 word"),
        ("<s>", "s", "no <s> unigram"),
        ("\\2-grams", "\\3-grams", "line 12: the header has no place for 3-grams"),
        ("\\data\\", "", "is not a model"),
    ],
)
def test_broken_files(old, new, message):
    with pytest.raises(nk.NgramError, match=message):
        read(ARPA.replace(old, new))


@pytest.mark.parametrize(("text", "warning", "scores"), MENDED_BY_HAND.values(), ids=MENDED_BY_HAND)
def test_files_that_were_edited_by_hand(text, warning, scores, tmp_path):
    with pytest.warns(nk.NgramWarning, match=warning):
        model = read(text)
    model.save(tmp_path / "m.arpa")
    for each in model, nk.load(tmp_path / "m.arpa"):
        assert each.log10probs(["a b", "b a", "a z"]) == approx(scores, abs=1e-5)


def test_a_form_feed_is_part_of_a_word(tmp_path):
    read(ARPA.replace("b", "b\fc")).save(tmp_path / "m.arpa")
    assert nk.load(tmp_path / "m.arpa").log10prob(["a", "b\fc"]) == approx(SCORES[0], abs=1e-6)


def test_the_written_layout(tmp_path):
    nk.NgramModel(nk.NgramCounter(["a"], 2), "jelinek-mercer").save(tmp_path / "m.arpa")
    # Seen unigrams 1/4 + 1/6; <unk> 1/6; bigrams 1/2 + 5/24.
    assert (tmp_path / "m.arpa").read_bytes() == (
        b"\\data\\\nngram 1=4\nngram 2=2\n\n\\1-grams:\n-0.3802112\ta\t-0.3010300\n"
        b"-0.3802112\t</s>\t0\n-0.7781513\t<unk>\t0\n-99\t<s>\t-0.3010300\n\n"
        b"\\2-grams:\n-0.1497623\ta </s>\n-0.1497623\t<s> a\n\n\\end\\\n"
    )


@given(
    corpora,
    orders,
    st.sampled_from(list(METHODS)),
    sentences,
    st.sampled_from(["", ".gz", ".bz2", ".xz", ".zst"]),
)
def test_round_trip_or_refusal(tmp_path, corpus, order, method, probe, compression):
    model, path = (
        nk.NgramModel(nk.NgramCounter(corpus, order), method),
        tmp_path / f"m.arpa{compression}",
    )
    if order > 1 and method not in BACKING_OFF:
        with pytest.raises(nk.NgramError, match="save it as .ngk"):
            model.save(path)
        return
    model.save(path)
    loaded = nk.load(path)
    assert loaded.vocabulary == model.vocabulary
    assert loaded.log10probs([probe, *corpus]) == approx(
        model.log10probs([probe, *corpus]), abs=1e-5
    )


def test_a_token_with_a_space_is_refused(tmp_path):
    with pytest.raises(nk.NgramError, match="space in 'New York'"):
        nk.NgramModel(nk.NgramCounter([["New York"]])).save(tmp_path / "m.arpa")


def test_commands(cli):
    Path("p.txt").write_text("A b! A c?\n")
    _, err = cli("train", "p.txt", "--tokenizer", "prose", "--output", "m.arpa.gz")
    assert "ngramkit tokenize --tokenizer prose" in err
    assert cli("tokenize", "p.txt", "--tokenizer", "prose")[0] == "a b\na c\n"
    cli("convert", "m.arpa.gz", "m.ngk", "--tokenizer", "prose")
    assert cli("eval", "m.ngk", "p.txt") == cli(
        "eval", "m.arpa.gz", "p.txt", "--tokenizer", "prose"
    )
    assert cli("convert", "m.ngk", "-")[0].startswith("\\data\\\nngram 1=6\n")
    assert cli("generate", "m.arpa.gz", "--prompt", "a", "--seed", 0)[0].startswith("a")


@pytest.mark.parametrize(
    "options",
    [
        ["--tokenizer", "prose", "--keep-case"],
        ["--tokenizer", "prose", "--keep-punctuation", "--abbreviation", "o'k"],
        ["--tokenizer", "character"],
        ["--tokenizer", "bpe", "--pieces", 30],
    ],
)
def test_the_advice_gives_the_same_tokens(cli, options):
    Path("p.txt").write_text("See o'k. Two, then. End!\n")
    cli("train", "p.txt", *options, "--output", "m.ngk")
    advice = re.search("ngramkit tokenize (.*) TEXT", cli("convert", "m.ngk", "my m.arpa")[1])[1]
    expected = cli("tokenize", "p.txt", "--tokenizer", "m.ngk")
    assert cli("tokenize", "p.txt", *shlex.split(advice)) == expected


def test_the_encoding_of_a_text_is_not_that_of_our_own_files(cli):
    Path("fr.txt").write_text("le café est bon\n", "latin-1")
    latin = "fr.txt", "--encoding", "latin-1"
    for name in "m.ngk", "m.arpa":
        cli("train", *latin, "--output", name)
    for command in "eval", "score", "filter":
        arpa, ngk = (cli(command, name, *latin)[0] for name in ("m.arpa", "m.ngk"))
        assert re.sub(r"(\.\d{4})\d+", r"\1", arpa) == re.sub(r"(\.\d{4})\d+", r"\1", ngk)
    cli("count", *latin, "--output", "counts")
    assert "café\t2\n" in cli("count", *latin, "--counts", "counts")[0]

    for name in "m.arpa", "counts":
        Path(f"old-{name}").write_text(Path(name).read_text("utf-8"), "latin-1")
    assert "--encoding-arpa" in cli("score", "old-m.arpa", *latin, status=1)[1]
    assert cli("score", "old-m.arpa", *latin, "--encoding-arpa", "latin-1") == cli(
        "score", "m.arpa", *latin
    )
    assert cli("convert", "old-m.arpa", "-", "--encoding", "latin-1") == cli(
        "convert", "m.arpa", "-"
    )
    assert "café\t1\n" in cli("count", "--counts", "old-counts", "--encoding-counts", "latin-1")[0]
