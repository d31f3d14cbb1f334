"""Rejection sampling from a back-off model.

A proposal picks one of the history's contexts, in proportion to the probability that it lists times
the weights of the longer ones, and then one of its followers. If a longer context lists that word
too, the proposal is rejected. What is accepted follows the model exactly.

A back-off model's probabilities raised to a power are again a back-off table, with every listed
value and weight raised to that power. So a temperature needs only another exponent.
"""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers, integer
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.layouts.interface import (
    Layout,
    children_of,
    find_child,
    id_count,
    last_word,
    log10_probability,
    order_of,
)
from ngramkit.engine.log_values import LN10
from ngramkit.engine.markers import NOT_FOUND, markers_of
from ngramkit.engine.queries.backoff_rule import uniform_size, weigh_contexts
from ngramkit.engine.sampling.draws import uniform

REJECTED = -1  # In place of a word.
_STRIDE = 4  # One node in this many has its running sum stored.
_LEAST_SUM = 1e-300


class Tempered(NamedTuple):
    """A model's probabilities raised to the power 1 / temperature."""

    exponent: float
    # float64: entry i sums node i * _STRIDE and its siblings before it, or is 0 until it is needed.
    # Threads may share it, since whichever finds a 0 writes the same values.
    running_sums: Floats

    @staticmethod
    def of(node_count: int, temperature: float) -> Tempered:
        return Tempered(1 / temperature, np.zeros(node_count // _STRIDE + 1))


class History(NamedTuple):
    """The arrays that follow one sentence as it is drawn. Each is indexed by a context's length."""

    contexts: Integers  # The node of the last n words, or NOT_FOUND.
    extended: Integers  # The same, after the word that was last proposed.
    log10_weights: Floats  # As from `weigh_contexts`.
    weights: Floats  # Those, tempered.
    masses: Floats  # Each weight, times all that its context lists.


@kernel
def new_history(order: int) -> History:
    nodes, values = np.empty((2, order + 1), np.int64), np.empty((3, order), np.float64)
    return History(nodes[0], nodes[1], values[0], values[1], values[2])


@helper
def tempered(exponent: float, log10: float) -> float:
    return float(np.exp(LN10 * exponent * log10))


@helper
def followers(layout: Layout, contexts: Integers, length: int) -> tuple[int, int]:
    """The range of the nodes that the context of this length lists."""
    if length == 0:
        return integer(0), markers_of(id_count(layout)).begin
    if contexts[length] == NOT_FOUND:
        return integer(0), integer(0)
    return children_of(layout, contexts[length])


@helper
def _running_sum(layout: Layout, model: Tempered, low: int, high: int, entry: int) -> float:
    """An entry of `running_sums`, which belongs to the siblings from `low` to `high`."""
    if model.running_sums[entry] == 0:
        mass = _LEAST_SUM
        for node in range(low, high):
            mass += tempered(model.exponent, log10_probability(layout, node))
            if node % _STRIDE == 0:
                model.running_sums[node // _STRIDE] = mass
    return float(model.running_sums[entry])


@kernel
def _find_mass(
    layout: Layout, model: Tempered, low: int, high: int, goal: float
) -> tuple[int, float]:
    """The first sibling at which the summed probability passes `goal`, or `high`; and that sum."""
    node, mass = low, 0.0
    if high - low > _STRIDE:  # A binary search of the stored sums leaves only a few nodes to add.
        first, last = (low + _STRIDE - 1) // _STRIDE, (high - 1) // _STRIDE
        entry = last  # It is tried first, as the sum of all is asked for most.
        while first <= last:
            running_sum = _running_sum(layout, model, low, high, entry)
            if running_sum <= goal:
                node, mass, first = entry * _STRIDE + 1, running_sum, entry + 1
            else:
                last = entry - 1
            entry = (first + last) >> 1
    while node < high:
        mass += tempered(model.exponent, log10_probability(layout, node))
        if mass > goal:
            break
        node += 1
    return node, mass


@helper
def weigh(layout: Layout, model: Tempered, history: History, longest: int) -> tuple[int, float]:
    """Prepare for proposals. Returns the length of the shortest context used, and the total mass.

    Where the back-off ends at the uniform distribution, its mass is before that context's.
    """
    contexts, _, log10_weights, weights, masses = history
    shortest, total = weigh_contexts(layout, contexts, longest, log10_weights), 0.0
    for length in range(longest, max(shortest - 1, 0) - 1, -1):
        weights[length] = tempered(model.exponent, log10_weights[length])
        if length < shortest:
            size = uniform_size(layout)
            listed = size * tempered(model.exponent, -np.log10(size))
        else:
            low, high = followers(layout, contexts, length)
            listed = _find_mass(layout, model, low, high, np.inf)[1]
        masses[length] = weights[length] * listed
        total += masses[length]
    return shortest, total


@helper
def extend(layout: Layout, history: History, longest: int, word: int) -> int:
    """Fill `history.extended`. Returns the length of the longest context that lists the word."""
    contexts, extended = history.contexts, history.extended
    extended[1], listed_by = word, 0
    for length in range(1, longest + 1):
        extended[length + 1] = NOT_FOUND
        if contexts[length] != NOT_FOUND and extended[length] != NOT_FOUND:
            extended[length + 1] = find_child(layout, contexts[length], word)
        if extended[length + 1] != NOT_FOUND:
            listed_by = length
    return listed_by


@helper
def propose(
    layout: Layout, model: Tempered, history: History, shortest: int, longest: int, goal: float
) -> tuple[int, int]:
    """A word or REJECTED, and the length of its context. `goal` is uniform up to the total mass."""
    source, begin = longest, markers_of(id_count(layout)).begin
    while source > max(shortest - 1, 0) and goal >= history.masses[source]:
        goal -= history.masses[source]
        source -= 1
    word = begin  # And so rejected, if rounding has taken the goal past every word.
    if source >= shortest:
        low, high = followers(layout, history.contexts, source)
        node = _find_mass(layout, model, low, high, goal / history.weights[source])[0]
        if node < high:
            word = last_word(layout, node)
    elif goal < history.masses[source]:
        word = integer(goal / history.masses[source] * uniform_size(layout))
    is_accepted = word < begin and extend(layout, history, longest, word) <= source
    return (word if is_accepted else REJECTED), source


@kernel
def propose_each(
    layout: Layout, model: Tempered, nodes: Integers, states: Integers
) -> tuple[Ids, Floats]:
    """A word or REJECTED for each of many histories, and the total mass that it came from.

    `nodes` is int64 (histories, longest + 1), with the `contexts` of one history in each row.
    """
    count, longest = nodes.shape[0], nodes.shape[1] - 1
    words, totals = np.empty(count, np.int32), np.empty(count, np.float64)
    history = new_history(order_of(layout))
    for row in range(count):
        for length in range(longest + 1):
            history.contexts[length] = nodes[row, length]
        shortest, totals[row] = weigh(layout, model, history, longest)
        goal = uniform(states[row : row + 1]) * totals[row]
        words[row] = REJECTED
        if totals[row] > 0:
            words[row] = propose(layout, model, history, shortest, longest, goal)[0]
    return words, totals
