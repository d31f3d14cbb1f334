"""Text as an array of code points, with the table of their classes that `prose`'s kernels read."""

import sys
from functools import cache

import numpy as np

from ngramkit.engine.prose import characters
from ngramkit.engine.prose.characters import Classes, CodePoints
from ngramkit.text.unicode_patterns import UNSPACED, unicode_pattern

# Unicode's sentence terminals, less Burmese's comma and the leader dot, plus Tibetan's stop.
NON_ASCII_STOP = r"[[\p{Sentence_Terminal}\u0f0d\u0f0e]--[.!?\u104a\u2024]]"
_CODEC = "utf-32-le" if sys.byteorder == "little" else "utf-32-be"
_SMALLEST_TABLE = 1 << 14


def code_points(text: str, unspaced: str = UNSPACED) -> tuple[CodePoints, Classes]:
    """The text, and a table that covers its characters. `unspaced` is a set of them, as a regex."""
    codes = np.frombuffer(text.encode(_CODEC, "surrogatepass"), np.uint32)
    if text.isascii():
        return codes, _ascii_classes()
    size = max(1 << int(codes.max()).bit_length(), _SMALLEST_TABLE)
    return codes, _classes(min(size, sys.maxunicode + 1), unspaced)


def text_of(codes: CodePoints) -> str:
    return str(codes.data, _CODEC, "surrogatepass")


@cache
def _ascii_classes() -> Classes:
    classes = np.zeros(128, np.uint16)
    for code in range(128):
        character = chr(code)
        classes[code] = (
            characters.SPACE * (character.isspace() or not code)
            | (characters.ALPHANUMERIC | characters.IN_WORD) * character.isalnum()
            | characters.DIGIT * character.isdigit()
            | characters.LETTER * character.isalpha()
            | characters.CAPITAL * character.isupper()
            | characters.SMALL * character.islower()
            | characters.CLOSER * (character in "\"')]}")
        )
    return classes


@cache
def _classes(size: int, unspaced: str) -> Classes:
    every_character = text_of(np.arange(size, dtype=np.uint32))
    classes = np.pad(_ascii_classes(), (0, size - 128))
    for kind, members in {
        characters.SPACE: r"\s",
        characters.ALPHANUMERIC: r"[\p{L}\p{N}]",
        characters.IN_WORD: rf"[[\p{{L}}\p{{N}}\p{{M}}\u200c\u200d]--{unspaced}]",
        characters.DIGIT: r"\d",
        characters.LETTER: r"\p{L}",
        characters.CAPITAL: r"\p{Uppercase}",
        characters.SMALL: r"\p{Lowercase}",
        characters.MARK: r"\p{M}",
        characters.UNSPACED: unspaced,
        characters.STOP: NON_ASCII_STOP,
    }.items():
        for run in unicode_pattern(members + "+").finditer(every_character, 128):
            classes[run.start() : run.end()] |= kind
    return classes
