import io
import json
import math
import os
import re
import sys
import tracemalloc
import warnings
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx

import ngramkit as nk
from ngramkit.text import blocks

# Under T's Laplace bigrams, "a b" is 3/8 * 2/7 * 2/7, and "z" is 1/8 * 1/5.
AB, Z = 3 / 98, 1 / 40
GOOD, POOR, BOTH = AB ** (-1 / 3), Z ** (-1 / 2), (AB * Z) ** (-1 / 5)


@pytest.fixture
def model(tiny, cli):
    (model := nk.NgramModel(tiny, "laplace", order=2)).save("m.ngk")
    return model


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def test_documents_by_hand(model):
    documents = ["a b", "z", "\na b\r\n\n \nz\n", "", " \n", "a\0b"]
    assert nk.perplexities(model, documents) == approx([GOOD, POOR, BOTH, math.inf, math.inf, GOOD])
    assert nk.perplexities(model, [["a", "b"]]) == approx([GOOD])
    assert len(nk.perplexities(model, [])) == 0


@pytest.mark.parametrize("tokenizer", ["prose", "character", "bpe", str.split])
def test_a_document_is_scored_as_eval_scores_it(tokenizer):
    documents = ["It was\nwrapped. And two!", "One.\n\n Two ", "it"]
    model = nk.NgramModel(nk.NgramCounter(documents, 3, tokenizer=tokenizer))
    expected = [model.evaluate([document]).perplexity for document in documents]
    assert nk.perplexities(model, documents) == approx(expected)


def test_the_difference_in_cross_entropy_by_hand():
    """One has a 2/5, </s> 2/5 and an untrained <unk> 1/5, which b gets. The other has 2/7 each."""
    own, general = (nk.NgramModel(nk.NgramCounter([t], 1), "laplace") for t in ("a", "a b"))
    expected = [math.log2(5 / 7), (math.log2(10 / 7) + math.log2(5 / 7)) / 2]
    assert nk.entropy_differences(own, general, ["a", "b"]) == approx(expected, abs=1e-7)


def test_plain_lines(cli, model):
    Path("in.txt").write_text("z\na\tb\n")
    out, err = cli("filter", "m.ngk", "in.txt")
    assert out == f"{round(POOR, 5)}\tz\n{round(GOOD, 5)}\ta\tb\n" and "kept 2 of 2" in err
    assert cli("filter", "m.ngk", "in.txt", "--max-perplexity", 5)[0] == f"{round(GOOD, 5)}\ta\tb\n"
    assert cli("filter", "m.ngk", "in.txt", "--min-perplexity", 5)[0] == f"{round(POOR, 5)}\tz\n"
    assert cli("filter", "m.ngk", "in.txt", "--max-perplexity", 1)[0] == ""


def test_json_lines_pass_through_byte_for_byte(cli, model):
    first = '{"z":1.10,"body":"a b\\nz", "big":123456789012345678901234567890,"é":"\\u00e9%s"'
    second = '{"body": "z", "x": NaN'
    Path("in.jsonl").write_text(f"\ufeff{first}}} \r\n\r\n{second}}}", encoding="utf-8")
    out = cli("filter", "m.ngk", "in.jsonl", "--field", "body")[0]
    ends = [f', "perplexity": {round(value, 5)}}}\n' for value in (BOTH, POOR)]
    assert out == first + ends[0] + second + ends[1]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "a', "not a line of JSON"),
        ('{"text": "a"} {"text": "a"}', "not a line of JSON"),
        ('["a"]', "not a JSON object"),
        ('{"body": "a"}', "no field 'text'"),
        ('{"text": 12}', "12, not a string"),
        ('{"text": "\\ud800"}', "surrogates"),
        ('{"text": "a", "perplexity": null}', "--prefix"),
        ('{"text": "caf\xe9"}', "--encoding"),
    ],
)
def test_a_bad_record_is_never_dropped_in_silence(cli, model, line, cause):
    Path("in.jsonl").write_text(f'{{"text": "z"}}\n\n{line}\n{{"text": "a b"}}\n', "latin-1")
    err = cli("filter", "m.ngk", "in.jsonl", "--output", "out.jsonl", status=1)[1]
    assert "in.jsonl, line 3" in err and cause in err and not Path("out.jsonl").exists()
    out, err = cli("filter", "m.ngk", "in.jsonl", "--skip-bad", "--best", 0.5)
    assert [record["text"] for record in records(out)] == ["a b"] and err.count("line 3") == 1


