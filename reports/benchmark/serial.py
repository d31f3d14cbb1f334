"""The share of a command's time that no number of threads could shorten.

Each command runs on one thread, with a clock on the tasks that threads would have shared. It runs
on a tiny input first, in the same process, so that imports and loading kernels are not counted.

    python serial.py "TINY COMMAND" "COMMAND"
"""

import json
import os
import sys
import time
from pathlib import Path

from measuring import shell


def table(corpus):
    """It needs the files of the groups `training`, `evaluation` and `filtering`."""
    shell("ngramkit convert novels.ngk novels.arpa; head -n 9 documents.jsonl > few.jsonl")
    shell("ngramkit convert novels.arpa s.ngk")  # Any compiling is done now.
    commands = {
        "`train`": ("train line.txt --output s.ngk", f"train {corpus}/train.txt --output s.ngk"),
        "`eval`": ("eval novels.ngk line.txt", "eval ours.ngk long.txt"),
        "`filter`": (
            "filter novels.ngk few.jsonl --output s.jsonl",
            "filter ours.ngk documents.jsonl --output s.jsonl",
        ),
        "ARPA in": ("convert novels.arpa s.ngk", "convert ours.arpa s.ngk"),
        "ARPA out": ("convert novels.ngk s.arpa", "convert ours.ngk s.arpa"),
    }
    results = {}
    for name, (tiny, whole) in commands.items():
        output = shell(f"{sys.executable} {__file__} '{tiny}' '{whole}'").output
        results[name] = json.loads(output.splitlines()[-1])
        print(name, results[name], flush=True)
    return results


def measure(tiny, whole):
    """The seconds of start-up, of the command after that, and of the command's serial part."""
    os.environ["NGRAMKIT_THREADS"] = "1"
    started = time.perf_counter()
    from ngramkit.cli.main import run
    from ngramkit.system import threads

    assert run(tiny.split()) == 0
    start_up = time.perf_counter() - started
    for output in Path().glob("s.*"):
        output.unlink()
    shared, depth, imap = 0.0, 0, threads.imap

    def clocked_imap(function, items, **options):
        def clocked(item):
            nonlocal shared, depth
            depth, start = depth + 1, time.perf_counter()
            result = function(item)
            depth -= 1
            shared += 0 if depth else time.perf_counter() - start
            return result

        return imap(clocked, items, **options)

    threads.imap, started = clocked_imap, time.perf_counter()
    assert run(whole.split()) == 0
    seconds = time.perf_counter() - started
    return start_up, seconds, seconds - shared


if __name__ == "__main__":
    print(json.dumps(measure(*sys.argv[1:])))
