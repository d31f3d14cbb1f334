"""Words to ids, through an open-addressing table over their bytes."""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.arrays import Bytes, Ids, Integers
from ngramkit.engine.intrinsics import load_eight, prefetch
from ngramkit.engine.jit import helper, kernel
from ngramkit.engine.splitting import BREAK, NUL, Tokens, split
from ngramkit.errors import require

MAX_WORDS = 2**31 - 1
MAX_WORD_BYTES = 2**31 - 1
_AHEAD = 16
_ODD = 0x2545F4914F6CDD1D


class Lexicon(NamedTuple):
    # Two entries a slot: a word's first eight bytes, then length << 32 | id, or 0 where it is free.
    # Most words are no longer than that, and are found with one cache miss.
    slots: Integers
    spellings: Bytes  # Each word and a NUL, then padding.
    starts: Integers  # Word i starts at spellings[starts[i]].


@helper
def _piece(text: Bytes, at: int, stop: int) -> int:
    """Up to eight bytes of text[at:stop], zero-filled."""
    spare = 8 * max(8 - (stop - at), 0)
    return load_eight(text, at) << spare  # type: ignore[no-any-return]


@helper
def _home(slots: Integers, text: Bytes, start: int, stop: int) -> int:
    """The slot where the search for text[start:stop] begins."""
    mixed = _piece(text, start, stop)
    for at in range(start + 8, stop, 8):
        mixed = (mixed ^ mixed >> 32) * _ODD ^ _piece(text, at, stop)
    mixed = (mixed ^ mixed >> 32) * _ODD
    mixed = (mixed ^ mixed >> 32) * _ODD
    return mixed >> 31 & len(slots) - 2


@helper
def _slot(lexicon: Lexicon, slot: int, text: Bytes, start: int, stop: int) -> int:
    """From its home, the slot that holds text[start:stop], or the free one that would."""
    slots, spellings, starts = lexicon
    head, length = _piece(text, start, stop), stop - start
    while slots[slot + 1]:
        if slots[slot] == head and slots[slot + 1] >> 32 == length:
            at = 8
            if length > 8:
                other = starts[slots[slot + 1] & MAX_WORDS]
                while at < length and _piece(text, start + at, stop) == _piece(
                    spellings, other + at, other + length
                ):
                    at += 8
            if at >= length:
                break
        slot = slot + 2 & len(slots) - 2
    return slot


@kernel
def look_up(lexicon: Lexicon, text: Bytes, edges: Integers) -> Ids:
    """The id of each token, or -1."""
    slots, count = lexicon.slots, len(edges) // 2
    ids, homes = np.empty(count, np.int32), np.empty(_AHEAD, np.int64)
    for ahead in range(count + _AHEAD):
        token, turn = ahead - _AHEAD, ahead & _AHEAD - 1
        if token >= 0:
            slot = _slot(lexicon, homes[turn], text, edges[2 * token], edges[2 * token + 1])
            ids[token] = slots[slot + 1] & MAX_WORDS if slots[slot + 1] else -1
        if ahead < count:
            homes[turn] = _home(slots, text, edges[2 * ahead], edges[2 * ahead + 1])
            prefetch(slots, homes[turn])
    return ids


@kernel
def _insert(
    lexicon: Lexicon, size: int, text: Bytes, edges: Integers, ids: Ids, tokens: Integers
) -> tuple[int, int]:
    """Give ids to these tokens until room runs out. Returns how many, and the new size."""
    slots, spellings, starts = lexicon
    for done in range(len(tokens)):
        ahead = tokens[min(done + _AHEAD, len(tokens) - 1)]
        prefetch(slots, _home(slots, text, edges[2 * ahead], edges[2 * ahead + 1]))
        token = tokens[done]
        start, stop = edges[2 * token], edges[2 * token + 1]
        slot = _slot(lexicon, _home(slots, text, start, stop), text, start, stop)
        if not slots[slot + 1]:
            length, end = stop - start, starts[size]
            if size + 1 == len(starts) or end + length + 16 > len(spellings):
                return done, size
            for at in range(length):
                spellings[end + at] = text[start + at]
            starts[size + 1] = end + length + 1
            slots[slot], slots[slot + 1] = _piece(text, start, stop), length << 32 | size
            size += 1
        ids[token] = slots[slot + 1] & MAX_WORDS
    return len(tokens), size


class GrowingLexicon:
    """Numbers words in the order that it first meets them."""

    lexicon: Lexicon
    size: int

    def __init__(self, spellings: bytes) -> None:
        """Start from words that each end in a NUL."""
        self._rebuild(spellings, spare_words=0, spare_bytes=0)

    @property
    def spellings(self) -> bytes:
        return self.lexicon.spellings[: self.lexicon.starts[self.size]].tobytes()

    def complete(self, tokens: Tokens, ids: Ids) -> None:
        """Replace each -1 that `look_up` gave with an id, new if need be."""
        text, edges, _ = tokens
        missing = np.flatnonzero(ids < 0)
        if len(text) > MAX_WORD_BYTES:
            longest = (edges[1::2] - edges[::2]).max(initial=0)
            require(longest <= MAX_WORD_BYTES, f"a token has more than {MAX_WORD_BYTES:,} bytes")
        while len(missing):
            done, self.size = _insert(self.lexicon, self.size, text, edges, ids, missing)
            missing = missing[done:]
            if len(missing):
                require(self.size < MAX_WORDS, f"there are more than {MAX_WORDS:,} distinct words")
                length = edges[2 * missing[0] + 1] - edges[2 * missing[0]]
                self._rebuild(self.spellings, max(self.size, 1 << 14), int(length))

    def _rebuild(self, spellings: bytes, spare_words: int, spare_bytes: int) -> None:
        text, edges, _ = split(spellings, NUL, BREAK)
        count = len(edges) // 2
        room = min(1 << max(count + spare_words - 1, 1).bit_length(), MAX_WORDS)
        self.lexicon = Lexicon(
            slots=np.zeros(4 << (room - 1).bit_length(), np.int64),
            spellings=np.zeros(4 * len(text) + 16 * spare_words + spare_bytes, np.uint8),
            starts=np.zeros(room + 1, np.int64),
        )
        ids = np.empty(count, np.int32)
        _, self.size = _insert(self.lexicon, 0, text, edges, ids, np.arange(count))
