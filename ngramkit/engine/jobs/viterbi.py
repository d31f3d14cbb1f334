"""The Viterbi algorithm with a beam, for a hidden Markov model whose tag model is any n-gram model.

A hypothesis is the best path that ends in one *history*: its last order - 1 tags. Those are packed
as the digits of one integer, each a tag's id plus one, with the newest last.
"""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers, integer
from ngramkit.engine.compiling.jit import kernel
from ngramkit.engine.layouts.interface import Layout, id_count, order_of
from ngramkit.engine.log_values import LOG_ZERO
from ngramkit.engine.markers import NO_CONTEXT, markers_of
from ngramkit.engine.queries.batch_scores import score

_MEMO_BITS = 17
_MULTIPLIER = 0x2545F4914F6CDD1D  # An odd constant, for multiplicative hashing.


class Emissions(NamedTuple):
    """A sparse matrix in CSR form, with a row for each word or suffix and a column for each tag."""

    bounds: Integers  # int64 (rows + 1,)
    tags: Ids  # Ascending within a row.
    log10s: Floats  # float64: log10 P(word | tag), but for a constant in each row.


class Memo(NamedTuple):
    """A direct-mapped cache of the tag model's scores. It is for one thread at a time."""

    ngrams: Integers  # int64: packed as a history is. 0 is an empty slot.
    log10s: Floats

    @staticmethod
    def empty() -> Memo:
        return Memo(np.zeros(1 << _MEMO_BITS, np.int64), np.zeros(1 << _MEMO_BITS))


@kernel
def _transition(layout: Layout, ngram: int) -> float:
    """log10 P(tag | history). It is never below LOG_ZERO, so that every sentence has a path."""
    base, stream = id_count(layout) + 1, np.empty(order_of(layout) + 1, np.int32)
    for at in range(len(stream) - 1, -1, -1):
        stream[at] = ngram % base - 1 if ngram else NO_CONTEXT
        ngram //= base
    log10 = score(layout, stream)[0][-1]
    return float(log10) if log10 > LOG_ZERO else float(LOG_ZERO)


@kernel
def _doubled(lattice: Integers) -> Integers:
    larger = np.empty((2 * len(lattice), lattice.shape[1]), np.int64)
    for row in range(len(lattice)):
        for column in range(lattice.shape[1]):
            larger[row, column] = lattice[row, column]
    return larger


_HISTORY, _TAG, _PREVIOUS, _SCORE = range(4)  # The lattice's columns. A score is a float's bits.


@kernel
def best_tags(
    layout: Layout, emissions: Emissions, memo: Memo, rows: Ids, ends: Integers, log10_beam: float
) -> Ids:
    """int32 (tokens,): the likeliest tags. `rows` has each token's row of the `emissions`.

    `ends` is int64 (sentences,). Hypotheses more than `log10_beam` below the best are dropped.
    """
    markers, base = markers_of(id_count(layout)), id_count(layout) + 1
    history_count = integer(1)
    for _ in range(order_of(layout) - 1):
        history_count *= base
    tags = np.empty(len(rows), np.int32)
    lattice: Integers = np.empty((256, 4), np.int64)
    for sentence in range(len(ends)):
        start, end = ends[sentence - 1] if sentence else 0, ends[sentence]
        lattice[0, _HISTORY], lattice[0, _SCORE] = (markers.begin + 1) % history_count, 0
        low, high, best, winner = 0, 1, 0.0, 0  # The last token's hypotheses are from low to high.
        for at in range(start, end + 1):  # The last turn is for </s>.
            first = emissions.bounds[rows[at]] if at < end else 0
            stop = emissions.bounds[rows[at] + 1] if at < end else 1
            while high + (high - low) * (stop - first) > len(lattice):
                lattice = _doubled(lattice)
            floor, best, size = best - log10_beam, -np.inf, high
            for entry in range(first, stop):
                tag = integer(emissions.tags[entry]) if at < end else markers.end
                emission = emissions.log10s[entry] if at < end else 0.0
                for previous in range(low, high):
                    total = np.int64(lattice[previous, _SCORE]).view(np.float64)
                    if total < floor:
                        continue
                    ngram = lattice[previous, _HISTORY] * base + tag + 1
                    slot = np.uint64(ngram * _MULTIPLIER) >> np.uint64(64 - _MEMO_BITS)
                    if memo.ngrams[slot] != ngram:
                        memo.ngrams[slot], memo.log10s[slot] = ngram, _transition(layout, ngram)
                    total += memo.log10s[slot] + emission
                    # Hypotheses are in order of their newest tags, so equal histories are adjacent.
                    history = ngram % history_count
                    if size == high or lattice[size - 1, _HISTORY] != history:
                        size += 1
                    elif total <= np.int64(lattice[size - 1, _SCORE]).view(np.float64):
                        continue
                    row = size - 1
                    lattice[row, _HISTORY], lattice[row, _TAG] = history, tag
                    lattice[row, _PREVIOUS] = previous
                    lattice[row, _SCORE] = np.float64(total).view(np.int64)
                    if total > best:
                        best, winner = total, row
            low, high = high, size
        for at in range(end - 1, start - 1, -1):
            winner = lattice[winner, _PREVIOUS]
            tags[at] = lattice[winner, _TAG]
    return tags
