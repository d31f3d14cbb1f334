"""Reading fields that are packed bit by bit, from the lowest bit up."""

import numpy as np

from ngramkit.engine.array_types import Bytes, Integers
from ngramkit.engine.compiling.intrinsics import load_eight
from ngramkit.engine.compiling.jit import helper, kernel


@helper
def bits_at(data: Bytes, bit: int, width: int) -> int:
    """A field of up to 56 bits. Eight bytes must follow its first one."""
    field: int = (load_eight(data, bit >> 3) >> (bit & 7)) & ((1 << width) - 1)
    return field


@kernel
def column(data: Bytes, first_bit: int, width: int, stride: int, count: int) -> Integers:
    """int64 (count,): the same field of each of some records, which are `stride` bits long."""
    values = np.empty(count, np.int64)
    for record in range(count):
        values[record] = bits_at(data, first_bit + record * stride, width)
    return values
