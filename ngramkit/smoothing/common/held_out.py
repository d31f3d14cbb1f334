"""The training counts of each dev token's n-grams, for methods that are tuned on a dev text."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Floats, Ids, Integers, slices
from ngramkit.engine.markers import NO_CONTEXT, NOT_FOUND
from ngramkit.engine.trie.trie import BLOCK, Trie
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import require
from ngramkit.smoothing.common.levels import Level
from ngramkit.text.vocabulary import Vocabulary

# The limit on dev tokens times orders; a longer text is sampled. That is plenty for a few
# parameters, and small enough for any memory budget.
MAX_ENTRIES = 1_250_000
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class HeldOutOrder(NamedTuple):
    """One order's counts. All arrays but `order_counts` have one entry per predicted dev token."""

    counts: Integers  # Of the token's n-gram; 0 if it is unseen.
    lows: Integers  # Its context's n-grams are order_counts[lows : highs].
    highs: Integers
    order_counts: Integers  # Of all the order's n-grams in the training text.
    cut_off: Integers | int  # Its context's occurrences that no listed n-gram accounts for.

    def context_total(self) -> Floats:
        return self.context_sum(lambda counts: counts) + self.cut_off

    @property
    def context_seen(self) -> Flags:
        return self.lows < self.highs

    def context_sum(self, of: Callable[[Integers], Integers | Flags]) -> Floats:
        """For each token, the sum of `of(counts)` over the n-grams of its context.

        `of` may return several rows, which are summed separately. Each sum is the difference of two
        prefix sums. These are computed in blocks, and kept only at the contexts' boundaries.
        """
        boundaries, boundary_indexes = np.unique([self.lows, self.highs], return_inverse=True)
        row_shape = of(self.order_counts[:0]).shape[:-1]
        prefix_sums = np.zeros((*row_shape, len(boundaries)))
        carried = np.zeros((*row_shape, 1))  # The sum of all earlier blocks.
        for block in slices(0, len(self.order_counts), BLOCK):
            sums = carried + of(self.order_counts[block]).cumsum(axis=-1, dtype=np.int64)
            # sums[..., i] is the prefix sum at the boundary block.start + i + 1.
            first, stop = boundaries.searchsorted([block.start + 1, block.stop + 1])
            prefix_sums[..., first:stop] = sums[..., boundaries[first:stop] - block.start - 1]
            carried = sums[..., -1:]
        low_indexes, high_indexes = boundary_indexes.reshape(2, -1)
        return prefix_sums[..., high_indexes] - prefix_sums[..., low_indexes]


class HeldOut(NamedTuple):
    """The counts for a dev text at every order, from the unigrams up."""

    vocabulary_size: int
    orders: list[HeldOutOrder]
    top_orders: Integers  # For each token, the highest order that its sentence is long enough for.
    ngrams: Ids  # For each token, a row with the n-gram that ends in it.
    trie: Trie  # The training text's.
    workspace: Workspace

    def at_top_orders(self) -> tuple[Floats, Floats]:
        """Each token's count and its context's total, for a method that uses just one order."""
        at = self.top_orders - 1, np.arange(len(self.top_orders))
        counts = np.array([order.counts for order in self.orders], np.float64)
        return counts[at], np.array([order.context_total() for order in self.orders])[at]

    @staticmethod
    def of(
        trie: Trie,
        levels: Iterable[Level],
        vocabulary: Vocabulary,
        streams: Iterable[Ids],
        workspace: Workspace,
    ) -> HeldOut:
        ngrams = _sample(streams, vocabulary, trie.order)
        require(len(ngrams), "there is nothing to fit on: the dev text has no words")
        orders = []
        for order, counts, _, _, cut_off in levels:
            start = trie.level(order).start
            missing: Integers | int = 0
            if order == 1:
                lows = np.zeros(len(ngrams), np.int64)
                highs = np.full(len(ngrams), len(vocabulary))
            else:
                contexts = trie.nodes(ngrams[:, -order:-1])
                seen = contexts != NOT_FOUND
                # An unseen context gets an empty range of n-grams.
                lows = np.where(seen, trie.offsets[contexts].astype(np.int64) - start, 0)
                highs = np.where(seen, trie.offsets[contexts + 1].astype(np.int64) - start, 0)
                if cut_off is not None:
                    context_indexes = np.where(seen, contexts - trie.level(order - 1).start, 0)
                    missing = np.where(seen, cut_off[context_indexes], 0)
            nodes = trie.nodes(ngrams[:, -order:])
            found = nodes != NOT_FOUND
            ngram_counts = np.zeros(len(nodes), np.int64)
            ngram_counts[found] = counts[nodes[found] - start]
            orders.append(HeldOutOrder(ngram_counts, lows, highs, counts, missing))
        vocabulary_size = len(vocabulary)
        if vocabulary.is_closed:
            vocabulary_size -= 1  # <unk> is not predicted.
        # An n-gram reaches back to the last <s> before its token, or else has the full length.
        starts = ngrams[:, ::-1] == vocabulary.begin
        top_orders = np.where(starts.any(axis=1), starts.argmax(axis=1) + 1, trie.order)
        return HeldOut(vocabulary_size, orders, top_orders, ngrams, trie, workspace)


def _sample(streams: Iterable[Ids], vocabulary: Vocabulary, order: int) -> Ids:
    """One row per predicted token, with the n-gram that ends in it. A long text is sampled.

    Token i has the key i times the golden ratio, modulo 1, and is kept if that is below a
    threshold, which falls as the text grows. These keys are a low-discrepancy sequence: they are
    spread evenly, and do not line up with any period in the text.
    """
    ngrams = np.empty((0, order), np.int32)
    keys = np.empty(0)
    threshold = 1.0
    tokens_read = 0
    unpredicted = [vocabulary.begin]
    if vocabulary.is_closed:
        unpredicted.append(vocabulary.unknown)
    for stream in streams:
        positions = np.flatnonzero(~np.isin(stream, unpredicted))
        new_keys = (np.arange(tokens_read, tokens_read + len(positions)) * _GOLDEN_RATIO) % 1
        tokens_read += len(positions)
        while order * ((keys < threshold).sum() + (new_keys < threshold).sum()) > MAX_ENTRIES:
            threshold *= 0.9
        keep_old, keep_new = keys < threshold, new_keys < threshold
        # After padding, the n-gram that ends at a position of the stream starts at that position.
        padded = np.append(np.full(order - 1, NO_CONTEXT, np.int32), stream)
        new_ngrams = padded[positions[keep_new, None] + np.arange(order)]
        ngrams = np.concatenate([ngrams[keep_old], new_ngrams])
        keys = np.concatenate([keys[keep_old], new_keys[keep_new]])
    return ngrams
