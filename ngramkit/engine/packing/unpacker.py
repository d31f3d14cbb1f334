"""From the packed layout back to a trie's tables."""

from functools import partial

import numpy as np

from ngramkit.engine.array_types import Integers
from ngramkit.engine.layouts.packed import Packed
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.trie.builder import Located, TrieBuilder
from ngramkit.errors import require
from ngramkit.system import progress, threads


def unpack_tables(layout: Packed) -> Tables:
    sizes = layout.sizes
    builder = TrieBuilder(sizes[0])

    def located(order: int, trie_indexes: Integers, buckets: slice) -> Located:
        prefixes, words = layout.prefixes_and_words(order, buckets)
        return builder.located_under(trie_indexes.take(prefixes), words)

    indexes: list[Integers] = [np.arange(sizes[0])]  # For each order, the trie's of each node.
    with progress.task("Unpacking", sum(sizes[1:])) as advance:
        for order in range(2, len(sizes) + 1):
            builder.add(
                threads.run(partial(located, order, indexes[-1]), layout.bucket_ranges(order))
            )
            require(
                builder.trie.sizes == sizes[:order], "the packed tables are damaged; remake them"
            )
            indexes.append(builder.row_indexes[-1])
            advance(sizes[order - 1])
    trie = builder.trie
    log10s = np.empty(len(trie.words), np.float32)
    backoffs = np.empty(len(trie.offsets) - 1, np.float32)

    def assign(order: int) -> None:
        own_log10s, own_backoffs = layout.values(order)
        log10s[trie.level(order)][indexes[order - 1]] = own_log10s
        if order < trie.order:
            backoffs[trie.level(order)][indexes[order - 1]] = own_backoffs

    threads.run(assign, range(trie.order, 0, -1))
    return Tables.of(trie, log10s, backoffs, layout.rule)
