"""Linear interpolation (Jelinek and Mercer 1980) of one order with the uniform distribution.

    P(w | h) = (1 - lambda) c(hw) / c(h) + lambda / |V|

lambda is `weight`, and V is the vocabulary.

Where each term is computed:

    (1 - lambda) c(hw) / c(h)   `UniformInterpolation.keep`, below
    c(h)                        common/ngrams.py, `Ngrams.context_total`
    lambda                      common/method.py, `backoff_weights`, as 1 minus what is kept
    the sum of the two terms    common/method.py, `Interpolated.hand_down`, which `Spread` inherits
"""

from dataclasses import dataclass

from ngramkit.engine.array_types import Floats
from ngramkit.errors import require
from ngramkit.smoothing.common.held_out import HeldOut
from ngramkit.smoothing.common.method import Spread
from ngramkit.smoothing.common.ngrams import Ngrams
from ngramkit.smoothing.common.parameter_search import best_parameter


@dataclass(frozen=True)
class UniformInterpolation(Spread):
    """Relative frequencies, interpolated with the uniform distribution.

        P(w | h) = (1 - weight) c(hw) / c(h) + weight / |V|

    Args:
        weight: The weight of the uniform distribution, above 0 and at most 1.
            `NgramModel(..., dev=text)` fits it instead.

    Examples:
        >>> import ngramkit as nk
        >>> from ngramkit.smoothing import UniformInterpolation
        >>> method = UniformInterpolation(weight=0.1)
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), method)
        >>> round(model.prob("b", context="a"), 4)  # 0.9 * 1 / 2 + 0.1 / 5
        0.47
    """

    name = "uniform-interpolation"

    weight: float = 0.1

    def __post_init__(self) -> None:
        require(0 < self.weight <= 1, f"weight must be above 0 and at most 1, not {self.weight}")

    def keep(self, ngrams: Ngrams) -> Floats:
        return (1 - self.weight) * ngrams.counts / ngrams.context_total

    def tuned(self, held_out: HeldOut) -> UniformInterpolation:
        counts, totals = held_out.at_top_orders()
        seen = totals > 0  # After an unseen context, the weight makes no difference.
        frequencies, uniform = counts[seen] / totals[seen], 1 / held_out.vocabulary_size

        def probabilities_at(weight: float) -> Floats:
            return (1 - weight) * frequencies + weight * uniform

        return UniformInterpolation(best_parameter(probabilities_at, 1e-6, 1))
