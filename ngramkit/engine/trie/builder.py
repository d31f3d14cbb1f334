"""Building a trie from lists of n-grams, such as come from files and from other tries.

In: for each order, rows of word ids, in any order and perhaps repeated. Out: the trie, and the
node that each row became. (`counts.py` builds a trie from text.)

Each row is packed into one integer key: its prefix's index in the order below, then its last
word. Sorting the keys puts the rows in the trie's order, and each distinct key becomes a node.
"""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ngramkit.engine.array_types import Floats, Ids, Integers, index_type, slices
from ngramkit.engine.arrays.groups import gather
from ngramkit.engine.compiling.intrinsics import prefetch
from ngramkit.engine.compiling.jit import kernel
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.trie.counts import Counts
from ngramkit.engine.trie.sample_sort import KEY_BITS
from ngramkit.engine.trie.trie import BLOCK, Trie
from ngramkit.errors import require
from ngramkit.system import threads

_AHEAD = 32  # How many keys ahead to prefetch.


class Located(NamedTuple):
    """A block of rows whose prefixes have been looked up in the trie's top order."""

    keys: Integers  # int64 (rows,): (prefix's index << word bits) | last word; < 0 if no prefix.
    missing_prefixes: Ids  # The words of the prefix of each row that has a negative key.


class TrieBuilder:
    """Grows a trie one order at a time, starting from the unigrams of `size` ids.

    Rows may repeat, and come in any order. Prefixes and suffixes that were not listed are added.
    """

    def __init__(self, size: int) -> None:
        self.trie = Trie.of(np.arange(size, dtype=np.int32), np.array([size], np.uint32), [0, size])
        # For each order from 2, the index within that order of each row that was added.
        self.row_indexes: list[Integers] = []
        self._suffixes: list[Integers | None] = [None]  # `Trie.suffixes`, for each order from 1.
        self._word_bits = size.bit_length()

    def locate(self, rows: Ids) -> Located:
        """Prepare a block of rows of the next order for `add`. Threads may do this in parallel."""
        top_order_start = self.trie.starts[-2]
        parents = self.trie.nodes(rows[:, :-1]) - top_order_start
        keys = (parents << self._word_bits) | rows[:, -1]
        return Located(keys, rows[np.flatnonzero(parents < 0), :-1])

    def located_under(self, parents: Integers, words: Ids) -> Located:
        """`locate` for rows given as a prefix's index in the top order, and a last word."""
        return Located((parents.astype(np.int64) << self._word_bits) | words, np.empty(0, np.int32))

    def add_rows(self, parts: Iterable[Ids]) -> None:
        """Add the next order, from int32 arrays of shape (rows, order)."""
        blocks = (rows[block] for rows in parts for block in slices(0, len(rows), BLOCK))
        self.add(list(threads.imap(self.locate, blocks)))

    def add(self, parts: list[Located]) -> None:
        """Add the next order, from the results of `locate`. It empties `parts`, to free memory."""
        keys = np.concatenate([np.empty(0, np.int64), *(part.keys for part in parts)])
        prefixes = [part.missing_prefixes for part in parts if len(part.missing_prefixes)]
        parts.clear()
        if prefixes:
            keys = self._rebuild_top_order(np.concatenate(prefixes), keys)
        # Suffixes can be looked up only once the new order is built. If any is missing, it is
        # added to the order below, and the new order is built again.
        while True:
            taller, indexes = self._with_next_order(keys)
            suffixes = taller.suffixes(taller.order, self._suffixes[-1])
            past_the_end = self.trie.sizes[-1]
            lacking_suffix = np.flatnonzero(suffixes == past_the_end) + taller.starts[-2]
            if not len(lacking_suffix):
                break
            keys = self._rebuild_top_order(taller.ngrams(taller.order, lacking_suffix)[:, 1:], keys)
        self.trie = taller
        self.row_indexes.append(indexes)
        self._suffixes.append(suffixes)

    def suffixes_by_order(self) -> list[tuple[int, Integers]]:
        """What the trie's own `suffixes_by_order` would search for again."""
        return [(order, s) for order, s in enumerate(self._suffixes, 1) if s is not None]

    def _rebuild_top_order(self, extra_rows: Ids, keys: Integers) -> Integers:
        """Build the top order again with more rows. Returns the next order's `keys`, renumbered.

        If any keys are negative, the extra rows are their prefixes, in the same order.
        """
        old, old_size = self.trie, self.trie.sizes[-1]
        extras = [extra_rows]  # And before them, their shorter parts that are missing too.
        for order in range(old.order - 1, 1, -1):
            parts = sliding_window_view(extra_rows, order, axis=1).reshape(-1, order)
            missing = parts[old.nodes(parts) == NOT_FOUND]
            if not len(missing):
                break
            extras.insert(0, missing)
        sound = old.order - len(extras)  # The orders up to this one stay as they are.
        old_indexes = self.row_indexes[sound - 1 :]
        self.trie = old.truncated(sound)
        del self.row_indexes[sound - 1 :], self._suffixes[sound:]
        for order, (rows, indexes) in enumerate(zip(extras, old_indexes, strict=True), sound + 1):
            self.add_rows([old.ngrams(order, old.level(order)), rows])
            new_indexes = self.row_indexes[-1].astype(np.int64)  # Of the old rows, then the extra.
            self.row_indexes[-1] = new_indexes[indexes]

        word_mask = (1 << self._word_bits) - 1
        parents = keys >> self._word_bits
        parents[keys < 0] = old_size + np.arange(np.count_nonzero(keys < 0))
        renumbered: Integers = (new_indexes[parents] << self._word_bits) | (keys & word_mask)
        return renumbered

    def _with_next_order(self, keys: Integers) -> tuple[Trie, Integers]:
        """A copy of the trie with these keys as one more order, and each key's index within it."""
        trie, node_count = self.trie, len(self.trie.words)
        words = np.empty(node_count + len(keys), np.int32)
        offsets = np.empty(node_count + 1, index_type(len(words)))
        words[:node_count] = trie.words
        offsets[: len(trie.offsets)] = trie.offsets
        parent_offsets = offsets[trie.starts[-2] :]
        indexes = _make_nodes(keys, self._word_bits, node_count, words, parent_offsets)
        new_node_count = offsets[-1]
        return Trie.of(words[:new_node_count], offsets, [*trie.starts, new_node_count]), indexes


