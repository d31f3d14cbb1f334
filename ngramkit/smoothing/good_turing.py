"""Simple Good-Turing (Good 1953; Gale and Sampson 1995), as a conditional model.

If n_r of an order's n-grams were seen r times, each count r is replaced by the adjusted count

    r* = (r + 1) n_(r+1) / n_r

and the unseen n-grams share the count n_1. For large r, n_r is noisy and often 0. So from the first
r at which the two estimates do not differ significantly, n_r is read off a line of slope b that is
fitted in log-log space, which gives

    r* = r (1 + 1 / r)^(b + 1)

The r* of the seen n-grams are scaled to sum to N - n_1, where N is the sum of the counts. An unseen
n-gram's r* is its share of n_1, capped here at half a singleton's r*. Then

    P(w | h) = r*(hw) / sum of r*(hv) over all words v of the vocabulary V

Where each term is computed:

    n_r                         common/ngrams.py, `OrderSummary.counts_of_counts`
    the line and its slope b    `ZipfLine.fit`, below
    r*, by both formulas        `_adjusted_counts`, below
    scaling, and the unseen r*  `GoodTuring.estimate`, below
    P(w | h)                    `GoodTuring.keep`, below, with r*(hw) less the unseen r* on top;
                                common/method.py, `Spread`, adds that back for every word
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.linalg import lstsq

from ngramkit.engine.array_types import Floats, Integers
from ngramkit.smoothing.common.method import Spread
from ngramkit.smoothing.common.ngrams import Ngrams, OrderSummary


class ZipfLine(NamedTuple):
    """The least-squares line log Z_r = intercept + slope log r.

    `r` holds the counts that occur, `n` their n_r, and `z` their Z_r = 2 n_r / (t - q), where q and
    t are the counts that occur just below and above r. This averages n_r over the nearby zeros.
    """

    r: Floats
    n: Floats
    z: Floats
    intercept: float
    slope: float

    @staticmethod
    def fit(counts_of_counts: Counter[int]) -> ZipfLine:
        r, n = np.array(sorted(counts_of_counts.items()), np.float64).T
        previous_r = np.append(0, r[:-1])
        # The largest count has no next one, so its previous one is mirrored.
        next_r = np.append(r[1:], 2 * r[-1] - previous_r[-1])
        z = 2 * n / (next_r - previous_r)
        design_matrix = np.column_stack([np.ones_like(r), np.log(r)])
        intercept, slope = lstsq(design_matrix, np.log(z))[0]
        return ZipfLine(r, n, z, float(intercept), float(slope))


class SmoothedCounts(NamedTuple):
    counts: Integers  # The counts r that occur, ascending.
    smoothed: Floats  # Their r*.
    unseen: float  # The r* of a count of 0.
    unclaimed: float  # The freed probability that the cap on `unseen` leaves over.


@dataclass(frozen=True)
class GoodTuring(Spread):
    """Simple Good-Turing: replace each count r by an adjusted count r*, and normalise.

        r* = (r + 1) n_(r+1) / n_r
        P(w | h) = r*(hw) / sum of r*(hv) over all words v

    Here n_r is the number of n-grams seen r times, smoothed by Gale and Sampson's method. Unseen
    n-grams share the count n_1, but each gets at most half of a singleton's r*.

    Examples:
        >>> import ngramkit as nk
        >>> from ngramkit.smoothing import GoodTuring
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), GoodTuring())
        >>> round(model.prob("b", context="a"), 4)  # 1 / (1 + 1 + 3 * 0.5)
        0.2857
    """

    name = "good-turing"

    def estimate(self, summary: OrderSummary) -> SmoothedCounts:
        line = ZipfLine.fit(summary.counts_of_counts())
        r, n = line.r, line.n
        total_count = r @ n
        # With a slope of -1 or more, r* would not be below r.
        can_fit = r[0] == 1 and len(r) > 1 and line.slope < -1 - 1e-9
        if can_fit:
            smoothed = _adjusted_counts(line)
            freed_count = n[0]  # n_1, as r[0] is 1.
            smoothed *= (total_count - freed_count) / (smoothed @ n)
        else:
            summary.fall_back(
                "the counts are too few or too much alike for Good-Turing to adjust them, so it "
                "takes 0.5 from each"
            )
            smoothed = r - 0.5
            freed_count = n.sum() / 2

        unseen_ngrams = max(summary.contexts() * summary.vocabulary_size - n.sum(), 1)
        # The cap keeps every seen n-gram likelier than an unseen one.
        unseen = min(freed_count / unseen_ngrams, smoothed[0] / 2)
        unclaimed = (freed_count - unseen * unseen_ngrams) / total_count if can_fit else 0
        return SmoothedCounts(r.astype(np.int64), smoothed, unseen, unclaimed)

    def describe(self, estimate: SmoothedCounts) -> dict[str, Any]:
        """The r* of the counts up to 5."""
        small = estimate.counts <= 5
        pairs = zip(estimate.counts[small].tolist(), estimate.smoothed[small].tolist(), strict=True)
        return {"adjusted_counts": {0: float(estimate.unseen), **dict(pairs)}}

    def reserved_for_unknown(self, unigrams: Ngrams) -> float:
        """`<unk>` stands for all new words, so it also gets what the cap leaves of n_1 / N."""
        return float(unigrams.estimate.unclaimed)

    def keep(self, ngrams: Ngrams) -> Floats:
        counts, smoothed, unseen, _ = ngrams.estimate
        # `Spread` gives every word of V the unseen r*, so a seen n-gram keeps only the excess.
        excess: Floats = smoothed.take(counts.searchsorted(ngrams.counts)) - unseen
        totals = ngrams.with_cut_off(ngrams.by_context(excess)) + unseen * ngrams.vocabulary_size
        return excess / ngrams.by_ngram(totals)


def _adjusted_counts(line: ZipfLine) -> Floats:
    """r*: Turing's estimate while it differs significantly from the line's, then the line's."""
    r, n = line.r, line.n
    from_line: Floats = r * (1 + 1 / r) ** (line.slope + 1)
    next_count_occurs = np.diff(r) == 1
    n_next = np.append(np.where(next_count_occurs, n[1:], 0), 0)  # n_(r+1)
    turing = (r + 1) * n_next / n

    standard_deviation = (r + 1) / n * np.sqrt(n_next * (1 + n_next / n))
    differs = (n_next > 0) & (np.abs(turing - from_line) > 1.96 * standard_deviation)
    use_turing = np.logical_and.accumulate(differs)
    smoothed = np.where(use_turing, turing, from_line)
    # On odd data Turing's estimates can make a commoner n-gram less likely. The line never does.
    is_increasing = (np.diff(smoothed) > 0).all()
    return smoothed if is_increasing else from_line
