"""Regular expressions with Unicode's properties, which Python's own `re` lacks."""

from functools import cache
from typing import Any

lazy import regex

# Scripts that put no spaces between words. Thai, Lao, Khmer and Burmese have that line-break class.
CHINESE_OR_JAPANESE = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc]"
UNSPACED = rf"[{CHINESE_OR_JAPANESE}[\p{{Line_Break=SA}}&&\p{{L}}]]"


@cache
def unicode_pattern(pattern: str) -> Any:
    return regex.compile(pattern, regex.VERSION1)
