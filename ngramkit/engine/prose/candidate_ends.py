"""Finds the candidate sentence ends of running text, and cuts it at those that Punkt accepts.

Punkt judges a stop by its word and the next word. Without training it sees only their *shape*:
their punctuation, where they have letters or digits, the case of a first letter, and any known
abbreviation. "3. The" and "12. When" have one shape, so Punkt need be asked about only one of them.

A *mark* is a character that is neither a letter, a digit nor white space. A cut is given as the
number of marks from a word's first stop up to the cut, which is the same throughout a shape.
"""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Integers, integer
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.prose.characters import (
    CAPITAL,
    CLOSER,
    DIGIT,
    LETTER,
    SMALL,
    SPACE,
    Classes,
    CodePoints,
)

MOST_CUTS = 2  # Punkt judges a word's last candidate, and its first if the word starts with that.
_FULL_STOP, _QUESTION, _EXCLAMATION, _NEWLINE = b".?!\n"
_MULTIPLIER = 0x2545F4914F6CDD1D  # An odd constant, for multiplicative hashing.


class Candidates(NamedTuple):
    """The words that could end a sentence, as int64 arrays with an entry for each."""

    starts: Integers
    first_stops: Integers  # Where its first full stop, question mark or exclamation mark is.
    ends: Integers
    next_ends: Integers  # Where the next word ends. At the end of a run, that is its own end.
    shapes: Integers  # A hash of the shape of both words.


@helper
def _mix(shape: int, value: int) -> int:
    mixed = (shape ^ value) * _MULTIPLIER
    return mixed ^ ((mixed >> 29) & 0x7FFFFFFFF)


@helper
def _is_stop(code: int) -> bool:
    return (code == _FULL_STOP) | (code == _QUESTION) | (code == _EXCLAMATION)


@helper
def _word(text: CodePoints, classes: Classes, at: int, limit: int) -> tuple[int, int]:
    """Where the word from `at` ends, and its first stop. That is -1 if no stop could be an end."""
    first_stop, could_end = -1, False
    while at < limit and not classes[text[np.uint64(at)]] & SPACE:
        if _is_stop(text[np.uint64(at)]):
            first_stop = at if first_stop < 0 else first_stop
            could_end |= at + 1 == limit or not classes[text[at + 1]] & (LETTER | DIGIT)
            could_end |= text[at] != _FULL_STOP
        at += 1
    return at, first_stop if could_end else -1


@helper
def _gap(text: CodePoints, classes: Classes, at: int, limit: int) -> tuple[int, bool]:
    """Where the next word starts, and whether the run ends before it, as at a blank line."""
    newlines = 0
    while at < limit and classes[text[np.uint64(at)]] & SPACE:
        newlines += text[np.uint64(at)] == _NEWLINE
        at += 1
    return at, at == limit or newlines > 1


@helper
def _caseless_key(text: CodePoints, start: int, end: int) -> int:
    """The same for two spellings that differ only in case, and for few others."""
    key = 0
    for at in range(start, end):
        key = _mix(key + 1, integer(text[at]) | 32 if text[at] < 128 else 128)
    return key


@helper
def _part_end(text: CodePoints, classes: Classes, at: int, limit: int) -> int:
    """A word's *parts* are its runs of letters, its runs of digits, and its marks."""
    kind = classes[text[at]] & (LETTER | DIGIT)
    at += 1
    while kind and at < limit and classes[text[at]] & kind:
        at += 1
    return at


@kernel
def part_keys(text: CodePoints, classes: Classes) -> Integers:
    """int64: a key for each part of a text, such as a list of abbreviations."""
    keys, count, at = np.empty(len(text), np.int64), 0, 0
    while at < len(text):
        start, at = at, _part_end(text, classes, at, len(text))
        keys[count] = _caseless_key(text, start, at)
        count += 1
    return keys[:count]


