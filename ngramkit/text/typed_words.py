"""Aligning a text's tokens with its words as they were typed.

A tokenizer does not say where its tokens came from. So each typed word is tokenized on its own, and
the characters of those tokens are lined up with the characters of the whole text's tokens.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Integers
from ngramkit.text.source import Sentence
from ngramkit.text.tokenizers.prose import Prose
from ngramkit.text.tokenizers.tokenizer import MARKER_SPELLINGS, Tokenizer, Whitespace
from ngramkit.text.unicode_patterns import UNSPACED, unicode_pattern

# What tokenizers add to a token, or make of white space: none of it belongs to a word.
_NOT_TYPED = re.compile(r"^##(?=.)|</w>$|<U\+[0-9A-F]{4}>|[\u2581\u0120\u0109\s\ufeff]")
_MARKER = "\0"  # The one character that stands for a marker.


class Alignment(NamedTuple):
    """Typed words, each with its text's number and its offsets there, and each token's word."""

    texts: Integers
    starts: Integers
    ends: Integers
    owners: Integers


class _Unit(NamedTuple):
    """A typed word or, in a script without spaces, a part of one."""

    text: int
    start: int
    end: int
    characters: str  # Those of its own tokens.
    is_part: bool


class Aligner:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        # The whitespace tokenizer does not split at a no-break space.
        flags = re.ASCII if tokenizer.splitter == Whitespace() else re.UNICODE
        self._typed_word = re.compile(r"\S+", flags)
        has_plain_words = isinstance(tokenizer.splitter, Whitespace | Prose)
        self._characters = lru_cache(1 << 17)(partial(_characters, has_plain_words))
        self._characters_of = lru_cache(1 << 17)(self._tokenized_characters)

    def align(self, texts: Sequence[Sentence], tokens: Sequence[str], rows: Integers) -> Alignment:
        """`rows` has, for each token, the number of the text in which its sentence starts."""
        units = [unit for number, text in enumerate(texts) for unit in self._units(number, text)]
        characters = list(map(self._characters, tokens))
        if not units:
            return Alignment(*np.empty((4, 0), np.int64))
        numbers, starts, ends, unit_characters, is_part = zip(*units, strict=True)
        text_numbers = np.array(numbers)
        if "".join(characters) == "".join(unit_characters):
            first, last = _units_of_tokens(characters, unit_characters)
        else:
            first, last = np.empty((2, len(tokens)), np.int64)
            for row in np.unique(rows).tolist():
                own = slice(*rows.searchsorted([row, row + 1]))
                low, high = text_numbers.searchsorted(
                    [row, rows[own.stop] if own.stop < len(rows) else len(texts)]
                )
                found = _units_of_tokens(characters[own], unit_characters[low:high] or [""])
                first[own], last[own] = np.minimum(low + np.array(found), len(units) - 1)

        # Units that share a token are one word.
        spanning = np.bincount(first + 1, minlength=len(units) + 1) - np.bincount(
            last + 1, minlength=len(units) + 1
        )
        opens_word = spanning.cumsum()[:-1] == 0
        # Dropped punctuation keeps its row if it stood between spaces, and otherwise has none.
        is_listed = opens_word & (
            ~np.array(is_part) | (np.bincount(first, minlength=len(units)) > 0)
        )
        closes_word = np.append(opens_word[1:], True)
        word_ends = np.array(ends)[closes_word][is_listed[opens_word]]
        owners = is_listed.cumsum()[first] - 1
        return Alignment(text_numbers[is_listed], np.array(starts)[is_listed], word_ends, owners)

    def _units(self, number: int, text: Sentence) -> list[_Unit]:
        if not isinstance(text, str):  # Offsets are as if the tokens had spaces between them.
            ends = np.cumsum([len(token) + 1 for token in text]).tolist()
            spelled = self._tokenizer.pack([[token] for token in text]).lines() if text else []
            return [
                _Unit(number, end - 1 - len(token), end - 1, self._characters(spelling), False)
                for token, spelling, end in zip(text, spelled, ends, strict=True)
            ]
        has_unspaced = not text.isascii() and unicode_pattern(UNSPACED).search(text)
        units = []
        for word in self._typed_word.finditer(text):
            parts = [word]
            if has_unspaced and unicode_pattern(UNSPACED).search(word[0]):
                part = rf"{UNSPACED}\p{{M}}*|[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+|."
                parts = list(unicode_pattern(part).finditer(text, *word.span()))
            for each in parts:
                units.append(
                    _Unit(number, *each.span(), self._characters_of(each[0]), len(parts) > 1)
                )
        return units

    def _tokenized_characters(self, word: str) -> str:
        return "".join(map(self._characters, self._tokenizer.split(word)))


def _characters(is_plain_word: bool, token: str) -> str:
    if token in MARKER_SPELLINGS:  # Inside a sentence, each of them becomes <unk>.
        return _MARKER
    return token if is_plain_word else _NOT_TYPED.sub("", token)


def _units_of_tokens(tokens: Sequence[str], units: Sequence[str]) -> tuple[Integers, Integers]:
    """The first and the last unit that each token covers. A space goes with the unit after it."""
    lengths = np.array(list(map(len, tokens)), np.int64)
    token_starts = lengths.cumsum() - lengths
    token_lasts = token_starts + np.maximum(lengths - 1, 0)
    ours, theirs = "".join(tokens), "".join(units)
    if ours != theirs:  # This tokenizer spells a word differently in context.
        # For each of our characters, the first and the last of theirs that it stands for.
        firsts, lasts = np.full((2, len(ours) + 1), len(theirs))
        matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
        for _, low, high, their_low, their_high in matcher.get_opcodes():
            bounds = np.linspace(their_low, their_high, high - low + 1).round()
            firsts[low:high], lasts[low:high] = bounds[:-1], np.maximum(bounds[1:] - 1, bounds[:-1])
        for marker in re.finditer(_MARKER, ours):  # An <unk> stands for all between its neighbours.
            at = marker.start()
            firsts[at] = min(firsts[at], lasts[at - 1] + 1 if at else 0)
            lasts[at] = max(lasts[at], firsts[at + 1] - 1)
        token_starts, token_lasts = firsts[token_starts], lasts[token_lasts]
    unit_ends = np.cumsum(list(map(len, units)))
    first, last = np.minimum(
        unit_ends.searchsorted([token_starts, token_lasts], "right"), len(units) - 1
    )
    return first, last
