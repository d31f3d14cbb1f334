"""The tokens of `prose`.

A word is a run of letters and digits. It goes on through an apostrophe or a hyphen, and through a
full stop or a comma between digits. A marker such as `<unk>` is one token, and so is each character
of a script without spaces, with its marks. As punctuation, `...` and `--` are one token each.
"""

import numpy as np

from ngramkit.engine.array_types import Bytes, Flags, Integers
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.prose.characters import (
    ALPHANUMERIC,
    DIGIT,
    IN_WORD,
    MARK,
    SPACE,
    UNSPACED,
    Classes,
    CodePoints,
)

_APOSTROPHE, _HYPHEN, _FULL_STOP, _COMMA, _LESS_THAN, _BLANK, _NEWLINE = b"'-.,< \n"


@helper
def _joins(text: CodePoints, classes: Classes, at: int) -> bool:
    """Whether the character after a word's letter ties it to the next character."""
    before, after = classes[text[at - 1]], classes[text[at + 1]]
    if text[at] == _APOSTROPHE or text[at] == _HYPHEN:
        return bool(after & IN_WORD)
    return bool((text[at] == _FULL_STOP or text[at] == _COMMA) and before & after & DIGIT)


@helper
def _marker_length(text: CodePoints, at: int, stop: int, markers: Bytes) -> int:
    for marker in markers:
        length = 0
        while marker[length] and at + length < stop and text[at + length] == marker[length]:
            length += 1
        if not marker[length]:
            return length
    return 0


@helper
def _punctuation_length(text: CodePoints, at: int, stop: int) -> int:
    if text[at] == _FULL_STOP and at + 2 < stop and text[at + 1] == text[at + 2] == _FULL_STOP:
        return 3
    return 2 if text[at] == _HYPHEN and at + 1 < stop and text[at + 1] == _HYPHEN else 1


@kernel
def token_lines(
    text: CodePoints, ends: Integers, classes: Classes, markers: Bytes, keep_punctuation: bool
) -> tuple[CodePoints, Flags]:
    """A line for each sentence, with spaces between its tokens; and whether each has any.

    `ends` is int64: where each sentence ends in `text`. `markers` has a NUL-padded row for each.
    """
    lines = np.empty(2 * len(text) + len(ends), np.uint32)
    has_tokens = np.empty(len(ends), np.bool_)
    at, written = 0, np.uint64(0)
    for sentence in range(len(ends)):
        stop, line_start = ends[sentence], written
        while at < stop:
            start, kind = at, classes[text[np.uint64(at)]]
            at += 1
            if kind & SPACE:
                continue
            if kind & ALPHANUMERIC and kind & IN_WORD:
                while at < stop and (
                    classes[text[np.uint64(at)]] & IN_WORD
                    or (at + 1 < stop and _joins(text, classes, at))
                ):
                    at += 1
            elif kind & UNSPACED:
                while at < stop and classes[text[at]] & MARK:
                    at += 1
            elif text[start] == _LESS_THAN and _marker_length(text, start, stop, markers):
                at = start + _marker_length(text, start, stop, markers)
            elif keep_punctuation:
                at = start + _punctuation_length(text, start, stop)
            else:
                continue
            for index in range(np.uint64(start), np.uint64(at)):
                lines[written] = text[index]
                written += np.uint64(1)
            lines[written] = _BLANK
            written += np.uint64(1)
        has_tokens[sentence] = written > line_start
        if written == line_start:
            written += np.uint64(1)
        lines[written - np.uint64(1)] = _NEWLINE
    return lines[: max(np.int64(written) - 1, 0)], has_tokens
