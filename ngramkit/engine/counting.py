"""A stream of padded sentences to a trie with counts.

A row is a place in the stream, standing for the words from there on. Rows are dealt into parts by
their first word, and each part is sorted alone. In sorted rows an n-gram is a run, and its count
is the run's length.
"""

from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine import threads
from ngramkit.engine.arrays import Bytes, Ids, Integers, frozen, index_type, integer, slices
from ngramkit.engine.intrinsics import prefetch
from ngramkit.engine.jit import kernel
from ngramkit.engine.trie import Trie

PART_ROWS = 1 << 15
KEY_BITS = 63
_AHEAD = 24


class Counts(NamedTuple):
    trie: Trie
    values: Integers  # By node. <s> alone is never predicted, so its count is 0.

    @staticmethod
    def of(trie: Trie, values: Integers) -> "Counts":
        return Counts(trie, frozen(values))

    def truncated(self, order: int) -> "Counts":
        return Counts(self.trie.truncated(order), self.values[: self.trie.starts[order]])

    def __reduce__(self) -> tuple[Any, ...]:
        return Counts.of, tuple(self)


def count_ngrams(stream: Ids, frequencies: Integers, order: int) -> Counts:
    """`frequencies` says how often each id is in the stream; the last three are the markers'."""
    size = len(frequencies)
    end = size - 3
    rows, parts = _deal(stream, frequencies, end) if order > 1 else (np.empty(0, np.uint32), [])
    shared = np.empty(len(rows), np.uint8)

    def sort(part: slice) -> Integers:
        return _sort_part(stream, rows[part], shared[part], order, end)

    found = np.array([[size] + [0] * (order - 1), *threads.run(sort, parts, "Counting")])
    starts = np.concatenate([[0], found.sum(axis=0).cumsum()])
    cursors = starts[:-1] + found.cumsum(axis=0)

    words = np.empty(starts[-1], np.int32)
    offsets = np.zeros(starts[-2] + 1, index_type(starts[-1]))
    counts = np.zeros(starts[-1], index_type(len(stream)))

    def write(index: int) -> None:
        part = parts[index]
        _write_part(stream, rows[part], shared[part], end, cursors[index], words, offsets, counts)

    threads.run(write, range(len(parts)), "Building")
    words[:size] = np.arange(size)
    counts[: size - 1] = frequencies[:-1]
    if order > 1:
        offsets[:size] = size + offsets[:size].cumsum(dtype=np.int64) - offsets[:size]
    offsets[-1] = starts[-1]
    return Counts.of(Trie.of(words, offsets, starts), counts)


def _deal(stream: Ids, frequencies: Integers, end: int) -> tuple[Integers, list[slice]]:
    """All rows, grouped into parts that each own a range of first words."""
    sizes = frequencies.astype(np.int64)
    sizes[end] = 0
    firsts = (sizes.cumsum() - sizes) // PART_ROWS
    part_of = np.cumsum(np.diff(firsts, prepend=0) > 0, dtype=np.int32)
    pieces = slices(0, len(stream), max(1 << 21, len(stream) >> 8))
    rows = np.empty(sizes.sum(), index_type(len(stream)))

    def deal(cursors: Integers, write: bool) -> None:
        def one(index: int) -> None:
            piece = pieces[index]
            _deal_piece(stream, piece.start, piece.stop, end, part_of, cursors[index], rows, write)

        threads.run(one, range(len(pieces)))

    dealt = np.zeros((len(pieces), part_of[-1] + 1), np.int64)
    deal(dealt, write=False)
    edges = np.concatenate([[0], dealt.sum(axis=0).cumsum()])
    deal(edges[:-1] + dealt.cumsum(axis=0) - dealt, write=True)
    return rows, [slice(a, b) for a, b in zip(edges, edges[1:], strict=False) if a < b]


