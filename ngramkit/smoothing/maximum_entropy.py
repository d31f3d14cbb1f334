"""Maximum entropy with n-gram features and a Gaussian prior (Chen and Rosenfeld 2000).

    P(w | h) = exp(s(hw)) / Z(h)
    s(hw) = λ(hw) + s(h'w),  where λ is 0 for an n-gram that was not seen

The weights λ maximise the training text's log-likelihood, less Σ λ² / 2σ². A word that was not seen
after h has s(hw) = s(h'w), so this is a back-off model whose weight is Z(h') / Z(h).
`common/log_linear.py` finds the weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.optimize import minimize

from ngramkit.engine.array_types import Floats
from ngramkit.engine.trie.counts import Counts
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import require
from ngramkit.smoothing.common.held_out import HeldOut
from ngramkit.smoothing.common.log_linear import LogLinear
from ngramkit.smoothing.common.method import BackedOff
from ngramkit.smoothing.common.ngrams import Ngrams
from ngramkit.system import progress

_MOST_FITS = 14  # In the search for the variances.


@dataclass(frozen=True)
class MaximumEntropy(BackedOff):
    """A maximum-entropy model, with a feature for each seen n-gram and a Gaussian prior.

        P(w | h) = exp(λ(w) + λ(vw) + λ(uvw) + ...) / Z(h)

    It is trained by iteration, in memory, and takes far longer than the other methods.

    Args:
        variances: The prior's σ², as one number or one per order from the unigrams up. The last
            also serves higher orders. Less is smoother. `NgramModel(..., dev=text)` fits them.

    Examples:
        >>> import ngramkit as nk
        >>> from ngramkit.smoothing import MaximumEntropy
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), MaximumEntropy())
        >>> model.prob("b", context="a") > model.prob("a", context="a")
        True
    """

    name = "maximum-entropy"
    orders_interact = True

    variances: float | Sequence[float] = (7, 4, 2.5, 1.5, 0.9)

    def __post_init__(self) -> None:
        given = np.asarray(self.variances, np.float64)
        valid = given.ndim <= 1 and given.size and ((given >= 1e-3) & (given <= 1e3)).all()
        require(valid, f"variances must be from 0.001 to 1000, not {self.variances}")

    def estimate_jointly(
        self, counts: Counts, vocabulary_size: int, workspace: Workspace
    ) -> dict[int, Any]:
        """Each order's probabilities."""
        model = LogLinear(counts, vocabulary_size, workspace)
        variances = np.atleast_1d(self.variances).take(range(counts.trie.order), mode="clip")
        return dict(enumerate(model.probabilities(model.fit(variances)), 1))

    def describe(self, estimate: Floats) -> dict[str, Any]:
        return {}

    def keep(self, ngrams: Ngrams) -> Floats:
        probabilities: Floats = ngrams.estimate[ngrams.indexes]
        return probabilities

    def tuned(self, held_out: HeldOut) -> MaximumEntropy:
        """Two variances are fitted, for the lowest and highest orders. The rest lie between."""
        trie = held_out.trie
        counts = Counts.of(trie, np.concatenate([each.order_counts for each in held_out.orders]))
        model = LogLinear(counts, held_out.vocabulary_size, held_out.workspace)
        cross_entropy = model.cross_entropy_of(held_out.ngrams)
        scores: list[Floats] | None = None

        def variances(log_ends: Floats) -> Floats:
            return np.exp(np.linspace(log_ends[0], log_ends[1], trie.order))

        def loss(log_ends: Floats) -> float:
            nonlocal scores
            scores = model.fit(variances(log_ends), start=scores, tolerance=1e-5)
            advance(1)
            return cross_entropy(scores)

        with progress.task("Fitting the prior", _MOST_FITS) as advance:
            best = minimize(
                loss,
                np.log([6, 1]),
                method="COBYQA",
                bounds=[np.log([0.05, 50])] * 2,
                options={"maxfev": _MOST_FITS, "initial_tr_radius": 0.4, "final_tr_radius": 0.04},
            )
        return MaximumEntropy(tuple(float(f"{each:.3g}") for each in variances(best.x)))
