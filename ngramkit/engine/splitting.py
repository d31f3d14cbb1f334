"""Bytes to the places of their tokens and lines, 64 bytes at a step."""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.arrays import Bytes, Integers
from ngramkit.engine.intrinsics import bytes_between, count_bits, lowest_bit
from ngramkit.engine.jit import helper, kernel

SPACE = 32  # As a gap, it stands for all ASCII white space.
NUL = 0  # The gap between tokens that may hold spaces.
NEWLINE = 10
BREAK = 255  # Ends a line that may hold newlines: UTF-8 never uses this byte.


class Tokens(NamedTuple):
    text: Bytes  # The input, padded so that eight bytes can be loaded from any token.
    edges: Integers  # Token i is text[edges[2 * i] : edges[2 * i + 1]].
    line_ends: Integers  # For each line, the number of tokens up to its end.


@helper
def _marks(text: Bytes, at: int, gap: int, line_end: int) -> tuple[int, int]:
    """Of the 64 bytes from `at`: those where a token starts or stops, and those that end lines."""
    ends = bytes_between(text, at, line_end, line_end)
    gaps = ends | bytes_between(text, at, gap, gap)
    before = at == 0 or text[at - 1] == gap or text[at - 1] == line_end
    if gap == SPACE:
        gaps |= bytes_between(text, at, 9, 13)
        before = before or 9 <= text[at - 1] <= 13
    return gaps ^ (gaps << 1 | before), ends


@kernel
def split(data: bytes, gap: int, line_end: int) -> Tokens:
    """Find the tokens of `data`, whose last line has no line end of its own."""
    size = len(data)
    text = np.empty(size + 64, np.uint8)
    for at in range(size):
        text[at] = data[at]
    for at in range(size, size + 64):
        text[at] = gap
    text[size] = line_end

    edge = line = 0
    for at in range(0, size + 1, 64):
        flips, ends = _marks(text, at, gap, line_end)
        edge += count_bits(flips)
        line += count_bits(ends)
    edges, line_ends = np.empty(edge, np.int64), np.empty(line, np.int64)

    edge = line = 0
    for at in range(0, size + 1, 64):
        flips, ends = _marks(text, at, gap, line_end)
        while ends:
            line_ends[line] = (edge + count_bits(flips & (ends ^ (ends - 1)))) >> 1
            line += 1
            ends &= ends - 1
        while flips:
            edges[edge] = at + lowest_bit(flips)
            edge += 1
            flips &= flips - 1
    return Tokens(text, edges, line_ends)
