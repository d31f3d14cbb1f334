"""Scoring a word at a time, from a state, in a model that follows ARPA's back-off rule.

A state stands for the longest end of the history that can still matter. It is one more than that
n-gram's node, so that 0 is the empty history. `links` has, for each node, twice the state of the
n-gram without its first word, plus 1 if that first word can change no later score.
"""

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers, frozen, index_type, integer
from ngramkit.engine.compiling.intrinsics import prefetch
from ngramkit.engine.compiling.jit import Bound, also_in_kernels, helper, kernel
from ngramkit.engine.layouts.interface import (
    Layout,
    context_count,
    find_child,
    find_children,
    log10_backoff,
    log10_probability,
    ngram_length,
    prefetch_backoff,
    prefetch_context,
    prefetch_probability,
    prefetch_search,
)
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.errors import NgramError

EMPTY = 0
_BATCH = 256


@also_in_kernels
def state_of(node: int) -> int:
    return node + 1


@also_in_kernels
def node_of(state: int) -> int:
    """For the empty state, it is NOT_FOUND."""
    return state - 1


def links_of(layout: Layout) -> Integers:
    links = np.zeros(layout.node_count, index_type(2 * layout.node_count + 2))
    for nodes, suffixes, is_redundant in layout.suffix_levels():
        links[nodes] = state_of(suffixes)
        links[nodes] <<= 1
        links[nodes] |= is_redundant
    return frozen(links)


@helper
def _shorter(links: Integers, node: int) -> int:
    """The state of an n-gram without its first word."""
    return integer(links[node]) >> 1


@helper
def _apply_rule(
    layout: Layout, links: Integers, state: int, word: int, child: int
) -> tuple[int, float, int]:
    """One turn of the back-off rule, given the `child` that a search from the state has found.

    Returns the n-gram that gives the word's probability. If that is NOT_FOUND, the other two
    results are the log10 weight to add, and the shorter state to search from next.
    """
    if child != NOT_FOUND or state == EMPTY:
        found = word if state == EMPTY else child
        prefetch_probability(layout, found)
        _prefetch_state(layout, links, found)
        return found, 0.0, state
    context = node_of(state)
    return NOT_FOUND, log10_backoff(layout, context), _shorter(links, context)


@helper
def _state_after(links: Integers, node: int) -> int:
    """Dropping the words that can change no later score lets more histories share a state."""
    while node != NOT_FOUND and links[node] & 1:
        node = node_of(_shorter(links, node))
    return state_of(node)


@helper
def _prefetch_state(layout: Layout, links: Integers, node: int) -> None:
    prefetch_backoff(layout, node)
    prefetch_context(layout, node)
    prefetch(links, node)


@kernel
def step(bound: Bound[tuple[Layout, Integers]], state: int, word: int) -> tuple[float, int, int]:
    """The word's log10 probability, the next state, and the length of the n-gram that was found."""
    layout, links = bound.value
    if not 0 <= state <= context_count(layout):
        raise NgramError("this state is not one of this model's")
    shorter = state
    while shorter != EMPTY:  # Start every context's first cache miss now, so that they overlap.
        prefetch_backoff(layout, node_of(shorter))
        prefetch_context(layout, node_of(shorter))
        prefetch_search(layout, node_of(shorter), word)
        shorter = _shorter(links, node_of(shorter))

    log10, found = 0.0, NOT_FOUND
    while found == NOT_FOUND:
        child = NOT_FOUND if state == EMPTY else find_child(layout, node_of(state), word)
        found, log10_weight, state = _apply_rule(layout, links, state, word, child)
        log10 += log10_weight

    state = _state_after(links, found)
    if state != EMPTY:  # The next step's first cache misses pass while Python runs.
        prefetch_search(layout, node_of(state), integer(NOT_FOUND))
        _prefetch_state(layout, links, node_of(_shorter(links, node_of(state))))
    return log10 + log10_probability(layout, found), state, ngram_length(layout, found)


@kernel
def steps(layout: Layout, links: Integers, states: Integers, words: Ids, log10s: Floats) -> None:
    """`step` for each pair of a state and a word. It fills `log10s`, and advances `states`.

    The pairs of a batch take their turns of the rule together, so that their cache misses overlap.
    """
    children, waiting = np.empty(_BATCH, np.int64), np.empty(_BATCH, np.int64)
    found, sought = np.empty(_BATCH, np.int64), np.empty(_BATCH, np.int32)
    for first in range(0, len(states), _BATCH):
        last = min(first + _BATCH, len(states))
        count = last - first
        for pair in range(first, last):
            waiting[pair - first], log10s[pair] = pair, 0
        while count:
            for at in range(count):
                children[at], sought[at] = node_of(states[waiting[at]]), words[waiting[at]]
                prefetch_backoff(layout, children[at])
                prefetch_context(layout, children[at])
                prefetch(links, children[at])
            find_children(layout, children[:count], sought)
            searched, count = count, 0
            for at in range(searched):
                pair = waiting[at]
                node, log10_weight, states[pair] = _apply_rule(
                    layout, links, states[pair], integer(words[pair]), children[at]
                )
                log10s[pair] += log10_weight
                found[pair - first], waiting[count] = node, pair
                count += node == NOT_FOUND
        for pair in range(first, last):
            log10s[pair] += log10_probability(layout, found[pair - first])
            shorter = node_of(_shorter(links, found[pair - first]))
            prefetch(links, shorter)
        for pair in range(first, last):
            states[pair] = _state_after(links, found[pair - first])
