"""Cuts running text at the sentence ends that are plain, so that Punkt need see little of it.

An end is plain if its word's only stop is a question mark, an exclamation mark, or a full stop that
stands alone or follows two or more letters with which no abbreviation ends. It is plainly no end if
the word is an abbreviation. Any other stop leaves its piece of the text in doubt.
"""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Bytes, Integers, integer
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.prose.characters import CLOSER, DIGIT, IN_WORD, SPACE, CodePoints

_FULL_STOP, _QUESTION, _EXCLAMATION, _HYPHEN, _NEWLINE = b".?!-\n"
_NO_END, _END, _IN_DOUBT = range(3)
_KEY_LETTERS = 7


class Abbreviations(NamedTuple):
    """int64 arrays of `key_before`."""

    endings: Integers  # Of the last letters of each.
    whole: Integers  # Of those that the key spells out in full.


@kernel
def key_before(text: CodePoints, classes: Bytes, start: int, stop: int) -> tuple[int, int, bool]:
    """A key for the letters just before `stop`, in either case; their number; if it is exact."""
    key, length, is_exact = 0, 0, True
    while stop - length > start and length < _KEY_LETTERS:
        code = integer(text[stop - length - 1])
        if classes[code] & (IN_WORD | DIGIT) != IN_WORD:
            break
        is_exact &= code < 128
        key = key << 8 | (code | 32 if code < 128 else 128)
        length += 1
    return key, length, is_exact and stop - length == start


@helper
def _has(keys: Integers, key: int) -> bool:
    found = False
    for other in keys:
        found |= other == key
    return found


@helper
def _is_stop(code: int) -> bool:
    return (code == _FULL_STOP) | (code == _QUESTION) | (code == _EXCLAMATION)


@helper
def _word(text: CodePoints, classes: Bytes, at: int, stop: int) -> tuple[int, int, int]:
    """Where the word from `at` ends, how many of its stops could be ends, and its last stop."""
    count, last = 0, -1
    while at < stop and not classes[text[np.uint64(at)]] & SPACE:
        if _is_stop(text[np.uint64(at)]):
            count += at + 1 == stop or not classes[text[at + 1]] & IN_WORD
            last = at
        at += 1
    return at, count, last


@helper
def _gap(text: CodePoints, classes: Bytes, at: int, stop: int) -> tuple[int, bool]:
    """Where the next word starts, and whether the run ends before it, as at a blank line."""
    newlines = 0
    while at < stop and classes[text[np.uint64(at)]] & SPACE:
        newlines += text[np.uint64(at)] == _NEWLINE
        at += 1
    return at, at == stop or newlines > 1


@helper
def _after_closers(text: CodePoints, classes: Bytes, at: int, stop: int) -> int:
    while at < stop and classes[text[at]] & CLOSER:
        at += 1
    return at


@helper
def _verdict(
    text: CodePoints, classes: Bytes, abbreviations: Abbreviations, start: int, at: int
) -> int:
    """On the stop at `at`, in the word from `start`."""
    if text[at] != _FULL_STOP or at == start:
        return _END
    key, length, is_exact = key_before(text, classes, start, at)
    if is_exact and _has(abbreviations.whole, key):
        return _NO_END
    return _END if length > 1 and not _has(abbreviations.endings, key) else _IN_DOUBT


@kernel
def pieces(
    text: CodePoints, classes: Bytes, run_ends: Integers, abbreviations: Abbreviations
) -> Integers:
    """int64 (pieces, 4): the start, the stop, whether it is in doubt, and whether it ends a run.

    A run ends at each of the sorted `run_ends`, of which the last is the text's, and at each blank
    line. A piece that is not in doubt is one sentence.
    """
    found, count, at = np.empty((len(text) // 2 + len(run_ends), 4), np.int64), 0, 0
    for stop in run_ends:
        at, _ = _gap(text, classes, at, stop)
        piece_start, is_in_doubt = at, False
        while at < stop:
            word_start = at
            word_stop, stops, last_stop = _word(text, classes, at, stop)
            at, ends_run = _gap(text, classes, word_stop, stop)
            verdict = _IN_DOUBT if stops else _NO_END
            if stops == 1 and _after_closers(text, classes, last_stop + 1, stop) == word_stop:
                verdict = (
                    _END
                    if ends_run
                    else _verdict(text, classes, abbreviations, word_start, last_stop)
                )
                if not ends_run and last_stop + 1 == word_stop:  # Punkt looks at the next word too.
                    next_stop, _, its_last_stop = _word(text, classes, at, stop)
                    closed = _after_closers(text, classes, at, stop)
                    if verdict == _END and closed == next_stop:  # Closers join the sentence before.
                        word_stop = next_stop
                        at, ends_run = _gap(text, classes, word_stop, stop)
                    elif (closed > at and closed < stop and text[closed] == _HYPHEN) or (
                        verdict == _NO_END and its_last_stop >= 0
                    ):
                        verdict = _IN_DOUBT
            is_in_doubt |= verdict == _IN_DOUBT
            if verdict == _END or ends_run:
                found[count, 0], found[count, 1] = piece_start, word_stop
                found[count, 2], found[count, 3] = is_in_doubt, ends_run
                count += 1
                piece_start, is_in_doubt = at, False
    return found[:count]
