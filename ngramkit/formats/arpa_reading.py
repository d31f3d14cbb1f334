"""ARPA, as any tool writes it, to a back-off model's tables."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ngramkit.engine import parsing, threads
from ngramkit.engine.arrays import Floats
from ngramkit.engine.building import Located, TrieBuilder
from ngramkit.engine.grouping import gather
from ngramkit.engine.lexicon import GrowingLexicon, look_up
from ngramkit.engine.parsing import Entries
from ngramkit.engine.printing import LOG_ZERO
from ngramkit.engine.scoring import Tables
from ngramkit.engine.splitting import Tokens
from ngramkit.errors import NgramError, require
from ngramkit.formats.arpa_sections import Outline
from ngramkit.text.blocks import Block
from ngramkit.text.numbering import WordRule
from ngramkit.text.reading import File, check_text, name_of, read_blocks
from ngramkit.text.tokenizers import BEGIN, END
from ngramkit.text.vocabulary import Vocabulary

NO_UNKNOWN = -100  # What KenLM gives <unk> in a file that lacks it.


class Arpa(NamedTuple):
    vocabulary: Vocabulary
    tables: Tables
    has_unknown: bool


def read_arpa(file: File, encoding: str = "utf-8") -> Arpa:
    # Only the unigrams are checked to be text, since every later word must be one of them.
    outline = Outline(read_blocks(file, encoding, checked=False), name_of(file))
    reader = _Reader(name_of(file), encoding)
    for order, pieces in groupby(outline, key=lambda piece: piece[0]):
        while len(reader.values) < order - 1:
            reader.read([])
        reader.read(block for _, block in pieces)
    while len(reader.values) < len(outline.sizes):
        reader.read([])
    for parts, size, place in zip(reader.values, outline.sizes, outline.size_places, strict=True):
        found = sum(len(log10s) for log10s, _ in parts)
        require(found == size, f"{place}: the header promises {size:,}, but {found:,} are listed")
    return reader.finish()


class _Reader:
    """Takes the sections in turn."""

    def __init__(self, name: str, encoding: str) -> None:
        self.values: list[list[tuple[Floats, Floats]]] = []  # By order, and then by block.
        self._name, self._encoding = name, encoding

    def read(self, blocks: Iterable[Block]) -> None:
        self.values.append([])
        if len(self.values) == 1:
            self._read_unigrams(blocks)
            return
        parts = []
        for located, entries in threads.imap(self._locate, blocks):
            parts.append(located)
            self.values[-1].append((entries.first, entries.second))
        self._builder.add(parts)

    def _read_unigrams(self, blocks: Iterable[Block]) -> None:
        words, listed = GrowingLexicon(b""), [np.empty(0, np.int32)]
        for block in blocks:
            check_text(block, self._encoding)
            tokens, entries = _parse(block, 1)
            listed.append(words.number(tokens.text, entries.words))
            self.values[-1].append((entries.first, entries.second))
        spellings = b"\0" + words.spellings
        if b"\0<unk>\0" not in spellings:
            spellings = spellings.replace(b"\0<UNK>\0", b"\0<unk>\0")
        self._vocabulary, ids = WordRule().apply(spellings[1:], np.ones(words.size, np.int64))
        self._lexicon, self._ids = words.lexicon, np.append(ids, np.int32(-1))
        self._unigrams = ids[np.concatenate(listed)]
        self._builder = TrieBuilder(self._vocabulary.begin + 1)

    def _locate(self, block: Block) -> tuple[Located, Entries]:
        order = len(self.values)
        tokens, entries = _parse(block, order)
        ids = gather(self._ids, look_up(self._lexicon, tokens.text, entries.words))
        if ids.min(initial=0) < 0:
            line = entries.lines[ids.argmin() // order]
            raise _error(block, line, "a word here is not among the unigrams")
        return self._builder.locate(ids.reshape(-1, order)), entries

    def finish(self) -> Arpa:
        vocabulary, trie = self._vocabulary, self._builder.trie
        for marker, word in (vocabulary.begin, BEGIN), (vocabulary.end, END):
            lack = f"{self._name} has no {word} unigram, so it cannot score sentences"
            require(marker in self._unigrams, lack)
        places = [self._unigrams, *self._builder.places]
        log10s = np.empty(len(trie.words), np.float32)
        backoffs = np.zeros(len(trie.offsets) - 1, np.float32)

        def place(order: int) -> None:
            level, done = trie.level(order), 0
            log10s[level] = np.nan
            for own, weights in self.values[order - 1]:
                nodes = places[order - 1][done : (done := done + len(own))].astype(np.intp)
                log10s[level][nodes] = own
                if order < trie.order:
                    backoffs[level][nodes] = weights
            self.values[order - 1].clear()

        threads.run(place, range(trie.order, 0, -1))
        for order, listed in enumerate(places, 1):
            level = trie.level(order)
            unlisted = level.start + np.flatnonzero(np.isnan(log10s[level]))
            if len(listed) + len(unlisted) > level.stop - level.start:
                row = trie.ngrams(order, np.array([level.start + np.bincount(listed).argmax()]))[0]
                ngram = " ".join(vocabulary.words[word] for word in row)
                raise NgramError(f"{self._name} lists {ngram!r:.80} twice; remove one of the lines")
            if order == 1:
                log10s[unlisted] = NO_UNKNOWN
            else:  # A prefix or suffix that the file leaves out gets what backing off gives it.
                rows = trie.ngrams(order, unlisted)
                log10s[unlisted] = (
                    backoffs[trie.nodes(rows[:, :-1])] + log10s[trie.nodes(rows[:, 1:])]
                )
        if trie.order == 1:  # An unsmoothed model can be in ARPA only at this order.
            log10s[:-1][log10s[:-1] == LOG_ZERO] = -np.inf
        return Arpa(
            vocabulary, Tables.of(trie, log10s, backoffs), vocabulary.unknown in self._unigrams
        )


def _parse(block: Block, order: int) -> tuple[Tokens, Entries]:
    tokens = block.tokens()
    entries = parsing.parse_arpa(tokens, order)
    if entries.fault:
        raise _error(block, entries.faulty_line, _FAULTS[entries.fault].format(order=order))
    return tokens, entries


_FAULTS = {
    parsing.BAD_FIELDS: "expected a log probability, {order} word(s) and perhaps a back-off weight",
    parsing.BAD_NUMBER: "expected numbers like -0.30103 before and after the {order} word(s)",
    parsing.POSITIVE: "a log probability cannot be above 0",
}


def _error(block: Block, line: int, message: str) -> NgramError:
    text = block.data.split(b"\n")[line].decode(errors="replace")
    return NgramError(f"{block.place(line)}: {message}: {text!r:.80}")
