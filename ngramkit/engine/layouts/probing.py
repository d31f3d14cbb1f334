"""KenLM's probing layout: a hash table per order, with linear probing, read as it lies in its file.

An entry is a 64-bit hash of the n-gram, its probability, and below the top order its weight. The
hash cannot be undone, so n-grams can be looked up but not listed. A node above the unigrams is the
number of ids plus the offset of its entry in the file.
"""

from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers, frozen, integer
from ngramkit.engine.compiling.intrinsics import choose, load_eight, prefetch, store_eight
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.layouts.interface import BackoffRule
from ngramkit.engine.markers import NOT_FOUND

KEY_BYTES = 8
_KEY_MULTIPLIER = 8978948897894561157
_WORD_MULTIPLIER = 17894857484156487943 - 2**64  # As an int64.
_MURMUR_MULTIPLIER = 0xC6A4A7935BD1E995 - 2**64
_MAX_PROBES = 1 << 16  # A damaged table may have no empty entry to stop at.
_AHEAD = 32  # How many searches ahead to prefetch.


class Probing(NamedTuple):
    data: Bytes  # The whole file. At least eight bytes follow each value.
    # int64, a row per order: its table's offset, its number of entries, and the bytes in each.
    tables: Integers
    kenlm_ids: Ids  # By our id.
    rule: BackoffRule

    @staticmethod
    def of(data: Bytes, tables: Any, kenlm_ids: Ids, rule: BackoffRule) -> Probing:
        """With the exact types that kernels were compiled for."""
        return Probing(frozen(data), frozen(np.array(tables, np.int64)), frozen(kenlm_ids), rule)

    def __reduce__(self) -> tuple[Any, ...]:
        return Probing.of, tuple(self)

    # The layout's operations, which `interface.py` explains. They run only inside kernels.

    def order_of(self) -> int:
        return len(self.tables)

    def id_count(self) -> int:
        return len(self.kenlm_ids)

    def find_ngrams(self, length: int, nodes: Integers, suffixes: Integers, stream: Ids) -> None:
        _find(self, length, nodes, suffixes, stream)

    def log10_probability(self, node: int) -> float:
        return -abs(_float_at(self.data, _values_offset(self, node)))  # Its sign bit is a flag.

    def log10_backoff(self, node: int) -> float:
        return _float_at(self.data, _values_offset(self, node) + 4)

    def prefetch_probability(self, node: int) -> None:
        pass  # The search that found the node has fetched its entry.

    def prefetch_backoff(self, node: int) -> None:
        pass


@helper
def _float_at(data: Bytes, offset: int) -> float:
    return np.float64(np.uint32(load_eight(data, offset)).view(np.float32))


@helper
def _kenlm_id(layout: Probing, node: int) -> int:
    """That of a unigram. For any other node it is some id, so that callers need no branch."""
    return integer(layout.kenlm_ids[np.uint64(min(node, len(layout.kenlm_ids) - 1))])


@helper
def _values_offset(layout: Probing, node: int) -> int:
    unigram = layout.tables[0, 0] + _kenlm_id(layout, node) * layout.tables[0, 2]
    entry = node - len(layout.kenlm_ids)
    return integer(choose(entry < 0, unigram, entry + KEY_BYTES))


@helper
def _longer_key(suffix_key: int, first_word: int) -> int:
    return (suffix_key * _KEY_MULTIPLIER) ^ ((1 + first_word) * _WORD_MULTIPLIER)


@helper
def _home(key: int, entries: int, entry_bytes: int) -> int:
    return integer(np.uint64(key) % np.uint64(entries)) * entry_bytes


@helper
def _probe(data: Bytes, start: int, stop: int, step: int, offset: int, key: int) -> int:
    """The offset of the key's entry in the table from `start` to `stop`, or of an empty one."""
    for _ in range(_MAX_PROBES):
        found = load_eight(data, offset)
        if (found == key) | (found == 0):
            break
        offset = choose(offset + step == stop, start, offset + step)
    return offset


