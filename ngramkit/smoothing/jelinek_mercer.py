"""Jelinek-Mercer interpolation (Jelinek and Mercer 1980).

    P(w | h) = lambda c(hw) / c(h) + (1 - lambda) P(w | h')

h' is h without its first word. Here lambda depends on the order alone, not on the context.

Where each term is computed:

    lambda                      `JelinekMercer.estimate`, below, picks it from `weights`
    with no uniform part        the unigrams' lambda is 1; `estimate` also converts textbooks'
    lambdas lambda from a dev text      common/interpolation_em.py, `best_weights`
    lambda c(hw) / c(h)         `JelinekMercer.keep`, below
    c(h)                        common/ngrams.py, `Ngrams.context_total`
    back-off weight 1 - lambda  common/method.py, `backoff_weights`, as 1 minus what is kept
    the sum of the two terms    common/method.py, `Interpolated.hand_down`
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ngramkit.engine.array_types import Floats
from ngramkit.errors import require
from ngramkit.smoothing.common.held_out import HeldOut
from ngramkit.smoothing.common.interpolation_em import best_weights
from ngramkit.smoothing.common.method import Interpolated
from ngramkit.smoothing.common.ngrams import Ngrams, OrderSummary


@dataclass(frozen=True)
class JelinekMercer(Interpolated):
    """Jelinek-Mercer smoothing: interpolate the orders with fixed weights.

        P(w | h) = weight c(hw) / c(h) + (1 - weight) P(w | shorter h)

    Args:
        weights: One number for all orders, or one per order from the unigrams up. Each is at
            least 0 and below 1. `NgramModel(..., dev=text)` fits them by EM instead.
        uniform: Whether the unigrams are interpolated with the uniform distribution. If not, an
            unseen word has no probability, as in textbooks, and a list of `weights` is their
            lambdas: `l1 P(w) + l2 P(w | v) + ...`, which sum to 1.

    Examples:
        >>> import ngramkit as nk
        >>> from ngramkit.smoothing import JelinekMercer
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), JelinekMercer())
        >>> round(model.prob("b", context="a"), 4)  # 0.5 / 2 + 0.5 * (0.5 * 2 / 9 + 0.5 / 5)
        0.3556
    """

    name = "jelinek-mercer"

    weights: float | Sequence[float] = 0.5
    _: KW_ONLY
    uniform: bool = True

    def __post_init__(self) -> None:
        weights = np.asarray(self.weights, np.float64)
        if weights.ndim == 1 and not self.uniform:
            require(
                (weights >= 0).all() and abs(weights.sum() - 1) < 0.01 and weights[0] > 0,
                "with no uniform part, weights sum to 1, from the unigrams' up, which is above 0; "
                f"these are {self.weights}",
            )
            return
        valid = weights.ndim <= 1 and ((weights >= 0) & (weights < 1)).all()
        require(valid, f"weights must be at least 0 and below 1, not {self.weights}")

    def estimate(self, summary: OrderSummary) -> float:
        """The order's lambda: its share of what the higher orders have handed down."""
        weights = np.asarray(self.weights)
        if weights.ndim == 0:
            return float(weights) if self.uniform or summary.order > 1 else 1.0
        require(summary.order <= len(weights), f"weights has no entry for order {summary.order}")
        handed_down = 1 if self.uniform else weights[: summary.order].sum()
        return float(weights[summary.order - 1] / handed_down)

    def describe(self, estimate: float) -> dict[str, Any]:
        return {}

    def keep(self, ngrams: Ngrams) -> Floats:
        weight: float = ngrams.estimate
        return weight * ngrams.counts / ngrams.context_total

    def hand_down(self, ngrams: Ngrams, kept: Floats, shorter: Floats) -> tuple[Floats, Floats]:
        if ngrams.order == 1 and not self.uniform:  # Not even rounding may leave anything over.
            return kept / kept.sum(), np.zeros(1)
        return super().hand_down(ngrams, kept, shorter)

    def tuned(self, held_out: HeldOut) -> JelinekMercer:
        weights = np.array(best_weights(held_out, uniform=self.uniform))
        if not self.uniform:
            reaching = np.append(
                np.cumprod(1 - weights[:0:-1])[::-1], 1
            )  # What reaches each order.
            weights *= reaching
        return JelinekMercer(tuple(weights.tolist()), uniform=self.uniform)
