"""The probability of every word after one history."""

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers
from ngramkit.engine.compiling.jit import kernel
from ngramkit.engine.layouts.interface import (
    Layout,
    children_of,
    id_count,
    last_word,
    log10_probability,
    order_of,
)
from ngramkit.engine.log_values import LN10
from ngramkit.engine.markers import NO_CONTEXT, NOT_FOUND, markers_of
from ngramkit.engine.queries.backoff_rule import log10_uniform, uniform_size, weigh_contexts
from ngramkit.engine.queries.batch_scores import match


@kernel
def contexts_of(layout: Layout, histories: Ids) -> Integers:
    """int64: entry [h, n] is the node of history h's last n words, for each n that the model uses.

    Each row of `histories` is the end of one sentence, and all or none start with NO_CONTEXT.
    Column 0, for no context, is not used.
    """
    count, width = histories.shape
    nodes = match(layout, histories.ravel())
    longest = min(order_of(layout) - 1, width - (histories[0, 0] == NO_CONTEXT))
    contexts = np.empty((count, longest + 1), np.int64)
    for row in range(count):
        contexts[row, 0] = NOT_FOUND
        for length in range(1, longest + 1):
            contexts[row, length] = nodes[length - 1, (row + 1) * width - 1]
    return contexts


@kernel
def distribution(layout: Layout, unigrams: Floats, contexts: Integers) -> Floats:
    """float64, by word of V, after one row of `contexts_of`. `unigrams` is that with no context.

    It starts from the shortest context, and each longer one overwrites the words that it lists.
    """
    markers = markers_of(id_count(layout))
    log10_weights = np.empty(len(contexts), np.float64)
    shortest = weigh_contexts(layout, contexts, len(contexts) - 1, log10_weights)

    probabilities = np.empty(len(unigrams), np.float64)
    weight, uniform = np.exp(LN10 * log10_weights[max(shortest - 1, 0)]), 1 / uniform_size(layout)
    for word in range(len(unigrams)):
        probabilities[word] = weight * (uniform if shortest else unigrams[word])
    if shortest:
        log10 = log10_uniform(layout, markers.unknown)
        probabilities[markers.unknown] = weight * np.exp(LN10 * log10)

    for length in range(max(shortest, 1), len(contexts)):
        if contexts[length] != NOT_FOUND:
            low, high = children_of(layout, contexts[length])
            for node in range(low, high):
                word, log10 = last_word(layout, node), log10_probability(layout, node)
                if word != markers.begin:
                    probabilities[word] = np.exp(LN10 * (log10 + log10_weights[length]))
    return probabilities
