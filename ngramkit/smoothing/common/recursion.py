"""The recursion over orders that every smoothing method shares.

P(w | h) combines two things: the discounted probability of hw, from the method's `keep`, and
P(w | h without its first word), from the order below. The method's `hand_down` combines them. Below
the unigrams is the uniform distribution.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Floats, Integers, frozen
from ngramkit.engine.arrays.groups import gather
from ngramkit.engine.log_values import NO_ANSWER
from ngramkit.engine.trie.trie import context_runs
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import require
from ngramkit.smoothing.common.levels import Level
from ngramkit.smoothing.common.method import Smoothing
from ngramkit.smoothing.common.ngrams import Ngrams, OrderSummary

_ROUNDING = 1e-9  # A back-off weight may fall this far below 0 through rounding alone.

# Stores one block's results: save(n-grams, their probabilities, contexts, their back-off weights).
Save = Callable[[slice, Floats, slice, Floats], None]


class Smoothed(NamedTuple):
    """A block of n-grams, and each step from their counts to their probabilities."""

    ngrams: Ngrams
    kept: Floats
    probabilities: Floats
    weights: Floats  # The back-off weight of each context.


class Recursion:
    """Smooths one order after another, from the unigrams up.

    An n-gram that is not among an order's `survivors` is pruned: it counts towards the estimates,
    but keeps no probability. `estimates` has what the method estimated for each order, and
    `fallbacks` maps the message of each failed estimate to its orders.
    """

    def __init__(self, smoothing: Smoothing, vocabulary_size: int, workspace: Workspace) -> None:
        self._smoothing = smoothing
        self._vocabulary_size = vocabulary_size
        self._workspace = workspace
        self.estimates: dict[int, Any] = {}
        self.fallbacks: dict[str, list[int]] = defaultdict(list)

    def unigrams(self, counts: Integers, survivors: Flags | None = None) -> tuple[Floats, float]:
        """Each word's probability, seen or not, and the mass to reserve for an unseen `<unk>`."""
        ngrams, _, seen_probabilities, weights = self.seen_unigrams(counts, survivors)
        (backoff_weight,) = weights  # The unigrams all share the empty context.
        probabilities = np.full(len(counts), backoff_weight / self._vocabulary_size)
        probabilities[counts > 0] = seen_probabilities
        return probabilities, self._smoothing.reserved_for_unknown(ngrams)

    def seen_unigrams(self, counts: Integers, survivors: Flags | None) -> Smoothed:
        """Smooth the words whose counts are above 0."""
        seen = np.flatnonzero(counts)
        bounds = frozen(np.array([0, len(seen)], np.uint32))
        estimate = self._estimate(1, counts, bounds)
        ngrams = Ngrams(1, counts[seen], bounds, self._vocabulary_size, estimate)
        ngrams.indexes = seen
        uniform = np.full(len(seen), 1 / self._vocabulary_size)
        return self._smooth(ngrams, uniform, None if survivors is None else survivors[seen])

    def some_contexts(
        self, level: Level, contexts: slice, shorter: Floats | None, survivors: Flags | None
    ) -> Smoothed:
        """Smooth the n-grams of a range of an order's contexts.

        `shorter` has their probabilities after the shorter contexts, or is None for 1 / |V|.
        `survivors` is for the whole order.
        """
        order, counts, bounds, _, cut_off = level
        block, estimate = level.ngrams_of(contexts), self._estimate(order, counts, bounds)
        block_bounds = bounds[contexts.start : contexts.stop + 1]
        ngrams = Ngrams(order, counts[block], block_bounds, self._vocabulary_size, estimate)
        ngrams.indexes = block
        ngrams.cut_off = None if cut_off is None else cut_off[contexts]
        if shorter is None:
            shorter = np.full(len(ngrams.counts), 1 / self._vocabulary_size)
        return self._smooth(ngrams, shorter, None if survivors is None else survivors[block])

    def next_order(
        self, level: Level, lower: Floats, save: Save, survivors: Flags | None = None
    ) -> None:
        """Smooth an order, in blocks of whole contexts, given the `lower` order's probabilities."""
        order, counts, bounds, suffixes, _ = level
        if len(counts):
            self._estimate(order, counts, bounds)  # Once, before the threads need it.

        def smooth(contexts: slice) -> None:
            block, shorter = level.ngrams_of(contexts), None
            if suffixes is not None and self._smoothing.backs_off:
                shorter = gather(lower, suffixes[block])
            smoothed = self.some_contexts(level, contexts, shorter, survivors)
            save(block, smoothed.probabilities, contexts, smoothed.weights)

        def leave_unseen(contexts: slice) -> None:
            """In an order with no n-grams, every context gets the weight of an unseen one."""
            rule = self._smoothing.rule()
            weight = 10**rule.unseen_context_log10 if rule.answers_unseen_contexts else NO_ANSWER
            weights = np.full(contexts.stop - contexts.start, weight)
            save(slice(0, 0), np.empty(0), contexts, weights)

        self._workspace.run(smooth if len(counts) else leave_unseen, context_runs(bounds))

    def _estimate(self, order: int, counts: Integers, bounds: Integers) -> Any:
        if order not in self.estimates:
            summary = OrderSummary(order, counts, bounds, self._vocabulary_size)
            self.estimates[order] = self._smoothing.estimate(summary)
            if summary.fallback:
                self.fallbacks[summary.fallback].append(order)
        return self.estimates[order]

    def _smooth(self, ngrams: Ngrams, shorter: Floats, survivors: Flags | None) -> Smoothed:
        kept = np.asarray(self._smoothing.keep(ngrams), np.float64)
        method = type(self._smoothing).__name__
        require(kept.shape == shorter.shape, f"{method}.keep must return one value per n-gram")
        if survivors is not None:
            kept = kept * survivors
        probabilities, weights = self._smoothing.hand_down(ngrams, kept, shorter)
        require(
            kept.min(initial=0) >= 0 and not (weights < -_ROUNDING).any(),
            f"{method}.keep must return probabilities that sum to at most 1 in each context",
        )
        return Smoothed(ngrams, kept, probabilities, np.maximum(weights, 0))
