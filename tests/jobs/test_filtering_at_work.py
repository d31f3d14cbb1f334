"""Tables, buckets, stored scores and shards."""

import json
import math
import os
from pathlib import Path

import matplotlib.figure
import pandas as pd
import pytest
from pytest import approx

import ngramkit as nk
from ngramkit.jobs.document_scores import DocumentScorer

# In order of perplexity under T's Laplace bigrams.
RANKED = ["a c", "a b", "b b", "a a", "z", "c a"]


@pytest.fixture
def model(tiny, cli):
    (model := nk.NgramModel(tiny, "laplace", order=2)).save("m.ngk")
    assert list(nk.perplexities(model, RANKED)) == sorted(set(nk.perplexities(model, RANKED)))
    return model


@pytest.fixture
def shards(model):
    Path("crawl").mkdir()
    for name, numbers in {"0": [5, 0, 1], "1": [], "2": [4, 2, 3]}.items():
        lines = (json.dumps({"text": RANKED[number]}) + "\n" for number in numbers)
        Path(f"crawl/{name}.jsonl").write_text("".join(lines))


@pytest.fixture
def scored(monkeypatch):
    """The documents that have been scored."""
    texts, totals = [], DocumentScorer.totals

    def spy(self, documents, *rest):
        texts.extend(documents.texts)
        return totals(self, documents, *rest)

    monkeypatch.setattr(DocumentScorer, "totals", spy)
    return texts


def column(folder, name):
    files = sorted(Path(folder).glob("*.jsonl"))
    return [[json.loads(line)[name] for line in file.read_text().splitlines()] for file in files]


@pytest.mark.parametrize(("name", "sep"), [("in.csv", ","), ("in.csv", ";"), ("in.tsv", "\t")])
def test_a_table_keeps_its_cells_and_gains_columns(cli, model, name, sep):
    frame = pd.DataFrame({"text": ["a b\nz", 'a, "c"', None], "zip": ["007", "1,5", "é"]})
    frame.to_csv(name, sep=sep, index=False, encoding="utf-8-sig")
    cli("filter", "m.ngk", name, name, "--buckets", 2, "--output", f"out-{name}")
    written = pd.read_csv(f"out-{name}", sep=sep, dtype={"zip": str})[:3]
    assert written[["text", "zip"]].fillna("").equals(frame.fillna(""))
    assert list(written.perplexity) == approx(nk.perplexities(model, frame.text), abs=1e-5)
    assert list(written.bucket) == [1, 1, 2]
    assert Path(f"out-{name}").read_bytes().startswith(b"\xef\xbb\xbftext")


def test_short_rows_one_column_and_other_columns(cli, model):
    Path("short.csv").write_text("text,note\na b\nbad,row,here\n")
    out, err = cli("filter", "m.ngk", "short.csv", "--skip-bad")
    assert out == "text,note,perplexity\na b,,3.1967\n" and "line 3" in err
    Path("one.csv").write_text("text\na, b\n")
    assert cli("filter", "m.ngk", "one.csv")[0].startswith('text,perplexity\n"a, b",')
    assert "columns differ" in cli("filter", "m.ngk", "one.csv", "short.csv", status=1)[1]
    assert "same format" in cli("filter", "m.ngk", "one.csv", "t.txt", status=1)[1]


def test_conllu_gains_a_comment(cli, model):
    words = "".join(f"{n}\t{word}" + "\t_" * 8 + "\n" for n, word in enumerate("ab", 1))
    Path("in.conllu").write_text(f"# sent_id = 1\n{words}\n")
    assert (
        cli("filter", "m.ngk", "in.conllu")[0] == f"# sent_id = 1\n# perplexity = 3.1967\n{words}\n"
    )


def test_the_most_unknown_words(cli, model):
    Path("in.txt").write_text("a b\na z\nz z a\n")
    for fraction, kept in (0, 1), (0.5, 2), (0.7, 3):
        assert len(cli("filter", "m.ngk", "in.txt", "--max-oov", fraction)[0].splitlines()) == kept


