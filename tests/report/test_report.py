import base64
import codecs
import os
import re
import shutil
from pathlib import Path

import fsspec
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx

import ngramkit as nk
from ngramkit.report import figures, write_report

COMMITTED = Path(__file__).parents[2] / "reports" / "example"


def test_the_example_report_is_the_committed_one(cli):
    out, err = cli("report", "--output", "study")
    assert "--tokenizer prose" in err
    page = Path(out.strip()).read_text(encoding="utf-8")
    assert page.count('<img src="data:image/png') == 6
    assert "http" not in re.sub('(src|href)="data:.*?"', "", page) and "COLOURED" not in page
    tables = {path.name for path in COMMITTED.glob("*.csv")}
    inside = dict(re.findall(r'download="(.*?)" href="data:text/csv;base64,(.*?)"', page))
    assert set(inside) == tables and len(tables) == page.count("href=") == 10
    assert base64.b64decode(inside["explain.csv"]) == Path("study/explain.csv").read_bytes()
    for name in tables - {"samples.csv"}:
        made, committed = pd.read_csv(f"study/{name}"), pd.read_csv(COMMITTED / name)
        pd.testing.assert_frame_equal(made, committed, rtol=1e-4)


def test_a_report_on_a_tiny_text(cli):
    cli("report", "t.txt", "t.txt", "--output", "study")
    assert list(pd.read_csv("study/ngrams.csv").distinct) == [4, 7, 6, 3, 0]


def test_a_teachers_own_folder_of_books(cli, monkeypatch):
    Path("private/我的书").mkdir(parents=True)
    for number in 1, 2:
        Path(f"private/我的书/{number}.txt").write_text("She <s> left. He stayed at\nhome. " * 50)
    monkeypatch.setattr(figures, "can_draw", str.isascii)
    options = "--order", 2, "--title", "<b>Ours</b>", "--seed", 3
    for _ in range(2):  # It knows its own report under any title.
        assert "--tokenizer prose" in cli("report", Path("private/我的书").resolve(), *options)[1]
    texts = pd.read_csv("report/texts.csv")
    assert texts[["text", "sentences"]].values.tolist() == [
        ["我的书, first nine tenths", 180],
        ["我的书, last tenth", 20],
    ]
    page = Path("report/report.html").read_text(encoding="utf-8")
    assert "private" not in page and "<b>" not in page and page.count("&lt;b&gt;Ours") == 2


def test_labels(cli):
    _, err = cli("report", "t.txt", "./t.txt", "t.txt", "--label", "Mine", "--order", 1)
    assert pd.read_csv("report/texts.csv").text.tolist() == ["Mine", "t", "t (2)"]
    assert "--tokenizer whitespace" in err


def test_one_text_with_subwords(tmp_path):
    write_report(tmp_path, ["ab c", "", "abc"] * 10, tokenizer=nk.Subwords("bpe", 20), order=2)
    assert pd.read_csv(tmp_path / "texts.csv").sentences.tolist() == [18, 2]


def test_tables_open_in_excel_as_utf8(cli):
    Path("café.txt").write_text("a b\n")
    cli("report", "t.txt", "café.txt", "--order", 2, "--output", "study")
    table = Path("study/texts.csv").read_bytes()
    assert table.startswith(codecs.BOM_UTF8 + b"text,") and "café".encode() in table


def test_a_report_with_subwords_on_a_text_that_can_be_read_once(tmp_path):
    texts = {"train": iter(["abc abc cab", "ab c"]), "dev": ["cab abc"]}
    write_report(tmp_path, texts, tokenizer=nk.Subwords("bpe", 20), order=2)
    assert pd.read_csv(tmp_path / "texts.csv").tokens.tolist() == [7, 3]


@pytest.mark.parametrize("name", ["report.md", "report.html", "methods.csv", "ngrams.png"])
def test_a_users_own_files_are_not_overwritten(cli, name):
    Path(name).write_text("My thesis")
    assert "not from an earlier report" in cli("report", "--output", ".", status=1)[1]
    assert Path(name).read_text() == "My thesis" and len(os.listdir()) == 2


def test_an_earlier_report_is_replaced(cli):
    shutil.copytree(COMMITTED, "study")
    Path("study/report.md").write_text("# An n-gram study\n")  # As the first release began it.
    cli("report", "t.txt", "t.txt", "--order", 1, "--output", "study")
    assert list(pd.read_csv("study/ngrams.csv").distinct) == [4]


def test_a_report_at_a_url(cli):
    out, _ = cli("report", "t.txt", "t.txt", "--order", 1, "--output", "memory://study")
    assert out == "memory://study/report.html\n" and os.listdir() == ["t.txt"]
    assert len(fsspec.filesystem("memory").ls("/study")) == 18


def test_a_plot_draws_the_matrix_on_the_given_axes(tiny):
    matrix, ax = nk.Evaluator.by_order(tiny).matrix(["a b c z"]), Figure().subplots()
    assert nk.plots.likelihood_vs_unknown({"dev": matrix}, ax=ax) is ax
    x, y = ax.lines[0].get_data()
    assert list(x) == matrix.unknown_fraction
    assert list(y)[1] == approx(matrix.average_log_likelihood([0.1, 0, 0.9, 0, 0, 0]))
    assert [label.get_text() for label in ax.texts] == list("12345")
