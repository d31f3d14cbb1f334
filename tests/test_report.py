import re
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from pytest import approx

import ngramkit as nk

COMMITTED = Path(__file__).parents[1] / "reports" / "example"


def test_the_example_report_is_the_committed_one(cli):
    out, err = cli("report", "--output", "study")
    assert "--tokenizer prose" in err
    page = Path(out.strip()).read_text(encoding="utf-8")
    assert page.count('<img src="data:image/png') == 6 and "http" not in re.sub(
        'src=".*?"', "", page
    )
    for name in re.findall(r'href="(.*?)"', page):
        if name != "samples.csv":
            made, committed = pd.read_csv(f"study/{name}"), pd.read_csv(COMMITTED / name)
            pd.testing.assert_frame_equal(made, committed, rtol=1e-2)


def test_a_report_on_a_tiny_text(cli):
    cli("report", "t.txt", "t.txt", "--output", "study")
    assert list(pd.read_csv("study/ngrams.csv").distinct) == [4, 7, 6, 3, 0]


def test_a_plot_draws_the_matrix_on_the_given_axes(tiny):
    matrix, ax = nk.Evaluator.by_order(tiny).matrix(["a b c z"]), Figure().subplots()
    assert nk.plots.likelihood_vs_unknown({"dev": matrix}, ax=ax) is ax
    x, y = ax.lines[0].get_data()
    assert list(x) == matrix.unknown_fraction
    assert list(y)[1] == approx(matrix.average_log_likelihood([0.1, 0, 0.9, 0, 0, 0]))
    assert [label.get_text() for label in ax.texts] == list("12345")