def branches(parents: Integers, labels: Ids, count: int) -> tuple[Trie, Integers]:
    """A single level of a trie, from pairs of a parent, which is below `count`, and a label.

    Each distinct pair becomes a child, numbered from 0. Also returns each given pair's child.
    """
    label_bits = int(labels.max(initial=0)).bit_length()
    words = np.empty(len(labels), np.int32)
    offsets = np.empty(count + 1, index_type(len(labels)))
    children = _make_nodes(
        (parents.astype(np.int64) << label_bits) | labels, label_bits, 0, words, offsets
    )
    return Trie.of(words[: offsets[-1]].copy(), offsets, [0]), children


def _make_nodes(
    keys: Integers, word_bits: int, first_node: int, words: Ids, offsets: Integers
) -> Integers:
    """Make a node of each distinct key. Returns each key's index among those nodes.

    It fills `words` from `first_node` on, and `offsets`, which has an entry per parent plus one.
    """
    key_bits = (len(offsets) - 1).bit_length() + word_bits
    require(
        key_bits <= 63, "one order's n-gram count times the vocabulary size must be under 2**61"
    )
    indexes = np.empty(len(keys), offsets.dtype)
    sorting, blocks, distinct = _argsort(keys, key_bits)
    block_nodes = first_node + np.cumsum([0, *distinct])

    def write(block: int) -> None:
        start, stop, node = blocks[block].start, blocks[block].stop, block_nodes[block]
        _write_nodes(
            keys, sorting, start, stop, word_bits, node, first_node, words, offsets, indexes
        )

    threads.run(write, range(len(blocks)))
    # The parents after the last key's have no children.
    first_childless = (keys[sorting[-1]] >> word_bits) + 1 if len(keys) else 0
    offsets[first_childless:] = block_nodes[-1]
    return indexes


