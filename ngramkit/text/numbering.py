"""A training text as ids, with the vocabulary that it gives rise to."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from ngramkit.engine import threads
from ngramkit.engine.arrays import Flags, Ids, Integers
from ngramkit.engine.grouping import tally
from ngramkit.engine.lexicon import GrowingLexicon, look_up
from ngramkit.engine.padding import pad
from ngramkit.engine.splitting import Tokens
from ngramkit.errors import require_whole
from ngramkit.text.blocks import Block
from ngramkit.text.reading import FilePath
from ngramkit.text.vocabulary import MARKERS, StrayMarkers, Vocabulary, select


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


def read_stream(blocks: Iterable[Block], rule: WordRule) -> tuple[Vocabulary, Ids, Integers]:
    """The vocabulary, the padded stream, and how often each id is in it."""
    strays = StrayMarkers()
    spellings, pieces = number_words(blocks, strays)
    strays.warn()
    met = np.zeros(spellings.count(0), np.int64)
    for piece in pieces:
        tally(met, piece)
    vocabulary, ids = rule.apply(spellings, met)

    starts = np.cumsum([0, *map(len, pieces)])
    stream = np.empty(starts[-1], np.int32)

    def renumber(index: int) -> None:
        ids.take(pieces[index], out=stream[starts[index] : starts[index + 1]], mode="clip")
        pieces[index] = stream[:0]

    threads.run(renumber, range(len(pieces)))
    frequencies = np.bincount(ids, met, vocabulary.begin + 1).astype(np.int64)
    return vocabulary, stream, frequencies


def number_words(
    blocks: Iterable[Block], strays: StrayMarkers, keep_blank: bool = False
) -> tuple[bytes, list[Ids]]:
    """The markers and then every word as it is first met, and each block's stream in those ids."""
    words = GrowingLexicon(MARKERS)
    pieces: list[Ids] = []

    def known_ids(block: Block) -> tuple[Tokens, Ids]:
        tokens = block.tokens()
        return tokens, look_up(words.lexicon, tokens.text, tokens.edges)

    # Threads look words up; between rounds the new ones are added, in the text's order.
    blocks = iter(blocks)
    while batch := list(islice(blocks, min(1 + len(pieces), 4 * threads.thread_count()))):
        for block, (tokens, ids) in zip(batch, threads.run(known_ids, batch), strict=True):
            words.complete(tokens, ids)
            sentences = pad(ids, tokens.line_ends, 0, True, True, keep_blank)
            strays.note(block, sentences)
            pieces.append(sentences.stream)
    return words.spellings, pieces
