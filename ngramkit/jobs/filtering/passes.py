"""The two passes over the inputs: one that only scores them, and one that writes what is kept."""

import codecs
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Floats
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import NgramError, require, warn_of_record
from ngramkit.jobs.document_scores import DocumentScorer
from ngramkit.jobs.filtering.criteria import DIFFERENCE, OOV_RATE, PERPLEXITY, Criteria, Ranked
from ngramkit.jobs.filtering.summary import Filtered
from ngramkit.models.language_model import LanguageModel
from ngramkit.system.compression import is_compressed
from ngramkit.system.format_names import Format, format_of
from ngramkit.system.paths import FilePath, is_regular, name_of
from ngramkit.text.blocks import peek
from ngramkit.text.documents import Documents
from ngramkit.text.records.interface import Parsed, Records
from ngramkit.text.records.lines import Lines
from ngramkit.text.records.opening import open_records
from ngramkit.text.source import FORMATS, Source

_INPUT_CHANGED = "an input changed while it was being read"


class _Job(NamedTuple):
    input: int  # The input's number.
    records: Records
    batch: Any  # None in an input's first job, so that an empty input has one too.
    ranked: Ranked | None = None


class _Done(NamedTuple):
    input: int
    records: Records
    written: Any  # What `annotate` returned, or None for an input's first job.
    summary: Filtered | None
    faults: list[str]


class BatchFilter:
    """Scores and filters one batch, on any worker. With no models, it uses the stored scores."""

    def __init__(
        self, models: Sequence[LanguageModel], criteria: Criteria, prefix: str, skip_bad: bool
    ) -> None:
        self.scorer = DocumentScorer(models) if models else None
        self._criteria, self._skip_bad = criteria, skip_bad
        self._kinds: Sequence[Flags] = ()
        if self.scorer and criteria.max_oov is not None:
            self._kinds = self.scorer.word_kinds(models[0])
        self._names = f"{prefix}perplexity", f"{prefix}entropy_difference"
        # The fields to add: a perplexity for one model, and a difference for a second.
        self.added = self._names[: len(models)] + (f"{prefix}bucket",) * bool(criteria.buckets)
        self._model_count = len(models)

    def score(self, job: _Job) -> tuple[int, Floats | None]:
        return job.input, None if job.batch is None else self._scores(job, self._parsed(job))

    def filter(self, job: _Job) -> _Done:
        if job.batch is None:
            return _Done(job.input, job.records, None, None, [])
        parsed, ranked = self._parsed(job), job.ranked
        scores = self._scores(job, parsed) if ranked is None else ranked.scores
        require(scores.shape[1] == len(parsed.texts), _INPUT_CHANGED)
        keep = self._criteria.passed(scores)
        columns = list(scores[: self._model_count])
        if ranked is not None:
            keep &= ranked.is_best
            if self._criteria.buckets:
                columns.append(self._criteria.labels(ranked.buckets))
        written = job.records.annotate(
            parsed.records, keep, dict(zip(self.added, columns, strict=True))
        )
        summary = Filtered.of_batch(scores, keep, len(parsed.faults))
        return _Done(job.input, job.records, written, summary, parsed.faults)

    def _uses_difference(self, records: Records) -> bool:
        """A plain line's columns have no names, so a second number may be the line's own."""
        criteria = self._criteria
        if not isinstance(records, Lines) or criteria.max_difference < np.inf:
            return True
        require(
            criteria.rank_by or not criteria.needs_ranking,
            f"the lines of {records.source.text} start with two numbers; give --rank-by difference "
            "if the second is an entropy difference, or else --rank-by perplexity",
        )
        return criteria.rank_by == "difference"

    def _parsed(self, job: _Job) -> Parsed:
        parsed = job.records.parse(job.batch)
        if parsed.faults and not self._skip_bad:
            raise NgramError(f"{parsed.faults[0]}; to report bad records and go on, use --skip-bad")
        return parsed

    def _scores(self, job: _Job, parsed: Parsed) -> Floats:
        scores = np.full((3, len(parsed.texts)), np.nan)
        if not parsed.texts:
            return scores
        if self.scorer is None:
            for row, name in zip((PERPLEXITY, DIFFERENCE), self._names, strict=True):
                stored = job.records.stored(parsed.records, name)
                if stored is not None and (row == PERPLEXITY or self._uses_difference(job.records)):
                    scores[row] = _numbers(stored, f"{job.records.source.text}: {name!r}")
            require(
                not np.isnan(scores[PERPLEXITY]).any(),
                f"{job.records.source.text} has records with no stored {self._names[0]!r}; "
                "give a model to score them with, or the --prefix that they were scored with (a "
                "table needs a header)",
            )
            return scores
        totals = self.scorer.totals(Documents(parsed.texts), self._kinds)
        scores[PERPLEXITY] = totals.perplexities()
        if self._model_count > 1:
            scores[DIFFERENCE] = totals.differences()
        if self._kinds:
            words, unknown_words = totals.tallies
            scores[OOV_RATE] = unknown_words / np.maximum(words, 1)
        return scores


