"""The indexed side of an overlap, and what it finds in a batch of the other side."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers
from ngramkit.engine.jobs import suffix_automaton
from ngramkit.engine.jobs.suffix_automaton import MAX_TOKENS, SEPARATOR, Reached, coverage
from ngramkit.engine.lexing.lexicon import GrowingLexicon, look_up
from ngramkit.engine.lexing.token_edges import Tokens
from ngramkit.errors import require, warn
from ngramkit.text.source import Sentence
from ngramkit.text.tokenizers.tokenizer import Tokenizer


class Shared(NamedTuple):
    """What each of some documents shares with the other side."""

    tokens: Integers
    covered: Integers  # The tokens that are in a shared n-gram.
    longest: Integers  # The length of the longest shared passage, or 0.
    passage_ends: Integers  # Where that passage ends in the index.

    @property
    def shares(self) -> Floats:
        return self.covered / np.maximum(self.tokens, 1)


class Hits(NamedTuple):
    """Each place in a batch where a shared n-gram ends."""

    states: Ids
    lengths: Ids
    documents: Integers


class Index:
    """Documents as one array of ids, each followed by a SEPARATOR. Workers only read it."""

    def __init__(
        self, batches: Iterable[Sequence[Sentence]], tokenizer: Tokenizer, order: int
    ) -> None:
        self.tokenizer, self.order = tokenizer, order
        self._words = GrowingLexicon(b"")
        parts, lengths = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
        size = 0
        for texts in batches:
            text, edges, ends = tokenizer.pack(texts).tokens()
            parts.append(np.insert(self._words.number(text, edges), ends, SEPARATOR))
            lengths.append(np.diff(ends, prepend=0))
            size += len(parts[-1])
            require(size <= MAX_TOKENS, f"the first text has over {MAX_TOKENS:,} tokens; swap them")
        self.ids, self._lengths = np.concatenate(parts), np.concatenate(lengths)
        self.ends = np.cumsum(self._lengths + 1)
        require(self._lengths.any(), "there is nothing to compare: the first text has no words")
        advice = "lower --order, or give --whole-files if a file's lines are one document"
        too_short = self._lengths[self._lengths < order].sum() / self._lengths.sum()
        require(too_short < 1, f"no document of the first text has {order} tokens; {advice}")
        if too_short > 0.5:
            warn(f"most of the first text is in documents of under {order} tokens; {advice}")
        self.automaton = suffix_automaton.automaton_of(self.ids, order)

    def compare(self, texts: Sequence[Sentence]) -> tuple[Shared, Hits]:
        text, edges, ends = self.tokenizer.pack(texts).tokens()
        return self.compare_tokens(Tokens(text, edges, ends[: len(texts)]))  # No texts make a line.

    def compare_tokens(self, tokens: Tokens) -> tuple[Shared, Hits]:
        """`compare` for documents that have been tokenized, each into one line."""
        text, edges, ends = tokens
        ids = look_up(self._words.lexicon, text, edges)
        lengths, states = suffix_automaton.matches(self.automaton, ids, ends, self.order)
        covered, longest, last_tokens = coverage(lengths, ends, self.order)
        passage_ends = np.zeros(len(ends), np.int64)
        passage_ends[longest > 0] = self.automaton.first_ends[states[last_tokens[longest > 0]]]
        places = np.flatnonzero(lengths > 0)
        hits = Hits(states[places], lengths[places], ends.searchsorted(places, side="right"))
        return Shared(np.diff(ends, prepend=0), covered, longest, passage_ends), hits

    def nothing_reached(self) -> Reached:
        size = len(self.automaton.lengths)
        never = np.full(size, np.iinfo(np.int64).max)
        return Reached(np.zeros(size, np.int32), np.zeros(size, np.int64), never)

    def own_share(self, reached: Reached) -> tuple[Shared, Integers]:
        """For the indexed documents, once all hits are noted; and where each passage came from."""
        by_length = self.automaton.lengths.argsort()[1:]
        suffix_automaton.spread_matches(self.automaton, reached, by_length)
        prefixes = self.automaton.prefixes
        covered, longest, last_tokens = coverage(reached.lengths[prefixes], self.ends, self.order)
        shared = Shared(self._lengths, covered, longest, last_tokens + 1)
        return shared, reached.documents[prefixes[last_tokens]]

    def passages(self, shared: Shared) -> list[str]:
        """The longest shared passage, as tokenized, of each document that has one."""
        passages = []
        for document in np.flatnonzero(shared.longest).tolist():
            end = shared.passage_ends[document]
            ids = self.ids[end - shared.longest[document] : end].tolist()
            passages.append(self.tokenizer.join([self._spellings[word] for word in ids]))
        return passages

    @cached_property
    def _spellings(self) -> list[str]:
        return self._words.spellings.decode().split("\0")
