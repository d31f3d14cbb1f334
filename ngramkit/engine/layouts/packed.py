"""The packed layout: an exact hash table with no empty slots, in records of a few bytes.

An n-gram's *key* is (its prefix's index in the order below) * ids + (its last word), times an odd
number, modulo 2 to the key's width. That scrambles the keys evenly, and can be undone. An order's
n-grams are sorted by key. The key's top bits choose a *bucket* of four to eight n-grams, whose
start is in the `directory`. Its next eight bits are its *tag*, so that one vector comparison of
`tags` searches a bucket. A *record* is the rest of the key, a probability and a weight, packed bit
by bit. So a look-up waits on memory three times at any order, and its values come with it.

A value is stored as a *code*: an index into a codebook of float32s, or else the float's own bits
less those of the order's least.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Bytes, Flags, Floats, Ids, Integers, frozen, integer, slices
from ngramkit.engine.arrays.bit_fields import bits_at
from ngramkit.engine.compiling.intrinsics import (
    bytes_equal,
    choose,
    lowest_bit,
    prefetch,
)
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.compiling.vector_sizes import COMPARED_BYTES
from ngramkit.engine.layouts.interface import BackoffRule
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.errors import require
from ngramkit.system import threads

GROUP_BITS = 10  # The directory has 16 bits of each start, and `bases` all of every 1,024th.
TAG_BITS = 8
_BUCKET = 8  # The most n-grams per bucket, on average.
_GOLDEN = 0x9E3779B97F4A7C15  # 2 ** 64 over the golden ratio, whose multiples spread best.
_BATCH = 256  # Searches that advance together.
_SEVERAL = -2  # In place of a node, where more than one of a bucket may have a key.
_DAMAGED = "the packed tables are damaged; restore or remake them"


class Coding(NamedTuple):
    """How one order's probabilities, or its weights, are stored."""

    bits: int
    has_codebook: bool

    @property
    def codebook_size(self) -> int:
        return 1 << self.bits if self.has_codebook else 1  # The one entry is the least value.


class Shape(NamedTuple):
    """Where one order is in the arrays, and how wide its fields are."""

    first_node: int
    size: int
    multiplier: int
    key_mask: int
    first_bucket: int
    bucket_count: int
    origin: int  # A node's record starts at the bit origin + node * record_bits.
    record_bits: int
    rest_bits: int
    probability_bits: int
    probability_book: int  # Where its codebook starts.
    probability_indexes: int  # A mask of the code's bits that index the codebook: all, or none.
    weight_bits: int
    weight_book: int
    weight_indexes: int


