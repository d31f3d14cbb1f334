"""Listed n-grams to a trie: for those that come from files and other tries, not from text."""

from collections.abc import Sequence

import numpy as np

from ngramkit.engine import threads
from ngramkit.engine.arrays import Floats, Ids, Integers, index_type, slices
from ngramkit.engine.counting import Counts
from ngramkit.engine.trie import BLOCK, Trie


def build_trie(size: int, ngrams: Sequence[Ids]) -> tuple[Trie, list[Integers]]:
    """The smallest trie over `size` ids that holds these rows of ids, listed by order from 1.

    Rows may repeat and come in any order. Also returns each row's node.
    """
    listed = [len(rows) for rows in ngrams]
    ngrams = list(ngrams)
    trie = Trie.of(np.arange(size, dtype=np.int32), np.array([size], np.uint32), [0, size])
    nodes: list[Integers] = [ngrams[0][:, 0]]
    suffixes: list[Integers | None] = [None]
    while (order := trie.order + 1) <= len(ngrams):
        rows = ngrams[order - 1]
        parents = _nodes(trie, rows[:, :-1])
        if parents.min(initial=0) >= 0:
            taller, places = _add_order(trie, parents, rows[:, -1])
            links = taller.suffixes(order, suffixes[-1])
            if links.max(initial=0) < max(trie.sizes[-1], 1):
                trie, nodes, suffixes = taller, [*nodes, places], [*suffixes, links]
                continue
        # Some prefix or suffix is not listed: list it, and build the order below again.
        lacking = [rows[parents < 0, :-1], rows[_nodes(trie, rows[:, 1:]) < 0, 1:]]
        ngrams[order - 2] = np.concatenate([ngrams[order - 2], *lacking])
        trie, nodes, suffixes = trie.truncated(order - 2), nodes[:-1], suffixes[:-1]
    return trie, [found[:count] for found, count in zip(nodes, listed, strict=True)]


def sum_counts(size: int, ngrams: Sequence[Ids], counts: Sequence[Integers | Floats]) -> Counts:
    """Count tables from rows of ids, by order, that may repeat."""
    trie, nodes = build_trie(size, ngrams)
    values = np.zeros(len(trie.words), index_type(max(int(part.sum()) for part in counts)))
    for places, amounts in zip(nodes, counts, strict=True):
        np.add.at(values, places, amounts.astype(values.dtype))
    return Counts.of(trie, values)


def _nodes(trie: Trie, rows: Ids) -> Integers:
    nodes = np.empty(len(rows), np.int64)

    def find(block: slice) -> None:
        nodes[block] = trie.nodes(rows[block])

    threads.run(find, slices(0, len(rows), BLOCK))
    return nodes


def _add_order(trie: Trie, parents: Integers, words: Ids) -> tuple[Trie, Integers]:
    """The trie with these children of its top order, and the node of each."""
    top, size = trie.level(trie.order), trie.sizes[0]
    keys, places = np.unique((parents - top.start) * size + words, return_inverse=True)
    total = top.stop + len(keys)
    children = np.bincount(keys // size, minlength=top.stop - top.start)
    offsets: Integers = np.concatenate(
        [trie.offsets[:-1], [top.stop], top.stop + children.cumsum()],
        dtype=index_type(total),
        casting="unsafe",
    )
    labels = np.concatenate([trie.words, (keys % size).astype(np.int32)])
    return Trie.of(labels, offsets, [*trie.starts, total]), top.stop + places
