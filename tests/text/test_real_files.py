"""Files and arguments as people really save and type them."""

import bz2
import gzip
import io
import lzma
import os
import textwrap
import unicodedata
from pathlib import Path

import fsspec
import pandas as pd
import pytest
from corpora import ARPA, everything

import ngramkit as nk
from ngramkit.system.output import replacing
from ngramkit.text import blocks

SAVED = {
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "no final newline": bytes.rstrip,
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n\n"),
    "trailing spaces": lambda data: data.replace(b"\n", b" \t\n"),
    "tabs": lambda data: data.replace(b" ", b"\t"),
    "gzip": gzip.compress,
    "gzip in two members": lambda data: gzip.compress(data[:7]) + gzip.compress(data[7:]),
    "bzip2": bz2.compress,
    "bzip2 in two streams": lambda data: bz2.compress(data[:7]) + bz2.compress(data[7:]),
    "xz": lzma.compress,
    "xz in padded streams": lambda data: bytes(4).join(
        [*map(lzma.compress, (data[:7], data[7:])), b""]
    ),
}
TEXT = "ż b\nż c\nb c\n"
PROSE = "Zoë didn't come to the café. \"Mr. Knightley came,\" she said, and that's all. " * 6
READERS = {
    "text": (TEXT, lambda path, **o: everything(nk.NgramCounter(path, **o))),
    "vocabulary": (
        "ż\nb\n",
        lambda path, **o: list(nk.NgramCounter(["b"], vocabulary=path, **o).vocabulary),
    ),
    "counts": (
        "ż b\t2\nb </s>\t1\n",
        lambda path, **o: everything(nk.NgramCounter.load(path, **o)),
    ),
    "arpa": (
        ARPA.replace("\ta", "\tż").replace("> a", "> ż"),
        lambda path, **o: nk.load(path, **o).log10prob("ż b"),
    ),
}


@pytest.mark.parametrize("block_bytes", [1, blocks.BLOCK_BYTES])
@pytest.mark.parametrize("kind", READERS)
def test_however_it_was_saved(tmp_path, monkeypatch, kind, block_bytes):
    text, read = READERS[kind]
    (clean := tmp_path / "clean").write_bytes(text.encode())
    expected, path = read(clean), tmp_path / f"-naïve [1] {'*' * (os.name == 'posix')} $x.txt"
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    for way, save in SAVED.items():
        path.write_bytes(save(text.encode()))
        assert read(path) == expected, way
    for encoding in "utf-16", "iso-8859-2":
        path.write_bytes(text.encode(encoding))
        assert read(path, encoding=encoding) == expected


