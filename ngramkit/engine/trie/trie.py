"""The forward trie that holds every set of n-grams, and the searches in it.

The trie is a few flat arrays, like a sparse matrix in CSR form. Each n-gram is a *node*. Nodes are
numbered order by order, and within an order by their words' ids, so a node's children (the n-grams
that extend it by one word) are consecutive and sorted. A word's id is its unigram's node.

Every n-gram's prefix and suffix are present. Counts, probabilities and back-off weights are
separate arrays, indexed by node.

A search takes a node and a word, and gives the child or NOT_FOUND. It is a branch-free binary
search of the node's children, whose last few steps are one SIMD comparison.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Ids, Integers, frozen, integer, slices
from ngramkit.engine.arrays.groups import group_indexes, runs
from ngramkit.engine.arrays.selection import select
from ngramkit.engine.compiling.intrinsics import choose, lowest_bit, prefetch, scan
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.compiling.vector_sizes import SCAN
from ngramkit.engine.markers import NOT_FOUND, Markers, markers_of
from ngramkit.engine.workspace.mapped_arrays import store
from ngramkit.engine.workspace.workspace import IN_MEMORY, Workspace
from ngramkit.errors import require

MAX_ORDER = 100
BLOCK = 1 << 16  # N-grams whose temporaries fit in a core's cache.
_BATCH = 256  # Searches that advance together.
_NEARBY = 8  # How many nodes `_fill_words` tries before it searches a whole order.


class Trie(NamedTuple):
    words: Ids  # int32, by node: its last word.
    # uint32 or int64, by node below the top order, and one more entry.
    offsets: Integers  # A node's children run from offsets[node] to offsets[node + 1].
    starts: Integers  # int64 (order + 1,): order n has the nodes from starts[n - 1] to starts[n].

    @staticmethod
    def of(words: Ids, offsets: Integers, starts: Any) -> Trie:
        """With the exact types that kernels were compiled for."""
        return Trie(frozen(words), frozen(offsets), frozen(np.asarray(starts, np.int64)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Trie.of, tuple(self)

    @property
    def order(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> list[int]:
        """The number of n-grams of each order, from 1."""
        return [int(size) for size in np.diff(self.starts)]

    @property
    def markers(self) -> Markers:
        return markers_of(int(self.starts[1]))

    def level(self, order: int) -> slice:
        """The nodes of one order."""
        return slice(int(self.starts[order - 1]), int(self.starts[order]))

    def children(self, parents: slice) -> slice:
        """The children of a range of nodes, which form a range too."""
        return slice(int(self.offsets[parents.start]), int(self.offsets[parents.stop]))

    def bounds(self, parents: slice) -> Integers:
        """Where the children of each of these nodes start, and where the last one's stop."""
        return self.offsets[parents.start : parents.stop + 1]

    def truncated(self, order: int) -> Trie:
        """The trie of the orders up to this one. Nothing is copied."""
        words = self.words[: self.starts[order]]
        offsets = self.offsets[: self.starts[order - 1] + 1]
        return Trie(words, offsets, self.starts[: order + 1])

    def context_blocks(self, order: int) -> list[slice]:
        """The contexts of this order's n-grams, in ranges that have about BLOCK children each."""
        contexts = self.level(order - 1)
        return context_runs(self.bounds(contexts), contexts.start)

    def find(self, parents: Integers, words: Ids) -> Integers:
        """Each parent's child by its word. NOT_FOUND if it has none, or is itself NOT_FOUND."""
        nodes = parents.astype(np.int64)
        descend(self, nodes, np.require(words, np.int32, ["C", "W"]))
        return nodes

    def nodes(self, ngrams: Ids) -> Integers:
        """The node of each row of word ids, or NOT_FOUND."""
        nodes: Integers = ngrams[:, 0].astype(np.int64)
        for column in ngrams.T[1:]:
            nodes = self.find(nodes, column)
        return nodes

    def ngrams(self, order: int, nodes: Integers | slice) -> Ids:
        """int32 (nodes, order): the word ids of these nodes, which all have that order."""
        if isinstance(nodes, slice):
            nodes = np.arange(nodes.start, nodes.stop)
        rows = np.empty((len(nodes), order), np.int32)
        _fill_words(self, nodes.astype(np.int64), rows)
        return rows

    def suffixes(
        self, order: int, below: Integers | None, workspace: Workspace = IN_MEMORY
    ) -> Integers:
        """For each n-gram of an order, the index of its suffix within the order below.

        The suffix is the n-gram without its first word. It is a child of the parent's suffix, so
        one search finds it, given `below`: this same result for the order below. A missing suffix
        gets the index just past the end of the order below.
        """
        level, shorter = self.level(order), self.level(order - 1)
        if order == 2 or below is None:  # A bigram's suffix is its last word.
            return self.words[level].view(np.uint32)
        indexes = workspace.empty(level.stop - level.start, self.offsets.dtype)

        def link(contexts: slice) -> None:
            block = self.children(contexts)
            # The suffix of each context, as an index within order - 2, and then as a node.
            parents = below[contexts.start - shorter.start : contexts.stop - shorter.start]
            parents = np.add(parents, self.level(order - 2).start, dtype=np.int64)
            parents = parents.take(group_indexes(self.bounds(contexts)))  # One per n-gram.
            found = self.find(parents, self.words[block])
            found -= shorter.start
            found[found < 0] = shorter.stop - shorter.start
            store(indexes[block.start - level.start : block.stop - level.start], found)

        workspace.run(link, self.context_blocks(order))
        return indexes

    def suffixes_by_order(
        self, workspace: Workspace = IN_MEMORY, kept: dict[int, Integers] | None = None
    ) -> Iterator[tuple[int, Integers]]:
        """Each order from 2, with its `suffixes`, which are also `kept`. None may be missing."""
        suffixes = None
        for order in range(2, self.order + 1):
            if kept and order in kept:
                suffixes = kept[order]
            else:
                suffixes = self.suffixes(order, suffixes, workspace)
                all_found = suffixes.max(initial=0) < self.sizes[order - 2] or not len(suffixes)
                require(all_found, "the tables are damaged: an n-gram's suffix is missing")
            if kept is not None:
                kept[order] = suffixes
            yield order, suffixes

    def without_words(self, words: Integers, *, after_first: bool = False) -> Flags:
        """By node, whether it has none of these words. `after_first` allows them as first words."""
        allowed = np.ones(self.sizes[0], np.bool_)
        allowed[words] = False
        keep: Flags = allowed.take(self.words)
        keep[self.level(1)] |= after_first
        for order in range(1, self.order):
            parents = self.level(order)  # A node is kept only if its prefix is.
            keep[self.children(parents)] &= keep[parents].take(group_indexes(self.bounds(parents)))
        return keep

    def subset(self, kept_before: Integers, workspace: Workspace = IN_MEMORY) -> Trie:
        """The trie of the kept nodes, which must include the prefix and the suffix of each.

        `kept_before` is `ranks(keep)`, so it also maps each kept node to its new number.
        """
        new_ids = kept_before[: self.sizes[0]].astype(np.int32)
        words = select(self.words, kept_before, workspace, table=new_ids)
        offsets = select(self.offsets[:-1], kept_before, workspace, table=kept_before, spare=1)
        store(offsets[-1:], len(words))
        return Trie.of(words, offsets, kept_before[self.starts])

    def blocks(self, order: int) -> list[slice]:
        """The nodes of one order, in ranges of at most BLOCK."""
        level = self.level(order)
        return slices(level.start, level.stop, BLOCK)


