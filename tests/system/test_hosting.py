"""Living in other programs, shells and pages."""

import html
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import pandas as pd
import pytest
from corpora import ARPA
from matplotlib.figure import Figure
from systems import posix_only

import ngramkit as nk
from ngramkit.text import blocks

COMMAND = [sys.executable, "-m", "ngramkit"]
MARKUP = ["<script>", "$x$", "=1+1", "[red]", "$\\bad{$", "_x_", "a|b"]


@pytest.mark.slow
def test_a_read_only_install_with_no_home(tmp_path):
    """Files stand where the cache folders would go, which stops even the superuser."""
    package = tmp_path / "ngramkit"
    shutil.copytree(Path(nk.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [path.parent for path in package.glob("engine/**/__init__.py")]:
        (blocked := folder / "__pycache__").touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    command = [*COMMAND, "count", "-", "--order", "1"]
    result = subprocess.run(
        command, input=b"a a", stdout=PIPE, cwd=tmp_path, env=os.environ | places
    )
    assert result.stdout == b"a\t2\n</s>\t1\n" and not list(tmp_path.rglob("*.nbc"))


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


@posix_only
def test_ctrl_c_ends_it_quietly(tmp_path):
    command = [*COMMAND, "train", "-", "--output", tmp_path / "m.ngk"]
    with subprocess.Popen(command, stdin=PIPE, stderr=PIPE) as process:
        process.stdin.write(b"a b c\n" * 10**6)  # More than a pipe holds, so reading has begun.
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and b"Traceback" not in process.stderr.read()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "arguments", ["count {text} --tokenizer prose", "score {model} {text}", "convert {model} -"]
)
def test_a_closed_pipe_ends_it_quietly(austen_model, tmp_path, arguments):
    austen_model.save(model := tmp_path / "m.ngk")
    words = [word.format(model=model, text=nk.example.TRAIN) for word in arguments.split()]
    with subprocess.Popen([*COMMAND, *words], stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        lines = process.stderr.read().splitlines()
    assert process.returncode == 1 and all(b"compiling kernels" in line for line in lines)


@posix_only
def test_closed_standard_streams(tmp_path):
    def run(command):
        line = f"{shlex.join(COMMAND)} {command}"
        result = subprocess.run(line, shell=True, capture_output=True, text=True, cwd=tmp_path)
        return result.returncode, result.stdout, result.stderr.splitlines()[-1:]

    (tmp_path / "m.arpa").write_text(ARPA)
    closed = "ngramkit: error: standard {} is closed, so there is {}"
    assert run("info m.arpa >&-") == (1, "", [closed.format("output", "nowhere to print")])
    assert run("score m.arpa <&-") == (1, "", [closed.format("input", "nothing to read")])
    assert run("info absent 2>&-") == (2, "", [])
    assert (
        run("convert m.arpa m.ngk >&- <&- 2>&-")[0] == 0 and nk.load(tmp_path / "m.ngk").order == 2
    )


def test_lines_end_alike_on_every_system(tmp_path):
    (path := tmp_path / "m.arpa").write_text(ARPA)
    assert subprocess.check_output([*COMMAND, "predict", path, "b", "--top", "1"]) == b"</s>\t0.6\n"


@posix_only
def test_a_fork_while_another_thread_builds_a_decoder():
    """The other thread is stopped inside `decoder`, and later inside Numba's lock."""
    script = """
import os, signal, threading, time
import ngramkit as nk
from ngramkit.engine.compiling import compiler
from ngramkit.engine.trie import trie

def pausing(function):
    def paused(*arguments):
        if threading.current_thread() is not threading.main_thread():
            inside.set()
            time.sleep(0.3)
        return function(*arguments)
    return paused

for owner, name in (compiler._KernelCache, "load_overload"), (trie.Trie, "suffixes_by_order"):
    model, inside = nk.NgramModel(nk.NgramCounter(["a b", "b c"], 2)), threading.Event()
    setattr(owner, name, pausing(original := getattr(owner, name)))
    (thread := threading.Thread(target=lambda: model.decoder)).start()
    assert inside.wait(30)
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(model.decoder.step(0, "a")[0] > 0)
    assert os.waitpid(child, 0)[1] == 0
    thread.join()
    setattr(owner, name, original)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("earlier", ["", "work()"])
def test_it_works_while_python_exits(earlier):
    script = f"""
import atexit
def work():
    import ngramkit as nk
    model = nk.NgramModel(nk.NgramCounter(["a b"] * 40, 2), "mle")
    print(model.log10probs(["a b"] * 17).sum())
{earlier}
atexit.register(work)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout.split() == ["0.0"] * (1 + bool(earlier)) and not result.stderr


def test_a_users_tokenizer_is_called_from_one_thread(tmp_path, monkeypatch):
    callers, documents = set(), ["a b"] * 500

    def split(line):
        callers.add(threading.get_ident())
        return line.split()

    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100)
    monkeypatch.setenv("NGRAMKIT_THREADS", "4")
    (path := tmp_path / "in.txt").write_text("\n".join(documents))
    model = nk.NgramModel(nk.NgramCounter(path, tokenizer=split))
    model.evaluate(path), model.log10probs(documents), nk.perplexities(model, documents)
    nk.filter_documents(model, path, tmp_path / "out.txt", against=model, best=0.5)
    nk.NgramClassifier.from_models({"x": model, "y": model}).predict(documents)
    assert callers == {threading.get_ident()}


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
    name = "=<i>$\\bad{$[red].txt" if os.name == "posix" else "=&lt;$^{$[red].txt"
    Path(name).write_text(f"{' '.join(MARKUP)}\n{' '.join(MARKUP[2:])}\n" * 20)
    cli("report", name, name, "--output", "study")
    page = Path("study/report.html").read_text(encoding="utf-8")
    assert "<script" not in page and "<i>" not in page
    label = name.removesuffix(".txt")
    assert all(html.escape(word) in page for word in [*MARKUP, label])
    cells = {
        str(cell) for path in Path("study").glob("*.csv") for cell in pd.read_csv(path).stack()
    }
    assert f"'{label}" in cells and not any(cell.startswith("=") for cell in cells)


def test_names_stay_text_in_a_plot(tiny):
    matrix, figure = nk.Evaluator.by_order(tiny).matrix(["a b c z"]), Figure()
    ax = nk.plots.likelihood_vs_unknown(dict.fromkeys(MARKUP, matrix), ax=figure.subplots())
    figure.draw_without_rendering()
    assert [text.get_text().split(",")[0] for text in ax.get_legend().texts] == MARKUP


def test_words_stay_text_in_a_terminal(cli, monkeypatch):
    Path("odd.txt").write_text("[red] \x1b[2J\n")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert cli("count", "odd.txt", "--order", 1)[0] == "[red]\t1\n\\x1b[2J\t1\n</s>\t1\n"
    cli("train", "odd.txt", "--output", "m.ngk")
    for command in (
        ["filter", "m.ngk", "odd.txt"],
        ["convert", "m.ngk", "-"],
        ["tokenize", "odd.txt"],
    ):
        out = cli(*command)[0]
        assert "\\x1b[2J" in out and "\x1b" not in out
