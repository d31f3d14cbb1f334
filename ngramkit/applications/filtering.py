"""Choosing training data."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, repeat
from math import inf
from typing import Any, NamedTuple

import numpy as np

from ngramkit.applications.documents import Panel, difference_from, perplexity_from
from ngramkit.applications.records import Records, choose_records
from ngramkit.base import LanguageModel
from ngramkit.engine.arrays import Flags, Floats
from ngramkit.engine.workspace import Workspace
from ngramkit.errors import require, warn
from ngramkit.formats.atomic import refuse_overwriting
from ngramkit.text.reading import File, FilePath, expand, is_regular, name_of, open_file


class Filtered(NamedTuple):
    documents: int
    kept: int
    bad: int


def filter_documents(
    model: LanguageModel,
    inputs: File | Sequence[File],
    output: FilePath,
    *,
    field: str | None = None,
    against: LanguageModel | None = None,
    min_perplexity: float = 0,
    max_perplexity: float = inf,
    max_difference: float = inf,
    best: float | None = None,
    skip_bad: bool = False,
    prefix: str = "",
    encoding: str = "utf-8",
    client: Any = None,
    temp_dir: FilePath | None = None,
) -> Filtered:
    """Copy documents, with their perplexities added, keeping those that pass every test given.

    With a general model to compare `against`, the difference in cross-entropy is added too. `best`
    keeps that fraction: the lowest by the difference if there is one, and else by perplexity.
    """
    require(best is None or 0 < best <= 1, f"best must be above 0 and at most 1, not {best}")
    require(min_perplexity <= max_perplexity, "no perplexity is within those two thresholds")
    require(against is not None or max_difference == inf, "a difference needs --against a model")
    require(max_difference >= -inf, "the highest difference must be a number")
    listed = list(inputs) if isinstance(inputs, list | tuple) else [inputs]
    files: list[File] = list(chain.from_iterable(map(expand, listed)))  # type: ignore[arg-type]
    refuse_overwriting(output, [file for file in files if isinstance(file, str | os.PathLike)])
    names = [f"{prefix}perplexity", f"{prefix}entropy_difference"][: 1 + (against is not None)]
    records = choose_records(files, output, field, names, encoding)
    workspace, alone = Workspace(client=client, temp_dir=temp_dir), Panel([model])
    rivals = None if against is None else Panel([model, against])

    def score(texts: list[str]) -> Floats:
        if not texts:
            return np.empty((len(names), 0))
        differences = [difference_from(*rivals.totals(texts))] if rivals else []
        return np.array([perplexity_from(*alone.totals(texts)), *differences])

    def measure(batch: Any) -> Floats:
        _, texts, faults = records.parse(batch)
        _check(faults, skip_bad)
        return score(texts)

    def sift(job: tuple[Any, tuple[Floats, Flags] | None]) -> tuple[Any, Flags, list[str]]:
        good, texts, faults = records.parse(job[0])
        _check(faults, skip_bad)
        scores, keep = job[1] or (score(texts), np.ones(len(texts), np.bool_))
        require(len(keep) == len(texts), "an input changed while it was being read")
        keep = keep & (min_perplexity <= scores[0]) & (scores[0] <= max_perplexity)
        keep &= scores[-1] <= max_difference
        return records.annotate(good, keep, dict(zip(names, scores, strict=True))), keep, faults

    with ExitStack() as stack:
        known: Any = repeat(None)
        if best is not None:
            files = [_rereadable(file, stack, temp_dir) for file in files]
            known = _best(list(workspace.map(measure, _batches(records, files))), best)
        write, totals = stack.enter_context(records.writer(output)), np.zeros(3, int)
        for written, keep, faults in workspace.map(
            sift, zip(_batches(records, files), known, strict=False)
        ):
            write(written)
            totals += len(keep), keep.sum(), len(faults)
            for fault in faults:
                warn(f"left out {fault}")
        require(totals[0] or not totals[2], "every record is bad, so nothing was written")
    return Filtered(*totals.tolist())


def _check(faults: list[str], skip_bad: bool) -> None:
    for fault in faults:
        require(skip_bad, f"{fault}; to report bad records and go on, use --skip-bad")


def _best(scores: list[Floats], fraction: float) -> Iterator[tuple[Floats, Flags]]:
    """Each batch's scores, and which of them are among the lowest. Ties go to the earlier."""
    ranking = np.argsort(np.concatenate([[], *(part[-1] for part in scores)]), kind="stable")
    keep = np.zeros(len(ranking), np.bool_)
    keep[ranking[: max(round(fraction * len(ranking)), 1)]] = True
    return zip(
        scores,
        np.split(keep, np.cumsum([part.shape[1] for part in scores], dtype=int)),
        strict=False,
    )


def _batches(records: Records, files: list[File]) -> Iterator[Any]:
    for file in files:
        start = None if isinstance(file, str | os.PathLike) or not file.seekable() else file.tell()
        yield from records.read(file)
        if start is not None:
            file.seek(start)  # type: ignore[union-attr]


def _rereadable(file: File, stack: ExitStack, folder: FilePath | None) -> File:
    """A pipe can be read only once, so it is copied to a temporary file."""
    if is_regular(file):
        return file
    copy: Any = stack.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
    shutil.copyfileobj(stack.enter_context(open_file(file)), copy)
    copy.seek(0)
    copy.raw.name = name_of(file)
    return copy  # type: ignore[no-any-return]
