"""Compiled kernels are kept, and are never stale or trusted when damaged."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ngramkit as nk

PACKAGE = Path(nk.__file__).parent
CALLER = """
from ngramkit.engine.deeper.callee import callee
from ngramkit.engine.compiling.jit import kernel

@kernel
def caller(number):
    return callee(number)
"""
CALLEE = """
from ngramkit.engine.compiling.jit import helper

@helper
def callee(number):
    return number + 1
"""
RUN = """
from ngramkit.engine.caller import caller
print(caller({}), "compiled" if caller.registered.stats.cache_misses else "loaded")
"""


@pytest.fixture
def start(tmp_path):
    """Starts a process that calls a kernel, in a copy of the package that has one more."""
    copy = shutil.copytree(
        PACKAGE, tmp_path / "ngramkit", ignore=shutil.ignore_patterns("__pycache__")
    )
    (copy / "engine/caller.py").write_text(CALLER)
    (copy / "engine/deeper").mkdir()
    (copy / "engine/deeper/callee.py").write_text(CALLEE)
    variables = os.environ | {
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }

    def process(argument=1):
        command = [sys.executable, "-c", RUN.format(argument)]
        return subprocess.Popen(
            command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, text=True
        )

    return process


def output(process):
    return process.communicate()[0].strip()


def test_a_second_process_compiles_nothing(tmp_path):
    script = """
import logging, ngramkit as nk
logging.basicConfig(level=logging.INFO)
nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"] * 9)).save("m.arpa")
model = nk.load("m.arpa")
model.evaluate(["a z"]), model.log10prob("a"), model.generate(), model.decoder.step(0, "a")
"""
    for _ in range(2):
        result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0 and b"compiling" not in result.stderr


@pytest.mark.slow
def test_editing_a_callee_recompiles_its_caller(start, tmp_path):
    assert [output(start()) for _ in range(2)] == ["2 compiled", "2 loaded"]
    (tmp_path / "ngramkit/engine/deeper/callee.py").write_text(CALLEE.replace("+ 1", "+ 2"))
    assert output(start()) == "3 compiled"
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


@pytest.mark.slow
def test_a_damaged_cache_is_only_a_miss(start, tmp_path):
    output(start())
    (path,) = tmp_path.rglob("*.nbc")
    whole = path.read_bytes()
    half = len(whole) // 2
    for damaged in b"", whole[:half], whole[:half] + bytes(512) + whole[half + 512 :]:
        path.write_bytes(damaged)
        assert output(start()) == "2 compiled"
    assert output(start()) == "2 loaded"


@pytest.mark.slow
def test_two_first_runs_at_once_keep_their_files_apart(start):
    for how in "compiled", "loaded":
        processes = start(1), start(1.5)
        assert list(map(output, processes)) == [f"2 {how}", f"2.5 {how}"]


def test_numbas_private_names_are_in_one_file():
    private = re.compile(r"numba\.core|\b_nrt\b|\._cache\b")
    users = [path.name for path in PACKAGE.rglob("*.py") if private.search(path.read_text("utf-8"))]
    assert users == ["compiler.py"]
