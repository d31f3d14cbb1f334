"""What both kinds of KenLM binary start with, and the list of words that they end with."""

import struct
from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Bytes, Ids
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.errors import NgramError, require
from ngramkit.formats.ngk import check
from ngramkit.text.file_blocks import advice, normal_name
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.text.word_rule import WordRule

MAGIC = b"mmap lm "
PROBING, PROBING_WITH_REST, TRIE, QUANTISED_TRIE, SHORT_TRIE, QUANTISED_SHORT_TRIE = range(6)

_TITLE = b"mmap lm http://kheafield.com/code format version 5\n".ljust(56, b"\0")
# Known numbers, by which a file shows that it was built on a machine like this one.
_SAMPLES = struct.pack("<3f3IQ", 0, 1, -0.5, 1, 2**32 - 1, 0, 1)
_PARAMETERS = struct.Struct("<B3xfIB3xI")


class Header(NamedTuple):
    kind: int
    multiplier: float  # How many entries a hash table has per n-gram.
    sizes: list[int]

    @staticmethod
    def read(data: Bytes) -> Header:
        start = data[:2048].tobytes()
        require(b"incomplete" not in start[:56], "KenLM did not finish building it; build it again")
        require(
            start.startswith(_TITLE[:50]) or len(start) < 50,
            "it is not in version 5 of KenLM's binary format; build it again from its ARPA",
        )
        at = len(_TITLE + _SAMPLES)
        check(len(start) >= at + _PARAMETERS.size and start[56:at] == _SAMPLES, "header")
        order, multiplier, kind, has_words, version = _PARAMETERS.unpack_from(start, at)
        check(2 <= order <= MAX_ORDER and kind < 6 and version == (kind >= TRIE), "header")
        require(has_words, "it has no list of its words; build it again without -v")
        at += _PARAMETERS.size
        check(len(start) >= at + 8 * order and (kind >= TRIE or 1 <= multiplier < 1e4), "header")
        sizes = list(struct.unpack_from(f"<{order}Q", start, at))
        check(max(sizes) <= 8 * len(data), "counts")
        return Header(kind, multiplier, sizes)

    def to_bytes(self) -> bytes:
        parameters = _PARAMETERS.pack(len(self.sizes), self.multiplier, self.kind, True, 0)
        header = _TITLE + _SAMPLES + parameters + struct.pack(f"<{len(self.sizes)}Q", *self.sizes)
        return header + bytes(-len(header) % 8)

    def entries(self, count: int) -> int:
        """The size of a hash table for this many keys. KenLM multiplies in single precision."""
        return max(count + 1, int(np.float32(self.multiplier) * np.float32(count)))


class Words(NamedTuple):
    """How to read a file's words: the options of `load`."""

    encoding: str | None = "utf-8"  # None takes any bytes as they are.
    unk: str | None = None

    def read(self, listed: Bytes, count: int, *, is_closed: bool) -> tuple[Vocabulary, Ids]:
        """The vocabulary, and our id for each of KenLM's."""
        spellings = listed.tobytes()
        is_whole = spellings.startswith(b"<unk>\0") and spellings.endswith(b"\0")
        check(is_whole and spellings.count(0) == count and b"\0\0" not in spellings, "words")
        if self.encoding:
            try:
                spellings = spellings.decode(normal_name(self.encoding)).encode()
            except UnicodeError:
                raise NgramError(
                    f"a word is not valid {self.encoding}; {advice('--encoding-arpa')}"
                ) from None
        rule = WordRule.of(1, None, None, self.unk or "<unk>")
        vocabulary, ids = rule.apply(spellings, np.ones(spellings.count(0), np.int64))
        check(len(ids) == count, "words")
        # This also builds the hash table that scoring needs.
        check(
            np.array_equal(
                vocabulary.translate(vocabulary.spellings), np.arange(vocabulary.id_count)
            ),
            "words",
        )
        require(vocabulary.begin in ids and vocabulary.end in ids, "it has no <s> or no </s>")
        is_closed &= np.count_nonzero(ids == vocabulary.unknown) == 1
        return (Vocabulary(vocabulary.spellings, None) if is_closed else vocabulary), ids
