"""Machine instructions that Numba lacks: prefetch, unaligned loads, SIMD comparisons, bit counts.

Only kernels and helpers can call them, and none checks bounds. Their code is in `llvm_code.py`.
"""

from typing import Any

from ngramkit.engine.compiling.jit import instruction


@instruction
def prefetch(array: Any, index: Any) -> None:
    """Start fetching `array[index]` into the cache. Any index is safe."""


@instruction
def load_eight(text: Any, index: Any) -> Any:
    """The uint8 `text[index : index + 8]` as one little-endian int64, at any alignment."""


@instruction
def store_eight(text: Any, index: Any, value: Any) -> None:
    """Write an int64 to `text[index : index + 8]`: the inverse of `load_eight`."""


@instruction
def bytes_between(text: Any, index: Any, low: Any, high: Any) -> Any:
    """A mask of the 64 bytes from `index`: bit i is set if low <= text[index + i] <= high."""


@instruction
def bytes_equal(data: Any, index: Any, value: Any) -> Any:
    """A mask of the COMPARED_BYTES from `index`: bit i is set if data[index + i] == value."""


@instruction
def lowest_bit(bits: Any) -> Any:
    """The position of the lowest set bit (count trailing zeros), or 64 if there is none."""


@instruction
def count_bits(bits: Any) -> Any:
    """The number of set bits (population count)."""


@instruction
def choose(condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` as a conditional move, so there is no branch to mispredict."""


@instruction
def scan(words: Any, index: Any, size: Any, word: Any) -> Any:
    """A mask of the `size` int32 words from `index`: bit i is set if words[index + i] == word.

    It covers at most SCAN words. The load is masked, so it reads nothing past the last of them.
    """
