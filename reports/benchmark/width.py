"""Every method and kind of input, small and large, with no peer."""

import gzip
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from measuring import calls_in_turn, shell

import ngramkit as nk
from ngramkit.smoothing.method_names import METHODS

LINES = 14_000, 90_000, 900_000


def train(text, method="kneser-ney", order=5, **options):
    return nk.NgramModel(nk.NgramCounter(text, order, **options), method)


def written(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def jobs(lines, dev_lines):
    """Each job's name, and a function that does it. The dev text is a fifth of the size."""
    text = "\n".join(lines) + "\n"
    plain, dev = written("plain.txt", text), written("dev.txt", "\n".join(dev_lines))
    for method in [name for name in METHODS if name != "maximum-entropy"]:
        yield f"Train `{method}`", partial(train, plain, method)
    yield "Train from gzip", partial(train, written("plain.gz", gzip.compress(text.encode(), 4)))
    yield "Train from strings", partial(train, lines)
    yield "Train from token lists", partial(train, [line.split() for line in lines])
    cyrillic = text.translate({ord("a") + n: ord("а") + n for n in range(26)})
    yield "Train on the text in Cyrillic letters", partial(train, written("ru.txt", cyrillic))
    yield "Train on the text as one line", partial(train, written("one.txt", " ".join(lines)))
    bases = np.random.default_rng(0).choice(list("ACGT"), (len(lines) // 5, 108))
    dna = written("dna.txt", "\n".join(map(" ".join, bases.tolist())))
    yield "Train on as much random DNA, order 10", partial(train, dna, order=10)

    counter = nk.NgramCounter(plain)
    model, evaluator = nk.NgramModel(counter), nk.Evaluator.by_order(counter)
    yield "`evaluate`", partial(model.evaluate, dev)
    yield "`Evaluator.by_order`", partial(nk.Evaluator.by_order, counter)
    yield "`matrix`", partial(evaluator.matrix, dev)
    yield "`fit_weights`", evaluator.matrix(dev).fit_weights
    yield "`prune`", partial(nk.prune, model, threshold=1e-7)
    for command in (
        f"train {plain} --output width.ngk",
        f"eval width.ngk {dev}",
        f"score width.ngk {dev}",
        f"count {plain}",
    ):
        makes = "width.ngk" if command.startswith("train") else None
        yield (
            f"`ngramkit {command.split()[0]}`",
            partial(shell, f"ngramkit {command} > /dev/null", makes),
        )


def table(corpus):
    """Seconds for each job at each size, under a row of the sizes in tokens."""
    lines, dev_lines = (
        (corpus / name).read_text().splitlines() for name in ("train.txt", "test.txt")
    )
    seconds = {"Tokens": [sum(len(line.split()) + 1 for line in lines[:size]) for size in LINES]}
    for size in LINES:
        for name, job in jobs(lines[:size], dev_lines[: size // 5]):
            seconds.setdefault(name, []).append(timed(job, once=size == LINES[-1]))
            print(name, size, f"{seconds[name][-1]:.3f}", flush=True)
    return seconds


def timed(job, once):
    if job.__class__ is partial and job.func is shell:
        return float(np.median([job().seconds for _ in range(1 if once else 3)]))
    return (
        timeit.timeit(job, number=1) if once else calls_in_turn(lambda: job() is None, rounds=3)[0]
    )
