"""The words after a history from the likeliest down, for top-k and top-p sampling.

Each context has two lists, sorted by probability and then by id. *Listed* has its followers.
*Overridden* has the same words, with the probabilities that they would have after the next shorter
context. The model's distribution is every context's listed words, less those that the next longer
context overrides, each scaled by its context's weight. So its top k are a merge of the lists'
heads, and the mass above any word is a sum of running sums. Neither `<unk>` nor `<s>` is ranked.
"""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers, integer
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.layouts.interface import (
    Layout,
    find_child,
    id_count,
    last_word,
    log10_probability,
)
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.markers import NOT_FOUND, markers_of
from ngramkit.engine.queries.backoff_rule import log10_uniform
from ngramkit.engine.sampling.proposals import History, followers, tempered

_KEPT_FROM = 16  # Lists this long are kept for later. Shorter ones are sorted again each time.
_ROOM = 1 << 24  # Entries that may be kept, before all are dropped.
_LISTED, _OVERRIDDEN = 0, 1


class Rankings(NamedTuple):
    """Sorted lists, end to end. Only one thread can use them at a time."""

    exponent: float
    words: Ids  # int32.
    log10s: Floats  # float32.
    running_sums: Floats  # float64: of the tempered probabilities, within a list.
    # int64 (nodes / _KEPT_FROM, 2): by a context's first follower, where its lists start and how
    # long each is; or 0 and 0. No two contexts with long lists fall in the same row.
    kept: Integers
    used: Integers  # int64 (1,): where the next lists to keep will go.
    spans: Integers  # int64 (order + 1, 2, 2): by context length and list, its start and stop.

    @staticmethod
    def of(tables: Tables, exponent: float) -> Rankings:
        order = tables.order_of()
        size = min(2 * tables.node_count, _ROOM) + 2 * order * (tables.id_count() + _KEPT_FROM)
        lists = np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size)
        kept = np.zeros((tables.node_count // _KEPT_FROM + 1, 2), np.int64)
        used = np.array([2 * order * _KEPT_FROM])  # The short lists come first.
        return Rankings(exponent, *lists, kept, used, np.zeros((order + 1, 2, 2), np.int64))


@kernel
def _sort(rankings: Rankings, start: int, stop: int) -> None:
    """Sort a list that is in the order of its ids, and fill in its running sums."""
    words, log10s = rankings.words[start:stop], rankings.log10s[start:stop]
    if len(words) < _KEPT_FROM:  # An insertion sort, which allocates nothing.
        for last in range(1, len(words)):
            at = last
            while at and log10s[at - 1] < log10s[at]:
                log10s[at - 1], log10s[at] = log10s[at], log10s[at - 1]
                words[at - 1], words[at] = words[at], words[at - 1]
                at -= 1
    else:
        keys, unsorted = np.empty(len(words), np.float32), np.empty(len(words), np.int32)
        for at in range(len(words)):
            keys[at], unsorted[at] = -log10s[at], words[at]
        ranking = np.argsort(keys, kind="mergesort")
        for at in range(len(words)):
            log10s[at], words[at] = -keys[ranking[at]], unsorted[ranking[at]]
    mass = 0.0
    for at in range(len(words)):
        mass += tempered(rankings.exponent, log10s[at])
        rankings.running_sums[start + at] = mass


@helper
def log10_after(layout: Layout, history: History, shortest: int, length: int, word: int) -> float:
    """What the context of this length lists for a word, before any weight. It is a float32."""
    if length < shortest:
        return float(np.float32(log10_uniform(layout, word)))
    node = word
    if length:
        context = history.contexts[length]
        node = NOT_FOUND if context == NOT_FOUND else find_child(layout, context, word)
    return -np.inf if node == NOT_FOUND else log10_probability(layout, node)


@kernel
def rank(layout: Layout, rankings: Rankings, history: History, shortest: int, longest: int) -> None:
    """Set `rankings.spans` to the lists of a history's contexts."""
    _, words, log10s, _, kept, used, spans = rankings
    unknown, base = markers_of(id_count(layout)).unknown, max(shortest - 1, 0)
    if used[0] + 2 * (longest + 1) * unknown > len(words):
        for row in range(len(kept)):
            kept[row, 0] = 0
        used[0] = 2 * (len(spans) - 1) * _KEPT_FROM
    for length in range(base, longest + 1):
        # The base, which is the unigrams or the uniform distribution, has every word.
        low, high = followers(layout, history.contexts, length if length > base else 0)
        is_kept, row = high - low >= _KEPT_FROM, low // _KEPT_FROM
        start, count = 2 * length * _KEPT_FROM, 0
        if is_kept and kept[row, 0]:
            start, count = kept[row, 0], kept[row, 1]
        else:
            start = used[0] if is_kept else start
            for node in range(low, high):
                if last_word(layout, node) < unknown and count < unknown:
                    words[start + count] = last_word(layout, node)
                    log10s[start + count] = (
                        log10_probability(layout, node)
                        if length > base
                        else log10_after(layout, history, shortest, base, node)
                    )
                    count += 1
            if length > base:
                for at in range(start, start + count):
                    words[at + count] = words[at]
                    log10s[at + count] = log10_after(
                        layout, history, shortest, length - 1, words[at]
                    )
                _sort(rankings, start + count, start + 2 * count)
            _sort(rankings, start, start + count)
            if is_kept:
                kept[row, 0], kept[row, 1] = start, count
                used[0] += 2 * count
        spans[length, _LISTED, 0], spans[length, _LISTED, 1] = start, start + count
        spans[length, _OVERRIDDEN, 0] = start + count
        spans[length, _OVERRIDDEN, 1] = start + 2 * count
    spans[longest + 1, _OVERRIDDEN, 0] = spans[longest + 1, _OVERRIDDEN, 1] = 0


@helper
def _is_above(log10: float, word: int, other_log10: float, other: int) -> bool:
    return log10 > other_log10 or (log10 == other_log10 and word < other)


@helper
def take_likeliest(
    rankings: Rankings, history: History, shortest: int, longest: int
) -> tuple[int, float]:
    """Take the likeliest word that `spans` has left, with its log10 probability; or NOT_FOUND."""
    words, spans = rankings.words, rankings.spans
    while True:
        best, best_log10, source = integer(NOT_FOUND), -np.inf, integer(0)
        for length in range(max(shortest - 1, 0), longest + 1):
            head = spans[length, _LISTED, 0]
            if head < spans[length, _LISTED, 1]:
                log10 = rankings.log10s[head] + history.log10_weights[length]
                if _is_above(log10, words[head], best_log10, best):
                    best, best_log10, source = integer(words[head]), log10, length
        if best == NOT_FOUND:
            return best, best_log10
        spans[source, _LISTED, 0] += 1
        # The overridden words are some of these, in the same order, so only the head can match.
        head = spans[source + 1, _OVERRIDDEN, 0]
        if head == spans[source + 1, _OVERRIDDEN, 1] or words[head] != best:
            return best, best_log10
        spans[source + 1, _OVERRIDDEN, 0] += 1


@kernel
def mass_above(
    rankings: Rankings, history: History, shortest: int, longest: int, log10: float, word: int
) -> float:
    """The tempered probability of all the words that rank above this one."""
    total = 0.0
    for length in range(max(shortest - 1, 0), longest + 1):
        for kind in range(2):
            start = low = rankings.spans[length + kind, kind, 0]
            high = rankings.spans[length + kind, kind, 1]
            while low < high:
                middle = (low + high) >> 1
                value = rankings.log10s[middle] + history.log10_weights[length]
                if _is_above(value, rankings.words[middle], log10, word):
                    low = middle + 1
                else:
                    high = middle
            if low > start:
                mass = history.weights[length] * rankings.running_sums[low - 1]
                total += mass if kind == _LISTED else -mass
    return total
