"""Trains a `ViewModel`: Kneser-Ney in which the context is any list of features.

A column holds one feature's value for every training token. A target is what is predicted: the
token, or its class. Layer d has the contexts made of the first d features, and backs off to layer
d - 1, as an n-gram order does to the order below.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Floats, Ids, Integers, frozen
from ngramkit.engine.arrays.groups import Contexts, group_indexes
from ngramkit.engine.features.feature_layers import Layer
from ngramkit.engine.markers import NO_CONTEXT
from ngramkit.engine.trie.builder import branches
from ngramkit.engine.trie.trie import Trie
from ngramkit.engine.workspace.workspace import IN_MEMORY
from ngramkit.smoothing import KneserNey
from ngramkit.smoothing.common.continuation_counts import continuation_counts_with_gaps
from ngramkit.smoothing.common.levels import Level
from ngramkit.smoothing.common.recursion import Recursion


class _Counted(NamedTuple):
    """One layer's counts. A follower is a context together with a target seen after it."""

    contexts: Trie
    followers: Trie
    counts: Integers  # By follower.
    shorter: Integers  # Each follower's index in the previous layer, without the last feature.


def estimate(
    columns: Iterable[Ids], targets: Ids, size: int, min_context_count: int
) -> tuple[Floats, list[Layer]]:
    """The probabilities of `size` targets with no context, and a layer for each column."""
    counted = list(_count(columns, targets))
    counts = [np.bincount(targets, minlength=size), *(layer.counts for layer in counted)]
    # All but the deepest layer use continuation counts. Near the start of a sentence a token may
    # be missing from the deeper layer, which leaves gaps.
    for depth, deeper in enumerate(counted):
        counts[depth] = continuation_counts_with_gaps(counts[depth], deeper.shorter, deeper.counts)

    recursion = Recursion(KneserNey(), size, IN_MEMORY)
    unigrams, _ = recursion.unigrams(counts[0])
    unigrams = unigrams.astype(np.float32)
    lower = unigrams
    layers, kept_parents = [], np.ones(1, np.bool_)
    for depth, (contexts, followers, raw_counts, shorter) in enumerate(counted, 1):
        level = Level(depth + 1, counts[depth], followers.offsets, shorter, cut_off=None)
        lower, weights = _smoothed(recursion, level, lower)
        layer = Layer(contexts, followers, lower, weights)
        kept = Contexts(followers.offsets).by_context(raw_counts) >= min_context_count
        layers.append(_with_only(layer, kept, kept_parents))
        kept_parents = kept
    return unigrams, layers


def _with_only(layer: Layer, kept: Flags, kept_parents: Flags) -> Layer:
    """The layer with only some contexts. After any other, the layer before it has the last word."""

    def subset(level: Trie, keep: Flags, parents: Flags) -> Trie:
        kept_before = np.append(0, keep.cumsum()).astype(level.offsets.dtype)
        return Trie.of(level.words[keep], kept_before[level.offsets[np.append(parents, True)]], [0])

    kept_followers = kept[group_indexes(layer.followers.offsets)]
    return Layer(
        subset(layer.contexts, kept, kept_parents),
        subset(layer.followers, kept_followers, kept),
        frozen(layer.probabilities[kept_followers]),
        frozen(layer.weights[kept]),
    )


def _smoothed(recursion: Recursion, level: Level, lower: Floats) -> tuple[Floats, Floats]:
    """One layer's probabilities, by follower, and its back-off weights, by context."""
    probabilities = np.empty(len(level.counts), np.float32)
    backoff_weights = np.empty(len(level.bounds) - 1, np.float32)

    def save(followers: slice, smoothed: Floats, contexts: slice, weights: Floats) -> None:
        probabilities[followers] = smoothed
        backoff_weights[contexts] = weights

    recursion.next_order(level, lower, save)
    return probabilities, backoff_weights


def _count(columns: Iterable[Ids], targets: Ids) -> Iterator[_Counted]:
    """Counts one layer per column. A token drops out at its first feature from before `<s>`."""
    # For each token that is still in: its position, and its context and follower in the last layer.
    tokens = np.arange(len(targets))
    token_contexts: Integers = np.zeros_like(targets)
    previous_followers: Integers = targets
    context_count = 1
    for column in columns:
        remaining = np.flatnonzero(column[tokens] != NO_CONTEXT)
        tokens = tokens[remaining]
        contexts, token_contexts = branches(
            token_contexts[remaining], column[tokens], context_count
        )
        context_count = len(contexts.words)
        followers, token_followers = branches(token_contexts, targets[tokens], context_count)
        shorter = np.empty(len(followers.words), token_followers.dtype)
        shorter[token_followers] = previous_followers[remaining]
        counts = np.bincount(token_followers).astype(token_followers.dtype)
        yield _Counted(contexts, followers, counts, shorter)
        previous_followers = token_followers
