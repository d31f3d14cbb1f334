"""Drawing whole sentences from a back-off model, under a temperature, top-k and top-p."""

from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers, integer
from ngramkit.engine.compiling.jit import helper, kernel
from ngramkit.engine.layouts.interface import Layout, id_count, order_of
from ngramkit.engine.markers import NOT_FOUND, markers_of
from ngramkit.engine.queries.backoff_rule import weigh_contexts
from ngramkit.engine.sampling.draws import draw_index, nucleus_mass, uniform
from ngramkit.engine.sampling.proposals import (
    REJECTED,
    History,
    Tempered,
    extend,
    new_history,
    propose,
    tempered,
    weigh,
)
from ngramkit.engine.sampling.rankings import (
    Rankings,
    log10_after,
    mass_above,
    rank,
    take_likeliest,
)

TRIES = 2000  # Proposals for one word.
_LEAST_MASS, _MOST_MASS = 1e-200, 1e200  # Beyond these, a low temperature has cost the precision.


class Cutoff(NamedTuple):
    """Which of the likeliest words may be drawn."""

    rankings: Rankings
    top_p: float
    words: Ids  # int32 (top_k,): scratch space. Empty if there is no top-k.
    weights: Floats  # float64 (top_k,), likewise.


@helper
def _draw_from_top_k(
    layout: Layout, cutoff: Cutoff, history: History, longest: int, state: Integers
) -> int:
    rankings, top_p, words, weights = cutoff
    shortest = weigh_contexts(layout, history.contexts, longest, history.log10_weights)
    rank(layout, rankings, history, shortest, longest)
    count, total, highest = 0, 0.0, 0.0
    while count < len(words):
        words[count], log10 = take_likeliest(rankings, history, shortest, longest)
        if words[count] == NOT_FOUND:
            break
        highest = highest if count else log10
        weights[count] = tempered(rankings.exponent, log10 - highest)
        total += weights[count]
        count += 1
    has_answer = not np.isnan(history.log10_weights[max(shortest - 1, 0)])
    if not (has_answer and total > 0):
        return REJECTED
    word = integer(words[draw_index(weights[:count], nucleus_mass(top_p, total), uniform(state))])
    extend(layout, history, longest, word)
    return word


@helper
def _draw_by_rejection(
    layout: Layout,
    model: Tempered,
    cutoff: Cutoff | None,
    history: History,
    longest: int,
    state: Integers,
) -> int:
    """`<unk>` is rejected too, and so is a word outside the nucleus."""
    unknown = markers_of(id_count(layout)).unknown
    shortest, total = weigh(layout, model, history, longest)
    if not _LEAST_MASS < total < _MOST_MASS:
        return REJECTED
    if cutoff is not None:
        rank(layout, cutoff.rankings, history, shortest, longest)
        of_all = mass_above(cutoff.rankings, history, shortest, longest, -np.inf, unknown)
        nucleus = nucleus_mass(cutoff.top_p, of_all)
    for _ in range(TRIES):
        word, source = propose(layout, model, history, shortest, longest, uniform(state) * total)
        if word == REJECTED or word == unknown:
            continue
        if cutoff is not None:
            log10 = log10_after(layout, history, shortest, source, word)
            log10 += history.log10_weights[source]
            if mass_above(cutoff.rankings, history, shortest, longest, log10, word) >= nucleus:
                continue
        return word
    return REJECTED


@kernel
def sample(
    layout: Layout,
    model: Tempered,
    cutoff: Cutoff | None,
    prompt: Integers,
    states: Integers,
    max_words: int,
) -> tuple[Ids, Integers]:
    """A sentence for each uint64 random state, after a prompt that is given as its `contexts_of`.

    Returns their words, run together, and where each sentence ends. Where no word could be drawn,
    a sentence ends in REJECTED.
    """
    order, end = order_of(layout), markers_of(id_count(layout)).end
    words, ends, count = np.empty(1024, np.int32), np.empty(len(states), np.int64), 0
    history = new_history(order)

    for sentence in range(len(states)):
        state, longest = states[sentence : sentence + 1], len(prompt) - 1
        for length in range(len(prompt)):
            history.contexts[length] = prompt[length]
        for _ in range(max_words):
            if cutoff is not None and len(cutoff.words):
                word = _draw_from_top_k(layout, cutoff, history, longest, state)
            else:
                word = _draw_by_rejection(layout, model, cutoff, history, longest, state)
            if word == end:
                break
            if count == len(words):
                words, earlier = np.empty(2 * count, np.int32), words
                for at in range(count):
                    words[at] = earlier[at]
            words[count] = word
            count += 1
            if word == REJECTED:
                break
            longest = min(longest + 1, order - 1)
            for length in range(1, longest + 1):
                history.contexts[length] = history.extended[length]
        ends[sentence] = count
    return words[:count], ends
