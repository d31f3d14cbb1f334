"""Counting n-grams by sorting.

In: a stream of padded sentences. Out: a trie of all its n-grams up to an order, with their counts.

A *row* is the `order` words that start at one position of the stream. Once the rows are sorted (see
`sample_sort.py`), those that start with the same n-gram form a run, and the n-gram's count is the
run's length. Below, `depth` is an n-gram's order minus 1. There are two parallel passes:

1. Each bucket of rows is sorted, which tells how many distinct n-grams of each order it has.
   Prefix sums of those numbers then tell where each bucket's nodes go in the trie.
2. Each bucket writes its own nodes.

A run can cross from one bucket into the next. Its node then belongs to the bucket in which it
starts, and the rows of later buckets are added to its count at the end.
"""

from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Bytes, Ids, Integers, frozen, index_type, integer
from ngramkit.engine.compiling.jit import Bound, kernel
from ngramkit.engine.markers import NOT_FOUND, Markers, markers_of
from ngramkit.engine.trie.sample_sort import partition_rows, sort_rows
from ngramkit.engine.trie.trie import Trie, child
from ngramkit.engine.workspace.mapped_arrays import store
from ngramkit.engine.workspace.workspace import Workspace


class Counts(NamedTuple):
    """A set of n-grams, and how often each occurs."""

    trie: Trie
    values: Integers  # uint32 or int64, by node. <s> alone is never predicted, so its count is 0.

    @staticmethod
    def of(trie: Trie, values: Integers) -> Counts:
        """With the read-only arrays that kernels were compiled for."""
        return Counts(trie, frozen(values))

    def truncated(self, order: int) -> Counts:
        """The counts up to this order. Nothing is copied."""
        return Counts(self.trie.truncated(order), self.values[: self.trie.starts[order]])

    def __reduce__(self) -> tuple[Any, ...]:
        return Counts.of, tuple(self)


class _SortedBuckets(NamedTuple):
    """What the first pass leaves for the second. Empty buckets are left out."""

    bounds: Integers  # Bucket i has the sorted rows from bounds[i] to bounds[i + 1].
    shared: Bytes  # By sorted row: how many leading words it shares with the row before it.
    lengths: Bytes  # By sorted row: how many words it has, up to its first </s> or the order.
    # The last word of each distinct n-gram of order 2, then of order 3, and so on. There is room
    # for order - 1 words per row, so bucket i's start at bounds[i] * (order - 1).
    last_words: Ids
    first_words: list[Ids]  # For each bucket, the distinct words that its rows start with.
    distinct: Integers  # (buckets, order): how many distinct n-grams the bucket has.
    continued: Integers  # (buckets, order): 1 if the first is the previous bucket's last, else 0.


def count_ngrams(stream: Ids, frequencies: Integers, order: int, workspace: Workspace) -> Counts:
    """Count the n-grams of every order up to `order`.

    `frequencies` says how often each id is in the stream, the three markers' ids included.
    """
    id_count, count_type = len(frequencies), index_type(len(stream))
    markers = markers_of(id_count)
    unigram_counts: Any = frequencies.astype(count_type)
    unigram_counts[markers.begin] = 0
    if order == 1:
        offsets: Any = np.array([id_count], index_type(id_count))
        trie = Trie.of(np.arange(id_count, dtype=np.int32), offsets, [0, id_count])
        return Counts.of(trie, unigram_counts)

    buckets = _sort_buckets(stream, order, markers, workspace)
    # Unpacked so that a task, which may be sent to a cluster, holds only the arrays that it reads.
    bounds, shared, lengths, last_words, first_words, distinct, continued = buckets
    owned = distinct - continued
    # Every id has a unigram node, whether or not a row starts with it.
    starts = np.cumsum([0, id_count, *owned.sum(axis=0)[1:]])
    first_owned = starts[:-1] + owned.cumsum(axis=0) - owned  # Nodes, by bucket and order.
    node_count, context_count = starts[-1], starts[-2]
    words = workspace.empty(node_count, np.int32)
    offsets = workspace.empty(context_count + 1, index_type(node_count))
    counts = workspace.empty(node_count, count_type)

    def write_nodes(bucket: int) -> tuple[Integers, list[int]]:
        """Write the bucket's nodes from order 2 up.

        Returns the first child of each unigram that it owns, and for each order the *carry*: the
        count that it must add to an n-gram that an earlier bucket owns.
        """
        rows = slice(bounds[bucket], bounds[bucket + 1])
        # By order, the node of its first n-gram, which the previous bucket owns if it is continued.
        first_nodes = first_owned[bucket] - continued[bucket]
        next_word = bounds[bucket] * (order - 1)
        carries = []
        for depth in range(order):
            size = distinct[bucket, depth]
            skip = continued[bucket, depth]  # 1 to leave out a continued n-gram, and else 0.
            has_children = depth + 1 < order
            first_child = first_nodes[depth + 1] if has_children else 0
            run_lengths, children = _count_runs(shared[rows], lengths[rows], depth, first_child)
            carries.append(int(run_lengths[0]) if skip else 0)
            if depth == 0:
                unigram_children = children[skip:].copy()
                continue
            nodes = slice(first_nodes[depth] + skip, first_nodes[depth] + size)
            store(words[nodes], last_words[next_word + skip : next_word + size])
            next_word += size
            store(counts[nodes], run_lengths[skip:])
            if has_children:
                store(offsets[nodes], children[skip:])
        return unigram_children, carries

    unigram_offsets = np.full(id_count, starts[2])
    results = workspace.run(write_nodes, range(len(first_words)), "Building")
    for bucket, (children, carries) in enumerate(results):
        owned_words = first_words[bucket][continued[bucket, 0] :]
        unigram_offsets[owned_words] = children
        # A continued n-gram is the node just before the first that the bucket owns.
        for node, carry in zip(first_owned[bucket, 1:].tolist(), carries[1:], strict=True):
            if carry:
                store(counts[node - 1 : node], counts[node - 1] + carry)
    store(words[:id_count], np.arange(id_count))
    store(counts[:id_count], unigram_counts)
    # A word that starts no row takes the next word's offset, and so has no children.
    store(offsets[:id_count], np.minimum.accumulate(unigram_offsets[::-1])[::-1])
    store(offsets[-1:], node_count)
    return Counts(Trie.of(words, offsets, starts), counts)


