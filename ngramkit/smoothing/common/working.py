"""The working behind one n-gram's probability, done again by the code that fitted the model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.array_types import Floats, Ids, Integers
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.workspace.workspace import IN_MEMORY
from ngramkit.smoothing.common.fitting import levels_for, predicted_words, recursion_for
from ngramkit.smoothing.common.method import Interpolated, Smoothing
from ngramkit.smoothing.common.recursion import Smoothed
from ngramkit.smoothing.common.survivors import survivors


class Terms(NamedTuple):
    """One order's terms for an n-gram hw. Counts are those that the method uses."""

    ngram_count: int
    context_total: int
    kept: float
    weight: float | None  # None after a context that was never seen.
    probability: float | None  # None if the n-gram is not listed, so that the weight applies.


class Working:
    """Holds each order's counts and estimates, so that any number of n-grams can be explained."""

    def __init__(
        self, counter: NgramCounter, order: int, method: Smoothing, thresholds: Sequence[int]
    ) -> None:
        self.method = method
        self._trie, self._vocabulary = counter.counts.trie, counter.vocabulary
        self._survivors = survivors(counter, order, thresholds)
        self._predicted = predicted_words(counter.vocabulary, self._survivors)
        self._recursion = recursion_for(
            counter, order, method, int(self._predicted.sum()), IN_MEMORY
        )
        self._levels = [
            level._replace(suffixes=None) for level in levels_for(counter, order, method)
        ]

    def terms(self, context: Ids, word: int, shorter: Floats) -> Terms:
        """`shorter` has, by word id, the probabilities after the context without its first word."""
        if not len(context):
            return self._unigram_terms(word)
        trie, level = self._trie, self._levels[len(context)]
        (node,) = trie.nodes(context[None]).tolist()
        nodes = slice(0, 0) if node == NOT_FOUND else trie.children(slice(node, node + 1))
        followers = trie.words[nodes]
        if not len(followers):
            return Terms(0, 0, 0, None, None)
        index = node - trie.level(len(context)).start
        smoothed = self._recursion.some_contexts(
            level,
            slice(index, index + 1),
            shorter[followers] if self.method.backs_off else None,
            None if self._survivors is None else self._survivors[trie.level(level.order)],
        )
        return self._terms_of(word, followers, smoothed)

    def _unigram_terms(self, word: int) -> Terms:
        counts, vocabulary = self._levels[0].counts, self._vocabulary
        smoothed = self._recursion.seen_unigrams(counts, self._predicted)
        terms = self._terms_of(word, np.flatnonzero(counts), smoothed)
        if vocabulary.is_closed or counts[vocabulary.unknown]:
            return terms
        # As in fitting, an unseen <unk> may have mass reserved for it, which the others give up.
        reserved = self.method.reserved_for_unknown(smoothed.ngrams)
        scale = 1 - reserved
        return terms._replace(
            kept=reserved if word == vocabulary.unknown else terms.kept * scale,
            weight=(terms.weight or 0) * scale,
            probability=terms.probability and terms.probability * scale,
        )

    def _terms_of(self, word: int, followers: Integers, smoothed: Smoothed) -> Terms:
        ngrams, kept, probabilities, (weight,) = smoothed
        if not isinstance(self.method, Interpolated):
            # A seen n-gram gets nothing from below, but its context may have been renormalised.
            kept = np.where(kept > 0, probabilities, 0)
        total = int(ngrams.context_total[0])
        if word not in followers:
            return Terms(0, total, 0, float(weight), None)
        at = followers.searchsorted(word)
        probability = float(probabilities[at]) if kept[at] else None  # Or else it was pruned.
        return Terms(int(ngrams.counts[at]), total, float(kept[at]), float(weight), probability)
