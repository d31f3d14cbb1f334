"""`Filtered`: what a run of `filter_documents` saw."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Floats
from ngramkit.jobs.filtering.criteria import DIFFERENCE, PERPLEXITY

_SHARES = 0.1, 0.25, 0.5, 0.75, 0.9


class _Counts(NamedTuple):
    documents: int
    kept: int
    bad: int


class Filtered(_Counts):
    """What `filter_documents` returns: a named tuple of three counts, and the scores that it saw.

    `perplexities` is a `Counter` of all the documents' perplexities, to three significant digits.
    `entropy_differences` is the same for those, and is empty if there was no general model.

    Args:
        documents: The number of documents that were scored.
        kept: How many of them were written.
        bad: The number of bad records that were skipped.

    Examples:
        >>> import ngramkit as nk
        >>> from pathlib import Path
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
        >>> _ = Path("pool.txt").write_text("a b\\na b\\nc a")
        >>> nk.filter_documents(model, "pool.txt", "kept.txt").perplexities
        Counter({3.2: 2, 7.32: 1})
    """

    perplexities: Counter[float]
    entropy_differences: Counter[float]

    @staticmethod
    def of(counts: Iterable[int], *histograms: Counter[float]) -> Filtered:
        summary = Filtered(*counts)
        summary.perplexities, summary.entropy_differences = histograms
        return summary

    @staticmethod
    def of_batch(scores: Floats, keep: Flags, bad: int) -> Filtered:
        counts = len(keep), int(keep.sum()), bad
        return Filtered.of(counts, _rounded(scores[PERPLEXITY]), _rounded(scores[DIFFERENCE]))

    @staticmethod
    def total(parts: Iterable[Filtered]) -> Filtered:
        counts = np.zeros(len(_Counts._fields), np.int64)
        perplexities: Counter[float] = Counter()
        differences: Counter[float] = Counter()
        for part in parts:
            counts += part
            perplexities.update(part.perplexities)
            differences.update(part.entropy_differences)
        return Filtered.of(counts.tolist(), perplexities, differences)

    @property
    def quantiles(self) -> dict[str, dict[float, float]]:
        """For each score, the values that 10%, 25%, 50%, 75% and 90% of documents do not exceed."""
        seen = {"perplexity": self.perplexities, "entropy_difference": self.entropy_differences}
        return {name: _quantiles(counts) for name, counts in seen.items() if counts}


def _rounded(values: Floats) -> Counter[float]:
    """How often each value occurs, to three significant digits, so that there are never many."""
    values = values[~np.isnan(values)]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        decimals = np.minimum(2 - np.floor(np.log10(np.abs(values))), 3)
        scale = 10 ** np.abs(decimals)
        # Scaling by a whole power of ten gives the float that prints as those three digits.
        rounded = np.where(
            decimals >= 0, np.round(values * scale) / scale, np.round(values / scale) * scale
        )
    distinct, counts = np.unique(np.where(np.isinf(values), values, rounded), return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


def _quantiles(counts: Counter[float]) -> dict[float, float]:
    values = sorted(counts)
    cumulative = np.cumsum([counts[value] for value in values])
    return {share: values[cumulative.searchsorted(share * cumulative[-1])] for share in _SHARES}
