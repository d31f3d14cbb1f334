"""The tables that textbooks make of counts: grids, followers, and Good-Turing's."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
lazy import pandas as pd

from ngramkit.counts.ngram_finder import Key, NgramFinder
from ngramkit.counts.order_counts import OrderCounts
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.trie.counts import Counts


def grid(
    words: Key, contexts: str | Sequence[Key] | None, cell: Callable[[str, Key], Any]
) -> pd.DataFrame:
    """A row per context and a column per next word, labelled as they were given.

    A string of words or of contexts is split at its spaces. By default the words are the contexts.
    """
    columns = words.split() if isinstance(words, str) else list(words)
    rows: Sequence[Key] = columns if contexts is None else contexts
    rows = rows.split() if isinstance(rows, str) else list(rows)
    labels = [context if isinstance(context, str) else " ".join(context) for context in rows]
    return pd.DataFrame(
        [[cell(word, context) for word in columns] for context in rows],
        pd.Index(labels, name="context"),
        pd.Index(columns, name="word"),
    )


def followers_of(context: list[str], finder: NgramFinder) -> Counter[str]:
    trie, values = finder.counts
    nodes = trie.level(1)
    if context:
        node = finder.node(context)
        nodes = slice(0, 0) if node == NOT_FOUND else trie.children(slice(node, node + 1))
    words = map(finder.vocabulary.words.__getitem__, trie.words[nodes].tolist())
    found = +Counter(dict(zip(words, values[nodes].tolist(), strict=True)))  # Plus drops zeros.
    return Counter(dict(found.most_common()))


def good_turing_table(counts: OrderCounts, possible: int) -> pd.DataFrame:
    """Turing's r* = (r + 1) n_(r+1) / n_r, where there are this many `possible` n-grams."""
    n = +Counter({0: possible - len(counts), **counts.counts_of_counts()})
    rows = [(r, n[r], (r + 1) * n[r + 1] / n[r]) for r in sorted(n)]
    return pd.DataFrame(rows, columns=["r", "n_r", "r*"])


def seen_contexts(counts: Counts, order: int) -> int:
    """How many contexts have an n-gram of this order after them."""
    if order == 1:
        return 1
    return int(np.count_nonzero(np.diff(counts.trie.bounds(counts.trie.level(order - 1)))))
