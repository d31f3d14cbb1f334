"""The trie layout: a trie, with an array of probabilities and one of back-off weights."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Floats, Ids, Integers, frozen, integer
from ngramkit.engine.arrays.selection import ranks, select
from ngramkit.engine.compiling.intrinsics import prefetch
from ngramkit.engine.layouts.interface import BackoffRule
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.trie.trie import Trie, child, descend, prefetch_children
from ngramkit.engine.workspace.workspace import Workspace

ARPA_RULE = BackoffRule()


class Tables(NamedTuple):
    """A model's n-grams and values. Training, mixing and pruning all make this layout."""

    trie: Trie
    log10s: Floats  # float32, by node: log10 p(last word | the words before it).
    backoffs: Floats  # float32, by node below the top order: log10 of its back-off weight.
    rule: BackoffRule

    @staticmethod
    def of(trie: Trie, log10s: Floats, backoffs: Floats, rule: BackoffRule = ARPA_RULE) -> Tables:
        """With the exact types that kernels were compiled for."""
        backs_off, unseen_log10, answers, closed = rule
        rule = BackoffRule(bool(backs_off), float(unseen_log10), bool(answers), bool(closed))
        return Tables(trie, frozen(log10s), frozen(backoffs), rule)

    @property
    def is_plain_backoff(self) -> bool:
        """Whether this is the kind of model that ARPA describes."""
        return self.trie.order == 1 or self.rule.is_arpas

    def truncated(self, order: int) -> Tables:
        """The orders up to this one. Nothing is copied."""
        trie = self.trie.truncated(order)
        backoffs = self.backoffs[: len(trie.offsets) - 1]
        return Tables(trie, self.log10s[: len(trie.words)], backoffs, self.rule)

    def subset(self, keep: Flags, workspace: Workspace) -> Tables:
        """The kept nodes, which must include the prefix and the suffix of each."""
        kept_before = ranks(keep, workspace)
        log10s = select(self.log10s, kept_before, workspace)
        backoffs = select(self.backoffs, kept_before, workspace)
        return Tables.of(self.trie.subset(kept_before, workspace), log10s, backoffs, self.rule)

    def suffix_levels(self) -> Iterator[tuple[slice, Integers, Flags]]:
        """For each order: its nodes, their suffixes, and which can change no later score."""
        trie = self.trie
        for order, suffixes in chain([(1, None)], trie.suffixes_by_order()):
            nodes = trie.level(order)
            is_redundant = np.ones(nodes.stop - nodes.start, np.bool_)
            if order < trie.order:
                is_redundant = (self.backoffs[nodes] == 0) & (np.diff(trie.bounds(nodes)) == 0)
            if suffixes is None:
                yield nodes, np.full(len(is_redundant), NOT_FOUND), is_redundant
            else:
                yield (
                    nodes,
                    suffixes + suffixes.dtype.type(trie.level(order - 1).start),
                    is_redundant,
                )

    def words_of(self, node: int) -> list[int]:
        order = int(self.trie.starts.searchsorted(node, side="right"))
        return list(self.trie.ngrams(order, np.array([node]))[0])

    @property
    def node_count(self) -> int:
        return len(self.log10s)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tables.of, tuple(self)

    # The layout's operations, which `interface.py` explains. They run only inside kernels.

    def order_of(self) -> int:
        return len(self.trie.starts) - 1

    def id_count(self) -> int:
        return integer(self.trie.starts[1])

    def find_ngrams(self, length: int, nodes: Integers, suffixes: Integers, stream: Ids) -> None:
        descend(self.trie, nodes, stream)

    def find_children(self, nodes: Integers, words: Ids) -> None:
        descend(self.trie, nodes, words)

    def log10_probability(self, node: int) -> float:
        return np.float64(self.log10s[node])

    def log10_backoff(self, node: int) -> float:
        return np.float64(self.backoffs[node])

    def prefetch_probability(self, node: int) -> None:
        prefetch(self.log10s, node)

    def prefetch_backoff(self, node: int) -> None:
        prefetch(self.backoffs, node)

    def find_child(self, node: int, word: int) -> int:
        return child(self.trie, node, word)

    def ngram_length(self, node: int) -> int:
        length = 1
        while node >= self.trie.starts[length]:
            length += 1
        return length

    def context_count(self) -> int:
        return len(self.backoffs)

    def prefetch_context(self, node: int) -> None:
        prefetch(self.trie.offsets, node)

    def prefetch_search(self, node: int, word: int) -> None:
        prefetch_children(self.trie, node)

    def children_of(self, node: int) -> tuple[int, int]:
        return integer(self.trie.offsets[node]), integer(self.trie.offsets[node + 1])

    def last_word(self, node: int) -> int:
        return integer(self.trie.words[node])