class Plan(NamedTuple):
    """Every order's shape and each array's length, which follow from the sizes and the codings."""

    shapes: list[Shape]
    node_shift: int  # Each order's first node is a multiple of 2 to this.
    tag_bytes: int
    record_bytes: int
    directory_size: int
    codebook_size: int

    @staticmethod
    def of(sizes: Sequence[int], codings: Sequence[tuple[Coding, Coding]]) -> Plan:
        node_shift = max(sum(sizes).bit_length() - 12, 0)
        shapes = []
        node = bit = bucket = book = 0
        for order, (size, (probability, weight)) in enumerate(zip(sizes, codings, strict=True), 1):
            key_bits = max(sizes[order - 2] * sizes[0] - 1, 0).bit_length() if order > 1 else 0
            require(key_bits <= 56, "one order's n-grams times the words must be under 2**56")
            bucket_bits = (max(size - 1, 0) // _BUCKET).bit_length() if order > 1 else 0
            key_bits = max(key_bits, bucket_bits + TAG_BITS)
            rest_bits = key_bits - bucket_bits - TAG_BITS
            record_bits = rest_bits + probability.bits + weight.bits
            weight_book = book + probability.codebook_size
            shapes.append(
                Shape(
                    first_node=node,
                    size=size,
                    multiplier=(_GOLDEN >> (64 - key_bits)) | 1,
                    key_mask=(1 << key_bits) - 1,
                    first_bucket=bucket,
                    bucket_count=1 << bucket_bits if order > 1 else 0,
                    origin=bit - node * record_bits,
                    record_bits=record_bits,
                    rest_bits=rest_bits,
                    probability_bits=probability.bits,
                    probability_book=book,
                    probability_indexes=probability.codebook_size - 1,
                    weight_bits=weight.bits,
                    weight_book=weight_book,
                    weight_indexes=weight.codebook_size - 1,
                )
            )
            slots = _rounded_up(size + 1, 1 << node_shift)  # An empty bucket reads one too many.
            node += slots
            bit += _rounded_up(slots * record_bits, 8)
            bucket += _rounded_up(shapes[-1].bucket_count + 1, 1 << GROUP_BITS) if order > 1 else 0
            book = weight_book + weight.codebook_size
        return Plan(shapes, node_shift, node + COMPARED_BYTES, bit // 8 + 8, bucket, book)


class Packed(NamedTuple):
    tags: Bytes  # By node.
    records: Bytes
    directory: Integers  # uint16, by bucket: the low bits of its first node.
    bases: Integers  # int64, by group of buckets: its first node.
    codebooks: Integers  # uint32: the bits of float32s.
    shapes: Integers  # int64: a `Shape` per order.
    levels: Bytes  # By node >> node_shift: the node's order, less 1.
    node_shift: int
    rule: BackoffRule

    @staticmethod
    def of(
        plan: Plan,
        tags: Bytes,
        records: Bytes,
        directory: Integers,
        bases: Integers,
        codebooks: Integers,
        rule: BackoffRule,
    ) -> Packed:
        """With the exact types that kernels were compiled for."""
        steps = [(shape.size >> plan.node_shift) + 1 for shape in plan.shapes]
        levels = np.arange(len(steps), dtype=np.uint8).repeat(steps)
        arrays = tags, records, directory, bases, codebooks, np.array(plan.shapes, np.int64), levels
        return _packed(*arrays, plan.node_shift, rule)

    def shape(self, order: int) -> Shape:
        return Shape(*self.shapes[order - 1].tolist())

    @property
    def sizes(self) -> list[int]:
        return [self.shape(order).size for order in range(1, len(self.shapes) + 1)]

    @property
    def node_count(self) -> int:
        return len(self.levels) << self.node_shift

    def nodes(self, order: int) -> slice:
        shape = self.shape(order)
        return slice(shape.first_node, shape.first_node + shape.size)

    def has_sound_directory(self) -> bool:
        """Whether each order's buckets follow each other, and together hold just its nodes."""
        for order in range(2, len(self.shapes) + 1):
            shape, nodes = self.shape(order), self.nodes(order)
            starts = self.directory[shape.first_bucket :][: shape.bucket_count + 1]
            groups = np.arange(0, shape.bucket_count, 1 << GROUP_BITS)
            bounds = np.append(self.bases[(shape.first_bucket + groups) >> GROUP_BITS], nodes.stop)
            group_sizes = np.diff(starts).reshape(len(groups), -1).sum(axis=1, dtype=np.int64)
            if not (
                bounds[0] == nodes.start
                and np.array_equal(group_sizes, np.diff(bounds))
                and group_sizes.max() < 1 << 16
                and np.array_equal(starts[groups], bounds[:-1] & 0xFFFF)
            ):
                return False
        return True

    def bucket_ranges(self, order: int) -> list[slice]:
        """An order's buckets, in ranges whose n-grams fit in a core's cache."""
        return slices(0, self.shape(order).bucket_count, 8 << GROUP_BITS)

    def prefixes_and_words(self, order: int, buckets: slice) -> tuple[Integers, Ids]:
        """For the n-grams in a range of buckets: their prefixes' indexes, and their last words."""
        shape = self.shape(order)
        inverse = pow(shape.multiplier, -1, shape.key_mask + 1)
        prefixes, words = _unscrambled(self, order - 1, buckets.start, buckets.stop, inverse)
        require(prefixes.max(initial=-1) < self.shape(order - 1).size, _DAMAGED)
        return prefixes, words

    def values(self, order: int) -> tuple[Floats, Floats]:
        """float32: the log10 probabilities and back-off weights of an order's nodes."""
        return _values(self, self.nodes(order).start, self.nodes(order).stop)

    def suffix_levels(self) -> Iterator[tuple[slice, Integers, Flags]]:
        """For each order: its nodes, their suffixes, and which can change no later score."""
        suffixes = np.full(self.shape(1).size, NOT_FOUND)
        for order in range(1, len(self.shapes)):
            is_redundant = self.values(order)[1] == 0
            longer_suffixes = self._next_suffixes(order, suffixes, is_redundant)
            yield self.nodes(order), suffixes, is_redundant
            suffixes = longer_suffixes
        yield self.nodes(len(self.shapes)), suffixes, np.ones(len(suffixes), np.bool_)

    def words_of(self, node: int) -> list[int]:
        words: list[int] = []
        for order in range(int(self.levels[node >> self.node_shift]) + 1, 1, -1):
            shape = self.shape(order)
            require(node < self.nodes(order).stop, "this state is not one of this model's")
            groups = self.bases[shape.first_bucket >> GROUP_BITS :]
            groups = groups[: max(shape.bucket_count >> GROUP_BITS, 1)]
            group = int(groups.searchsorted(node, "right")) - 1
            buckets = slice(group << GROUP_BITS, min((group + 1) << GROUP_BITS, shape.bucket_count))
            prefixes, last_words = self.prefixes_and_words(order, buckets)
            at = node - int(groups[group])
            words.append(int(last_words[at]))
            node = self.shape(order - 1).first_node + int(prefixes[at])
        require(node < self.shape(1).size, "this state is not one of this model's")
        return [node, *words[::-1]]

    def _next_suffixes(self, order: int, suffixes: Integers, is_childless: Flags) -> Integers:
        """The next order's suffixes, from this one's. It also clears each prefix's flag."""

        def link(buckets: slice) -> Integers:
            prefixes, words = self.prefixes_and_words(order + 1, buckets)
            is_childless[prefixes] = False
            if order == 1:
                return words.astype(np.int64)
            nodes = suffixes.take(prefixes)
            descend_packed(self, order - 1, nodes, words)
            require(nodes.min(initial=0) != NOT_FOUND, _DAMAGED)
            return nodes

        return np.concatenate(threads.run(link, self.bucket_ranges(order + 1)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _packed, tuple(self)

    # The layout's operations, which `interface.py` explains.

    def order_of(self) -> int:
        return len(self.shapes)

    def id_count(self) -> int:
        return _shape(self, 0).size

    def find_ngrams(self, length: int, nodes: Integers, suffixes: Integers, stream: Ids) -> None:
        descend_packed(self, length - 1, nodes, stream)

    def find_children(self, nodes: Integers, words: Ids) -> None:
        for level in range(len(self.shapes) - 1, 0, -1):  # So that no child is searched from again.
            descend_packed(self, level, nodes, words)

    def find_child(self, node: int, word: int) -> int:
        level = _level_of(self, node) + 1
        shape = _shape(self, level)
        key = _key(self, shape, node - _shape(self, level - 1).first_node, word)
        low, size = _bucket(self, _bucket_of(shape, key))
        return _search(self, shape, low, size, key)

    def log10_probability(self, node: int) -> float:
        return np.float64(_probability(self, node))

    def log10_backoff(self, node: int) -> float:
        return np.float64(_weight(self, node))

    def prefetch_probability(self, node: int) -> None:
        pass  # The search that found the node has fetched its record.

    def prefetch_backoff(self, node: int) -> None:
        pass

    def ngram_length(self, node: int) -> int:
        return _level_of(self, node) + 1

    def context_count(self) -> int:
        return integer(self.shapes[len(self.shapes) - 1, 0])

    def prefetch_context(self, node: int) -> None:
        if node >= 0:
            _prefetch_record(self, _shape(self, _level_of(self, node)), node)

    def prefetch_search(self, node: int, word: int) -> None:
        if word != NOT_FOUND:
            level = _level_of(self, node) + 1
            shape = _shape(self, level)
            key = _key(self, shape, node - _shape(self, level - 1).first_node, word)
            low, size = _bucket(self, _bucket_of(shape, key))
            prefetch(self.tags, low)
            _prefetch_record(self, shape, low)
            _prefetch_record(self, shape, low + size)


def _packed(*fields: Any) -> Packed:
    return Packed(*(frozen(each) if isinstance(each, np.ndarray) else each for each in fields))  # type: ignore[arg-type]


def _rounded_up(number: int, step: int) -> int:
    return -(-number // step) * step


@helper
def _level_of(layout: Packed, node: int) -> int:
    return integer(layout.levels[np.uint64(node >> layout.node_shift)])


@helper
def _shape(layout: Packed, level: int) -> Shape:
    """The shape of order level + 1. LLVM drops the loads of the fields that go unused."""
    s, at = layout.shapes, np.uint64(level)
    return Shape(
        s[at, 0], s[at, 1], s[at, 2], s[at, 3], s[at, 4], s[at, 5], s[at, 6], s[at, 7],
        s[at, 8], s[at, 9], s[at, 10], s[at, 11], s[at, 12], s[at, 13], s[at, 14],
    )  # fmt: skip


@helper
def _decoded(codebooks: Integers, book: int, indexes: int, code: int) -> np.float32:
    """Both kinds of code, with no branch: a codebook's entry, plus what is not an index."""
    bits = codebooks[np.uint64(book + (code & indexes))] + (code & ~indexes)
    return np.uint32(bits).view(np.float32)


@helper
def _probability(layout: Packed, node: int) -> np.float32:
    shape = _shape(layout, _level_of(layout, node))
    bit = shape.origin + node * shape.record_bits + shape.rest_bits
    code = bits_at(layout.records, bit, shape.probability_bits)
    return _decoded(layout.codebooks, shape.probability_book, shape.probability_indexes, code)


@helper
def _weight(layout: Packed, node: int) -> np.float32:
    shape = _shape(layout, _level_of(layout, node))
    bit = shape.origin + (node + 1) * shape.record_bits - shape.weight_bits
    code = bits_at(layout.records, bit, shape.weight_bits)
    return _decoded(layout.codebooks, shape.weight_book, shape.weight_indexes, code)


@helper
def _key(layout: Packed, shape: Shape, prefix_index: int, word: int) -> int:
    return ((prefix_index * _shape(layout, 0).size + word) * shape.multiplier) & shape.key_mask


@helper
def _bucket(layout: Packed, bucket: int) -> tuple[int, int]:
    """A bucket's first node, and how many it has."""
    base = layout.bases[np.uint64(bucket >> GROUP_BITS)]
    start = integer(layout.directory[np.uint64(bucket)])
    stop = integer(layout.directory[np.uint64(bucket + 1)])
    return base + ((start - base) & 0xFFFF), (stop - start) & 0xFFFF


@helper
def _bucket_of(shape: Shape, key: int) -> int:
    return shape.first_bucket + (key >> (shape.rest_bits + TAG_BITS))


@helper
def _prefetch_record(layout: Packed, shape: Shape, node: int) -> None:
    prefetch(layout.records, (shape.origin + node * shape.record_bits) >> 3)


@helper
def _tagged(layout: Packed, shape: Shape, low: int, size: int, key: int) -> int:
    """A mask of the first nodes of a bucket: bit i is set if node low + i has the key's tag."""
    equal: int = bytes_equal(layout.tags, low, np.uint8(key >> shape.rest_bits))
    return equal & ((1 << min(size, COMPARED_BYTES)) - 1)


@helper
def _has_rest(layout: Packed, shape: Shape, node: int, key: int) -> bool:
    rest = bits_at(layout.records, shape.origin + node * shape.record_bits, shape.rest_bits)
    return rest == key & ((1 << shape.rest_bits) - 1)


@helper
def _search(layout: Packed, shape: Shape, low: int, size: int, key: int) -> int:
    """The node with this key in a bucket, or NOT_FOUND."""
    for first in range(low, low + size, COMPARED_BYTES):
        candidates = _tagged(layout, shape, first, low + size - first, key)
        while candidates:
            node: int = first + lowest_bit(candidates)
            if _has_rest(layout, shape, node, key):
                return node
            candidates &= candidates - 1
    return NOT_FOUND


@helper
def _only_tagged(layout: Packed, shape: Shape, low: int, size: int, key: int) -> int:
    """The only node of a bucket that can have the key; or NOT_FOUND, or _SEVERAL."""
    candidates = _tagged(layout, shape, low, size, key)
    node = choose(candidates != 0, low + lowest_bit(candidates), NOT_FOUND)
    return integer(
        choose(((candidates & (candidates - 1)) != 0) | (size > COMPARED_BYTES), _SEVERAL, node)
    )


@helper
def _descend(layout: Packed, level: int, nodes: Integers, words: Ids, work: Integers) -> None:
    """Each pass asks for the memory that the next one reads, so that the waits overlap."""
    shape, first_prefix = _shape(layout, level), _shape(layout, level - 1).first_node
    prefix_count = np.uint64(shape.first_node - first_prefix)
    queries, keys, lows, sizes, guesses = work[0], work[1], work[2], work[3], work[4]
    count = np.uint64(0)
    for query in range(np.uint64(len(nodes))):  # The list grows without a branch.
        queries[count] = query
        count += np.uint64(np.uint64(nodes[query] - first_prefix) < prefix_count)
    for at in range(count):
        index = np.uint64(queries[at])
        key = _key(layout, shape, nodes[index] - first_prefix, words[index])
        keys[at] = key
        prefetch(layout.directory, _bucket_of(shape, key))
    for at in range(count):
        low, size = _bucket(layout, _bucket_of(shape, keys[at]))
        lows[at], sizes[at] = low, size
        prefetch(layout.tags, low)
        prefetch(layout.tags, low + COMPARED_BYTES - 1)
    for at in range(count):
        node = _only_tagged(layout, shape, lows[at], sizes[at], keys[at])
        guesses[at] = node
        _prefetch_record(
            layout, shape, max(choose(node == _SEVERAL, lows[at], node), shape.first_node)
        )
    for at in range(count):
        node = guesses[at]
        if node == _SEVERAL:
            node = _search(layout, shape, lows[at], sizes[at], keys[at])
        has_rest = _has_rest(layout, shape, max(node, shape.first_node), keys[at])
        nodes[np.uint64(queries[at])] = choose(has_rest, node, NOT_FOUND)


@kernel
def descend_packed(layout: Packed, level: int, nodes: Integers, words: Ids) -> None:
    """Replace each node of order `level` with its child by the matching word, or with NOT_FOUND.

    `nodes` is int64 (queries,), and `words` int32. Nodes of other orders are left as they are.
    """
    work = np.empty((5, min(len(nodes), _BATCH) + 1), np.int64)
    for first in range(0, len(nodes), _BATCH):
        _descend(layout, level, nodes[first : first + _BATCH], words[first : first + _BATCH], work)


@kernel
def _unscrambled(
    layout: Packed, level: int, first: int, stop: int, inverse: int
) -> tuple[Integers, Ids]:
    """int64 prefix indexes and int32 words, for the nodes of the buckets from `first` to `stop`."""
    shape, id_count = _shape(layout, level), _shape(layout, 0).size
    first_node, _ = _bucket(layout, shape.first_bucket + first)
    low, size = _bucket(layout, shape.first_bucket + stop - 1)
    prefixes = np.empty(low + size - first_node, np.int64)
    words = np.empty(len(prefixes), np.int32)
    for bucket in range(first, stop):
        low, size = _bucket(layout, shape.first_bucket + bucket)
        for node in range(low, low + size):
            rest = bits_at(layout.records, shape.origin + node * shape.record_bits, shape.rest_bits)
            top = (bucket << TAG_BITS) | layout.tags[node]
            key = (((top << shape.rest_bits) | rest) * inverse) & shape.key_mask
            prefixes[node - first_node], words[node - first_node] = divmod(key, id_count)
    return prefixes, words


@kernel
def _values(layout: Packed, first: int, stop: int) -> tuple[Floats, Floats]:
    log10s, backoffs = np.empty(stop - first, np.float32), np.empty(stop - first, np.float32)
    for node in range(first, stop):
        log10s[node - first], backoffs[node - first] = (
            _probability(layout, node),
            _weight(layout, node),
        )
    return log10s, backoffs
