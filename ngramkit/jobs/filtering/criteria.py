"""The tests that a document must pass, and the buckets that it may be put in."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, isnan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ngramkit.engine.array_types import Flags, Floats
from ngramkit.errors import require, require_whole

# Scores are an array with these rows, and a column per document. What was not measured is NaN.
PERPLEXITY, DIFFERENCE, OOV_RATE = range(3)

RANKINGS = "perplexity", "difference"
_THIRDS = np.array(["head", "middle", "tail"])  # CCNet's names for its three buckets.
_NO_DIFFERENCES = "these documents have no entropy differences; score them with --against"


class Ranked(NamedTuple):
    """A batch's scores, and where its documents stand among all."""

    scores: Floats
    is_best: Flags
    buckets: NDArray[np.uint16]  # From 0.


@dataclass(frozen=True)
class Criteria:
    min_perplexity: float
    max_perplexity: float
    max_difference: float
    max_oov: float | None
    best: float | None
    buckets: int | None
    rank_by: str | None

    def __post_init__(self) -> None:
        best = self.best
        require(best is None or 0 < best <= 1, f"best must be above 0 and at most 1, not {best}")
        require(
            self.min_perplexity <= self.max_perplexity,
            "the minimum perplexity is above the maximum",
        )
        require(not isnan(self.max_difference), "the maximum difference must be a number")
        require(
            self.max_oov is None or 0 <= self.max_oov <= 1,
            f"the maximum OOV rate is a fraction from 0 to 1, not {self.max_oov}",
        )
        require(self.rank_by in (None, *RANKINGS), f"rank by {' or '.join(RANKINGS)}")
        if self.buckets is not None:
            require_whole("the number of buckets", self.buckets, 2, 10_000)

    @property
    def needs_ranking(self) -> bool:
        """Whether every score is needed before anything can be written."""
        return self.best is not None or self.buckets is not None

    def passed(self, scores: Floats) -> Flags:
        """Which documents are within the thresholds."""
        perplexity = scores[PERPLEXITY]
        keep: Flags = (self.min_perplexity <= perplexity) & (perplexity <= self.max_perplexity)
        if self.max_difference < inf:
            require(
                not np.isnan(scores[DIFFERENCE]).any(),
                _NO_DIFFERENCES,
            )
            keep &= scores[DIFFERENCE] <= self.max_difference
        if self.max_oov is not None:
            keep &= scores[OOV_RATE] <= self.max_oov
        return keep

    def ranked(self, batches: Sequence[Floats]) -> list[Ranked]:
        """Rank by entropy difference, or else by perplexity. Ties go to the earlier document."""
        has_differences = not any(np.isnan(scores[DIFFERENCE]).any() for scores in batches)
        require(has_differences or self.rank_by != "difference", _NO_DIFFERENCES)
        row = DIFFERENCE if has_differences and self.rank_by != "perplexity" else PERPLEXITY
        ranking = np.argsort(
            np.concatenate([[], *(scores[row] for scores in batches)]), kind="stable"
        )
        count = len(ranking)
        is_best = np.zeros(count, np.bool_)
        is_best[ranking[: max(round((self.best or 1) * count), 1)]] = True
        buckets = np.zeros(count, np.uint16)
        for number, members in enumerate(np.array_split(ranking, self.buckets or 1)):
            buckets[members] = number
        ends = np.cumsum([scores.shape[1] for scores in batches], dtype=int)
        parts = np.split(is_best, ends)[:-1], np.split(buckets, ends)[:-1]
        return list(map(Ranked, batches, *parts, strict=True))

    def labels(self, buckets: NDArray[np.uint16]) -> NDArray[Any]:
        """Three buckets have CCNet's names. Any other number of them are numbered from 1."""
        return _THIRDS[buckets] if self.buckets == len(_THIRDS) else buckets.astype(np.int64) + 1
