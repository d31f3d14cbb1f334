"""A training text as ids, with the vocabulary that it gives rise to."""

import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from ngramkit.engine.arrays import Flags, Ids, Integers
from ngramkit.engine.lexicon import GrowingLexicon
from ngramkit.engine.padding import Sentences, pad
from ngramkit.engine.splitting import BREAK, NUL, split
from ngramkit.engine.storage import store
from ngramkit.engine.workspace import Workspace
from ngramkit.errors import require_whole
from ngramkit.text.blocks import Block, map_blocks
from ngramkit.text.reading import FilePath
from ngramkit.text.vocabulary import MARKERS, StrayMarkers, Vocabulary, select

_BYTES_A_BYTE = 16  # Of a block, while it is being numbered.


class WordRule(NamedTuple):
    """Which words stay themselves. The rest become `<unk>`."""

    min_count: int = 1
    max_vocabulary: int | None = None
    vocabulary: Vocabulary | None = None

    @staticmethod
    def of(
        min_count: int,
        max_vocabulary: int | None,
        vocabulary: FilePath | Iterable[str] | None,
        encoding: str,
    ) -> "WordRule":
        require_whole("min_count", min_count, 1)
        if max_vocabulary is not None:
            require_whole("max_vocabulary", max_vocabulary, 1)
        given = None if vocabulary is None else Vocabulary.given(vocabulary, encoding)
        return WordRule(int(min_count), max_vocabulary and int(max_vocabulary), given)

    def apply(self, spellings: bytes, frequencies: Integers) -> tuple[Vocabulary, Ids]:
        """The vocabulary for words with these frequencies, and the id that each gets in it."""
        is_marker = Vocabulary(MARKERS).translate(spellings)
        keep = (frequencies >= self.min_count) & (is_marker < 0)
        if self.vocabulary is None:
            keep = self._commonest(keep, frequencies)
            vocabulary = Vocabulary(select(spellings, keep) + MARKERS)
            ids = np.cumsum(keep, dtype=np.int32) - 1
        else:
            vocabulary, ids = self.vocabulary, self.vocabulary.translate(spellings)
            keep = self._commonest(keep & (ids >= 0), frequencies)
        ids[~keep] = vocabulary.unknown
        ids[is_marker >= 0] = vocabulary.end + is_marker[is_marker >= 0]
        return vocabulary, ids

    def _commonest(self, keep: Flags, frequencies: Integers) -> Flags:
        if self.max_vocabulary is not None:
            ranking = np.argsort(np.where(keep, -frequencies, 1), kind="stable")
            keep[ranking[self.max_vocabulary :]] = False
        return keep


class Numbered(NamedTuple):
    """A block in ids of its own: the markers' and then its words', as they are first met."""

    spellings: bytes
    sentences: Sentences
    frequencies: Integers
    place: Block  # Without its data.


def number_block(block: Block, keep_blank: bool = False) -> Numbered:
    text, edges, line_ends = block.tokens()
    words = GrowingLexicon(MARKERS, min(len(edges) // 2, 30_000))
    sentences = pad(words.number(text, edges), line_ends, 0, True, True, keep_blank)
    frequencies = np.bincount(sentences.stream, minlength=words.size)
    return Numbered(words.spellings, sentences, frequencies, block._replace(data=b""))


def read_stream(
    blocks: Iterable[Block], rule: WordRule, workspace: Workspace
) -> tuple[Vocabulary, Ids, Integers]:
    """The vocabulary, the padded stream, and how often each id is in it."""
    spellings, met, pieces = _read_pieces(blocks, workspace)
    vocabulary, ids = rule.apply(spellings, met)
    workspace.claim(
        _bytes_for(len(ids) + len(rule.vocabulary or ()), len(spellings)), "the vocabulary"
    )
    starts = np.cumsum([0, *(len(own) for _, own in pieces)])
    stream = workspace.empty(starts[-1], np.int32)

    def renumber(piece: tuple[int, tuple[Ids, Ids]]) -> None:
        start, (words, own) = piece
        store(stream[start : start + len(own)], ids.take(words).take(own))

    workspace.run(renumber, list(zip(starts, pieces, strict=False)))
    return vocabulary, stream, np.bincount(ids, met, vocabulary.begin + 1).astype(np.int64)


def _read_pieces(
    blocks: Iterable[Block], workspace: Workspace
) -> tuple[bytes, Integers, list[tuple[Ids, Ids]]]:
    """All words and their frequencies; and for each block, which words it has and its stream."""
    words, strays, met = GrowingLexicon(MARKERS), StrayMarkers(), np.zeros(3, np.int64)
    shelf, pieces = _Shelf(workspace), []
    numbered = map_blocks(number_block, _affordable(iter(blocks), workspace), workspace)
    for spellings, sentences, frequencies, place in numbered:
        strays.note(place, sentences)
        ids = words.number(*split(spellings, NUL, BREAK)[:2])
        if words.size > len(met):
            met = np.pad(met, (0, words.size))
        met[ids] += frequencies
        pieces.append((shelf.put(ids), shelf.put(sentences.stream)))
        if not workspace.has_room(_bytes_for(words.size, words.lexicon.starts[words.size])):
            _refuse(chain([words.spellings], (rest.spellings for rest in numbered)), workspace)
    strays.warn()
    return words.spellings, met[: words.size], pieces


class _Shelf:
    """Keeps many short arrays in a few long ones."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._free, self._used = workspace, np.empty(0, np.int32), 0

    def put(self, ids: Ids) -> Ids:
        if len(ids) > len(self._free):
            self._free = self._workspace.empty(max(len(ids), self._used // 2), np.int32)
        place, self._free = self._free[: len(ids)], self._free[len(ids) :]
        store(place, ids)
        self._used += len(ids)
        return place


def _bytes_for(words: int, letters: int) -> int:
    """The most memory that any step of training takes for a vocabulary."""
    return 200 * int(words) + 6 * int(letters)


def _affordable(blocks: Iterator[Block], workspace: Workspace) -> Iterator[Block]:
    """A block holds whole lines, however long."""
    for block in blocks:
        if not workspace.has_room(_BYTES_A_BYTE * len(block.data)):
            longest = max(chain([block], blocks), key=lambda other: len(other.data))
            size = _BYTES_A_BYTE * len(longest.data)
            workspace.claim(size, f"{longest.place(0)}: a line so long")
        yield block


def _refuse(spellings: Iterable[bytes], workspace: Workspace) -> None:
    """To name the budget that would do, read on, and count one word in 128, chosen by its hash."""
    sample: set[bytes] = set()
    for data in spellings:
        for match in re.finditer(rb"(?s).{1,1000000}[^\0]*", data):
            words = match[0].split(b"\0")
            sample.update(word for word in words if not zlib.crc32(word) & 127)
    count, letters = 128 * len(sample), 128 * sum(len(word) + 1 for word in sample)
    size = max(1.1 * _bytes_for(count, letters), workspace.budget)
    workspace.claim(size, f"a vocabulary of about {count:,} words")