def test_the_best_fraction_of_a_pipe_keeps_its_order(cli, model, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 50)
    reading, writing = os.pipe()
    with open(writing, "w") as pipe:
        pipe.writelines(f'{{"n": {n}, "text": "{"z" if n % 3 else "a b"}"}}\n' for n in range(10))
    with open(reading) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        out = cli("filter", "m.ngk", "--field", "text", "--best", 0.5)[0]
    assert [record["n"] for record in records(out)] == [0, 1, 3, 6, 9]


def test_against_a_general_model(cli, model):
    """Both like "a b" best, but the general model likes it more."""
    nk.NgramModel(nk.NgramCounter(["a b"] * 9 + ["c"], 2), "laplace").save("general.ngk")
    Path("in.jsonl").write_text('{"text": "a b"}\n{"text": "b c"}\n')
    for test in ["--best", 0.5], ["--max-difference", 0]:
        (kept,) = records(cli("filter", "m.ngk", "in.jsonl", "--against", "general.ngk", *test)[0])
        ratio = (1 / 15 * 1 / 14 * 2 / 6) / (2 / 8 * 2 / 7 * 3 / 7)
        assert kept["entropy_difference"] == approx(math.log2(ratio) / 3, abs=1e-5)


def test_parquet(cli, model):
    table = pa.table(
        {
            "tags": [[1], [], None],
            "view": pa.array(list("xyz"), pa.string_view()),
            "text": ["a b", None, "z"],
        }
    )
    pq.write_table(table, "in.parquet")
    command = "filter", "m.ngk", "in.parquet", "--output", "out.parquet"
    cli(*command)
    written = pq.read_table("out.parquet")
    assert written.drop_columns("perplexity") == table
    assert written["perplexity"].to_pylist() == approx([GOOD, math.inf, POOR])
    cli(*command, "--max-perplexity", 1)
    assert pq.read_table("out.parquet") == written.slice(0, 0)
    assert "no field 'body'" in cli(*command, "--field", "body", status=1)[1]
    Path("in.parquet").write_text("a b")
    assert "in.parquet: " in cli(*command, status=1)[1]


@pytest.mark.parametrize("name", [None, "id", "text"])
def test_parquet_keeps_a_pandas_index_and_its_compression(cli, model, name):
    frame = pd.DataFrame({"text": ["a b", "z", "a b", "a b"]}, pd.RangeIndex(101, 105, name=name))
    frame.to_parquet("in.parquet", compression="zstd")
    cli("filter", "m.ngk", "in.parquet", "--max-perplexity", 5, "--output", "out.parquet")
    index = pd.read_parquet("out.parquet").index
    assert (list(index), index.name) == ([101, 103, 104], name)
    assert pq.read_metadata("out.parquet").row_group(0).column(0).compression == "ZSTD"


def test_shards_of_a_dataframe_keep_their_index(cli, model):
    frame = pd.DataFrame({"text": ["a b", "z", "z", "a b"]})
    frame[:2].to_parquet("1.parquet", compression=None), frame[2:].to_parquet("2.parquet")
    cli("filter", "m.ngk", "1.parquet", "2.parquet", "--best", 0.5, "--output", "out.parquet")
    assert list(pd.read_parquet("out.parquet").index) == [0, 3]