@helper
def _search(
    layout: Probing, length: int, nodes: Integers, suffixes: Integers, stream: Ids, work: Integers
) -> None:
    """All the keys are made first, so that each entry can be prefetched some searches ahead."""
    data, id_count, table = layout.data, len(layout.kenlm_ids), layout.tables[length - 1]
    start, entries, step = table[0], table[1], table[2]
    queries, keys, homes, count = work[0], work[1], work[2], np.uint64(0)
    for query in range(np.uint64(len(nodes))):  # The list grows without a branch.
        queries[count] = query
        count += np.uint64(nodes[query] >= 0)
    for at in range(count):
        suffix = suffixes[np.uint64(queries[at])]
        suffix_key = (
            _kenlm_id(layout, suffix) if length == 2 else load_eight(data, suffix - id_count)
        )
        first_word = _kenlm_id(layout, stream[np.uint64(queries[at] - length + 1)])
        keys[at] = _longer_key(suffix_key, first_word)
        homes[at] = start + _home(keys[at], entries, step)
        if at < _AHEAD:
            prefetch(data, homes[at])
    for at in range(count):
        prefetch(data, homes[at + np.uint64(_AHEAD)])
        prefetch(data, homes[at + np.uint64(_AHEAD)] + 3 * step)
        offset = _probe(data, start, start + entries * step, step, homes[at], keys[at])
        is_found = load_eight(data, offset) == keys[at]
        nodes[np.uint64(queries[at])] = choose(is_found, id_count + offset, NOT_FOUND)


@kernel
def _find(layout: Probing, length: int, nodes: Integers, suffixes: Integers, stream: Ids) -> None:
    _search(layout, length, nodes, suffixes, stream, np.empty((3, len(nodes) + _AHEAD), np.int64))


# Writing.


@kernel
def longer_keys(suffix_keys: Integers, first_words: Ids) -> Integers:
    """int64: n-grams' keys, from their suffixes' keys and KenLM's ids of their first words."""
    keys = np.empty(len(suffix_keys), np.int64)
    for at in range(len(keys)):
        keys[at] = _longer_key(suffix_keys[at], first_words[at])
    return keys


@kernel
def hash_table(keys: Integers, values: Floats, entries: int) -> Bytes:
    """The bytes of a table. `values` is float32 (keys, 1 or 2), and is copied bit for bit."""
    step = KEY_BYTES + 4 * values.shape[1]
    data = np.zeros(entries * step, np.uint8)
    fields, bits = data.view(np.uint32), values.view(np.uint32)
    for at in range(len(keys)):
        prefetch(data, _home(keys[min(at + _AHEAD, len(keys) - 1)], entries, step))
        offset = _probe(data, 0, len(data), step, _home(keys[at], entries, step), keys[at])
        store_eight(data, offset, keys[at])
        for column in range(bits.shape[1]):
            fields[(offset + KEY_BYTES) // 4 + column] = bits[at, column]
    return data


@helper
def _folded(value: int) -> int:
    return value ^ ((value >> 47) & 0x1FFFF)


@kernel
def word_hashes(text: Bytes, edges: Integers) -> Integers:
    """int64: Appleby's MurmurHash64A of each token, with the seed 0."""
    hashes = np.empty(len(edges) // 2, np.int64)
    for word in range(len(hashes)):
        at, stop = edges[2 * word], edges[2 * word + 1]
        mixed = (stop - at) * _MURMUR_MULTIPLIER
        while at + 8 <= stop:
            chunk = _folded(load_eight(text, at) * _MURMUR_MULTIPLIER) * _MURMUR_MULTIPLIER
            mixed = (mixed ^ chunk) * _MURMUR_MULTIPLIER
            at += 8
        if at < stop:
            mixed = (
                mixed ^ (load_eight(text, at) & ((1 << (8 * (stop - at))) - 1))
            ) * _MURMUR_MULTIPLIER
        hashes[word] = _folded(_folded(mixed) * _MURMUR_MULTIPLIER)
    return hashes
