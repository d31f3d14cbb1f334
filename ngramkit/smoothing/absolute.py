"""Interpolated absolute discounting (Ney, Essen and Kneser 1994).

    P(w | h) = max(c(hw) - D, 0) / c(h) + gamma(h) P(w | h')
    gamma(h) = D N1+(h .) / c(h)
    D = n_1 / (n_1 + 2 n_2)

h' is h without its first word, N1+(h .) is the number of distinct words after h, and n_r is the
number of the order's n-grams that were seen r times.

Where each term is computed:

    D                           `single_discount`, below
    (c(hw) - D) / c(h)          `AbsoluteDiscounting.keep`, below
    c(h)                        common/ngrams.py, `Ngrams.context_total`
    back-off weight gamma(h)    common/method.py, `backoff_weights`, as 1 minus what is kept
    the sum of the two terms    common/method.py, `Interpolated.hand_down`
"""

from dataclasses import dataclass
from typing import Any

from ngramkit.engine.array_types import Floats
from ngramkit.errors import require
from ngramkit.smoothing.common.method import Interpolated
from ngramkit.smoothing.common.ngrams import Ngrams, OrderSummary


@dataclass(frozen=True)
class AbsoluteDiscounting(Interpolated):
    """Absolute discounting: subtract the same discount D from every count, and interpolate.

        P(w | h) = max(c(hw) - D, 0) / c(h) + gamma(h) P(w | shorter h)

    Args:
        discount: D, above 0 and at most 1. By default it is n_1 / (n_1 + 2 n_2) at each order,
            where n_r n-grams were seen r times.

    Examples:
        >>> import ngramkit as nk
        >>> from ngramkit.smoothing import AbsoluteDiscounting
        >>> method = AbsoluteDiscounting(discount=0.5)
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), method)
        >>> round(model.prob("b", context="a"), 4)  # (1 - 0.5) / 2 + 0.5 * 1.9 / 9
        0.3556
    """

    name = "absolute"

    discount: float | None = None

    def __post_init__(self) -> None:
        valid = self.discount is None or 0 < self.discount <= 1
        require(valid, f"discount must be above 0 and at most 1, not {self.discount}")

    def estimate(self, summary: OrderSummary) -> float:
        if self.discount is not None:
            return self.discount
        return single_discount(summary)

    def describe(self, estimate: float) -> dict[str, Any]:
        return {"discount": estimate} if self.discount is None else {}

    def keep(self, ngrams: Ngrams) -> Floats:
        discount: float = ngrams.estimate
        return (ngrams.counts - discount) / ngrams.context_total


def single_discount(summary: OrderSummary) -> float:
    """D = n_1 / (n_1 + 2 n_2) for one order, or 0.5 if n_1 or n_2 is 0."""
    n = summary.counts_of_counts()
    if n[1] and n[2]:
        return n[1] / (n[1] + 2 * n[2])
    summary.fall_back("too few n-grams occur once or twice to estimate a discount, so it is 0.5")
    return 0.5
