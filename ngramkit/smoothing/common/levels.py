"""Each order's counts, as a smoothing method needs them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Integers
from ngramkit.engine.trie.counts import Counts
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.smoothing.common.continuation_counts import (
    continuation_counts,
    continuation_counts_with_gaps,
)


class Level(NamedTuple):
    """One order's n-grams."""

    order: int
    counts: Integers  # Raw counts, or continuation counts.
    # Context i has counts[bounds[i] - bounds[0] : bounds[i + 1] - bounds[0]].
    bounds: Integers
    suffixes: Integers | None  # Each n-gram without its first word, as an index in the order below.
    # For each context, the occurrences that no listed n-gram accounts for. None if there are none.
    cut_off: Integers | None

    def ngrams_of(self, contexts: slice) -> slice:
        """The n-grams of a range of contexts, as indexes into `counts`."""
        first = int(self.bounds[0])
        return slice(
            int(self.bounds[contexts.start]) - first, int(self.bounds[contexts.stop]) - first
        )


def levels(
    counts: Counts,
    suffixes_by_order: Iterator[tuple[int, Integers]],
    workspace: Workspace,
    *,
    backs_off: bool,
    continuation: bool,
    complete: bool,
) -> Iterator[Level]:
    """Yields each order from 1 up. It holds at most two orders' suffixes at once.

    Counts that are not known to be `complete` may have lost their rare n-grams to a cut-off.
    """
    trie = counts.trie
    suffixes = None
    for order in range(1, trie.order + 1):
        values = counts.values[trie.level(order)]
        next_suffixes = None
        if order < trie.order and (backs_off or continuation):
            next_suffixes = next(suffixes_by_order)[1]
            if continuation and complete:
                values = continuation_counts(values, next_suffixes, workspace)
            elif continuation:
                next_counts = counts.values[trie.level(order + 1)]
                values = continuation_counts_with_gaps(values, next_suffixes, next_counts)
        # The unigrams all share the empty context.
        bounds = trie.bounds(trie.level(order - 1)) if order > 1 else np.array([0, len(values)])
        yield Level(order, values, bounds, suffixes, None if complete else _cut_off(counts, order))
        suffixes = next_suffixes


def _cut_off(counts: Counts, order: int) -> Integers | None:
    """Each context's count minus the counts of its listed n-grams, or None if all are 0."""
    if order == 1:
        return None
    trie, values = counts
    contexts, ngrams = trie.level(order - 1), trie.level(order)
    end, _, begin = trie.markers
    totals = values[contexts].astype(np.int64)
    if order == 2:
        totals[begin] = totals[end]  # Each sentence has one <s> and one </s>.
    totals[trie.words[contexts] == end] = 0  # Nothing follows </s>.
    prefix_sums = np.append(0, values[ngrams].cumsum(dtype=np.int64))
    listed = np.diff(prefix_sums[trie.bounds(contexts) - ngrams.start])
    missing = np.maximum(totals - listed, 0)
    return missing if missing.any() else None
