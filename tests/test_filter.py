import io
import json
import math
import os
import sys
from pathlib import Path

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
    """One has a 2/5, </s> 2/5 and <unk> 1/5, half of which is b's. The other has 2/7 each."""
    own, general = (nk.NgramModel(nk.NgramCounter([t], 1), "laplace") for t in ("a", "a b"))
    expected = [math.log2(5 / 7), (math.log2(20 / 7) + math.log2(5 / 7)) / 2]
    assert nk.entropy_differences(own, general, ["a", "b"]) == approx(expected)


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
        ('{"text": null}', "null, not a string"),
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
    assert "in.parquet, row 2" in cli(*command, status=1)[1]
    cli(*command, "--skip-bad")
    written = pq.read_table("out.parquet")
    assert written.drop_columns("perplexity") == pa.concat_tables([table[:1], table[2:]])
    assert written["perplexity"].to_pylist() == approx([GOOD, POOR])
    cli(*command, "--skip-bad", "--max-perplexity", 1)
    assert pq.read_table("out.parquet") == written.slice(0, 0)
    assert "no field 'body'" in cli(*command, "--field", "body", status=1)[1]
    Path("in.parquet").write_text("a b")
    assert "in.parquet: " in cli(*command, status=1)[1]


def test_mistakes(cli, model):
    assert "also an input" in cli("filter", "m.ngk", "*.txt", "--output", "t.txt", status=1)[1]
    assert "format" in cli("filter", "m.ngk", "t.txt", "--output", "o.parquet", status=1)[1]
    assert "at most 1" in cli("filter", "m.ngk", "t.txt", "--best", 10, status=1)[1]
    assert nk.filter_documents(model, io.BytesIO(b""), "o.txt", best=0.5) == (0, 0, 0)
    Path("records").write_text('{"text": "a"}\n')
    assert "--field" in cli("filter", "m.ngk", "records", status=1)[1]
    assert (
        "every record"
        in cli("filter", "m.ngk", "records", "--field", "x", "--skip-bad", status=1)[1]
    )
