"""Choosing the codes for one order's probabilities or weights: exact ones, or quantised ones.

Every step is exact arithmetic, or sums in a fixed order, so that any machine makes the same file.
"""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Floats, Integers, slices
from ngramkit.engine.compiling.jit import kernel
from ngramkit.engine.layouts.packed import Coding
from ngramkit.engine.log_values import LOG_ZERO
from ngramkit.engine.workspace.workspace import Workspace

MAX_BITS = 16
_BLOCK = 1 << 20
_STEPS_PER_UNIT = 1 << 12  # Values are put in bins this fine before they are quantised.
_RANGE = 32  # Bins cover the log10 values from minus this up to this.
_ZERO_BIN = _RANGE * _STEPS_PER_UNIT
# Values that keep a code of their own. They have the bins after the others.
_EXACT = np.array([0, LOG_ZERO, -np.inf, np.nan], np.float32)
_FIRST_EXACT_BIN = 2 * _ZERO_BIN + 1
_ITERATIONS = 100


class Codebook(NamedTuple):
    coding: Coding
    entries: Integers  # uint32: the bits of float32s. Exact ones are in ascending order.
    code_of_bin: Integers | None = None  # uint16, if it is quantised.

    def codes(self, values: Floats) -> Integers:
        """int64: the code of each float32."""
        if self.code_of_bin is not None:
            return self.code_of_bin.take(_bins(values)).astype(np.int64)
        bits = values.view(np.uint32)
        if self.coding.has_codebook:
            return self.entries.searchsorted(bits).astype(np.int64)
        return bits.astype(np.int64) - int(self.entries[0])


def codebook_for(values: Floats, bits: int | None, workspace: Workspace) -> Codebook:
    """The smallest exact coding or, if that takes more than `bits`, a quantised one."""
    blocks = [values[block] for block in slices(0, len(values), _BLOCK)]
    most_entries = min(1 << (bits or MAX_BITS), max(len(values) // 4, 1 << (bits or 0)))
    distinct = _distinct(blocks, most_entries, workspace)
    if distinct is not None:
        return _with_entries(distinct if len(distinct) else np.zeros(1, np.uint32))
    if bits is not None:
        return _quantised(blocks, bits, workspace)
    least, most = int(values.view(np.uint32).min()), int(values.view(np.uint32).max())
    return Codebook(Coding((most - least).bit_length(), False), np.array([least], np.uint32))


def _distinct(blocks: list[Floats], most: int, workspace: Workspace) -> Integers | None:
    """The values' distinct bit patterns, or None if there are more than `most`."""

    def distinct_of(values: Floats) -> Integers:
        ascending = np.sort(values.view(np.uint32))
        return ascending.compress(np.append(True, ascending[1:] != ascending[:-1]))

    if blocks and len(distinct_of(blocks[0][: 4 * most])) > most:  # The usual case, found quickly.
        return None
    found: Integers = np.empty(0, np.uint32)
    for more in workspace.map(distinct_of, blocks):
        found = distinct_of(np.append(found, more).view(np.float32))
        if len(found) > most:
            return None
    return found


def _with_entries(entries: Integers, code_of_bin: Integers | None = None) -> Codebook:
    coding = Coding((len(entries) - 1).bit_length(), True)
    padded = np.pad(entries, (0, coding.codebook_size - len(entries)), "edge")
    return Codebook(coding, padded, code_of_bin)


def _quantised(blocks: list[Floats], bits: int, workspace: Workspace) -> Codebook:
    def histogram(values: Floats) -> Integers:
        return np.bincount(_bins(values), minlength=_FIRST_EXACT_BIN + len(_EXACT))

    counts = np.asarray(sum(workspace.map(histogram, blocks)))
    exact = np.flatnonzero(counts[_FIRST_EXACT_BIN:])
    used_bins = np.flatnonzero(counts[:_FIRST_EXACT_BIN])
    centres = _lloyd(used_bins, counts[used_bins], max((1 << bits) - len(exact), 1))
    code_of_bin = np.zeros(len(counts), np.uint16)
    code_of_bin[used_bins] = ((centres[1:] + centres[:-1]) / 2).searchsorted(used_bins)
    code_of_bin[_FIRST_EXACT_BIN + exact] = len(centres) + np.arange(len(exact))
    entries = np.append(((centres - _ZERO_BIN) / _STEPS_PER_UNIT).astype(np.float32), _EXACT[exact])
    return _with_entries(entries.view(np.uint32), code_of_bin)


def _lloyd(bins: Integers, counts: Integers, most: int) -> Floats:
    """Lloyd's algorithm (1982) on a histogram: each centre moves to the mean of what is nearest."""
    if len(bins) <= most:
        return bins.astype(np.float64)
    count_before = np.append(0, counts.cumsum())
    sum_before = np.append(0, (counts * bins).cumsum())
    # The best centres are denser where the values are, but less so than in proportion.
    density = np.sqrt(np.sqrt(counts)).cumsum()
    cuts = density.searchsorted(density[-1] * np.arange(1, most) / most)
    for _ in range(_ITERATIONS):
        bounds = np.unique(np.concatenate([[0], cuts, [len(bins)]]))
        centres: Floats = np.diff(sum_before[bounds]) / np.diff(count_before[bounds])
        cuts = bins.searchsorted((centres[1:] + centres[:-1]) / 2)
    return centres


@kernel
def _bins(values: Floats) -> Integers:
    """int64: the bin of each float32."""
    bins = np.empty(len(values), np.int64)
    for at in range(len(values)):
        value = np.float64(values[at])
        if value != 0 and value > -_RANGE:
            bins[at] = np.int64(min(value, _RANGE) * _STEPS_PER_UNIT + (_ZERO_BIN + 0.5))
        else:  # In the order of `_EXACT`. Anything below the range is as good as LOG_ZERO.
            exact = 0 if value == 0 else 3 if np.isnan(value) else 2 if value == -np.inf else 1
            bins[at] = _FIRST_EXACT_BIN + exact
    return bins
