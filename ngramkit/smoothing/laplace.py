"""Additive, or add-k, smoothing (Laplace 1814 for k = 1; Lidstone 1920).

    P(w | h) = (c(hw) + k) / (c(h) + k |V|)

The formula has c + k, but `keep` has only c, because the fraction is computed in two parts:

    P(w | h) = c(hw) / (c(h) + k |V|) + k / (c(h) + k |V|)

`keep` returns the first part, for the seen n-grams. That leaves k |V| / (c(h) + k |V|) of the
context's probability, which `Spread` divides evenly among the |V| words of the vocabulary. So every
word, seen or not, gets the second part, and the unseen n-grams need not be stored.

Where each term is computed:

    c(hw) / (c(h) + k |V|)      `Laplace.keep`, below
    c(h)                        common/ngrams.py, `Ngrams.context_total`
    k |V| / (c(h) + k |V|)      common/method.py, `backoff_weights`, as 1 minus what is kept
    the sum of the two parts    common/method.py, `Interpolated.hand_down`, which `Spread` inherits
"""

import math
from dataclasses import dataclass

from ngramkit.engine.array_types import Floats
from ngramkit.errors import require
from ngramkit.smoothing.common.held_out import HeldOut
from ngramkit.smoothing.common.method import Spread
from ngramkit.smoothing.common.ngrams import Ngrams
from ngramkit.smoothing.common.parameter_search import best_parameter


@dataclass(frozen=True)
class Laplace(Spread):
    """Add-k smoothing: add k to the count of every n-gram, seen or not.

        P(w | h) = (c(hw) + k) / (c(h) + k |V|)

    Args:
        k: The pseudo-count, above 0. `NgramModel(..., dev=text)` fits it instead.

    Examples:
        >>> import ngramkit as nk
        >>> from ngramkit.smoothing import Laplace
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), Laplace(k=1))
        >>> round(model.prob("b", context="a"), 4)  # (1 + 1) / (2 + 5)
        0.2857
    """

    name = "laplace"

    k: float = 1

    def __post_init__(self) -> None:
        require(0 < self.k < math.inf, f"k must be above 0, not {self.k}")

    def keep(self, ngrams: Ngrams) -> Floats:
        # No + k on top: `Spread` adds it for every word of V.
        return ngrams.counts / (ngrams.context_total + self.k * ngrams.vocabulary_size)

    def tuned(self, held_out: HeldOut) -> Laplace:
        counts, totals = held_out.at_top_orders()
        size = held_out.vocabulary_size
        return Laplace(best_parameter(lambda k: (counts + k) / (totals + k * size), 1e-9, 1e3))
