"""Interpolated Kneser-Ney (Kneser and Ney 1995), as modified by Chen and Goodman (1998).

    P(w | h) = (a(hw) - D(a(hw))) / a(h) + gamma(h) P(w | h')
    gamma(h) = (D_1 N1(h .) + D_2 N2(h .) + D_3 N3+(h .)) / a(h)
    D_k = k - (k + 1) Y n_(k+1) / n_k,  where Y = n_1 / (n_1 + 2 n_2)

At the top order, and for an n-gram that starts with `<s>`, a(hw) is the count. Otherwise it is the
continuation count N1+(. hw): the number of distinct words seen before hw. a(h) is the sum of a(hw)
over all w, and h' is h without its first word. D(a) is 0, D_1, D_2 or D_3 for a = 0, 1, 2, and 3 or
more. Nk(h .) is the number of words w with a(hw) = k, and n_k is that number for the whole order.

Where each term is computed:

    continuation counts a(hw)   common/continuation_counts.py, `continuation_counts`
    back-off weight gamma(h)    common/method.py, `backoff_weights`, as 1 minus what is kept
    D_k and Y                   `KneserNey.estimate`, below
    D_k from a dev text         common/discount_search.py, `best_discounts`
    (a(hw) - D) / a(h)          `KneserNey.keep`, below
    a(h)                        common/ngrams.py, `Ngrams.context_total`
    the sum of the two terms    common/method.py, `Interpolated.hand_down`
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ngramkit.engine.array_types import Floats
from ngramkit.errors import require
from ngramkit.smoothing.absolute import single_discount
from ngramkit.smoothing.common.discount_search import best_discounts
from ngramkit.smoothing.common.held_out import HeldOut
from ngramkit.smoothing.common.method import Interpolated
from ngramkit.smoothing.common.ngrams import Ngrams, OrderSummary


@dataclass(frozen=True, kw_only=True)
class KneserNey(Interpolated):
    """Interpolated Kneser-Ney smoothing, by default with Chen and Goodman's three discounts.

        P(w | h) = (a(hw) - D(a(hw))) / a(h) + gamma(h) P(w | shorter h)

    At the top order, a is the count. Below it, a is the continuation count: the number of distinct
    words seen before the n-gram. The back-off weight gamma(h) is the mass that the discounts free.

    Args:
        modified: Whether each order has three discounts, for a = 1, 2, and 3 or more, or just one.
        discounts: One number, three, or three per order from the unigrams up. The three are above
            0 and at most 1, 2 and 3. By default they are estimated from the counts, and
            `NgramModel(..., dev=text)` fits them on a dev text.

    Examples:
        >>> import ngramkit as nk
        >>> from ngramkit.smoothing import KneserNey
        >>> method = KneserNey(discounts=[0.5, 1, 1.5])
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), method)
        >>> round(model.prob("b", context="a"), 4)  # (1 - 0.5) / 2 + 0.5 * (1 / 7 + 0.5 / 5)
        0.3714
    """

    name = "kneser-ney"
    continuation_counts = True  # So `ngrams.counts` holds a(hw).

    modified: bool = True
    discounts: float | Sequence[float] | Sequence[Sequence[float]] | None = None

    def __post_init__(self) -> None:
        if self.discounts is not None:
            given = np.asarray(self.discounts, np.float64)
            has_valid_shape = given.ndim == 0 or given.shape[-1] == 3
            require(
                has_valid_shape and ((given > 0) & (given <= [1, 2, 3])).all(),
                "discounts are one number or three, above 0 and at most 1, 2 and 3",
            )

    def estimate(self, summary: OrderSummary) -> list[float]:
        """The discounts D_1, D_2 and D_3 of one order."""
        if self.discounts is not None:
            by_order = np.atleast_2d(self.discounts) * np.ones(3)
            row = min(summary.order, len(by_order)) - 1  # The last row also serves higher orders.
            return [float(discount) for discount in by_order[row]]
        if not self.modified:
            return [single_discount(summary)] * 3
        n = summary.counts_of_counts()
        if n[1] and n[2] and n[3]:
            y = n[1] / (n[1] + 2 * n[2])
            discounts = [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)]
            if min(discounts) > 0:
                return discounts
        summary.fall_back(
            "the text is too small or too repetitive to estimate Kneser-Ney's discounts, so they "
            "are 0.5, 1 and 1.5"
        )
        return [0.5, 1.0, 1.5]

    def describe(self, estimate: list[float]) -> dict[str, Any]:
        return {"discounts": estimate} if self.discounts is None else {}

    def keep(self, ngrams: Ngrams) -> Floats:
        discount_by_count = np.array([0, *ngrams.estimate])
        # Clipping gives D_3 to every count above 3.
        discounts = discount_by_count.take(ngrams.counts, mode="clip")
        return (ngrams.counts - discounts) / ngrams.context_total  # type: ignore[no-any-return]

    def tuned(self, held_out: HeldOut) -> KneserNey:
        discounts = best_discounts(held_out, modified=self.modified)
        return KneserNey(modified=self.modified, discounts=discounts)
