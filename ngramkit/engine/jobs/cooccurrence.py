"""Skip-gram counts: how often each word has each other word within a window."""

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers
from ngramkit.engine.compiling.intrinsics import prefetch
from ngramkit.engine.compiling.jit import kernel

SKIPPED, BOUNDARY = -1, -2  # In place of a word: a window passes over one, and stops at the other.
_AHEAD = 16  # How many positions ahead to prefetch.


@kernel
def neighbours(
    stream: Ids, positions: Integers, bounds: Integers, word_count: int, weights: Floats
) -> tuple[Integers, Ids, Floats]:
    """Some rows of a sparse matrix: their lengths, columns and float32 values.

    Row i is the word at positions[bounds[i] : bounds[i + 1]] of the stream, which starts and ends
    with a BOUNDARY. A neighbour at distance d adds weights[d - 1].
    """
    row_count = len(bounds) - 1
    capacity = min(2 * len(weights) * (bounds[-1] - bounds[0]), word_count * row_count) + 1
    lengths = np.empty(row_count, np.int64)
    columns, values = np.empty(capacity, np.int32), np.empty(capacity, np.float32)
    sums = np.empty(word_count, np.float64)  # One dense row, which stays in the cache.
    for word in range(word_count):
        sums[word] = 0
    size = 0
    for row in range(row_count):
        row_start = size
        for occurrence in range(bounds[row], bounds[row + 1]):
            prefetch(stream, positions[min(occurrence + _AHEAD, len(positions) - 1)])
            for step in (-1, 1):
                at = positions[occurrence]
                for weight in weights:
                    at += step
                    word = stream[at]
                    if word == BOUNDARY:
                        break
                    if word != SKIPPED:
                        columns[size] = word
                        size += sums[word] == 0
                        sums[word] += weight
        for entry in range(row_start, size):
            values[entry], sums[columns[entry]] = sums[columns[entry]], 0
        lengths[row] = size - row_start
    return lengths, columns[:size], values[:size]