@dataclass(frozen=True)
class Passes:
    """Each pass is one parallel map over all its inputs, so a cluster gets the model only once."""

    batch_filter: BatchFilter
    inputs: Sequence[Source]
    outputs: Sequence[FilePath]  # One for each input. Neighbours may share theirs.
    workspace: Workspace

    def scores(self, numbers: Sequence[int]) -> Iterator[tuple[int, list[Floats]]]:
        """For each of these inputs, its number and the scores of each of its batches."""
        results = self._map(self.batch_filter.score, self._jobs(numbers, {}))
        for number, batches in groupby(results, key=lambda result: result[0]):
            yield number, [scores for _, scores in batches if scores is not None]

    def write(
        self,
        numbers: Sequence[int],
        ranks: Mapping[int, list[Ranked]],
        finish: Callable[[int, Filtered], object] = lambda *_: None,
        placed: Callable[[int], object] = lambda _: None,
    ) -> list[Filtered]:
        """Write these inputs' outputs. `finish` runs before each is in place, `placed` after."""
        files = defaultdict(list)
        for source, output in zip(self.inputs, self.outputs, strict=True):
            files[output].append(source.text)
        summaries = []
        results = self._map(self.batch_filter.filter, self._jobs(numbers, ranks))
        for output, of_output in groupby(results, key=lambda done: self.outputs[done.input]):
            first, results_of_output = peek(of_output)
            assert first
            with first.records.writer(output, files[output]) as write:
                summary = Filtered.total(_written(results_of_output, write))
                require(
                    summary.documents > 0 or summary.bad == 0,
                    f"every record is bad, so {name_of(output)} was not written",
                )
                finish(first.input, summary)
            summaries.append(summary)
            placed(first.input)
        return summaries

    def _map(self, function: Callable[[_Job], Any], jobs: Iterator[_Job]) -> Iterator[Any]:
        scorer = self.batch_filter.scorer
        if scorer is None:
            return self.workspace.map(function, jobs)
        return scorer.tokenizer.map(function, jobs, self.workspace)

    def _jobs(self, numbers: Sequence[int], ranks: Mapping[int, list[Ranked]]) -> Iterator[_Job]:
        first_records: dict[FilePath, Records] = {}
        for number in numbers:
            source, output = self.inputs[number], self.outputs[number]
            file = source.text
            is_open = not isinstance(file, str | os.PathLike)
            start = file.tell() if is_open and is_regular(file) else None
            records, batches = open_records(source, added=self.batch_filter.added)
            require_fit(records, first_records.setdefault(output, records), output)
            yield _Job(number, records, None)
            ranked = iter(ranks.get(number, []))
            for batch in batches:
                of_batch = next(ranked, None)
                require(of_batch or not ranks, _INPUT_CHANGED)
                yield _Job(number, records, batch, of_batch)
            require(next(ranked, None) is None, _INPUT_CHANGED)
            if start is not None:  # For the second pass.
                file.seek(start)


def _written(results: Iterator[_Done], write: Callable[[Any], object]) -> Iterator[Filtered]:
    for done in results:
        if done.summary is not None:
            write(done.written)
            for fault in done.faults:
                warn_of_record(f"left out {fault}")
            yield done.summary


def require_fit(records: Records, first: Records, output: FilePath) -> None:
    """Refuse an input that differs from the first with this output, or from the output's name."""
    name = records.source.format or ""
    require(name == first.source.format, "give inputs that are all in the same format")
    header, first_header = (
        each.header().removeprefix(codecs.BOM_UTF8) for each in (records, first)
    )
    require(header == first_header, f"{records.source.text}: the inputs' columns differ")
    if FORMATS[name] is Format.PARQUET:
        name_fits = format_of(output) in (None, Format.PARQUET) and not is_compressed(output)
    else:  # Any text format may be named .txt.
        name_fits = format_of(output) in (None, FORMATS[name], Format.TEXT)
    require(
        name_fits or (name == "lines" and format_of(output) == format_of(records.source.text)),
        f"the output has the input's format, but the name {name_of(output)} suggests another",
    )


def _numbers(stored: list[Any], what: str) -> list[float]:
    try:
        return [np.inf if value is None else float(value) for value in stored]
    except (TypeError, ValueError) as error:
        raise NgramError(f"{what} is not always a number: {error}") from None
