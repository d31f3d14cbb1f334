"""Counts of a block's lines and characters. The reader waits for them, so they are vectorised."""

import numpy as np

from ngramkit.engine.array_types import Bytes, integer
from ngramkit.engine.compiling.intrinsics import bytes_between, count_bits
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.lexing.token_edges import NEWLINE, SPACE, TAB

_RETURN = 13  # White space is a space, or a byte from TAB to this.
_FIRST_CONTINUATION, _LAST_CONTINUATION = 0x80, 0xBF  # In UTF-8, they start no character.


@kernel
def count_newlines(data: bytes) -> int:
    text, count = np.frombuffer(data, np.uint8), 0
    whole = len(text) - len(text) % 64
    for at in range(0, whole, 64):
        count += count_bits(bytes_between(text, at, NEWLINE, NEWLINE))
    for at in range(whole, len(text)):
        count += text[at] == NEWLINE
    return count


@kernel
def count_characters(data: bytes) -> int:
    """The characters of the words, plus one per word, so that spacing makes no difference."""
    text, last = np.frombuffer(data, np.uint8), np.empty(64, np.uint8)
    whole = len(text) - len(text) % 64
    for at in range(64):
        last[at] = text[whole + at] if whole + at < len(text) else SPACE
    count = after_word = 0
    for at in range(0, whole + 64, 64):
        if at < whole:
            in_word, continuing = _masks(text, at)
        else:
            in_word, continuing = _masks(last, integer(0))
        word_starts = in_word & ~((in_word << 1) | after_word)
        count += count_bits(word_starts) + count_bits(in_word & ~continuing)
        after_word = (in_word >> 63) & 1
    return count


@helper
def _masks(text: Bytes, at: int) -> tuple[int, int]:
    """Of 64 bytes, those that are not white space, and those that continue a character."""
    spaces = bytes_between(text, at, SPACE, SPACE) | bytes_between(text, at, TAB, _RETURN)
    return ~spaces, bytes_between(text, at, _FIRST_CONTINUATION, _LAST_CONTINUATION)
