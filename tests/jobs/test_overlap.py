import json
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import ngramkit as nk

documents = st.lists(st.lists(st.sampled_from("aab"), max_size=12).map("".join), max_size=5)


def test_by_hand():
    first = ["Call me Ishmael. Some years ago,\nnever mind how long", "nothing"]
    second = ["it was some years ago", "", "NEVER mind how long! Call me Ishmael"]
    found = nk.overlap(first, second, 3)
    columns = ["tokens", "share", "longest", "passage"]
    assert found.first[columns].values.tolist() == [
        [10, 1, 4, "never mind how long"],
        [1, 0, 0, ""],
    ]
    assert found.first.other_row.tolist() == [2, pd.NA]
    assert found.second[columns].values.tolist() == [
        [5, 3 / 5, 3, "some years ago"],
        [0, 0, 0, ""],
        [7, 1, 4, "never mind how long"],
    ]
    assert found.second.other_row.tolist() == [0, pd.NA, 0]


@pytest.mark.slow
@settings(max_examples=300)
@given(documents, documents, st.integers(1, 5))
@example(["baab", "ab"], ["aab", "baab"], 2)
def test_it_agrees_with_a_search_for_every_substring(first, second, order):
    assume(any(len(text) >= order for text in first))
    found = nk.overlap(map(" ".join, first), map(" ".join, second), order, tokenizer="whitespace")
    for table, own, others in (found.first, first, second), (found.second, second, first):
        assert len(table) == len(own)
        for text, row in zip(own, table.itertuples(), strict=True):
            spans = [
                range(start, end)
                for start in range(len(text))
                for end in range(start + order, len(text) + 1)
                if any(text[start:end] in other for other in others)
            ]
            assert row.share == len(set().union(*spans)) / max(len(text), 1)
            assert row.longest == max(map(len, spans), default=0)
            if spans:
                passage = row.passage.replace(" ", "")
                assert len(passage) == row.longest and passage in text
                assert row.other_row == [passage in other for other in others].index(True)


def test_repetition_is_no_trouble():
    found = nk.overlap(["a " * 200_000], ["a " * 100_000] * 3, tokenizer="whitespace")
    assert (found.first.longest[0], found.first.share[0]) == (100_000, 1)


def test_leaked_documents_are_dropped(cli):
    Path("test.txt").write_text("what is the capital of France\n")
    texts = {"d1": "Quiz: What is the capital of France? Paris.", "d2": "The capital of Peru."}
    Path("crawl.jsonl").write_text(
        "".join(json.dumps({"id": name, "text": text}) + "\n" for name, text in texts.items())
    )
    out, err = cli(
        *[
            "overlap",
            "test.txt",
            "crawl.jsonl",
            "--order",
            "4",
            "--max-share",
            "0.5",
            "--output",
            "c.jsonl",
        ]
    )
    assert json.loads(Path("c.jsonl").read_text()) == {
        "id": "d2",
        "text": texts["d2"],
        "overlap": 0,
    }
    assert out.splitlines() == [
        "side,source,row,id,tokens,share,longest,passage,other_source,other_row,other_id",
        "second,crawl.jsonl,0,d1,8,0.75,6,what is the capital of france,test.txt,0,",
        "first,test.txt,0,,6,1,6,what is the capital of france,crawl.jsonl,0,d1",
    ]
    assert "left out 1" in err
    assert (
        "also an input"
        in cli(*["overlap", "test.txt", "t.txt", "--output", "test.txt"], status=1)[1]
    )


@pytest.mark.parametrize("name", ["in.txt", "in.csv", "in.parquet"])
def test_every_format_is_copied(tmp_path, name):
    table, path = pd.DataFrame({"text": ["a b c", "d e f"]}), tmp_path / name
    if name == "in.parquet":
        table.to_parquet(path)
    else:
        table.to_csv(path, index=False, header=name == "in.csv")
    output = path.with_stem("out")
    found = nk.overlap(["x a b"], path, 2, output=output, max_share=0.5)
    assert found.second is None and found.first.other_row.tolist() == [0]
    assert nk.overlap(["a b d e"], output, 2).second.passage.tolist() == ["d e"]


def test_whole_files_and_too_little(cli):
    Path("essay.txt").write_text("so a b\na c\nthen\n")
    assert "--whole-files" in cli("overlap", "essay.txt", "t.txt", "--order", 4, status=1)[1]
    out, _ = cli("overlap", "essay.txt", "t.txt", "--order", 4, "--whole-files")
    assert "first,essay.txt,0,,6,0.666667,4,a b a c,t.txt,0," in out
    Path("empty.txt").touch()
    assert "has no words" in cli("overlap", "empty.txt", "t.txt", status=1)[1]
    cli("overlap", "t.txt", "empty.txt", "--order", 1, "--output", "copy.txt")
    assert Path("copy.txt").read_text() == ""


def test_each_side_is_read_in_its_own_way(cli):
    Path("q.jsonl").write_text('{"question": "a b"}\n')
    Path("c.jsonl").write_text('{"key": 7, "text": "a b", "overlap": 0}\nbroken\n')
    second = "c.jsonl", "--order", 2, "--skip-bad"
    assert (
        ",1,2,a b,c.jsonl,0," in cli("overlap", "q.jsonl", *second, "--first-field", "question")[0]
    )
    assert (
        "first,t.txt,0,,2,1,2,a b,c.jsonl,0,7"
        in cli("overlap", "t.txt", *second, "--id-field", "key")[0]
    )
    cli("overlap", "t.txt", *second, "--prefix", "t_", "--output", "again.jsonl")
    assert json.loads(Path("again.jsonl").read_text())["t_overlap"] == 1
    same = "--output", "o.txt", "--table", "./o.txt"
    assert "different names" in cli("overlap", "t.txt", "t.txt", *same, status=1)[1]
    assert "match themselves" in cli("overlap", "t.txt", "t.txt", "--order", 2)[1]
    with pytest.raises(nk.NgramError, match="look like names of files"):
        nk.overlap(["a b"], ["t.txt", "c.jsonl"], 2)
