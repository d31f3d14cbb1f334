"""What the training counts say about each token of a dev text, for methods that tune on one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ngramkit.engine.arrays import Flags, Floats, Ids, Integers, slices
from ngramkit.engine.scoring import match
from ngramkit.engine.trie import BLOCK, Trie


class HeldOutOrder(NamedTuple):
    """Arrays have an entry for each predicted dev token."""

    counts: Integers  # Of the token's n-gram; 0 if it is unseen.
    lows: Integers  # Its context's n-grams are order_counts[lows : highs].
    highs: Integers
    order_counts: Integers

    @property
    def context_seen(self) -> Flags:
        return self.lows < self.highs

    def context_sum(self, of: Callable[[Integers], Integers | Flags]) -> Floats:
        """A function of the counts, with one row or more, summed over the token's context."""
        ends, which = np.unique([self.lows, self.highs], return_inverse=True)
        running = np.zeros((*of(self.order_counts[:0]).shape[:-1], len(ends)))
        before = running[..., :1].copy()
        for block in slices(0, len(self.order_counts), BLOCK):
            sums = before + of(self.order_counts[block]).cumsum(axis=-1, dtype=np.int64)
            inside = slice(*ends.searchsorted([block.start + 1, block.stop + 1]))
            running[..., inside], before = sums[..., ends[inside] - block.start - 1], sums[..., -1:]
        lows, highs = which.reshape(2, -1)
        return running[..., highs] - running[..., lows]


class HeldOut(NamedTuple):
    vocabulary_size: int
    orders: list[HeldOutOrder]

    @staticmethod
    def of(trie: Trie, counts: list[Integers], stream: Ids) -> "HeldOut":
        """`counts` has an array for each order."""
        size = trie.sizes[0] - 1
        nodes, predicted = match(trie, stream), np.flatnonzero(stream != size)
        lows, highs = np.zeros_like(predicted), np.full_like(predicted, size)
        orders = []
        for order, values in enumerate(counts, 1):
            start = trie.level(order).start
            if order > 1:
                contexts = nodes[order - 2, predicted - 1]
                lows, highs = (
                    np.where(
                        contexts < 0, 0, trie.offsets[contexts + side].astype(np.int64) - start
                    )
                    for side in (0, 1)
                )
            found = nodes[order - 1, predicted]
            own = np.zeros(len(found), np.int64)
            own[found >= 0] = values[found[found >= 0] - start]
            orders.append(HeldOutOrder(own, lows, highs, values))
        return HeldOut(size, orders)