def test_quantiles(cli, model):
    Path("in.txt").write_text("\n".join([*RANKED, "", ""]))
    done = nk.filter_documents(model, "in.txt", "out.txt", max_perplexity=3)
    digits = [float(f"{value:.3g}") for value in nk.perplexities(model, RANKED)]
    expected = {0.1: digits[0], 0.25: digits[1], 0.5: digits[3], 0.75: digits[5], 0.9: math.inf}
    assert done == (7, 1, 0) and done.quantiles == {"perplexity": expected}
    assert f"50% {digits[3]}," in cli("filter", "m.ngk", "in.txt")[1]
    ax = matplotlib.figure.Figure().subplots()
    nk.plots.perplexity_histogram(done.perplexities, threshold=4, ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == 6
    assert ax.lines[0].get_label() == "4 keeps 29%"


@pytest.mark.parametrize("suffix", [".txt", ".jsonl", ".csv", ".parquet", ".conllu"])
def test_a_scored_file_is_cut_on_its_stored_scores(cli, model, suffix):
    frame = pd.DataFrame({"text": [*RANKED[::-1], ""]})
    frame.to_json("in.jsonl", orient="records", lines=True)
    frame.to_csv("in.csv"), frame.to_parquet("in.parquet")
    Path("in.txt").write_text("\n".join(frame.text) + "\n")
    Path("in.conllu").write_text("".join(f"1\t{text}" + "\t_" * 8 + "\n\n" for text in RANKED))
    nk.NgramModel(nk.NgramCounter(["a c"] * 9 + ["b"], 2), "laplace").save("general.ngk")
    given, direct, cut = f"in{suffix}", Path(f"direct{suffix}"), Path(f"cut{suffix}")
    for against in [], ["--against", "general.ngk"]:
        cli("filter", "m.ngk", given, *against, "--output", f"all{suffix}")
        for test in ["--max-perplexity", 5], ["--best", 0.3]:
            cli("filter", "m.ngk", given, *against, *test, "--output", direct)
            rank_by = ["--rank-by", "difference"] if against and suffix == ".txt" else []
            cli("filter", "--scored", f"all{suffix}", *test, *rank_by, "--output", cut)
            if suffix == ".parquet":
                assert pd.read_parquet(cut).equals(pd.read_parquet(direct))
            else:
                assert cut.read_text() == direct.read_text()
    assert (
        "no stored 'perplexity'" in cli("filter", "--scored", given, "--output", cut, status=1)[1]
    )


def test_a_lines_own_number_is_not_taken_for_a_score(cli, model):
    Path("in.txt").write_text("3.5\ta c\n1.0\tz z z\n")
    cli("filter", "m.ngk", "in.txt", "--output", "all.txt")
    command = "filter", "--scored", "all.txt", "--best", 0.5
    assert "--rank-by" in cli(*command, status=1)[1]
    assert cli(*command, "--rank-by", "perplexity")[0].endswith("a c\n")


def test_outputs_keep_their_names_and_are_checked(cli, shards):
    cli("filter", "m.ngk", "crawl", "--output-dir", "out")
    whole = Path("out/0.jsonl").read_text()
    Path("out/0.jsonl").write_text(whole[:9])
    Path("out/2.jsonl").rename("out/.2.jsonl.0123abcd.part")
    Path("crawl/more").mkdir(), Path("crawl/more/0.jsonl").write_text('{"text": "a"}\n{')
    cli("filter", "m.ngk", "crawl", "--output-dir", "out", "--skip-bad", "--encoding", "UTF8")
    assert sorted(os.listdir("out")) == [
        ".ngramkit-filter",
        "0.jsonl",
        "1.jsonl",
        "2.jsonl",
        "more",
    ]
    assert Path("out/0.jsonl").read_text() == whole


def test_best_and_buckets_span_the_shards(cli, shards):
    cli("filter", "m.ngk", "crawl", "--buckets", 3, "--output-dir", "out")
    assert column("out", "bucket") == [["tail", "head", "head"], [], ["tail", "middle", "middle"]]
    cli("filter", "m.ngk", "crawl/*.jsonl", "--best", 0.5, "--output-dir", "best")
    assert column("best", "text") == [RANKED[:2], [], RANKED[2:3]]
    assert nk.NgramCounter("best").sentences == 3


@pytest.mark.parametrize("options", [[], ["--buckets", 3]])
def test_a_stopped_run_resumes(cli, shards, scored, options):
    command = "filter", "m.ngk", "crawl", *options, "--output-dir"
    _, whole = cli(*command, "whole")
    good = Path("crawl/2.jsonl").read_text()
    Path("crawl/2.jsonl").write_text(good + "{")
    cli(*command, "out", status=1)
    assert not Path("out/2.jsonl").exists()
    Path("crawl/2.jsonl").write_text(good)
    scored.clear()
    assert whole in cli(*command, "out")[1]
    assert scored == ["z", "b b", "a a"] and column("out", "text") == column("whole", "text")
    os.remove("out/0.jsonl")
    assert "2 of 3 outputs are already whole" in cli(*command, "out")[1]
    assert Path("out/0.jsonl").read_text() == Path("whole/0.jsonl").read_text()


def test_a_changed_shard_changes_the_others_buckets(cli, shards):
    command = "filter", "m.ngk", "crawl", "--buckets", 2, "--output-dir", "out"
    cli(*command)
    Path("crawl/2.jsonl").write_text('{"text": ""}\n' * 3)
    cli(*command)
    assert column("out", "bucket") == [[1, 1, 1], [], [2, 2, 2]]


def test_it_resumes_only_the_same_run_and_loses_nothing(cli, shards, tiny):
    def refusal(*arguments, folder="out"):
        return cli("filter", *arguments, "--output-dir", folder, status=1)[1]

    assert "no field" in refusal("m.ngk", "crawl", "--field", "body")
    cli("filter", "m.ngk", "crawl", "--output-dir", "out")
    nk.NgramModel(tiny, "witten-bell").save("other.ngk")
    assert "differed in its model" in refusal("other.ngk", "crawl")
    assert "max_perplexity" in refusal("m.ngk", "crawl", "--max-perplexity", 5)
    assert "both an input" in refusal("m.ngk", "crawl", folder="crawl")
    Path("0.jsonl").write_text('{"text": "another shard of the same name"}')
    assert "would be lost" in refusal("m.ngk", "0.jsonl")
    assert "both an input" in refusal("m.ngk", "crawl", folder=".")
    assert "would be lost" in refusal("m.ngk", "0.jsonl", folder="crawl")
    cli("filter", "m.ngk", "0.jsonl", "crawl/0.jsonl", "--output-dir", "both")
    assert Path("both/0.jsonl").exists() and Path("both/crawl/0.jsonl").exists()


def test_shards_in_a_remote_folder(model, shards, scored):
    for _ in range(2):
        assert nk.filter_documents(model, "crawl", output_dir="memory://kept", best=0.5) == (
            6,
            3,
            0,
        )
    assert len(scored) == 6 and nk.NgramCounter("memory://kept").sentences == 3