@kernel
def _deal_piece(
    stream: Ids,
    start: int,
    stop: int,
    end: int,
    part_of: Ids,
    cursors: Integers,
    rows: Integers,
    write: bool,
) -> None:
    for row in range(start, stop):
        if stream[row] != end:
            part = part_of[stream[row]]
            if write:
                prefetch(rows, cursors[part] + 16)
                rows[cursors[part]] = row
            cursors[part] += 1


def _sort_part(stream: Ids, rows: Integers, shared: Bytes, order: int, end: int) -> Integers:
    """Sort rows in place, noting how many words each shares with the one before.

    Returns the number of distinct n-grams at each order from 2.
    """
    columns = np.empty((order, len(rows)), np.int32)
    _gather(stream, rows, end, columns)
    word_bits, place_bits = (end + 2).bit_length(), len(rows).bit_length()
    places = np.arange(len(rows))
    ranks = (columns[0] - columns[0].min()).astype(np.int64)
    keys, highest = np.empty_like(ranks), int(ranks.max())
    found = np.zeros(order, np.int64)
    shared[:] = 1
    for depth in range(1, order):
        # With a row's place packed under its key, NumPy's vectorised sort does an argsort's work.
        spare = place_bits if highest.bit_length() + word_bits + place_bits <= KEY_BITS else 0
        _pack(ranks, columns[depth], places, word_bits, spare, keys)
        if spare:
            keys.sort()
        else:
            sorting = keys.argsort()
            keys, places = keys[sorting], places[sorting]
        highest, found[depth] = _rank(keys, spare, columns[depth - 1], end, ranks, places, shared)
    rows[:] = rows[places]
    return found


@kernel
def _gather(stream: Ids, rows: Integers, end: int, columns: Ids) -> None:
    """columns[depth, place] is that word of that row; `</s>` repeats past a sentence's end."""
    for place in range(len(rows)):
        ahead = rows[min(place + _AHEAD, len(rows) - 1)]
        prefetch(stream, ahead)
        prefetch(stream, ahead + len(columns) - 1)
        at = integer(rows[place])
        for depth in range(len(columns)):
            word = stream[at]
            columns[depth, place] = word
            at += word != end


@kernel
def _pack(
    ranks: Integers, words: Ids, places: Integers, word_bits: int, spare: int, keys: Integers
) -> None:
    mask = (1 << spare) - 1
    for at in range(len(keys)):
        keys[at] = (ranks[at] << word_bits | words[places[at]]) << spare | places[at] & mask


@kernel
def _rank(
    keys: Integers,
    spare: int,
    words_before: Ids,
    end: int,
    ranks: Integers,
    places: Integers,
    shared: Bytes,
) -> tuple[int, int]:
    """Number the runs of equal keys. Returns the last number, and how many runs are n-grams."""
    rank = previous = -1
    ngrams = 0
    for at in range(len(keys)):
        key = keys[at] >> spare
        if spare:
            places[at] = keys[at] & (1 << spare) - 1
        new = key != previous
        rank += new
        ranks[at] = rank
        shared[at] += not new
        ngrams += new & (words_before[places[at]] != end)
        previous = key
    return rank, ngrams


@kernel
def _write_part(
    stream: Ids,
    rows: Integers,
    shared: Bytes,
    end: int,
    cursors: Integers,
    words: Ids,
    offsets: Integers,
    counts: Integers,
) -> None:
    """Append sorted rows' n-grams at each order's cursor. Unigrams get their number of children."""
    order = len(cursors)
    for place in range(len(rows)):
        ahead = rows[min(place + _AHEAD, len(rows) - 1)]
        prefetch(stream, ahead)
        prefetch(stream, ahead + order - 1)
        row = rows[place]
        offsets[stream[row]] += shared[place] == 1
        for depth in range(1, order):
            # Each write repeats harmlessly within a run, which spares a branch.
            word, new = stream[row + depth], depth >= shared[place]
            cursors[depth] += new
            node = cursors[depth] - 1
            words[node] = word
            counts[node] += 1
            if depth + 1 < order:
                offsets[node] += cursors[depth + 1] * new
            if word == end:
                break