def _argsort(keys: Integers, key_bits: int) -> tuple[Integers, list[slice], list[int]]:
    """`keys.argsort()`, blocks of it that share no key, and each block's number of distinct keys.

    It packs each key's index below the key and does a plain sort, which NumPy does several times
    as fast. If the two do not fit in one integer, the key's lowest bits are dropped for that sort.
    """
    index_bits = len(keys).bit_length()
    dropped_bits = max(key_bits + index_bits - KEY_BITS, 0)
    packed = np.empty_like(keys)

    def pack(block: slice) -> None:
        high_bits = (keys[block] >> dropped_bits) << index_bits
        packed[block] = high_bits | np.arange(block.start, block.stop)

    def unpack(block: slice) -> int:
        """Leave only the indexes in the block. Returns its number of distinct keys."""
        indexes = packed[block] & ((1 << index_bits) - 1)
        block_keys = gather(keys, indexes)
        if dropped_bits:  # They only reorder neighbours, which are in the same block.
            sorting = block_keys.argsort(kind="stable")
            indexes, block_keys = indexes.take(sorting), block_keys.take(sorting)
        packed[block] = indexes
        return 1 + int(np.count_nonzero(block_keys[1:] != block_keys[:-1]))

    threads.run(pack, slices(0, len(keys), BLOCK))
    _sort(packed)
    # Cut at every BLOCK entries, moved back to where that entry's key first occurs.
    cut_keys = (packed[::BLOCK] >> index_bits) << index_bits
    cuts = sorted({*packed.searchsorted(cut_keys).tolist(), len(keys)})
    blocks = [slice(start, stop) for start, stop in pairwise(cuts)]
    distinct = threads.run(unpack, blocks)
    return packed, blocks, distinct


def _sort(values: Integers) -> None:
    """Sort in place. The array is split at medians until there is a part for each thread."""

    def halves(part: Integers) -> tuple[Integers, Integers]:
        middle = len(part) // 2
        part.partition(middle)
        return part[:middle], part[middle:]

    parts = [values]
    while len(parts[0]) > 4 * BLOCK and len(parts) < threads.thread_count():
        parts = list(chain.from_iterable(threads.run(halves, parts)))
    threads.run(np.ndarray.sort, parts)


@kernel
def _write_nodes(
    keys: Integers,
    sorting: Integers,
    start: int,
    stop: int,
    word_bits: int,
    node: int,
    first_node: int,
    words: Ids,
    offsets: Integers,
    indexes: Integers,
) -> None:
    """Write the distinct keys among keys[sorting[start:stop]] as nodes, numbered from `node`.

    `keys` and `sorting` are int64 (keys,). The outputs are `words`, int32 by node, and `offsets`
    by parent and `indexes` by key, both uint32 or int64. Indexes count from `first_node`.
    """
    previous = keys[sorting[start - 1]] if start else -1
    for at in range(start, stop):
        # Sorted order jumps about in both arrays, so prefetch to overlap the cache misses.
        ahead = sorting[min(at + _AHEAD, stop - 1)]
        prefetch(keys, ahead)
        prefetch(indexes, ahead)
        key = keys[sorting[at]]
        # A new parent's children start here, as do those of any childless parents before it.
        for parent in range((previous >> word_bits) + 1, (key >> word_bits) + 1):
            offsets[parent] = node
        node += key != previous
        words[node - 1] = key & ((1 << word_bits) - 1)
        indexes[sorting[at]] = node - 1 - first_node
        previous = key


def sum_counts(size: int, ngrams: Sequence[Ids], counts: Sequence[Integers | Floats]) -> Counts:
    """Counts over `size` ids, from each order's rows and their counts. Repeated rows add up.

    ngrams[n - 1] is int32 (rows, n), and counts[n - 1] has a count for each of those rows.
    """
    builder = TrieBuilder(size)
    for rows in ngrams[1:]:
        builder.add_rows([rows])
    trie = builder.trie
    largest_total = max(int(order_counts.sum()) for order_counts in counts)
    values = np.zeros(len(trie.words), index_type(largest_total))
    unigram_ids = ngrams[0][:, 0]
    for order, indexes in enumerate([unigram_ids, *builder.row_indexes], 1):
        np.add.at(values[trie.level(order)], indexes, counts[order - 1].astype(values.dtype))
    return Counts.of(trie, values)
