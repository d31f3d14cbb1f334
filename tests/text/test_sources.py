"""One way for every text: each format, through each command and function."""

import csv
import functools
import gzip
import http.server
import io
import json
import tempfile
import threading
import tracemalloc
import warnings
import zipfile
from pathlib import Path

import fsspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpora import ARPA, everything
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import ngramkit as nk
from ngramkit.text import blocks
from ngramkit.text.pipeline import documents_of

LINES = ["Open the door, please", 'Zoë said "no"; twice', "", "shut the door"]
IDS = ["u1", "u2", "u3", "u4"]
FRAME = pd.DataFrame({"id": IDS, "Text": LINES, "stars": range(4)})


def conllu(lines):
    def word(number, form):
        return f"{number}\t{form}\t{form.lower()}\tX\t_\t_\t0\tdep\t_\t_\n"

    return "\n".join(
        f"# sent_id = {name}\n" + "".join(word(*pair) for pair in enumerate(line.split(), 1))
        for name, line in zip(IDS, lines, strict=False)
    )


FILES = {
    "m.jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "m.parquet": FRAME.to_parquet(),
    "m.csv": FRAME.to_csv(index=False).encode(),
    "excel.csv": FRAME.to_csv(index=False, sep=";", lineterminator="\r\n").encode("utf-8-sig"),
    "titled.csv": b"Doors,,\n,,\n" + FRAME.to_csv(index=False).encode(),
    "m.tsv": FRAME.to_csv(index=False, sep="\t").encode(),
    "unquoted.tsv": "\n".join(
        map("\t".join, [("id", "text"), *zip(IDS, LINES, strict=True)])
    ).encode(),
    "m.conllu": conllu(LINES).encode(),
}


def counts(text, **options):
    return everything(nk.NgramCounter(text, 3, **options))


def texts_of(source):
    return [text for batch in documents_of(source, "") for text in batch.texts]


