"""Parsing the lines of ARPA files and count files.

In: a block of lines, split into `Tokens`. Out: `Entries`, which has each line's numbers and the
edges of its words. A bad line is reported in the result, and the caller writes the message.

Numbers are read by SWAR digit parsing ("SIMD within a register"): eight bytes are loaded as one
integer, and a few multiplications turn all of their digits into a number.
"""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Bytes, Floats, Integers, integer
from ngramkit.engine.compiling.intrinsics import bytes_between, load_eight, lowest_bit
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.lexing.token_edges import Tokens

FINE, BAD_FIELDS, BAD_NUMBER, POSITIVE = range(4)  # The values of `Entries.fault`.
MAX_COUNT = 2**53  # Sums of counts pass through 64-bit floats.
_ROUNDING = 1e-4  # A log probability up to this far above 0 is taken as 0.
_MAX_BACKOFF = 1e30
_MAX_EXPONENT = 308
_FLOAT_POWERS = 10.0 ** np.arange(-_MAX_EXPONENT, _MAX_EXPONENT + 1)
_INTEGER_POWERS = 10 ** np.arange(9)
_PLUS, _MINUS, _POINT, _ZERO, _E, _I, _N, _F, _BACKSLASH = b"+-.0einf\\"
_LOWER = 32  # The bit that makes an ASCII letter lower case.
_EACH_BYTE = 0x0101010101010101  # Times a byte, it repeats that byte eight times.


class Entries(NamedTuple):
    """The lines that are not blank, up to the first that has a fault."""

    lines: Integers  # int64, by entry: the index of its line in the block.
    words: Integers  # int64: the edges of all the entries' words, as in `Tokens`.
    first: Floats  # By entry: the log probability (float32), or the count (float64).
    second: Floats  # By entry: the back-off weight (float32), or the number of words (float64).
    fault: int
    faulty_line: int  # It has no meaning if the fault is FINE.


@helper
def _parse_digits(text: Bytes, at: int, value: int) -> tuple[int, int, int]:
    """Append the digits from text[at] on to `value`, up to eight at a time.

    Returns the new value, where the digits end, and how many were skipped to avoid an overflow.
    """
    skipped, count = 0, 8
    while count == 8:
        digits = load_eight(text, at) ^ (_ZERO * _EACH_BYTE)  # "0" to "9" become 0 to 9.
        # Set the top bit of each byte that is above 9. The first such byte ends the digits.
        non_digits = ((digits + (127 - 9) * _EACH_BYTE) | digits) & ~(127 * _EACH_BYTE)
        count = lowest_bit(non_digits) >> 3
        # Shift the other bytes out, in two halves because one shift by 64 bits is undefined.
        half_shift = 32 - 4 * count
        digits = (digits << half_shift) << half_shift
        # Neighbouring digits merge into pairs, then into fours, and then into one number.
        pairs = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
        fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFF
        if value < 10**10:
            value = value * _INTEGER_POWERS[count] + ((fours * 10_000 + (fours >> 32)) & 0xFFFFFFFF)
        else:
            skipped += count
        at += count
    return value, at, skipped


@helper
def _parse_number(text: Bytes, at: int, stop: int) -> float:
    """The decimal number or the -inf in text[at:stop]. Anything else gives NaN."""
    negative = text[at] == _MINUS
    start = at + (negative or text[at] == _PLUS)
    # The number is value * 10 ** exponent, so each digit skipped before the point adds 1 to that.
    value, at, exponent = _parse_digits(text, start, integer(0))
    digit_count = at - start
    if text[at] == _POINT:
        fraction = at + 1
        value, at, skipped = _parse_digits(text, fraction, value)
        digit_count += at - fraction
        exponent -= at - fraction - skipped
    if at < stop and (text[at] | _LOWER) == _E:
        has_sign = text[at + 1] == _MINUS or text[at + 1] == _PLUS
        first = at + 1 + has_sign
        power, end, _ = _parse_digits(text, first, integer(0))
        exponent += -power if text[at + 1] == _MINUS else power
        at = end if end > first else at  # An "e" with no digits is left unread, and so is refused.
    if at == stop and digit_count:
        signed = -value if negative else value
        exponent = min(max(exponent, -_MAX_EXPONENT), _MAX_EXPONENT)
        return float(signed * _FLOAT_POWERS[exponent + _MAX_EXPONENT])
    starts_in = (text[start] | _LOWER) == _I and (text[start + 1] | _LOWER) == _N
    return -np.inf if negative and starts_in and (text[start + 2] | _LOWER) == _F else np.nan


