"""Timing rivals in turn."""

import math
import os
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    peer: str
    ours: float
    theirs: float
    unit: str
    target: float  # The least that theirs / ours should be.


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def shell(command, makes=None):
    """Run a command. The file that it makes is removed first, and flushed afterwards, untimed."""
    if makes:
        Path(makes).unlink(missing_ok=True)
    start = time.perf_counter()
    timed = ["/usr/bin/time", "-f", "%M", "bash", "-eo", "pipefail", "-c", command]
    result = subprocess.run(timed, capture_output=True, text=True, errors="replace")
    seconds = time.perf_counter() - start
    if result.returncode:
        raise RuntimeError(f"{command}: {result.stderr[-500:]}")
    os.sync()
    return Run(seconds, int(result.stderr.split()[-1]) * 1024 / 1e6, result.stdout)


def commands_in_turn(*commands, rounds):
    """For each (command, file made), its median time and memory."""
    runs = zip(*([shell(*command) for command in commands] for _ in range(rounds)), strict=True)
    return [
        Run(
            statistics.median(r.seconds for r in own),
            statistics.median(r.megabytes for r in own),
            own[0].output,
        )
        for own in runs
    ]


def calls_in_turn(*functions, rounds=5):
    """Each function's median seconds, and then what each returned on a first, untimed call."""
    results = [function() for function in functions]
    times = [[] for _ in functions]
    for _ in range(rounds):
        for function, own in zip(functions, times, strict=True):
            start = time.perf_counter()
            function()
            own.append(time.perf_counter() - start)
    return [*map(statistics.median, times), *results]


def agree(ours, theirs, tolerance=1e-5):
    if not math.isclose(ours, theirs, rel_tol=tolerance):
        raise RuntimeError(f"the results differ: {ours} and {theirs}")


@contextmanager
def one_thread():
    os.environ["NGRAMKIT_THREADS"] = "1"
    try:
        yield
    finally:
        del os.environ["NGRAMKIT_THREADS"]
