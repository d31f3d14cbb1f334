"""Segmented sums and gathers, which NumPy does slowly or only while holding the GIL.

Groups are given by their *bounds*, as the rows of a CSR matrix are: group i has the members from
bounds[i] to bounds[i + 1]. Usually a group is a context, and its members are its n-grams.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ngramkit.engine.array_types import Flags, Floats, Integers, integer
from ngramkit.engine.compiling.intrinsics import prefetch
from ngramkit.engine.compiling.jit import kernel

_AHEAD = 48  # How many values ahead to prefetch.


@kernel
def group_indexes(bounds: Integers) -> Integers:
    """int64 (members,): each member's group, from integer `bounds` of shape (groups + 1,)."""
    first = integer(bounds[0])
    groups = np.empty(bounds[-1] - first + 1, np.int64)
    for member in range(len(groups)):
        groups[member] = 0
    # Marking starts and carrying them forward needs no branch, unlike a loop over each group.
    for group in range(len(bounds)):
        groups[bounds[group] - first] = group
    current = 0
    for member in range(len(groups)):
        current = max(current, groups[member])
        groups[member] = current
    return groups[:-1]


@kernel
def group_sums(groups: Integers, values: Floats, size: int) -> Floats:
    """float64 (size,): each group's sum. `groups`, int64, and `values`, float64, are by member."""
    sums = np.empty(size, np.float64)
    for group in range(size):
        sums[group] = 0
    for member in range(len(groups)):
        sums[np.uint64(groups[member])] += values[member]
    return sums


@kernel
def raise_maxima(groups: Integers, values: Floats, maxima: Floats) -> None:
    """`np.maximum.at(maxima, groups, values)`. `groups` and `values` are by member."""
    for member in range(len(groups)):
        prefetch(maxima, groups[min(member + _AHEAD, len(groups) - 1)])
        group = np.uint64(groups[member])
        maxima[group] = np.maximum(maxima[group], values[member])


@kernel
def gather[Array: NDArray[Any]](values: Array, indexes: Integers) -> Array:
    """`values[indexes]`, for arrays of one dimension. Prefetching overlaps the cache misses."""
    found: Any = np.empty(len(indexes), values.dtype)
    for at in range(len(indexes)):
        prefetch(values, indexes[min(at + _AHEAD, len(indexes) - 1)])
        found[at] = values[indexes[at]]
    return found  # type: ignore[no-any-return]


@kernel
def scatter[Array: NDArray[Any]](target: Array, indexes: Integers, values: Array) -> None:
    """`target[indexes] = values`, with prefetching. Where an index repeats, the first one wins."""
    for at in range(len(indexes) - 1, -1, -1):
        prefetch(target, indexes[max(at - _AHEAD, 0)])
        target[np.uint64(indexes[at])] = values[at]


@kernel
def add_columns(
    bounds: Integers, rows: Integers, values: Floats, columns: Integers, times: Floats, sums: Floats
) -> None:
    """sums += matrix[:, columns] @ times, without the copy of those columns that SciPy makes.

    `bounds`, `rows` and `values` are the CSC matrix's indptr, indices and data. `times` has a
    factor for each of the `columns`, and `sums` has an entry for each row of the matrix.
    """
    for index in range(len(columns)):
        start = np.uint64(bounds[columns[index]])
        stop = np.uint64(bounds[columns[index] + 1])
        for at in range(start, stop):
            sums[np.uint64(rows[at])] += times[index] * values[at]


def runs(bounds: Integers, size: int, first: int = 0) -> list[slice]:
    """Cut the groups, numbered from `first`, into ranges that have about `size` members each.

    No group is split. A range has at most 4 * size groups, however many of them are empty.
    """
    group_count = len(bounds) - 1
    members = np.arange(int(bounds[0]), int(bounds[-1]), size, dtype=bounds.dtype)
    cuts_by_members = bounds.searchsorted(members).tolist()
    cuts_by_groups = range(0, group_count, 4 * size)
    cuts = sorted({*cuts_by_members, *cuts_by_groups, group_count})
    return [slice(first + start, first + stop) for start, stop in pairwise(cuts)]


class Contexts:
    """A range of whole contexts. It converts between values per n-gram and values per context."""

    def __init__(self, bounds: Integers) -> None:
        self._bounds, self._context_of = bounds, group_indexes(bounds)

    def followers(self) -> Floats:
        """For each context, how many distinct words follow it."""
        return np.diff(self._bounds).astype(np.float64)

    def by_context(self, values: Floats | Integers | Flags) -> Floats:
        """Given one value per n-gram, return the sum over each context's n-grams."""
        floats: Floats = np.require(values, np.float64, ["C", "W"])
        if floats.shape != self._context_of.shape:
            raise ValueError("there must be one value for each n-gram")
        return group_sums(self._context_of, floats, len(self._bounds) - 1)

    def by_ngram(self, values: Floats) -> Floats:
        """Given one value per context, repeat it for each of that context's n-grams."""
        return values.take(self._context_of, mode="clip")