def context_runs(bounds: Integers, first: int = 0) -> list[slice]:
    """Contexts, numbered from `first`, in ranges that have about BLOCK n-grams each."""
    return runs(bounds, BLOCK, first)


@kernel
def descend(trie: Trie, nodes: Integers, words: Ids) -> None:
    """Replace each node with its child by the matching word, or with NOT_FOUND.

    `nodes` is int64 (queries,), and may hold NOT_FOUND already. `words` is int32, at least as long.

    A lone binary search waits on memory at every step. Here a batch of searches take one step each
    in turn, without branching, and prefetch for their next step, so that the waits overlap.
    """
    labels, offsets = trie.words, trie.offsets
    searches = np.empty((4, min(len(nodes), _BATCH) + 1), np.uint64)
    queries = searches[0]  # For each search, its index in `nodes`.
    lows, sizes = searches[1], searches[2]  # The range of children that it has left.
    unfinished = searches[3]  # The searches whose ranges are still too long for one scan.
    for first in range(0, len(nodes), _BATCH):
        # List the nodes to search from. Here and below, a list grows without a branch: its next
        # entry is always written, and its length moves past only the entries that belong.
        count = 0
        for query in range(first, min(first + _BATCH, len(nodes))):
            prefetch(offsets, nodes[query])
            queries[count] = query
            count += nodes[query] >= 0

        # Each search starts with all of its node's children.
        remaining = 0
        for search in range(count):
            node = nodes[queries[search]]
            lows[search], sizes[search] = offsets[node], offsets[node + 1] - offsets[node]
            _prefetch_search(labels, integer(lows[search]), integer(sizes[search]))
            unfinished[remaining] = search
            remaining += sizes[search] > SCAN

        # Halve the long ranges, in rounds, until one scan can finish each search.
        while remaining:
            round_size, remaining = remaining, 0
            for turn in range(round_size):
                which = unfinished[turn]
                low, size = _halve(
                    labels, integer(lows[which]), integer(sizes[which]), words[queries[which]]
                )
                _prefetch_search(labels, low, size)
                lows[which], sizes[which] = low, size
                unfinished[remaining] = which
                remaining += size > SCAN

        for search in range(count):
            query = queries[search]
            nodes[query] = _scan_for(
                labels, integer(lows[search]), integer(sizes[search]), words[query]
            )


