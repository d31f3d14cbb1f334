"""Array types, and the conversions that keep each kernel to few compiled signatures.

Numba compiles a kernel again for each new combination of dtypes and of read-only flags.

Kernels often index with `np.uint64(i)`. That spares the test for a negative index, which Numba
otherwise makes at every access.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ids = NDArray[np.int32]
Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]


# Inside a kernel, this widens a number or a flag to a signed 64-bit integer.
integer: Callable[[Any], int] = np.int64  # type: ignore[assignment]

WIDE_FROM = 2**32  # The smallest index or count that needs eight bytes.


def frozen[Array: NDArray[Any]](array: Array) -> Array:
    """A read-only view, which to Numba is the same type as an array mapped from a file."""
    view = array.view()
    view.flags.writeable = False
    return view


def index_type(largest: int) -> type[np.uint32] | type[np.int64]:
    """Four bytes for indexes and counts where they suffice, eight where they do not."""
    return np.uint32 if largest < WIDE_FROM else np.int64


def slices(start: int, stop: int, size: int) -> list[slice]:
    """The range from `start` to `stop`, cut into slices of `size`. The last may be shorter."""
    return [slice(at, min(at + size, stop)) for at in range(start, stop, size)]