@kernel
def parse_arpa(tokens: Tokens, order: int) -> Entries:
    """Parse lines of a log probability, `order` words, and a back-off weight that defaults to 0."""
    text, edges, line_ends = tokens
    capacity = min(len(line_ends), len(edges) // (2 * order))
    lines, words = np.empty(capacity, np.int64), np.empty(2 * order * capacity, np.int64)
    log10s, backoffs = np.empty(capacity, np.float32), np.empty(capacity, np.float32)
    count, fault, line = 0, FINE, 0
    for line in range(len(line_ends)):
        start = line_ends[line - 1] if line else 0
        fields = line_ends[line] - start
        at = 2 * start  # The line's first edge.
        if fields == 0:
            continue
        if fields != order + 1 and fields != order + 2:
            fault = BAD_FIELDS
            break
        log10, backoff = _parse_number(text, edges[at], edges[at + 1]), 0.0
        if fields == order + 2:
            backoff = _parse_number(text, edges[at + 2 * order + 2], edges[at + 2 * order + 3])
        if not (log10 <= _ROUNDING and backoff < _MAX_BACKOFF):  # NaN fails this too.
            fault = POSITIVE if log10 > _ROUNDING else BAD_NUMBER
            break
        for edge in range(2 * order):
            words[2 * order * count + edge] = edges[at + 2 + edge]
        lines[count] = line
        log10s[count], backoffs[count] = min(log10, 0), backoff
        count += 1
    words = words[: 2 * order * count]
    return Entries(lines[:count], words, log10s[:count], backoffs[:count], fault, line)


@kernel
def parse_counts(tokens: Tokens) -> Entries:
    """Parse lines of one or more words and then a count, which must be a whole number."""
    text, edges, line_ends = tokens
    lines, words = np.empty(len(line_ends), np.int64), np.empty(len(edges), np.int64)
    counts, orders = np.empty(len(line_ends), np.float64), np.empty(len(line_ends), np.float64)
    entry, edge_count = 0, 0
    fault, line = FINE, 0
    for line in range(len(line_ends)):
        start = line_ends[line - 1] if line else 0
        last = line_ends[line] - 1  # The token that holds the count.
        if last < start:
            continue
        number = _parse_number(text, edges[2 * last], edges[2 * last + 1])
        if last == start or not (0 <= number < MAX_COUNT and number == np.floor(number)):
            fault = BAD_NUMBER
            break
        for edge in range(2 * start, 2 * last):
            words[edge_count] = edges[edge]
            edge_count += 1
        lines[entry] = line
        counts[entry], orders[entry] = number, last - start
        entry += 1
    return Entries(lines[:entry], words[:edge_count], counts[:entry], orders[:entry], fault, line)


@kernel
def backslashes_before_digit_or_e(data: bytes) -> Integers:
    """int64: the few places where one of ARPA's headings could start."""
    text, count = np.frombuffer(data, np.uint8), 0
    found = np.empty(len(text) // 2 + 1, np.int64)
    for start in range(0, len(text), 64):
        if start + 64 <= len(text) and not bytes_between(text, start, _BACKSLASH, _BACKSLASH):
            continue
        for at in range(start, min(start + 64, len(text) - 1)):
            following = text[at + 1]
            if text[at] == _BACKSLASH and (_ZERO <= following <= _ZERO + 9 or following == _E):
                found[count] = at
                count += 1
    return found[:count]
