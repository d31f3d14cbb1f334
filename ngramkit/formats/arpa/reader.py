"""Reading ARPA files, as any tool writes them, into a back-off model's tables."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from ngramkit.engine.array_types import Floats, Integers
from ngramkit.engine.arrays.groups import gather, scatter
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.lexing import line_parser
from ngramkit.engine.lexing.lexicon import GrowingLexicon, look_up
from ngramkit.engine.lexing.line_parser import Entries
from ngramkit.engine.lexing.token_edges import TAB, Tokens, split_spellings
from ngramkit.engine.log_values import CLOSED_LOG10, LOG_ZERO
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.trie.builder import Located, TrieBuilder
from ngramkit.engine.trie.trie import Trie
from ngramkit.engine.workspace.workspace import IN_MEMORY
from ngramkit.errors import NgramError, require, warn
from ngramkit.formats.arpa.outline import Outline
from ngramkit.system import threads
from ngramkit.system.paths import File, name_of
from ngramkit.text.blocks import Block
from ngramkit.text.file_blocks import check_text, read_blocks
from ngramkit.text.tokenizers.tokenizer import BEGIN, CAPITAL_UNKNOWN, END, UNKNOWN
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.text.word_rule import WordRule

_ENCODING_OPTION = "--encoding-arpa"


def read_arpa(
    file: File, encoding: str = "utf-8", unk: str | None = None, *, any_bytes: bool = False
) -> tuple[Vocabulary, Tables]:
    """`unk` is one more spelling of the unknown word. With `any_bytes`, words need not be text."""

    def blocks() -> Iterator[Block]:
        # Only the unigrams need be checked as text, since every later word must be one of them.
        for block in read_blocks(file, encoding, checked=False, option=_ENCODING_OPTION):
            if 0 in block.data:
                check_text(block, encoding, _ENCODING_OPTION)
            yield block

    outline = Outline(blocks(), name_of(file))
    reader = _Reader(name_of(file), None if any_bytes else encoding, unk)
    for order, pieces in groupby(outline, key=lambda piece: piece[0]):
        while len(reader.values) < order - 1:
            reader.read([])  # The file has no section for this order.
        reader.read(block for _, block in pieces)
    while len(reader.values) < len(outline.sizes):
        reader.read([])
    for parts, size, location in zip(
        reader.values, outline.sizes, outline.size_locations, strict=True
    ):
        found = sum(len(log10s) for log10s, _ in parts)
        mismatch = f"{location}: the header promises {size:,}, but {found:,} are listed"
        require(found <= size, mismatch)
        if found < size:  # The file has its \end\, so lines were taken out, as with grep -v.
            warn(mismatch)
    return reader.finish()


class _Reader:
    """Reads the sections in order. Given an `encoding`, it checks that the unigrams are text."""

    def __init__(self, name: str, encoding: str | None, unk: str | None) -> None:
        # Log probabilities and back-off weights, by order and then by block.
        self.values: list[list[tuple[Floats, Floats]]] = []
        self._name, self._encoding = name, encoding
        self._rule = WordRule.of(1, None, None, True if unk is None else unk)

    def read(self, blocks: Iterable[Block]) -> None:
        """Read the section for the next order."""
        self.values.append([])
        if len(self.values) == 1:
            self._read_unigrams(blocks)
            return
        parts = []
        for located, entries in threads.imap(self._locate, blocks):
            parts.append(located)
            self.values[-1].append((entries.first, entries.second))
        self._builder.add(parts)

    def finish(self) -> tuple[Vocabulary, Tables]:
        """Build the tables, filling in the n-grams that the trie needs and the file leaves out."""
        vocabulary, trie = self._vocabulary, self._builder.trie
        for marker, word in (vocabulary.begin, BEGIN), (vocabulary.end, END):
            message = f"{self._name} has no {word} unigram, so it cannot score sentences"
            require(marker in self._unigrams, message)
        indexes = [self._unigrams, *self._builder.row_indexes]
        log10s, backoffs = self._listed_values(trie, indexes)
        for order, listed in enumerate(indexes, 1):
            level = trie.level(order)
            unlisted = level.start + np.flatnonzero(np.isnan(log10s[level]))
            if len(listed) + len(unlisted) > level.stop - level.start:
                self._warn_of_repeats(trie, order, listed)
            if order == 1:
                log10s[unlisted] = CLOSED_LOG10
            else:  # A prefix or suffix that the file leaves out gets its backed-off probability.
                rows = trie.ngrams(order, unlisted)
                log10s[unlisted] = (
                    backoffs[trie.nodes(rows[:, :-1])] + log10s[trie.nodes(rows[:, 1:])]
                )
        if trie.order == 1:  # ARPA can hold an unsmoothed model, with true zeros, only at order 1.
            predicted = log10s[: len(vocabulary)]
            predicted[predicted == LOG_ZERO] = -np.inf
        tables = Tables.of(trie, log10s, backoffs)
        if vocabulary.is_closed and trie.order > 1 and _is_in_ngrams(vocabulary.unknown, trie):
            keep = trie.without_words(np.array([vocabulary.unknown]))
            keep[vocabulary.unknown] = True
            tables = tables.subset(keep, IN_MEMORY)
        return vocabulary, tables

    def _read_unigrams(self, blocks: Iterable[Block]) -> None:
        words, listed = GrowingLexicon(b""), [np.empty(0, np.int32)]
        for block in blocks:
            if self._encoding:
                check_text(block, self._encoding, _ENCODING_OPTION)
            tokens, entries = _parse(block, 1)
            listed.append(words.number(tokens.text, entries.words))
            self.values[-1].append((entries.first, entries.second))
        # Longer n-grams may spell the unknown word either way, whatever the unigrams have.
        words.number(*split_spellings(f"{UNKNOWN}\0{CAPITAL_UNKNOWN}\0".encode()))
        provisional_ids = np.concatenate(listed)
        vocabulary, ids = self._rule.apply(
            words.spellings, np.bincount(provisional_ids, None, words.size)
        )
        self._lexicon = words.lexicon
        # NOT_FOUND is -1, so as an index it selects this extra last entry and maps to itself.
        self._ids = np.append(ids, np.int32(NOT_FOUND))
        self._unigrams = ids[provisional_ids]
        is_open = vocabulary.unknown in self._unigrams
        self._vocabulary = vocabulary if is_open else Vocabulary(vocabulary.spellings, unk=None)
        self._builder = TrieBuilder(vocabulary.id_count)

    def _locate(self, block: Block) -> tuple[Located, Entries]:
        """Parse a block of the current order, and locate its n-grams for the trie builder."""
        order = len(self.values)
        tokens, entries = _parse(block, order)
        ids = gather(self._ids, look_up(self._lexicon, tokens.text, entries.words))
        if ids.min(initial=0) == NOT_FOUND:
            line = entries.lines[ids.argmin() // order]
            raise _error(block, line, "a word here is not among the unigrams")
        return self._builder.locate(ids.reshape(-1, order)), entries

    def _listed_values(self, trie: Trie, indexes: list[Integers]) -> tuple[Floats, Floats]:
        """Each node's log probability and back-off weight. They are NaN and 0 if it is not listed.

        `indexes` has, for each order, the index within that order of each line's n-gram. If an
        n-gram is listed twice the first line wins, except that for the unigram <unk> the last
        does, as in KenLM.
        """
        log10s = np.full(len(trie.words), np.nan, np.float32)
        backoffs = np.zeros(len(trie.offsets) - 1, np.float32)

        def assign(order: int, nodes: Integers, line_log10s: Floats, line_backoffs: Floats) -> None:
            scatter(log10s[trie.level(order)], nodes, line_log10s)
            if order < trie.order:
                scatter(backoffs[trie.level(order)], nodes, line_backoffs)

        def assign_order(order: int) -> None:
            blocks, stop = self.values[order - 1], len(indexes[order - 1])
            while blocks:  # From the last line back, so that the first has the last word.
                line_log10s, line_backoffs = blocks.pop()
                nodes = indexes[order - 1][stop - len(line_log10s) : stop].astype(np.intp)
                assign(order, nodes, line_log10s, line_backoffs)
                stop -= len(line_log10s)

        last_unknown = np.flatnonzero(self._unigrams == self._vocabulary.unknown)[-1:]
        unknown_values = [
            np.concatenate(parts)[last_unknown] for parts in zip(*self.values[0], strict=True)
        ]
        threads.run(assign_order, range(trie.order, 0, -1))
        assign(1, self._unigrams[last_unknown].astype(np.intp), *unknown_values)
        return log10s, backoffs

    def _warn_of_repeats(self, trie: Trie, order: int, listed: Integers) -> None:
        node = trie.level(order).start + np.bincount(listed).argmax()
        ids = trie.ngrams(order, np.array([node]))[0]
        ngram = " ".join(self._vocabulary.words[word] for word in ids)
        if ngram == UNKNOWN:
            warn(f"{self._name} lists the unknown word twice; the last line counts, as in KenLM")
        else:
            warn(f"{self._name} lists {ngram!r:.80} twice; the first line counts, as in KenLM")


def _is_in_ngrams(word: int, trie: Trie) -> bool:
    """Whether any bigram has the word. If none has, no longer n-gram has."""
    return bool(trie.offsets[word] < trie.offsets[word + 1] or word in trie.words[trie.level(2)])


def _parse(block: Block, order: int) -> tuple[Tokens, Entries]:
    # Only tabs and spaces separate, as lmplz leaves form feeds inside words.
    tokens = block._replace(separator=TAB).tokens()
    entries = line_parser.parse_arpa(tokens, order)
    if entries.fault:
        raise _error(block, entries.faulty_line, _FAULTS[entries.fault].format(order=order))
    return tokens, entries


_FAULTS = {
    line_parser.BAD_FIELDS: "expected a log probability, {order} word(s) and maybe a weight",
    line_parser.BAD_NUMBER: "expected numbers like -0.30103 before and after the {order} word(s)",
    line_parser.POSITIVE: "a log probability cannot be above 0",
}


def _error(block: Block, line: int, message: str) -> NgramError:
    text = block.data.split(b"\n")[line].decode(errors="replace")
    return NgramError(f"{block.location(line)}: {message}: {text!r:.80}")