def test_parquet_with_no_index_or_a_stale_one_has_the_index_that_pandas_gives_it(cli, model):
    pd.DataFrame({"text": ["a", "b"]}, range(101, 103)).to_parquet("ranged.parquet")
    ranged = pq.read_table("ranged.parquet")
    pq.write_table(ranged.slice(1), "stale.parquet")
    pq.write_table(ranged.replace_schema_metadata(None), "bare.parquet")
    cli("filter", "m.ngk", "*.parquet", "--output", "out")
    assert list(pd.read_parquet("out").index) == [0, 1, 101, 102, 0]


def test_bad_utf8_in_parquet_is_a_bad_record(cli, model):
    pq.write_table(
        pa.table({"text": pa.array([b"a b", b"caf\xe9"]).view(pa.string())}), "in.parquet"
    )
    command = "filter", "m.ngk", "in.parquet", "--output", "out.parquet"
    assert "row 2" in cli(*command, status=1)[1] and "UTF-8" in cli(*command, "--skip-bad")[1]
    assert pq.read_table("out.parquet")["text"].to_pylist() == ["a b"]


@pytest.mark.parametrize(("name", "good"), [("in.txt", b"a b"), ("in.jsonl", b'{"text": "a b"}')])
@pytest.mark.parametrize("block_bytes", [3, 1 << 20])
def test_a_nul_makes_a_bad_record(cli, model, monkeypatch, name, good, block_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    Path(name).write_bytes(b"\r\n".join([good, b"a" + bytes(9) + b"b", good, b"\0", good]))
    assert "line 2: a NUL byte" in cli("filter", "m.ngk", name, status=1)[1]
    out, err = cli("filter", "m.ngk", name, "--skip-bad")
    assert out.count("a b") == 3 and re.findall(r"line (\d)", err) == ["2", "4"]


def test_a_byte_that_the_encoding_lacks_makes_a_bad_record(cli, model):
    Path("in.txt").write_bytes(b"\x81\ncaf\xe9\n")
    out, err = cli("filter", "m.ngk", "in.txt", "--encoding", "cp1252", "--skip-bad")
    assert out.endswith("\tcafé\n") and "line 1: not valid cp1252" in err


@pytest.mark.parametrize("bad", [bytes(1 << 25), b"\xff\n" * 40_000], ids=["one long", "many"])
def test_bad_records_are_skipped_in_constant_memory(model, monkeypatch, bad):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 2000)
    nk.filter_documents(model, "t.txt", "out.txt")
    Path("in.txt").write_bytes(bad + b"\na b\n")
    with warnings.catch_warnings():
        warnings.simplefilter("default")
        warnings.showwarning = lambda *_: None
        tracemalloc.start()
        nk.filter_documents(model, "in.txt", "out.txt", skip_bad=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 3e6 and Path("out.txt").read_text().endswith("\ta b\n")


def test_a_pipe_that_says_it_is_seekable(model):
    """As on Windows."""

    class Pipe(io.FileIO):
        def seekable(self):
            return True

        def seek(self, *_):
            return 0

        tell = seek

    reading, writing = os.pipe()
    os.write(writing, b"z\na b\n"), os.close(writing)
    with Pipe(reading) as pipe:
        assert nk.filter_documents(model, pipe, "out.txt", best=0.5) == (2, 1, 0)
    assert Path("out.txt").read_text().endswith("\ta b\n")


def test_mistakes(cli, model):
    assert "also an input" in cli("filter", "m.ngk", "*.txt", "--output", "t.txt", status=1)[1]
    assert "format" in cli("filter", "m.ngk", "t.txt", "--output", "o.parquet", status=1)[1]
    assert "at most 1" in cli("filter", "m.ngk", "t.txt", "--best", 10, status=1)[1]
    assert nk.filter_documents(model, io.BytesIO(b""), "o.txt", best=0.5) == (0, 0, 0)
    Path("records").write_text('{"text": "a"}\n')
    assert list(json.loads(cli("filter", "m.ngk", "records")[0])) == ["text", "perplexity"]
    assert (
        "every record"
        in cli("filter", "m.ngk", "records", "--field", "x", "--skip-bad", status=1)[1]
    )
