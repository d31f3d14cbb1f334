"""Turns a counter's counts into a model's tables of log probabilities and back-off weights."""

from collections.abc import Iterator

import numpy as np

from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.array_types import Flags, Floats, frozen
from ngramkit.engine.arrays.logarithms import log10_of
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.log_values import CLOSED_LOG10, LOG_ZERO
from ngramkit.engine.workspace.mapped_arrays import store
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.smoothing.common.levels import Level, levels
from ngramkit.smoothing.common.method import Smoothing
from ngramkit.smoothing.common.recursion import Recursion
from ngramkit.system import progress
from ngramkit.text.vocabulary import Vocabulary


def levels_for(counter: NgramCounter, order: int, smoothing: Smoothing) -> Iterator[Level]:
    """The counts of orders 1 to `order`: raw or continuation counts, as the method needs."""
    return levels(
        counter.counts.truncated(order),
        counter.suffixes_by_order(),
        counter.workspace,
        backs_off=smoothing.backs_off,
        continuation=smoothing.continuation_counts,
        complete=not counter.may_be_cut_off,
    )


def recursion_for(
    counter: NgramCounter, order: int, smoothing: Smoothing, size: int, workspace: Workspace
) -> Recursion:
    """A recursion over a vocabulary of this size, with any estimates that span the orders."""
    recursion = Recursion(smoothing, size, workspace)
    counts = counter.counts.truncated(order)
    recursion.estimates |= smoothing.estimate_jointly(counts, size, workspace)
    return recursion


def fit_tables(
    counter: NgramCounter, order: int, smoothing: Smoothing, survivors: Flags | None
) -> tuple[Tables, Recursion]:
    """Smooth orders 1 to `order`, keeping the n-grams that `survivors` flags (all, if None).

    Returns the tables, and the recursion, which has the estimates and any fallbacks.
    """
    trie, vocabulary = counter.counts.trie.truncated(order), counter.vocabulary
    workspace = counter.workspace
    log10s = workspace.empty(len(trie.words), np.float32)
    backoffs = workspace.empty(len(trie.offsets) - 1, np.float32)
    predicted = predicted_words(vocabulary, survivors)
    recursion = recursion_for(counter, order, smoothing, int(predicted.sum()), workspace)

    def fit_unigrams(level: Level) -> Floats:
        """Fills in the unigrams, markers included, and returns their probabilities."""
        probabilities, reserved = recursion.unigrams(level.counts, predicted)
        if vocabulary.is_closed:
            probabilities[vocabulary.unknown] = 10.0**CLOSED_LOG10
        elif not level.counts[vocabulary.unknown]:
            probabilities *= 1 - reserved
            probabilities[vocabulary.unknown] += reserved
        probabilities[vocabulary.begin] = 0
        values = log10_of(probabilities)
        values[vocabulary.begin] = LOG_ZERO
        store(log10s[trie.level(1)], values)
        return frozen(probabilities.astype(smoothing.precision))

    def fit_higher_order(level: Level, lower: Floats) -> Floats:
        """Fills in one order, and returns its probabilities if the next one needs them."""
        nodes, context_nodes = trie.level(level.order), trie.level(level.order - 1)
        needed = level.order < order and smoothing.backs_off
        probabilities = workspace.empty(len(level.counts) if needed else 0, smoothing.precision)

        def save(ngrams: slice, smoothed: Floats, contexts: slice, weights: Floats) -> None:
            if needed:
                store(probabilities[ngrams], smoothed)
            store(log10s[nodes][ngrams], log10_of(smoothed))
            store(backoffs[context_nodes][contexts], log10_of(weights))

        order_survivors = None if survivors is None else survivors[nodes]
        recursion.next_order(level, lower, save, order_survivors)
        return probabilities

    lower: Floats = np.empty(0)
    with progress.task("Smoothing", len(trie.words)) as advance:
        for level in levels_for(counter, order, smoothing):
            lower = fit_unigrams(level) if level.order == 1 else fit_higher_order(level, lower)
            advance(len(level.counts))
            del level  # Frees its arrays before the next order's are allocated.
    tables = Tables.of(trie, log10s, backoffs, smoothing.rule())
    if survivors is not None:
        tables = tables.subset(survivors, workspace)
    return tables, recursion


def predicted_words(vocabulary: Vocabulary, survivors: Flags | None) -> Flags:
    """A flag per id: whether it is among the words over which the probabilities sum to one."""
    predicted = np.ones(vocabulary.id_count, np.bool_)
    if survivors is not None:
        predicted &= survivors[: vocabulary.id_count]
    predicted[vocabulary.begin] = False
    predicted[vocabulary.unknown] = not vocabulary.is_closed
    return predicted
