"""Counts to a model's tables: the recursion over orders that every method shares."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ngramkit import progress
from ngramkit.engine.arrays import Flags, Floats, Integers, frozen
from ngramkit.engine.counting import Counts
from ngramkit.engine.dealing import occurrences
from ngramkit.engine.grouping import gather
from ngramkit.engine.logarithms import log10_of
from ngramkit.engine.printing import LOG_ZERO
from ngramkit.engine.scoring import Tables
from ngramkit.engine.storage import store
from ngramkit.engine.workspace import Workspace
from ngramkit.errors import require, require_whole
from ngramkit.smoothing.base import Smoothing
from ngramkit.smoothing.ngrams import Ngrams, OrderSummary

_ROUNDING = 1e-9


class Level(NamedTuple):
    order: int
    counts: Integers  # As the method counts.
    suffixes: Integers | None  # Places in the order below.


def levels(counts: Counts, smoothing: Smoothing, workspace: Workspace) -> Iterator[Level]:
    """Each order from 1 up. Only two orders' suffixes are ever held."""
    trie, suffixes, links = counts.trie, None, counts.trie.suffixes_by_order(workspace)
    for order in range(1, trie.order + 1):
        values, above = counts.values[trie.level(order)], None
        if order < trie.order and (smoothing.backs_off or smoothing.continuation_counts):
            above = next(links)[1]
        if above is not None and smoothing.continuation_counts:
            values = occurrences(above, values, workspace)  # Nothing comes before <s>.
        yield Level(order, values, suffixes)
        suffixes = above


class Fit:
    """Smooths the orders in turn, each over blocks of whole contexts.

    N-grams that are not among the `survivors` count towards the estimates, but keep nothing.
    """

    def __init__(
        self, counts: Counts, smoothing: Smoothing, survivors: Flags | None, workspace: Workspace
    ) -> None:
        self._trie, self._smoothing, self._survivors = counts.trie, smoothing, survivors
        self._workspace, words = workspace, self._trie.sizes[0]
        self._size = (words if survivors is None else int(survivors[:words].sum())) - 1
        self._log10s = workspace.empty(len(self._trie.words), np.float32)
        self._backoffs = workspace.empty(len(self._trie.offsets) - 1, np.float32)
        self.fallbacks: dict[str, list[str]] = defaultdict(list)
        self.estimates: list[Any] = []

        self._unseen_log10 = np.float32(np.log10(smoothing.unseen_weight))

        below: Floats = np.empty(0)
        with progress.task("Smoothing", len(self._trie.words)) as advance:
            for level in levels(counts, smoothing, workspace):
                below = self._unigrams(level) if level.order == 1 else self._order(level, below)
                advance(len(level.counts))
                del level  # Its arrays go before the next order's are made.
        self.tables = Tables.of(
            self._trie, self._log10s, self._backoffs, smoothing.backs_off, float(self._unseen_log10)
        )
        if survivors is not None:
            self.tables = self.tables.subset(survivors, workspace)

    def _unigrams(self, level: Level) -> Floats:
        seen = np.flatnonzero(level.counts)
        bounds = frozen(np.array([0, len(seen)], self._trie.offsets.dtype))
        self._estimate(level, bounds)
        ngrams = Ngrams(1, level.counts[seen], bounds, self._size, self.estimates[-1])
        own, weight = self._smooth(ngrams, np.full(len(seen), 1 / self._size), seen)
        probabilities = np.full(len(level.counts), weight[0] / self._size)
        probabilities[seen], probabilities[-1] = own, 0
        store(self._log10s[: len(probabilities)], np.append(log10_of(probabilities[:-1]), LOG_ZERO))
        return frozen(probabilities.astype(self._smoothing.precision))

    def _order(self, level: Level, below: Floats) -> Floats:
        """Fill in one order, and return its probabilities if the next one needs them."""
        trie, (order, counts, suffixes) = self._trie, level
        start = trie.level(order).start
        needed = order < trie.order and self._smoothing.backs_off
        probabilities = self._workspace.empty(
            len(counts) if needed else 0, self._smoothing.precision
        )
        self._estimate(level, trie.bounds(trie.level(order - 1)))

        def smooth(contexts: slice) -> None:
            nodes = trie.children(contexts)
            block = slice(nodes.start - start, nodes.stop - start)
            ngrams = Ngrams(
                order, counts[block], trie.bounds(contexts), self._size, self.estimates[-1]
            )
            if suffixes is None or not self._smoothing.backs_off:
                shorter = np.full(len(ngrams.counts), 1 / self._size)
            else:
                shorter = gather(below, suffixes[block])
            own, weights = self._smooth(ngrams, shorter, nodes)
            if needed:
                store(probabilities[block], own)
            store(self._log10s[nodes], log10_of(own))
            store(self._backoffs[contexts], log10_of(weights))

        def leave_unseen(contexts: slice) -> None:
            store(self._backoffs[contexts], self._unseen_log10)

        self._workspace.run(smooth if len(counts) else leave_unseen, trie.context_blocks(order))
        return probabilities

    def _estimate(self, level: Level, bounds: Integers) -> None:
        summary = OrderSummary(level.order, level.counts, bounds, self._size)
        self.estimates.append(self._smoothing.estimate(summary) if len(level.counts) else None)
        if summary.fallback:
            self.fallbacks[summary.fallback].append(str(level.order))

    def _smooth(
        self, ngrams: Ngrams, shorter: Floats, nodes: slice | Integers
    ) -> tuple[Floats, Floats]:
        kept = np.asarray(self._smoothing.keep(ngrams), np.float64)
        method = type(self._smoothing).__name__
        require(kept.shape == shorter.shape, f"{method}.keep must return one value an n-gram")
        if self._survivors is not None:
            kept = kept * self._survivors[nodes]
        own, weights = self._smoothing.hand_down(ngrams, kept, shorter)
        require(
            kept.min(initial=0) >= 0 and not (weights < -_ROUNDING).any(),
            f"{method}.keep must return probabilities that sum to at most 1 in each context",
        )
        return own, np.maximum(weights, 0)


def survivors(counts: Counts, thresholds: Sequence[int], workspace: Workspace) -> Flags:
    """The n-grams seen more often than their order's threshold. The last serves higher orders."""
    trie = counts.trie
    for threshold in thresholds:
        require_whole("a pruning threshold", threshold, 0)
    require(len(thresholds) <= trie.order, f"give at most {trie.order} pruning thresholds")
    require(
        list(thresholds) == sorted(thresholds), "pruning thresholds must not fall with the order"
    )
    keep = workspace.empty(len(trie.words), np.bool_)
    for order in range(1, trie.order + 1):
        threshold = thresholds[min(order, len(thresholds)) - 1]
        for block in trie.blocks(order):
            store(keep[block], counts.values[block] > threshold if threshold else True)
    store(keep[trie.sizes[0] - 3 : trie.sizes[0]], True)
    return keep
