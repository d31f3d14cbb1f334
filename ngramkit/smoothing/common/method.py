"""The base classes of all smoothing methods.

To add a method, subclass `Interpolated`, `BackedOff` or `Spread`, and write `keep`, which returns
each seen n-gram's discounted probability. The base class redistributes the mass that is left in
each context. A built-in method is a file in ngramkit/smoothing/, listed in that folder's
__init__.py and method_names.py.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from ngramkit.engine.array_types import Floats
from ngramkit.engine.layouts.interface import BackoffRule
from ngramkit.engine.trie.counts import Counts
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import NgramError
from ngramkit.smoothing.common.held_out import HeldOut
from ngramkit.smoothing.common.ngrams import Ngrams, OrderSummary


class Smoothing(ABC):
    """The base class of all smoothing methods.

    To write one, subclass `Interpolated`, `BackedOff` or `Spread`, and define `keep`. Set
    `continuation_counts = True` on the class to get Kneser-Ney's counts below the top order.

    Examples:
        >>> import ngramkit as nk
        >>> class KeepHalf(nk.smoothing.Interpolated):
        ...     def keep(self, ngrams):
        ...         return 0.5 * ngrams.counts / ngrams.context_total
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), KeepHalf())
        >>> round(model.prob("b", context="a"), 4)  # 0.5 / 2 + 0.5 * (0.5 * 2 / 9 + 0.5 / 5)
        0.3556
    """

    name: ClassVar[str] = ""
    backs_off: ClassVar[bool] = True  # If not, unseen words fall back on 1 / |V| directly.
    is_distribution: ClassVar[bool] = True  # Whether the scores in a context sum to one.
    # Below the top order, count the distinct words before an n-gram instead of its occurrences.
    continuation_counts: ClassVar[bool] = False
    orders_interact: ClassVar[bool] = False  # Whether an order's estimate depends on higher ones.
    precision: ClassVar[type] = np.float32  # Of the probabilities that pass from order to order.

    def rule(self) -> BackoffRule:
        """How a fitted model scores a word that was not seen after a context."""
        return BackoffRule(backs_off=self.backs_off)

    def estimate(self, summary: OrderSummary) -> Any:
        """Compute whatever `keep` needs to know about a whole order, such as its discounts.

        Args:
            summary: The statistics of one order.

        Returns:
            Any value, which `keep` receives as `ngrams.estimate`. By default it is None.

        Examples:
            >>> import ngramkit as nk
            >>> class Discounted(nk.smoothing.Spread):
            ...     def estimate(self, summary):
            ...         return 1 / (1 + summary.order)
            ...     def keep(self, ngrams):
            ...         return (ngrams.counts - ngrams.estimate) / ngrams.context_total
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), Discounted())
            >>> round(model.prob("b", context="a"), 4)  # (1 - 1 / 3) / 2 + (1 / 3) / 5
            0.4
        """
        return None

    def estimate_jointly(
        self, counts: Counts, vocabulary_size: int, workspace: Workspace
    ) -> dict[int, Any]:
        """In place of `estimate`, for a method whose `orders_interact`: the estimates by order."""
        return {}

    @abstractmethod
    def keep(self, ngrams: Ngrams) -> Floats:
        """The discounted probability of each seen n-gram, before any mass is redistributed.

        It is called from several threads, on blocks of whole contexts.

        Args:
            ngrams: A block of one order's n-grams, with their counts.

        Returns:
            One probability per n-gram. Those of each context must sum to at most 1.

        Examples:
            >>> import ngramkit as nk
            >>> class KeepHalf(nk.smoothing.Spread):
            ...     def keep(self, ngrams):
            ...         return 0.5 * ngrams.counts / ngrams.context_total
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), KeepHalf())
            >>> round(model.prob("b", context="a"), 4)  # 0.5 * 1 / 2 is kept, and 0.5 / 5 added
            0.35
        """

    @abstractmethod
    def hand_down(self, ngrams: Ngrams, kept: Floats, shorter: Floats) -> tuple[Floats, Floats]:
        """Redistribute the mass that is not `kept`.

        `shorter` holds P(w | h') for each n-gram hw, where h' is h without its first word. It holds
        1 / |V| for unigrams, and for a method that does not back off. Returns each n-gram's final
        probability, and each context's back-off weight.
        """

    def describe(self, estimate: Any) -> dict[str, Any]:
        """One order's estimate as `info` shows it, by name. Given parameters are left out."""
        return {} if estimate is None else {"estimate": estimate}

    def reserved_for_unknown(self, unigrams: Ngrams) -> float:
        """The unigram mass set aside for an unseen `<unk>`. The unigrams are scaled to the rest."""
        return 0

    def tuned(self, held_out: HeldOut) -> Smoothing:
        """A copy of this method, with the parameters under which a dev text is likeliest."""
        raise NgramError(f"{self.name or type(self).__name__} has nothing to fit on a dev text")


def backoff_weights(ngrams: Ngrams, kept: Floats) -> Floats:
    """The back-off weight gamma(h) of each context of an interpolated model.

    It is the mass that discounting frees: 1 minus the sum of what the context's n-grams keep. Each
    method's own formula for gamma(h) is this sum, simplified.
    """
    return 1 - ngrams.by_context(kept)


class Interpolated(Smoothing):
    """A base class that shares the freed mass among all words, by the shorter context's model.

        P(w | h) = keep(hw) + gamma(h) P(w | shorter h)

    The back-off weight gamma(h) is 1 minus the sum of `keep` over the n-grams of h.

    Examples:
        >>> import ngramkit as nk
        >>> class KeepHalf(nk.smoothing.Interpolated):
        ...     def keep(self, ngrams):
        ...         return 0.5 * ngrams.counts / ngrams.context_total
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), KeepHalf())
        >>> round(model.prob("a", context="a"), 4)  # Unseen: 0.5 * P(a), which is 1.9 / 9
        0.1056
    """

    def hand_down(self, ngrams: Ngrams, kept: Floats, shorter: Floats) -> tuple[Floats, Floats]:
        weights = backoff_weights(ngrams, kept)
        return kept + ngrams.by_ngram(weights) * shorter, weights


class Spread(Interpolated):
    """A base class that spreads the freed mass evenly over the vocabulary V.

        P(w | h) = keep(hw) + gamma(h) / |V|

    The weight gamma(h) is 1 minus the sum of `keep` over the n-grams of h.

    Examples:
        >>> import ngramkit as nk
        >>> class KeepHalf(nk.smoothing.Spread):
        ...     def keep(self, ngrams):
        ...         return 0.5 * ngrams.counts / ngrams.context_total
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), KeepHalf())
        >>> round(model.prob("a", context="a"), 4)  # Unseen: 0.5 / 5
        0.1
    """

    backs_off = False


class BackedOff(Smoothing):
    """A base class that gives the freed mass only to the words unseen in the context.

        P(w | h) = keep(hw) if hw was seen, and otherwise alpha(h) P(w | shorter h)

    The back-off weight alpha(h) makes the probabilities after h sum to one.

    Examples:
        >>> import ngramkit as nk
        >>> class KeepHalf(nk.smoothing.BackedOff):
        ...     def keep(self, ngrams):
        ...         return 0.5 * ngrams.counts / ngrams.context_total
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), KeepHalf())
        >>> round(model.prob("b", context="a"), 4)  # Seen: 0.5 * 1 / 2, and nothing more
        0.25
    """

    precision = np.float64  # In float32, 1 minus a sum near 1 would lose too many digits.

    def hand_down(self, ngrams: Ngrams, kept: Floats, shorter: Floats) -> tuple[Floats, Floats]:
        # alpha(h) = the mass that h frees / the shorter context's mass on h's unseen words.
        listed = kept > 0  # A pruned n-gram keeps nothing, and is treated as unseen.
        kept_mass = ngrams.by_context(kept)
        unseen_mass = 1 - ngrams.by_context(shorter * listed)
        lists_every_word = ngrams.by_context(listed) == ngrams.vocabulary_size
        is_full = lists_every_word | (unseen_mass <= 0)
        if not is_full.any():
            return kept, (1 - kept_mass) / unseen_mass

        # A full context has no word to give the freed mass to, so its n-grams are renormalised.
        weights = (1 - kept_mass) / np.where(is_full, 1, unseen_mass)
        weights[is_full] = 1
        normalisers = np.where(is_full, kept_mass, 1)
        return kept / ngrams.by_ngram(normalisers), weights
