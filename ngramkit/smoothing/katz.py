"""Katz back-off (Katz 1987).

    P(w | h) = d_r r / c(h)          if r = c(hw) is above 0
             = alpha(h) P(w | h')    otherwise

    d_r = (r* / r - A) / (1 - A) for r up to the cutoff k, and 1 above it
    r* = (r + 1) n_(r+1) / n_r
    A = (k + 1) n_(k+1) / n_1
    alpha(h) = (1 - sum of P(v | h)) / (1 - sum of P(v | h')), over the words v seen after h

h' is h without its first word, and n_r is the number of the order's n-grams that were seen r times.

Where each term is computed:

    d_r, r* and A               `Katz.estimate`, below
    n_r                         common/ngrams.py, `OrderSummary.counts_of_counts`
    d_r r / c(h)                `Katz.keep`, below
    back-off weight alpha(h)    common/method.py, `BackedOff.hand_down`
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ngramkit.engine.array_types import Floats
from ngramkit.errors import require_whole
from ngramkit.smoothing.common.method import BackedOff
from ngramkit.smoothing.common.ngrams import Ngrams, OrderSummary


@dataclass(frozen=True)
class Katz(BackedOff):
    """Katz back-off: discount small counts by Good-Turing, and back off for unseen words.

    If n_r n-grams were seen r times, a count r up to the cutoff k is multiplied by

        d_r = ((r + 1) n_(r+1) / (r n_r) - A) / (1 - A),  where A = (k + 1) n_(k+1) / n_1

    Args:
        cutoff: k, the largest count that is discounted, from 1 to 1000.

    Examples:
        >>> import ngramkit as nk
        >>> from ngramkit.smoothing import Katz
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), Katz())
        >>> round(model.prob("b", context="a"), 4)  # d_1 = 0.8, times 1 / 2
        0.4
    """

    name = "katz"

    cutoff: int = 5

    def __post_init__(self) -> None:
        require_whole("cutoff", self.cutoff, 1, 1000)

    def estimate(self, summary: OrderSummary) -> list[float]:
        """The discount ratios d_1 to d_k."""
        n, k = summary.counts_of_counts(), self.cutoff
        correction = (k + 1) * n[k + 1] / n[1] if n[1] else 1  # A. At 1 or more, no d_r is valid.
        ratios = []
        for r in range(1, k + 1):
            ratio = 0.0
            if n[r] and correction < 1:
                good_turing_ratio = (r + 1) * n[r + 1] / (r * n[r])  # r* / r
                ratio = (good_turing_ratio - correction) / (1 - correction)
            if not 0 < ratio <= 1:
                ratio = (r - 0.5) / r
                if n[r]:
                    summary.fall_back(
                        "too few n-grams repeat for Katz's method to estimate each count's "
                        "discount, so it takes 0.5 from some counts"
                    )
            ratios.append(ratio)
        return ratios

    def describe(self, estimate: list[float]) -> dict[str, Any]:
        return {"discount_ratios": estimate}

    def keep(self, ngrams: Ngrams) -> Floats:
        # Clipping sends every count above the cutoff to the last entry, which discounts nothing.
        ratio_by_count = np.array([1, *ngrams.estimate, 1])
        discounted: Floats = ratio_by_count.take(ngrams.counts, mode="clip")
        discounted *= ngrams.counts
        totals = ngrams.with_cut_off(ngrams.by_context(ngrams.counts))
        # A context that frees nothing is treated as if seen once more, before an unseen word.
        frees_nothing = ngrams.by_context(discounted) == totals
        return discounted / ngrams.by_ngram(np.where(frees_nothing, totals + 1, totals))
