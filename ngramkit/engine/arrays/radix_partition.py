"""A radix partition: group values into buckets, so that each bucket can be worked on in cache.

In: values, each with the number of its bucket. Out: any one bucket's values, in their input order.

The input is cut into pieces, and a counting sort groups each piece by bucket, in the piece's own
slice of one long array. So the pieces can be done in parallel, and a bucket has one *fragment* in
each piece.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ngramkit.engine.array_types import Ids, Integers, slices
from ngramkit.engine.compiling.intrinsics import prefetch
from ngramkit.engine.compiling.jit import kernel
from ngramkit.engine.workspace.mapped_arrays import store
from ngramkit.engine.workspace.workspace import Workspace

PIECE = 1 << 19  # Values per piece, unless there are very many buckets.
COUNTING_BITS = 17  # `occurrences` works on 2 ** COUNTING_BITS counters at a time.
_LEAST_MEAN_FRAGMENT = 16


class RadixPartition:
    """`size` values of type `dtype`, grouped into `bucket_count` buckets.

    `values_and_buckets` takes a slice of the input, and returns its values and each one's bucket.
    """

    def __init__(
        self,
        workspace: Workspace,
        size: int,
        dtype: Any,
        bucket_count: int,
        values_and_buckets: Callable[[slice], tuple[Integers, Ids]],
    ) -> None:
        pieces = slices(0, size, max(PIECE, _LEAST_MEAN_FRAGMENT * bucket_count))
        values = workspace.empty(size, dtype)
        # Within piece p, bucket b runs from bounds[p, b] to bounds[p, b + 1].
        bounds = workspace.empty(len(pieces) * (bucket_count + 1), np.uint32)
        bounds = bounds.reshape(-1, bucket_count + 1)

        def group_piece(index: int) -> None:
            grouped, piece_bounds = _counting_sort(*values_and_buckets(pieces[index]), bucket_count)
            store(values[pieces[index]], grouped)
            store(bounds[index], piece_bounds)

        workspace.run(group_piece, range(len(pieces)))
        self._values, self._bounds = values, bounds
        self._piece_starts = np.array([piece.start for piece in pieces], np.int64)

    def sizes(self) -> Integers:
        """The number of values in each bucket."""
        bounds: Integers = self._bounds.sum(axis=0, dtype=np.int64)
        return np.diff(bounds)

    def bucket(self, number: int) -> Integers:
        """A bucket's values, copied into one int64 array."""
        return _join(self._values, self._fragments(number))

    def tally(self, number: int, counts: Integers, first: int) -> None:
        """Add 1 to counts[value - first] for each value of a bucket, without copying the bucket."""
        _tally(self._values, self._fragments(number), counts, first)

    def _fragments(self, number: int) -> Integers:
        """int64 (pieces, 2): where each of the bucket's fragments starts and stops."""
        fragments: Integers = self._piece_starts[:, None] + self._bounds[:, number : number + 2]
        return fragments


def occurrences(indexes: Integers, defaults: Integers, workspace: Workspace) -> Integers:
    """A histogram: entry i is how often i is among `indexes`, or defaults[i] if it never is.

    This computes Kneser-Ney's continuation counts. The indexes are first partitioned by their top
    bits, so that the counters of each bucket fit in cache.
    """
    low_bits = COUNTING_BITS
    blocks = slices(0, len(defaults), 1 << low_bits)

    def indexes_and_buckets(piece: slice) -> tuple[Integers, Ids]:
        return indexes[piece], (indexes[piece] >> low_bits).astype(np.int32)

    partition = RadixPartition(
        workspace, len(indexes), indexes.dtype, len(blocks), indexes_and_buckets
    )
    result = workspace.empty(len(defaults), defaults.dtype)

    def count(bucket: int) -> None:
        block = blocks[bucket]
        counts = np.zeros(block.stop - block.start, defaults.dtype)
        partition.tally(bucket, counts, block.start)
        store(result[block], counts + defaults[block] * (counts == 0))  # A branch-free `where`.

    workspace.run(count, range(len(blocks)))
    return result


@kernel
def _counting_sort(values: Integers, buckets: Ids, bucket_count: int) -> tuple[Integers, Integers]:
    """The values in stable order of bucket, and the buckets' bounds, uint64 (bucket_count + 1,).

    `values` is uint32 or int64, and `buckets` is int32, of the same length.
    """
    grouped = np.empty(len(values), values.dtype)
    # Bucket b is counted at b + 2, so that after the prefix sum it starts at cursors[b + 1].
    # Filling it moves that cursor to its end, and the cursors become the bounds with no more work.
    cursors = np.empty(bucket_count + 2, np.uint64)
    for at in range(len(cursors)):
        cursors[at] = 0
    for bucket in buckets:
        cursors[np.uint64(bucket + 2)] += np.uint64(1)
    for at in range(1, len(cursors)):
        cursors[at] += cursors[at - 1]
    for at in range(len(values)):
        slot = np.uint64(buckets[at] + 1)
        grouped[cursors[slot]] = values[at]
        cursors[slot] += np.uint64(1)
    return grouped, cursors[:-1]


@kernel
def _join(values: Integers, fragments: Integers) -> Integers:
    """int64: values[start:stop] for each row of `fragments`, int64 (pieces, 2), concatenated."""
    size = 0
    for start, stop in fragments:
        prefetch(values, start)  # The fragments lie far apart, so overlap their first cache misses.
        size += stop - start
    joined, size = np.empty(size, np.int64), 0
    for start, stop in fragments:
        for at in range(start, stop):
            joined[size] = values[at]
            size += 1
    return joined


@kernel
def _tally(values: Integers, fragments: Integers, counts: Integers, first: int) -> None:
    """Count the values in `fragments`, int64 (pieces, 2). The others are uint32 or int64."""
    for start, stop in fragments:
        for at in range(start, stop):
            counts[np.uint64(values[np.uint64(at)] - first)] += 1