@helper
def _part_shape(
    text: CodePoints, classes: Classes, known: Integers, start: int, end: int
) -> tuple[int, bool]:
    """A part's shape, and whether it is two or more letters that are in no abbreviation."""
    kind = integer(classes[text[start]])
    key, is_known = _caseless_key(text, start, end), False
    for other in known:
        is_known |= other == key
    if is_known or not kind & (LETTER | DIGIT):
        shape = 0
        for at in range(start, end):
            shape = _mix(shape + 1, integer(text[at]))
        return shape, False
    is_ordinary = end - start > 1 and kind & LETTER > 0
    return 2 * (kind & (LETTER | DIGIT | CAPITAL | SMALL)) + is_ordinary, is_ordinary


@helper
def _shape(
    text: CodePoints, classes: Classes, known: Integers, at: int, first_stop: int, end: int
) -> int:
    shape = 0
    while at < end:
        start, at = at, _part_end(text, classes, at, end)
        part, is_ordinary = _part_shape(text, classes, known, start, at)
        # Such letters make no initial, number or abbreviation, whatever comes before them.
        shape = 1 if is_ordinary and at <= first_stop else _mix(shape + 1, part)
    return shape


@helper
def _opening_shape(text: CodePoints, classes: Classes, at: int, end: int) -> int:
    """All that matters of a next word with no stop: any closers, and what comes after them."""
    shape, others = 0, 0
    while at < end and others < 2:
        kind = integer(classes[text[at]])
        if kind & (LETTER | DIGIT):
            return _mix(shape + 2, kind & (CAPITAL | SMALL))
        shape = _mix(shape + 1, integer(text[at]))
        others += not kind & CLOSER
        at += 1
    return shape


@kernel
def candidates(
    text: CodePoints, classes: Classes, limits: Integers, known: Integers
) -> tuple[Candidates, Integers]:
    """The candidates, and an int64 row for each run, with its start and its end.

    A *run* ends at each of the sorted `limits`, of which the last is the text's, and at each blank
    line. `known` is the `part_keys` of the abbreviations.
    """
    found, count = np.empty((5, len(text) // 2 + len(limits)), np.int64), 0
    runs, run_count, at = np.empty((len(text) // 3 + 1 + len(limits), 2), np.int64), 0, 0
    for limit in limits:
        at, _ = _gap(text, classes, at, limit)
        run_start = at
        while at < limit:
            start = at
            end, first_stop = _word(text, classes, start, limit)
            at, ends_run = _gap(text, classes, end, limit)
            if first_stop >= 0:
                shape, next_end = _shape(text, classes, known, start, first_stop, end), end
                if not ends_run:
                    next_end, next_stop = _word(text, classes, at, limit)
                    if next_stop < 0:
                        next_shape = _opening_shape(text, classes, at, next_end)
                    else:
                        next_shape = _shape(text, classes, known, at, at, next_end)
                    shape = _mix(_mix(shape, 1 + (next_stop < 0)), next_shape)
                found[0, count], found[1, count], found[2, count] = start, first_stop, end
                found[3, count], found[4, count] = next_end, shape
                count += 1
            if ends_run:
                runs[run_count, 0], runs[run_count, 1] = run_start, end
                run_start, run_count = at, run_count + 1
    rows = found[:, :count]
    return Candidates(rows[0], rows[1], rows[2], rows[3], rows[4]), runs[:run_count]


@kernel
def sentence_spans(
    text: CodePoints, classes: Classes, runs: Integers, first_stops: Integers, cuts: Integers
) -> Integers:
    """int64 (sentences, 3): the start, the end, and 1 if that is the end of a run.

    `cuts` is int64 (candidates, MOST_CUTS), with 0 where there is no cut.
    """
    spans, count, candidate = np.empty((len(runs) + cuts.size, 3), np.int64), 0, 0
    for run in range(len(runs)):
        start, run_end = runs[run, 0], runs[run, 1]
        while candidate < len(cuts) and first_stops[candidate] < run_end:
            for marks in cuts[candidate]:
                end = first_stops[candidate]
                while marks and end < run_end:
                    marks -= not classes[text[end]] & (LETTER | DIGIT | SPACE)
                    end += 1
                if max(start, first_stops[candidate]) < end < run_end:
                    spans[count, 0], spans[count, 1], spans[count, 2] = start, end, 0
                    count += 1
                    start, _ = _gap(text, classes, end, run_end)
            candidate += 1
        spans[count, 0], spans[count, 1], spans[count, 2] = start, run_end, 1
        count += 1
    return spans[:count]
