"""Living in other programs, shells and pages."""

import html
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import pandas as pd
import pytest
from corpora import ARPA
from matplotlib.figure import Figure

import ngramkit as nk

COMMAND = [sys.executable, "-m", "ngramkit"]
MARKUP = ["<script>", "$x$", "=1+1", "[red]", "$\\bad{$", "_x_", "a|b"]


def test_a_read_only_install_with_no_home(tmp_path):
    """Files stand where the cache folders would go, which stops even the superuser."""
    package = tmp_path / "ngramkit"
    shutil.copytree(Path(nk.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (blocked := package / "engine" / "__pycache__").touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    command = [*COMMAND, "count", "-", "--order", "1"]
    result = subprocess.run(
        command, input=b"a a", stdout=PIPE, cwd=tmp_path, env=os.environ | places
    )
    assert result.stdout == b"a\t2\n</s>\t1\n" and not list(tmp_path.rglob("*.nbi"))


def test_the_c_locale(tmp_path):
    (path := tmp_path / "ż.arpa").write_bytes(ARPA.replace("b", "ż").encode())
    plain = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    scored = subprocess.check_output([*COMMAND, "score", path], input="a ż".encode(), env=plain)
    assert scored == b"-0.563837\n"
    predicted = subprocess.check_output([*COMMAND, "predict", path, "ż", "--top", "1"], env=plain)
    assert predicted == b"</s>\t0.6\n"


def test_many_threads_train_at_once(austen_model):
    def perplexity(_):
        return nk.NgramModel(nk.NgramCounter(nk.example.TRAIN)).evaluate(nk.example.DEV1).perplexity

    with ThreadPoolExecutor(8) as pool:
        results = set(pool.map(perplexity, range(8)))
    assert results == {austen_model.evaluate(nk.example.DEV1).perplexity}


def test_ctrl_c_ends_it_quietly(tmp_path):
    command = [*COMMAND, "train", "-", "--output", tmp_path / "m.ngk"]
    with subprocess.Popen(command, stdin=PIPE, stderr=PIPE) as process:
        process.stdin.write(b"a b c\n" * 10**6)  # More than a pipe holds, so reading has begun.
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and b"Traceback" not in process.stderr.read()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", ["count {text}", "score {model} {text}", "convert {model} -"])
def test_a_closed_pipe_ends_it_quietly(austen_model, tmp_path, arguments):
    austen_model.save(model := tmp_path / "m.ngk")
    words = [word.format(model=model, text=nk.example.TRAIN) for word in arguments.split()]
    with subprocess.Popen([*COMMAND, *words], stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert b"error" not in process.stderr.read().lower()


def test_the_library_prints_nothing_and_changes_no_setting(tmp_path):
    script = """
import gc, logging, os, random, signal, sys, warnings
import matplotlib, numba, numpy as np, pandas, scipy.linalg, scipy.optimize, nltk

def settings():
    return (
        dict(os.environ), list(warnings.filters), np.geterr(), gc.get_threshold(), sys.excepthook,
        signal.getsignal(signal.SIGINT), list(logging.root.handlers), random.getstate(),
        np.random.get_state()[1].tolist(), str(matplotlib.rcParams["font.size"]),
    )

before = settings()
import ngramkit as nk
model = nk.NgramModel(nk.NgramCounter(nk.example.DEV1, 3, tokenizer="prose"))
model.evaluate(nk.example.DEV1).per_token, model.generate(3), model.save("m.ngk"), nk.load("m.ngk")
assert settings() == before
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_words_stay_text_in_the_report(cli):
    name = "=<i>$\\bad{$[red].txt"
    Path(name).write_text(f"{' '.join(MARKUP)}\n{' '.join(MARKUP[2:])}\n" * 20)
    cli("report", name, name, "--output", "study")
    page = Path("study/report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<i>" not in page
    assert all(html.escape(word) in page for word in [*MARKUP, name])
    cells = {
        str(cell) for path in Path("study").glob("*.csv") for cell in pd.read_csv(path).stack()
    }
    assert f"'{name}" in cells and not any(cell.startswith("=") for cell in cells)


def test_names_stay_text_in_a_plot(tiny):
    matrix, figure = nk.Evaluator.by_order(tiny).matrix(["a b c z"]), Figure()
    ax = nk.plots.likelihood_vs_unknown(dict.fromkeys(MARKUP, matrix), ax=figure.subplots())
    figure.draw_without_rendering()
    assert [text.get_text().split(",")[0] for text in ax.get_legend().texts] == MARKUP


def test_words_stay_text_in_a_terminal(cli, monkeypatch):
    Path("odd.txt").write_text("[red] \x1b[2J\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert cli("count", "odd.txt", "--order", 1)[0] == "[red]\t1\n\\x1b[2J\t1\n</s>\t1\n"