@pytest.mark.parametrize("encoding", ["iso-8859-2", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("kind", READERS)
def test_another_encoding_is_refused_with_the_place_and_the_option(tmp_path, kind, encoding):
    text, read = READERS[kind]
    (path := tmp_path / "odd.txt").write_bytes(text.encode(encoding))
    with pytest.raises(nk.NgramError, match=r"odd.txt, line \d+: .*--encoding"):
        read(path)


def test_the_place_of_a_bad_byte(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 16)
    with pytest.raises(nk.NgramError, match="line 41: not valid utf-8"):
        nk.NgramCounter(io.BytesIO(b"a b\r\n" * 40 + b"caf\xe9\n"))


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_a_download_that_was_cut_short(compress):
    with pytest.raises(nk.NgramError, match="damaged or cut short"):
        nk.NgramCounter(io.BytesIO(compress(TEXT.encode() * 100)[:-9]))


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
@pytest.mark.parametrize("at", [0, 2, 11, 20])
def test_damage_in_a_later_stream(tmp_path, suffix, at):
    with replacing(path := tmp_path / f"t{suffix}") as file:
        file.write(TEXT.encode() * 100)
    whole = path.read_bytes()
    assert nk.NgramCounter(io.BytesIO(whole + whole)).sentences == 600
    with pytest.raises(nk.NgramError, match="damaged or cut short"):
        nk.NgramCounter(io.BytesIO(whole + whole[:at] + b"\xff" * 8))


@pytest.mark.parametrize("place", ["{}", "file://{}", "memory://patterns"])
def test_only_a_star_is_special_in_a_pattern(tmp_path, place):
    place = place.format(tmp_path.as_posix())
    system, root = fsspec.url_to_fs(place)
    for folder, text in ("data [2024]", b"right"), ("data 2", b"wrong"):
        system.makedirs(f"{root}/{folder}", exist_ok=True)
        system.pipe_file(f"{root}/{folder}/a.txt", text)
    assert nk.NgramCounter(f"{place}/data [2024]/*.txt").vocabulary[:-2] == ["right"]
    with pytest.raises(nk.NgramError, match="no file matches"):
        nk.NgramCounter(f"{place}/data ?/*.txt".replace(" ?", "?2"))


@pytest.mark.parametrize(
    "names",
    [
        ["t.txt", "misspelt.tx"],
        ["trian.txt"],
        ["s3://bucket/a", "s3://bucket/b"],
        ("t.txt", "my text.txt"),
        ["*.txt"],
    ],
)
def test_a_list_of_names_is_not_trained_on(cli, names):
    with pytest.raises(nk.NgramError, match="look like names of files"):
        nk.NgramCounter(names)
    assert nk.NgramCounter(iter(names)).sentences == len(names)


@pytest.mark.parametrize(
    "lines", [["t.txt", "is a file"], ["see t.txt"], ["https://a.b", "yes", "no"]]
)
def test_a_text_may_mention_files(cli, lines):
    assert nk.NgramCounter(lines).sentences == len(lines)


@pytest.mark.parametrize(
    "typed",
    [
        textwrap.fill(PROSE, 23),
        PROSE.replace("'", "’").replace('"M', "“M").replace('"', "”"),
        unicodedata.normalize("NFD", PROSE),
        PROSE.replace(" ", "\u00a0"),
        PROSE.replace("Knightley", "Knight\u00adley"),
    ],
)
def test_prose_however_it_was_typed(typed):
    counts = [everything(nk.NgramCounter([text], tokenizer="prose")) for text in (typed, PROSE)]
    assert counts[0] == counts[1] and counts[0][("</s>",)] == 12


@pytest.mark.parametrize(
    "text", ["Größe über Äpfel", "Ещё её йод", "吾輩は猫である", "हिन्दी भाषा", "لُغَة عربية", "λόγος"]
)
def test_prose_keeps_every_letter(text):
    assert "".join(nk.Prose().split(text)) == text.lower().replace(" ", "")


def test_running_prose_gets_one_line_of_advice(cli):
    _, err = cli("train", nk.example.TRAIN, nk.example.DEV1, "--order", 1, "--output", "m.ngk")
    assert err.count("--tokenizer prose") == 1
    Path("tokens.txt").write_text(cli("tokenize", nk.example.DEV1, "--tokenizer", "prose")[0])
    assert "prose" not in cli("train", "tokens.txt", "--output", "m.ngk")[1]


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_missing_value_is_an_empty_document(tiny, dtype):
    series, model = pd.Series(["a b", None, "a c"], dtype=dtype), nk.NgramModel(tiny)
    assert nk.NgramCounter(series).sentences == 2
    assert list(model.log10probs(series)) == list(model.log10probs(["a b", "", "a c"]))


def test_a_generator_is_read_once(tiny):
    lines = (line for line in ["a b", "a c", "b c"])
    assert everything(nk.NgramCounter(lines)) == everything(tiny)
    with pytest.raises(nk.NgramError, match="nothing to train on"):
        nk.NgramCounter(lines)


def test_a_string_where_a_list_was_meant(tiny):
    with pytest.raises(nk.NgramError, match="log10prob takes one"):
        nk.NgramModel(tiny).log10probs("a b")
    with pytest.raises(FileNotFoundError, match="put it in a list"):
        nk.NgramCounter("a b")


def test_a_string_that_is_not_unicode_text(tiny):
    model, broken = nk.NgramModel(tiny), b"caf\xe9".decode(errors="surrogateescape")
    for use in nk.NgramCounter, model.log10probs, model.log10prob, model.evaluate:
        with pytest.raises(ValueError, match="surrogates not allowed"):
            use([broken])


def test_a_command_line_that_is_not_unicode_text(cli):
    cli("train", "t.txt", "--output", "m.ngk")
    assert "not valid" in cli("predict", "m.ngk", "caf\udce9", status=1)[1]


def test_prose_makes_no_words_of_emoji():
    assert nk.Prose().split("so \U0001f468\u200d\U0001f52c \u2764\ufe0f good") == ["so", "good"]