@helper
def _halve(labels: Integers, low: int, size: int, word: int) -> tuple[int, int]:
    """One step of a binary search: the start and the size of the half that may hold `word`."""
    half = size >> 1
    return choose(labels[np.uint64(low + half)] <= word, low + half, low), size - half


@helper
def _scan_for(labels: Ids, low: int, size: int, word: int) -> int:
    """The index of `word` among the `size` labels from `low`, up to SCAN of them, or NOT_FOUND."""
    matches: int = scan(labels, low, size, word)
    return integer(choose(matches == 0, NOT_FOUND, low + lowest_bit(matches)))


@helper
def _prefetch_search(labels: Ids, low: int, size: int) -> None:
    """What a search reads next: the middle of a long range, or both ends of a short one."""
    prefetch(labels, low + choose(size > SCAN, size >> 1, 0))
    prefetch(labels, low + choose(size > SCAN, size >> 1, size - 1))


@helper
def _last_not_above(values: Integers, low: int, high: int, value: int) -> int:
    """The last index in sorted, non-empty values[low:high] not above `value`; else `low`."""
    size = high - low
    while size > 1:
        low, size = _halve(values, low, size, value)
    return low


@helper
def _prefetch_eighths(labels: Ids, low: int, size: int) -> None:
    """Prefetch every label that the next three steps of a binary search might read."""
    for eighth in range(9):
        prefetch(labels, low + ((size * eighth) >> 3))


@helper
def prefetch_children(trie: Trie, node: int) -> None:
    """A hint that `child` will soon search from this node."""
    low = integer(trie.offsets[node])
    _prefetch_eighths(trie.words, low, trie.offsets[node + 1] - low)


@helper
def child(trie: Trie, node: int, word: int) -> int:
    """`descend` for one node, for walks in which each search needs the result of the last.

    With no other searches to overlap with, it prefetches for three of its own steps at a time.
    """
    low = integer(trie.offsets[node])
    size = trie.offsets[node + 1] - low
    while size > SCAN:
        _prefetch_eighths(trie.words, low, size)
        for _ in range(3):
            low, size = _halve(trie.words, low, size, word)
    return _scan_for(trie.words, low, size, word)


@kernel
def _fill_words(trie: Trie, nodes: Integers, rows: Ids) -> None:
    """Fill `rows`, int32 (nodes, order), with the words of `nodes`, int64, which it overwrites.

    It climbs from the last word to the first. The trie stores no parents, so a node's parent is
    found by a binary search of `offsets`.
    """
    words, offsets, starts = trie
    for column in range(rows.shape[1] - 1, -1, -1):
        parent = starts[max(column - 1, 0)]
        for row in range(len(nodes)):
            node = nodes[row]
            rows[row, column] = words[node]
            if column:
                # Nodes often come in order, so look just after the last parent first.
                near = min(parent + _NEARBY, starts[column])
                if offsets[parent] <= node < offsets[near]:
                    parent = _last_not_above(offsets, parent, near, node)
                else:
                    parent = _last_not_above(offsets, starts[column - 1], starts[column], node)
                nodes[row] = parent
