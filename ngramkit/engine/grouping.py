"""Sums over groups, which NumPy does slowly or only while holding the GIL."""

import numpy as np

from ngramkit.engine.arrays import Floats, Integers, integer
from ngramkit.engine.intrinsics import prefetch
from ngramkit.engine.jit import kernel


@kernel
def owners(bounds: Integers) -> Integers:
    """The group of each member, where group i holds the members from bounds[i] to bounds[i + 1]."""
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
    sums = np.empty(size, np.float64)
    for group in range(size):
        sums[group] = 0
    for member in range(len(groups)):
        sums[np.uint64(groups[member])] += values[member]
    return sums


@kernel
def tally(counts: Integers, indexes: Integers) -> None:
    """Add one to counts[index] for each index."""
    for at in range(len(indexes)):
        prefetch(counts, indexes[min(at + 48, len(indexes) - 1)])
        counts[indexes[at]] += 1
