"""Building the packed layout from a trie's tables, within a workspace's budget.

An order's keys need the packed indexes of their prefixes, so orders are packed from the lowest up.
Each is radix-partitioned by the top bits of its keys. A partition is then sorted and written alone.
"""

from collections.abc import Iterable

import numpy as np

from ngramkit.engine.array_types import Bytes, Ids, Integers, frozen, index_type, slices
from ngramkit.engine.arrays.groups import gather, group_indexes
from ngramkit.engine.arrays.radix_partition import RadixPartition
from ngramkit.engine.compiling.intrinsics import store_eight
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.layouts.packed import GROUP_BITS, TAG_BITS, Packed, Plan, Shape, descend_packed
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.packing.codebooks import Codebook, codebook_for
from ngramkit.engine.trie.trie import BLOCK
from ngramkit.engine.workspace.mapped_arrays import store
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import require
from ngramkit.system import progress

_PARTITION_BITS = 12  # A partition has 2 to this many buckets, or more if they would be too many.
_MAX_PARTITIONS_BITS = 15

Bits = tuple[int, int] | None  # For probabilities and for weights, or None to lose nothing.


def pack_tables(tables: Tables, bits: Bits, workspace: Workspace) -> Packed:
    trie = tables.trie
    books = []
    for order in range(1, trie.order + 1):
        widths = (
            bits if bits and order > 1 else (None, None)
        )  # The unigrams are few, and much used.
        values = tables.log10s[trie.level(order)], tables.backoffs[trie.level(order)]
        probabilities, weights = (
            codebook_for(*pair, workspace) for pair in zip(values, widths, strict=True)
        )
        books.append((probabilities, weights))
    plan = Plan.of(trie.sizes, [(first.coding, second.coding) for first, second in books])
    layout = Packed.of(
        plan,
        workspace.empty(plan.tag_bytes, np.uint8),
        workspace.empty(plan.record_bytes, np.uint8),
        workspace.empty(plan.directory_size, np.uint16),
        workspace.empty(plan.directory_size >> GROUP_BITS, np.int64),
        np.concatenate([book.entries for pair in books for book in pair]),
        tables.rule,
    )
    for block in slices(0, plan.tag_bytes, 1 << 20):  # Unigrams and padding have no tags.
        store(layout.tags[block], 0)
    packer = _Packer(tables, layout, books, workspace)
    indexes: Integers = frozen(np.arange(trie.sizes[0], dtype=np.uint32))
    with progress.task("Packing", len(trie.words)) as advance:
        packer.write_unigrams()
        for order in range(2, trie.order + 1):
            packer.write_order(order, indexes)
            if order < trie.order:
                indexes = packer.packed_indexes(order, indexes)
            advance(trie.sizes[order - 1])
    require(layout.has_sound_directory(), "these n-grams' keys are too uneven to be packed")
    return layout