def written(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return name


@pytest.fixture
def model(cli):
    (model := nk.NgramModel(nk.NgramCounter(LINES, 2), "laplace")).save("m.ngk")
    return model


@pytest.mark.parametrize("block_bytes", [7, blocks.BLOCK_BYTES])
@pytest.mark.parametrize("name", FILES)
def test_the_same_sentences_give_the_same_counts(cli, monkeypatch, name, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    for tokenizer in "whitespace", "prose", "character":
        expected = counts(written("plain.txt", "\n".join(LINES)), tokenizer=tokenizer)
        assert counts(written(name, FILES[name]), tokenizer=tokenizer) == expected
    written(f"{name}.gz", gzip.compress(FILES[name]))
    assert counts(f"{name}.gz") == counts(LINES)
    with open(name, "rb") as file:
        assert counts(file) == counts(LINES)


@pytest.mark.parametrize("name", FILES)
def test_every_command_reads_every_format(cli, model, name):
    written(name, FILES[name]), written("plain.txt", "\n".join(LINES))
    model.save("other.ngk")
    for command in (
        "count {}",
        "tokenize {}",
        "score m.ngk {} --per-word",
        "classify {} --model m.ngk --model other.ngk",
        "rank {} door",
        "train t.txt --dev {} --smoothing jelinek-mercer --output -",
    ):
        ours, plain = (cli(*command.format(file).split())[0] for file in (name, "plain.txt"))
        assert ours == plain, command
    scores = [f"{row}\t{model.log10prob(line):.6f}" for row, line in zip(IDS, LINES, strict=True)]
    assert cli("score", "m.ngk", name, "--ids")[0].splitlines() == scores
    table = model.evaluate(name).per_sentence
    assert list(zip(table.row, table.id, strict=True)) == [(0, "u1"), (1, "u2"), (3, "u4")]
    assert nk.perplexities(model, Path(name)) == approx(nk.perplexities(model, LINES))


def test_python_tables_and_records():
    records = FRAME.to_dict("records")
    nested = [{"meta": {"body": line or None}} for line in LINES]
    for text in (
        FRAME,
        FRAME.Text,
        pa.Table.from_pandas(FRAME),
        pa.array(LINES),
        records,
        (FRAME[:2], FRAME[2:]),
        nk.Source(FRAME, field=2),
        nk.Source(nested, field="meta.body"),
        nk.Source(pd.DataFrame(nested), field="meta.body"),
        nk.Source([f"{name} {line}" for name, line in zip(IDS, LINES, strict=True)], ids=True),
    ):
        assert counts(text) == counts(LINES)
    with pytest.raises(nk.NgramError, match="no field 'body'.*'id', 'Text', 'stars'"):
        counts(nk.Source(FRAME, field="body"))


def test_nested_fields_nulls_and_token_lists(cli):
    records = [{"a": {"b": "x y"}, "n": 1}, {"a": None, "n": 2}, {"a": {"b": None}, "n": 3}]
    pq.write_table(pa.Table.from_pylist(records), "m.parquet")
    for name in written("m.jsonl", "\n".join(map(json.dumps, records))), "m.parquet":
        assert texts_of(nk.Source(name, field="a.b")) == ["x y", "", ""]
        assert "no field 'text'; choose --field from 'a.b', 'n'" in cli("count", name, status=1)[1]
    written("t.jsonl", '{"text": null}\n{"text": ["New York", "is"]}')
    assert nk.NgramCounter("t.jsonl")["New York", "is"] == 1


def test_rows_and_ids_line_up_with_the_input(model):
    assert model.evaluate(["a b", "", "b a"]).per_sentence.row.tolist() == [0, 2]
    series = pd.Series(["a\nb", None, "c"], index=["x", "y", "z"])
    tokens = model.evaluate(series).per_token.query("word != '</s>'")
    assert tokens[["word", "row", "id"]].values.tolist() == [
        ["a", 0, "x"],
        ["b", 0, "x"],
        ["c", 2, "z"],
    ]
    files = [Path(written("1.txt", "a\n\nb")), Path(written("2.txt", "c"))]
    table = model.evaluate(files).per_sentence
    assert table[["source", "row"]].values.tolist() == [["1.txt", 0], ["1.txt", 2], ["2.txt", 0]]
    prose = nk.NgramModel(nk.NgramCounter(LINES, 2, tokenizer="prose"))
    book = written("book.txt", "One is\nhere. Two.\n\n\nThree is\nhere.\nFour.")
    assert prose.evaluate(book).per_sentence.row.tolist() == [0, 1, 4, 6]


@given(st.lists(st.text('ab ,;"\t\né', max_size=8), min_size=1, max_size=6), st.sampled_from(",;"))
def test_any_cells_come_back_as_they_were_saved(cells, delimiter):
    cells = [cell.strip(" ") for cell in cells]
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([("n", "text"), *enumerate(cells)])
    assert texts_of(nk.Source(io.BytesIO(saved.getvalue().encode()), format="csv")) == cells


@pytest.mark.parametrize(
    ("name", "content", "field", "expected"),
    [
        ("m.csv", 'label,text\nham,"two\nlines, here"\nspam', None, ["two\nlines, here", ""]),
        ("m.csv", 'label, TEXT \nham, "a, b"\n\n', None, ["a, b"]),
        ("m.csv", 'text\na, b\n"c; d"', None, ["a, b", "c; d"]),
        ("m.csv", "sep=;\nn;text\n1;a, b", None, ["a, b"]),
        ("m.csv", "n,text\n1,a\nn,text\n2,b", None, ["a", "b"]),
        ("m.csv", "LJ1|a, b, c|x\nLJ2|d e|y", 2, ["a, b, c", "d e"]),
        ("m.csv", "label,sentence\nham,a b\nspam,c d", 2, ["a b", "c d"]),
        ("m.csv", "3,5;sehr gut\n1,5;na ja", 2, ["sehr gut", "na ja"]),
        ("m.csv", "id;review text\n1;very good\n2;bad", 2, ["very good", "bad"]),
        ("m.csv", "text\na\n\nb\n", None, ["a", "", "b"]),
        ("piped", 'n,text\n1,"a\nb"', None, ["a\nb"]),
        ("m.tsv", 'n\ttext\n1\t"a\nb\tc"\n2\td', None, ["a\nb\tc", "d"]),
        ("m.jsonl", '{"text": NaN}', None, [""]),
        ("m.tsv", "ham\ta b\nspam\tc", 2, ["a b", "c"]),
        ("m.tsv", 'n\ttext\n1\t"Go\n2\t"No," I said\n3\tgo"', None, ['"Go', '"No," I said', 'go"']),
        ("m.tsv", 'n\ttext\n1\t"two\nlines"\n2\tc', None, ["two\nlines", "c"]),
        ("unicode text.txt", "n\tbody\n1\ta b", "body", ["a b"]),
        (
            "m.csv",
            "n,text\n1," + "a" * 200_000 + '\n2,"' + "b" * 200_000 + '"',
            None,
            ["a" * 200_000, "b" * 200_000],
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_tables_as_people_save_them(cli, name, content, field, expected):
    assert texts_of(nk.Source(written(name, content), field=field)) == expected
    assert csv.field_size_limit() == 131_072


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.csv", "label;body\nham;a", "no field 'text'; choose --field from 'label', 'body'"),
        ("m.csv", "kind,body\nimage,a\ntext,b", "choose --field from 'kind', 'body'"),
        ("m.csv", ",kind,body\n0,text,b", "choose --field from '', 'kind', 'body'"),
        ("m.csv", "n,text\n1,a\n2,b, c", "m.csv, line 3: it has 3 cells for 2 columns"),
        ("m.csv", 'n,text\n1,"a\n2,b', "m.csv, line 2: a quoted cell does not end"),
        ("m.csv", "n,text\n1,café".encode("cp1252"), "line 2: not valid utf-8"),
        ("m.csv", "n,text\n1,a".encode("utf-16"), "utf-16 or cp1252"),
        ("m.txt", "a b".encode("utf-16"), "utf-16 or cp1252"),
        ("m.json", '[\n {"text": "a"}\n]', "one whole object per line"),
        ("m.conllu", "1\ta\tb", "ten columns"),
        ("m.txt", ARPA, "an ARPA model"),
        ("m.gz", gzip.compress(ARPA.encode()), "an ARPA model"),
        ("m.txt", b"mmap lm http", "a KenLM binary"),
        ("m.txt", b"%PDF-1.7\n", "a PDF"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_refusal_names_the_cause(cli, name, content, cause):
    assert cause in cli("count", written(name, content), status=1)[1]


def test_archives_and_models_are_refused_by_what_they_are(cli, model):
    for name, member, kind in ("t.zip", "t.txt", "a zip"), ("t.xlsx", "xl/book.xml", "an Office"):
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr(member, "a b")
        for command in (
            ["count"],
            ["score", "m.ngk"],
            ["filter", "m.ngk"],
            ["info"],
            ["count", "--counts"],
        ):
            assert f"{name} is {kind}" in cli(*command, name, status=1)[1]
    assert "m.ngk is an .ngk file" in cli("eval", "m.ngk", "m.ngk", status=1)[1]


def test_any_format_can_be_read_as_plain_lines(cli):
    assert "label,text\t1" in cli("count", written("m.csv", "label,text"), "--format", "lines")[0]
    assert "--format jsonl" in cli("count", written("m.txt", FILES["m.jsonl"]))[1]
    for name in "m.jsonl", "m.parquet", "m.conllu":
        assert counts(io.BytesIO(FILES[name])) == counts(LINES)


def test_conllu_columns(cli):
    written(
        "m.conllu",
        "# text = Don't!\n1-2\tDon't" + "\t_" * 8 + "\n1\tDo\tdo\tAUX" + "\t_" * 6 + "\n"
        "2\tn't\tnot\tPART" + "\t_" * 6 + "\n2.1\tgo\tgo\tVERB" + "\t_" * 6 + "\n",
    )
    for field, text in (
        (None, "Do n't"),
        ("lemma", "do not"),
        ("UPOS", "AUX PART"),
        ("text", "Don't!"),
    ):
        assert texts_of(nk.Source("m.conllu", field=field)) == [text]
    assert "'lemma', 'upos'" in cli("count", "m.conllu", "--field", "pos", status=1)[1]


def test_kaldi_ids(cli, model):
    written("text", "spk1_001 shut the door\nspk1_002\tthe door\nspk1_003\n")
    out, err = cli("count", "text", "--ids")
    assert "spk1" not in out and not err and "--ids" in cli("count", "text")[1]
    assert not cli("count", "t.txt")[1]
    first, _, empty = cli("score", "m.ngk", "text", "--ids")[0].splitlines()
    assert first == f"spk1_001\t{model.log10prob('shut the door'):.6f}"
    assert empty == f"spk1_003\t{model.log10prob(''):.6f}"
    score, line = cli("filter", "m.ngk", "text", "--ids")[0].splitlines()[0].split("\t")
    assert line == "spk1_001 shut the door"
    assert float(score) == approx(nk.perplexities(model, ["shut the door"])[0], abs=1e-5)
    assert cli("rank", "text", "shut", "--ids")[0].split("\t")[2] == "spk1_001"
    written("m.jsonl", '{"audio": "1.wav", "text": "a"}')
    assert "--id-field" in cli("score", "m.ngk", "m.jsonl", "--ids", status=1)[1]
    assert cli("score", "m.ngk", "m.jsonl", "--id-field", "audio")[0].startswith("1.wav\t")


def test_folders(cli):
    written("books/b/2.txt", "c"), written("books/1.txt.gz", gzip.compress(b"a b"))
    written("books/.DS_Store", b"\0"), written("books/Thumbs.db", b"\0")
    assert counts("books") == counts(["a b", "c"]) and not cli("count", "books")[1]
    written("books/cover.jpg", b"\0")
    for _ in range(2):  # The second time, the model is in the folder.
        assert "cover.jpg" in cli("train", "books", "--output", "books/m.ngk")[1]
    assert "also an input" in cli("count", "books", "--output", "books/b/2.txt", status=1)[1]
    written("books/list.csv", "text")
    assert "several formats (.csv, .txt)" in cli("count", "books", status=1)[1]


def test_patterns_folders_and_urls_wherever_a_text_or_counts_go(cli, model):
    written("d/a.txt", "a b\n"), written("d/b.txt", "a c\nb c\n")
    fsspec.filesystem("memory").pipe({"/d/a.txt": b"a b\n", "/d/b.txt": b"a c\nb c\n"})
    for command in "score m.ngk {}", "train t.txt --dev {} --output -", "rank {} a":
        expected = cli(*command.format("t.txt").split())[0]
        for name in "d", "d/*.txt", "memory://d", "memory://d/*":
            assert cli(*command.format(name).split())[0] == expected
    Path("c").mkdir()
    cli("count", "d/a.txt", "--order", 4, "--output", "c/a.ngk")
    cli("count", "d/b.txt", "--output", "c/b.txt")
    assert cli("count", "--counts", "c")[0] == cli("count", "t.txt")[0]
    assert everything(nk.NgramCounter.load("c/*")) == everything(nk.NgramCounter("t.txt", 4))


def test_a_download(cli):
    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Quiet, directory=Path.cwd())
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name in "m.parquet", "m.csv":
            assert counts(f"{address}/{written(name, FILES[name])}?download=true") == counts(LINES)
        assert "missing.txt" in cli("count", f"{address}/missing.txt", status=1)[1]
        server.shutdown()


@pytest.mark.parametrize("rewind", [True, False])
@pytest.mark.parametrize("mode", ["w+b", "w+"])
@pytest.mark.parametrize("kind", ["TemporaryFile", "NamedTemporaryFile", "SpooledTemporaryFile"])
def test_an_open_temporary_file(kind, mode, rewind):
    with getattr(tempfile, kind)(mode=mode) as file:
        file.write("a b\nc\n" if mode == "w+" else b"a b\nc\n")
        if rewind:
            file.seek(0)
        assert counts([file]) == counts(["a b", "c"]) and not file.closed


def test_a_file_in_text_mode_has_its_format_and_its_own_encoding(cli):
    written("m.csv", FILES["m.csv"].decode().encode("utf-16"))
    with open("m.csv", encoding="utf-16") as file:
        assert counts(file) == counts(LINES)
    assert counts(nk.Source("m.csv", encoding="utf-16"), encoding="ascii") == counts(LINES)


def test_joined_files_lose_every_byte_order_mark(cli):
    assert counts(io.BytesIO("\ufeffa b\n\ufeffc \ufeffd".encode())) == counts(["a b", "c d"])
    assert counts(io.BytesIO('\ufeff{"text": "a"}\n'.encode() * 2)) == counts(["a", "a"])
    assert nk.NgramCounter.load(io.BytesIO("\ufeffa\t1\n".encode() * 2))["a"] == 2


def test_a_bad_byte_can_be_replaced(cli):
    pq.write_table(pa.table({"text": pa.array([b"caf\xe9 a"]).view(pa.string())}), "m.parquet")
    written("m.txt", b"caf\xe9 a"), written("m.jsonl", b'{"text": "caf\xe9 a"}')
    for name in "m.txt", "m.jsonl", "m.parquet", written("m.csv", b"text\ncaf\xe9 a"):
        assert "--encoding-errors" in cli("tokenize", name, status=1)[1]
        assert cli("tokenize", name, "--encoding-errors", "replace")[0] == "caf\ufffd a\n"


def test_a_split_sentence_gets_a_warning():
    with pytest.warns(nk.NgramWarning, match=r"pass \[tokens\]"):
        nk.NgramCounter(["I", "am", "Sam", "and", "Sam", "I", "am"])
    with warnings.catch_warnings(action="error"):
        nk.NgramCounter([["I", "am", "Sam"]])
        nk.NgramCounter(["emma", "anne", "jane"], tokenizer="character")


@pytest.mark.parametrize("name", ["m.jsonl", "m.csv", "m.parquet"])
def test_records_stream(cli, model, monkeypatch, name):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 20_000)
    frame = pd.DataFrame(
        {"text": [f"{number} " + "shut the door " * 100 for number in range(6000)]}
    )
    frame.to_json("m.jsonl", orient="records", lines=True)
    frame.to_csv("m.csv"), frame.to_parquet("m.parquet")
    model.evaluate(written(f"small-{name}", FILES[name]))
    tracemalloc.start()
    assert model.evaluate(name, detail=False).sentences == 6000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6  # The text is 8 MB.


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.txt", "<eps> 0\nopen 1\nthe 2\n#0 3\n<s> 4\n</s> 5"),
        ("lexicon.txt", "open OW P AH N\nthe DH AH\nthe DH IY"),
        ("lexiconp.txt", "open\t1.0\tOW P AH N\nthe\t0.5\tDH AH"),
        ("cmudict", ";;; A comment\nopen  OW1 P AH0 N\nthe  DH AH0\nthe(2)  DH IY0"),
        ("m.vocab", "<unk>\t0\n<s>\t0\nopen\t-3.1\nthe\t-4"),
        ("uniq", "     12 open\n      3 the"),
        ("pasted.txt", "open\u00a0OW\u00a0P\nthe\u00a0DH"),
        ("pandas.csv", ",word,count\n0,open,3\n1,the,2"),
        ("leipzig.txt", "1\topen\t30\n2\tthe\t20"),
        ("line.txt", "open the\n"),
        ("words.csv", "Word,count\nopen,3\nthe,2"),
        ("vocab.json", '{"open": 0, "the": 1}'),
        ("tokenizer.json", '{"model": {"vocab": [["open", -1], ["the", -2]]}}'),
    ],
)
def test_word_lists(cli, name, content):
    assert nk.NgramCounter(["open"], vocabulary=written(name, content)).vocabulary[:-2] == [
        "open",
        "the",
    ]


def test_lines_of_several_words_are_not_taken_for_a_lexicon(cli):
    lines = (" ".join(f"w{line}x{column}" for column in range(10)) for line in range(10))
    assert (
        "a line of its own"
        in cli("count", "t.txt", "--vocabulary", written("v", "\n".join(lines)), status=1)[1]
    )


def test_phrases_are_not_cut_and_marks_are_words(cli):
    phrases = written("v", "New York\nLos Angeles\nopen")
    assert "a line of its own" in cli("count", "t.txt", "--vocabulary", phrases, status=1)[1]
    words = ["the", ",", '"', "1,000"]
    assert (
        nk.NgramCounter(["a"], vocabulary=written("v.csv", "\n".join(words))).vocabulary[:-2]
        == words
    )


def test_training_on_scored_lines_gets_advice(cli, model):
    cli("filter", "m.ngk", "t.txt", "t.txt", "--output", "kept.txt")
    assert "start with scores" in cli("count", "kept.txt")[1]
    assert cli("count", "kept.txt", "--ids") == cli("count", "t.txt", "t.txt")


def test_counts_with_no_markers_get_a_warning(cli):
    assert (
        "never end" in cli("train", "--counts", written("c.txt", "a b\t2"), "--output", "m.ngk")[1]
    )


def test_numbers_and_names_as_people_type_them(cli):
    cli(
        "train",
        nk.example.DEV1,
        "--order",
        2,
        "--smoothing",
        "Witten_Bell",
        "--tokenizer",
        "Prose",
        "--output",
        "m.ngk",
    )
    for size in "1e4", "10k", "0.01M", "10,000":
        assert "kept 10,000 of" in cli("prune", "m.ngk", "--size", size, "--output", "p.ngk")[1]
    assert (
        "whole number" in cli("prune", "m.ngk", "--size", "1.5", "--output", "p.ngk", status=2)[1]
    )
    assert sum(nk.prune(nk.load("m.ngk"), size=1e4).info()["ngrams"]) == 10_000
    for weights, first in (["3", "1"], "0.7500"), (["0.999", "1e-3"], "0.9990"):
        assert first in cli("mix", "m.ngk", "p.ngk", "--weights", *weights, "--output", "x.ngk")[0]
    assert (
        nk.NgramModel(nk.NgramCounter(["a"]), smoothing="Laplace").info()["smoothing"] == "laplace"
    )