def _sort_buckets(
    stream: Ids, order: int, markers: Markers, workspace: Workspace
) -> _SortedBuckets:
    """The first pass: sort each bucket, and find the n-grams that cross from one to the next."""
    partition = partition_rows(stream, order, markers, workspace)
    sizes = partition.sizes()[:-1]  # The last bucket has the rows that start with </s>.
    nonempty = np.flatnonzero(sizes)
    bounds = np.append(0, sizes[nonempty].cumsum())
    row_count = bounds[-1]
    shared = workspace.empty(row_count, np.uint8)
    lengths = workspace.empty(row_count, np.uint8)
    last_words = workspace.empty(row_count * (order - 1), np.int32)

    def sort(bucket: int) -> tuple[Ids, list[int], Ids]:
        result = sort_rows(stream, partition.bucket(nonempty[bucket]), order, markers)
        rows = slice(bounds[bucket], bounds[bucket + 1])
        store(shared[rows], result.shared)
        store(lengths[rows], result.lengths)
        words, start = np.concatenate(result.words[1:]), rows.start * (order - 1)
        store(last_words[start : start + len(words)], words)
        return result.words[0], list(map(len, result.words)), result.first_and_last

    results = workspace.run(sort, range(len(nonempty)), "Counting")
    first_words, distinct, first_and_last = zip(*results, strict=True)
    first_rows, last_rows = np.array(first_and_last).transpose(1, 0, 2)  # Each (buckets, order).
    # A bucket continues an n-gram if its first row starts with the same n words as the previous
    # bucket's last row, and if its sentence does not end before the nth.
    continued = np.zeros(first_rows.shape, np.int64)
    continued[1:] = np.logical_and.accumulate(first_rows[1:] == last_rows[:-1], axis=1)
    continued[:, 1:] &= first_rows[:, :-1] != markers.end
    return _SortedBuckets(
        bounds, shared, lengths, last_words, list(first_words), np.array(distinct), continued
    )


@kernel
def _count_runs(
    shared: Bytes, lengths: Bytes, depth: int, next_child: int
) -> tuple[Integers, Integers]:
    """The count and the first child of each n-gram of order depth + 1, as two int64 arrays.

    `shared` and `lengths` are uint8 (rows,), for one bucket, whose first node of the next order
    is `next_child`. With n = depth + 1, a row starts a new n-gram if it has at least n words and
    shares fewer than n with the row before it.
    """
    counts, children = np.empty(len(shared) + 1, np.int64), np.empty(len(shared) + 1, np.int64)
    ngram = occurrences_before = 0
    for row in range(len(shared)):
        # No branches: every row writes the next entry, and only a new n-gram moves on past it.
        counts[np.uint64(ngram)] = occurrences_before
        children[np.uint64(ngram)] = next_child
        ngram += (shared[row] <= depth) & (lengths[row] > depth)
        next_child += (shared[row] <= depth + 1) & (lengths[row] > depth + 1)
        occurrences_before += lengths[row] > depth
    # So far `counts` has where each run starts. The differences are the runs' lengths.
    counts[ngram] = occurrences_before
    for at in range(ngram):
        counts[at] = counts[at + 1] - counts[at]
    return counts[:ngram], children[:ngram]


@kernel
def find_ngram(bound: Bound[Counts], ids: bytes) -> tuple[int, int]:
    """An n-gram's node and count, or NOT_FOUND and 0. Its ids are int32s, and may be NOT_FOUND."""
    trie, values = bound.value
    words = np.frombuffer(ids, np.int32)
    node = integer(words[0])
    for at in range(1, len(words)):
        if node != NOT_FOUND:
            node = child(trie, node, words[at])
    return node, integer(values[node]) if node != NOT_FOUND else 0