class _Packer:
    """`prefix_indexes` has, for each n-gram of the order below in the trie, its packed index."""

    def __init__(
        self,
        tables: Tables,
        layout: Packed,
        books: list[tuple[Codebook, Codebook]],
        workspace: Workspace,
    ) -> None:
        self._tables, self._layout, self._books, self._workspace = tables, layout, books, workspace

    def write_unigrams(self) -> None:
        def records(block: slice) -> tuple[int, Bytes]:
            words = np.arange(block.start, block.stop)
            return self._records(1, block.start, np.zeros_like(words), words)

        self._store_records(1, map(records, slices(0, self._layout.shape(1).size, BLOCK)))

    def write_order(self, order: int, prefix_indexes: Integers) -> None:
        shape, workspace = self._layout.shape(order), self._workspace
        keys = self._keys(order, prefix_indexes)
        bucket_bits = shape.bucket_count.bit_length() - 1
        own_bits = max(min(bucket_bits, _PARTITION_BITS), bucket_bits - _MAX_PARTITIONS_BITS)
        low_bits, count = own_bits + TAG_BITS + shape.rest_bits, shape.bucket_count >> own_bits
        dtype = index_type(shape.size)

        def indexes_and_partitions(piece: slice) -> tuple[Integers, Ids]:
            indexes = frozen(np.arange(piece.start, piece.stop, dtype=dtype))
            return indexes, (keys[piece] >> low_bits).astype(np.int32)

        partition = RadixPartition(workspace, shape.size, dtype, count, indexes_and_partitions)
        first_nodes = shape.first_node + np.append(0, partition.sizes().cumsum())

        def records(number: int) -> tuple[int, Bytes]:
            indexes = partition.bucket(number)
            own_keys, sorting = _sorted(gather(keys, indexes) & ((1 << low_bits) - 1), low_bits)
            tops = own_keys >> shape.rest_bits
            store(
                self._layout.tags[first_nodes[number] : first_nodes[number + 1]],
                tops.astype(np.uint8),
            )
            sizes = np.bincount(tops >> TAG_BITS, minlength=1 << own_bits)
            starts = first_nodes[number] + sizes.cumsum() - sizes
            self._store_starts(shape.first_bucket + (number << own_bits), starts)
            return self._records(order, int(first_nodes[number]), own_keys, indexes, sorting)

        # The directory is padded with empty buckets, which a last partition may then overwrite.
        last_group = (shape.first_bucket + shape.bucket_count) >> GROUP_BITS
        self._store_starts(last_group << GROUP_BITS, np.full(1 << GROUP_BITS, first_nodes[-1]))
        self._store_records(order, workspace.map(records, range(count)))

    def packed_indexes(self, order: int, prefix_indexes: Integers) -> Integers:
        """For each n-gram of an order that has been written, in the trie's order, its index."""
        trie, layout = self._tables.trie, self._layout
        indexes = self._workspace.empty(
            layout.shape(order).size, index_type(layout.shape(order).size)
        )

        def look_up(contexts: slice) -> None:
            own, prefixes = self._prefixes(order, contexts, prefix_indexes)
            nodes = prefixes + layout.shape(order - 1).first_node
            descend_packed(layout, order - 1, nodes, trie.words[trie.children(contexts)].copy())
            store(indexes[own], nodes - layout.shape(order).first_node)

        self._workspace.run(look_up, trie.context_blocks(order))
        return indexes

    def _prefixes(
        self, order: int, contexts: slice, prefix_indexes: Integers
    ) -> tuple[slice, Integers]:
        """The children of some contexts, as a range within their order, and each one's prefix."""
        trie = self._tables.trie
        nodes, first, first_context = (
            trie.children(contexts),
            trie.level(order).start,
            trie.level(order - 1).start,
        )
        indexes = prefix_indexes[contexts.start - first_context : contexts.stop - first_context]
        prefixes = indexes.astype(np.int64).take(group_indexes(trie.bounds(contexts)))
        return slice(nodes.start - first, nodes.stop - first), prefixes

    def _keys(self, order: int, prefix_indexes: Integers) -> Integers:
        trie, shape = self._tables.trie, self._layout.shape(order)
        keys = self._workspace.empty(shape.size, np.int64)

        def scramble(contexts: slice) -> None:
            own, prefixes = self._prefixes(order, contexts, prefix_indexes)
            prefixes *= trie.sizes[0]
            prefixes += trie.words[trie.children(contexts)]
            prefixes *= shape.multiplier  # It wraps round, which the mask makes harmless.
            store(keys[own], prefixes & shape.key_mask)

        self._workspace.run(scramble, trie.context_blocks(order))
        return keys

    def _records(
        self,
        order: int,
        first_node: int,
        keys: Integers,
        indexes: Integers,
        sorting: Integers | slice = slice(None),
    ) -> tuple[int, Bytes]:
        """The bit at which some records start, and their bytes. `indexes` are the trie's."""
        tables, shape = self._tables, self._layout.shape(order)
        level, (probability_book, weight_book) = tables.trie.level(order), self._books[order - 1]
        probabilities = probability_book.codes(gather(tables.log10s[level], indexes))[sorting]
        weights = np.zeros_like(probabilities)
        if shape.weight_bits:
            weights = weight_book.codes(gather(tables.backoffs[level], indexes))[sorting]
        first_bit = shape.origin + first_node * shape.record_bits
        return first_bit, _bit_packed(shape, first_bit & 7, keys, probabilities, weights)

    def _store_starts(self, first_bucket: int, starts: Integers) -> None:
        layout = self._layout
        store(layout.directory[first_bucket:][: len(starts)], starts.astype(np.uint16))
        bases = starts[:: 1 << GROUP_BITS]
        store(layout.bases[first_bucket >> GROUP_BITS :][: len(bases)], bases)

    def _store_records(self, order: int, pieces: Iterable[tuple[int, Bytes]]) -> None:
        """Join the pieces, each of which shares its last byte with the next, and pad with zeros."""
        layout, records = self._layout, self._layout.records
        shared, end = 0, 0
        for first_bit, data in pieces:
            data[0] |= shared
            shared, end = int(data[-1]), (first_bit >> 3) + len(data)
            store(records[first_bit >> 3 : end], data)
        stop = len(records)
        if order < len(layout.shapes):
            following = layout.shape(order + 1)
            stop = (following.origin + following.first_node * following.record_bits) >> 3
        store(records[end:stop], 0)


def _sorted(keys: Integers, key_bits: int) -> tuple[Integers, Integers]:
    """The keys in order, and their argsort. With indexes packed in, a plain sort gives both."""
    index_bits = len(keys).bit_length()
    if key_bits + index_bits > 63:
        sorting = keys.argsort()
        return keys[sorting], sorting
    packed = (keys << index_bits) | np.arange(len(keys))
    packed.sort()
    return packed >> index_bits, packed & ((1 << index_bits) - 1)


@helper
def _append_bits(data: Bytes, bit: int, pending: int, value: int, width: int) -> tuple[int, int]:
    """Write a field. `pending` is the bits so far of its first byte, and then of the next's."""
    pending |= value << (bit & 7)
    store_eight(data, bit >> 3, pending)
    return bit + width, pending >> (((bit & 7) + width) & ~7)


@kernel
def _bit_packed(
    shape: Shape, bit: int, keys: Integers, probabilities: Integers, weights: Integers
) -> Bytes:
    """Records from int64 arrays, from this bit of the first byte on. The last byte is partial."""
    size = ((bit + len(keys) * shape.record_bits) >> 3) + 1
    data, pending = np.zeros(size + 8, np.uint8), 0
    for at in range(len(keys)):
        rest = keys[at] & ((1 << shape.rest_bits) - 1)
        bit, pending = _append_bits(data, bit, pending, rest, shape.rest_bits)
        bit, pending = _append_bits(data, bit, pending, probabilities[at], shape.probability_bits)
        bit, pending = _append_bits(data, bit, pending, weights[at], shape.weight_bits)
    return data[:size]
