"""ARPA, as any tool writes it, to a back-off model's tables."""

from collections.abc import Iterable
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ngramkit.engine import parsing, threads
from ngramkit.engine.arrays import Floats, Ids, Integers
from ngramkit.engine.building import build_trie
from ngramkit.engine.lexicon import GrowingLexicon, look_up
from ngramkit.engine.printing import LOG_ZERO
from ngramkit.engine.scoring import Tables
from ngramkit.errors import NgramError, require
from ngramkit.formats.arpa_sections import Outline
from ngramkit.text.blocks import Block
from ngramkit.text.corpus import WordRule
from ngramkit.text.reading import File, name_of, read_blocks
from ngramkit.text.vocabulary import Vocabulary

NO_UNKNOWN = -100  # What KenLM gives <unk> in a file that lacks it.


class Section(NamedTuple):
    rows: Ids
    log10s: Floats
    backoffs: Floats


class Arpa(NamedTuple):
    vocabulary: Vocabulary
    tables: Tables
    has_unknown: bool


def read_arpa(file: File, encoding: str = "utf-8") -> Arpa:
    name = name_of(file)
    outline = Outline(read_blocks(file, encoding), name)
    reader = _SectionReader(len(outline.sizes))
    for order, pieces in groupby(outline, key=lambda piece: piece[0]):
        reader.read(order, (block for _, block in pieces))
    sections = reader.sections
    for section, size, place in zip(sections, outline.sizes, outline.size_places, strict=True):
        found = len(section.rows)
        require(found == size, f"{place}: the header promises {size:,}, but {found:,} are listed")

    vocabulary, listed = reader.vocabulary, sections[0].rows
    for marker in vocabulary.begin, vocabulary.end:
        word = vocabulary.words[marker]
        require(marker in listed, f"{name} has no {word} unigram, so it cannot score sentences")
    return Arpa(vocabulary, _tables(name, vocabulary, sections), vocabulary.unknown in listed)


class _SectionReader:
    def __init__(self, top_order: int) -> None:
        empty = np.empty(0, np.float32)
        self.sections = [
            Section(np.empty((0, order), np.int32), empty, empty)
            for order in range(1, top_order + 1)
        ]
        self._words = GrowingLexicon(b"")
        self.vocabulary, self._ids = Vocabulary.of([]), np.array([-1], np.int32)

    def read(self, order: int, blocks: Iterable[Block]) -> None:
        # Unigrams add to the lexicon, so they go one block after another.
        parse = partial(self._parse, order)
        parts = list(map(parse, blocks) if order == 1 else threads.imap(parse, blocks))
        section = Section(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
        if order == 1:
            spellings = b"\0" + self._words.spellings
            if b"\0<unk>\0" not in spellings:
                spellings = spellings.replace(b"\0<UNK>\0", b"\0<unk>\0")
            self.vocabulary, ids = WordRule().apply(
                spellings[1:], np.ones(self._words.size, np.int64)
            )
            self._ids = np.append(ids, np.int32(-1))
            section = section._replace(rows=ids[section.rows])
        self.sections[order - 1] = section

    def _parse(self, order: int, block: Block) -> Section:
        tokens = block.tokens()
        entries = parsing.parse_arpa(tokens, order)
        if entries.fault:
            raise _error(block, entries.faulty_line, _FAULTS[entries.fault].format(order=order))
        ids = look_up(self._words.lexicon, tokens.text, entries.words)
        if order == 1:
            self._words.complete(tokens._replace(edges=entries.words), ids)
        elif (ids := self._ids.take(ids)).min(initial=0) < 0:
            line = entries.lines[ids.argmin() // order]
            raise _error(block, line, "a word here is not among the unigrams")
        return Section(ids.reshape(-1, order), entries.first, entries.second)


_FAULTS = {
    parsing.BAD_FIELDS: "expected a log probability, {order} word(s) and perhaps a back-off weight",
    parsing.BAD_NUMBER: "expected numbers like -0.30103 before and after the {order} word(s)",
    parsing.POSITIVE: "a log probability cannot be above 0",
}


def _error(block: Block, line: int, message: str) -> NgramError:
    text = block.data.split(b"\n")[line].decode(errors="replace")
    return NgramError(f"{block.place(line)}: {message}: {text!r:.80}")


def _tables(name: str, vocabulary: Vocabulary, sections: list[Section]) -> Tables:
    trie, places = build_trie(vocabulary.begin + 1, [section.rows for section in sections])
    log10s = np.full(len(trie.words), np.nan, np.float32)
    backoffs = np.zeros(len(trie.offsets) - 1, np.float32)

    def place(order: int) -> None:
        log10s[places[order - 1]] = sections[order - 1].log10s
        if order < trie.order:
            backoffs[places[order - 1]] = sections[order - 1].backoffs

    threads.run(place, range(trie.order, 0, -1))
    for order, nodes in enumerate(places, 1):
        level = trie.level(order)
        unlisted = level.start + np.flatnonzero(np.isnan(log10s[level]))
        if len(nodes) + len(unlisted) > level.stop - level.start:
            ngram = " ".join(
                vocabulary.words[word] for word in trie.ngrams(order, _repeat(nodes))[0]
            )
            raise NgramError(f"{name} lists {ngram!r:.80} twice; remove one of the lines")
        if order == 1:
            log10s[unlisted] = NO_UNKNOWN
        else:
            # Prefixes and suffixes that the file leaves out get what backing off would give them.
            rows = trie.ngrams(order, unlisted)
            log10s[unlisted] = backoffs[trie.nodes(rows[:, :-1])] + log10s[trie.nodes(rows[:, 1:])]
    if trie.order == 1:  # An unsmoothed model can be in ARPA only at this order.
        log10s[:-1][log10s[:-1] == LOG_ZERO] = -np.inf
    return Tables.of(trie, log10s, backoffs)


def _repeat(nodes: Integers) -> Integers:
    values, counts = np.unique(nodes, return_counts=True)
    return values[counts > 1][:1]
