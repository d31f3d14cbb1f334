"""No smoothing."""

from dataclasses import dataclass

import numpy as np

from ngramkit.engine.arrays import Floats
from ngramkit.smoothing.base import Smoothing
from ngramkit.smoothing.ngrams import Ngrams


@dataclass(frozen=True)
class MLE(Smoothing):
    """Relative frequencies: p(w|h) = c(hw) / c(h), and 0 if the n-gram or its context is unseen."""

    name = "mle"
    backs_off = False

    @property
    def unseen_weight(self) -> float:
        return np.nan  # 0 / 0, by which a mixture knows to drop this part.

    def keep(self, ngrams: Ngrams) -> Floats:
        return ngrams.counts / ngrams.context_total

    def hand_down(self, ngrams: Ngrams, kept: Floats, shorter: Floats) -> tuple[Floats, Floats]:
        seen = ngrams.by_context(kept)  # Under 1 only where n-grams were pruned.
        return kept / ngrams.by_ngram(np.where(seen, seen, 1)), np.where(
            seen, 0, self.unseen_weight
        )
