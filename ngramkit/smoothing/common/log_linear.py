"""Training a log-linear model whose features are the n-grams of a trie. See `maximum_entropy.py`.

Each context's normaliser follows from its suffix's, in one pass (Wu and Khudanpur 2000):

    Z(h) = Z(h') + Σ (exp s(hw) - exp s(h'w)),  over the words w seen after h

The gradient is that pass in reverse. Lists here have an array for each order, from the unigrams up.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize

from ngramkit.engine.array_types import Floats, Ids, Integers
from ngramkit.engine.arrays.groups import gather, group_indexes, group_sums
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.trie.counts import Counts
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import require
from ngramkit.system import progress
from ngramkit.system.memory import format_size

_BYTES_PER_NGRAM = 350
_MOST_STEPS = 200
_ZERO: Floats = np.zeros(1)


class _Order(NamedTuple):
    """One order's n-grams. Below the unigrams is one entry, for the uniform model, with s = 0."""

    contexts: Integers  # As indexes into the order below.
    suffixes: Integers
    events: Floats  # How often each is the longest n-gram at a token of the text.
    extensions: Floats  # How many n-grams have each as their suffix.
    size_below: int

    def by_suffix(self, values: Floats) -> Floats:
        return group_sums(self.suffixes, values, self.size_below)

    def by_context(self, values: Floats) -> Floats:
        return group_sums(self.contexts, values, self.size_below)


class LogLinear:
    def __init__(self, counts: Counts, vocabulary_size: int, workspace: Workspace) -> None:
        trie = self._trie = counts.trie
        needed = _BYTES_PER_NGRAM * len(trie.words)
        require(
            needed < 1 << 26 or needed < workspace.budget,
            f"maximum entropy needs {format_size(needed)} of memory for these counts; "
            "use less text, a lower order or another smoothing",
        )
        nothing_below = np.zeros(trie.sizes[0], np.int64)
        links = [(nothing_below, nothing_below)] + [
            (group_indexes(trie.bounds(trie.level(order - 1))), suffixes.astype(np.int64))
            for order, suffixes in trie.suffixes_by_order()
        ]
        self._orders: list[_Order] = []
        in_longer: Floats = np.zeros(trie.sizes[-1])
        extensions = in_longer
        for order in range(trie.order, 0, -1):
            own_counts = counts.values[trie.level(order)].astype(np.float64)
            events = np.maximum(own_counts - in_longer, 0)
            contexts, suffixes = links[order - 1]
            own = _Order(contexts, suffixes, events, extensions, [1, *trie.sizes][order - 1])
            self._orders.insert(0, own)
            in_longer, extensions = own.by_suffix(own_counts), own.by_suffix(np.sign(own_counts))
        # A word that was never seen has no feature, so its score stays 0.
        self._is_seen = self._orders[0].events + self._orders[0].extensions > 0
        self._vocabulary_size = max(vocabulary_size, int(self._is_seen.sum()))
        self._context_events = [order.by_context(order.events) for order in self._orders]

    def fit(
        self, variances: Floats, start: list[Floats] | None = None, tolerance: float = 1e-6
    ) -> list[Floats]:
        """The scores s that are likeliest under the prior, by L-BFGS.

        It would crawl if it moved the scores themselves, as common n-grams are far more sensitive
        than rare ones. So it moves x, where s = start + pull * s(suffix) + scale * x. That is the
        Cholesky factor of an estimate of the Hessian, which has the shape of the tree of suffixes.
        """
        orders, precisions = self._orders, 1 / np.asarray(variances, np.float64)
        pulls: list[Floats] = []
        scales: list[Floats] = []
        from_longer = _ZERO
        for order, precision in zip(orders[::-1], precisions[::-1], strict=True):
            curvature = 0.6 * (order.events + order.extensions) + precision + from_longer
            pulls.insert(0, precision / curvature)
            scales.insert(0, curvature**-0.5)
            from_longer = order.by_suffix(precision * (1 - pulls[0]))
        scales[0] *= self._is_seen
        origin = start or self._first_guess()
        ends = np.cumsum(self._trie.sizes)[:-1]

        def scores_at(x: Floats) -> list[Floats]:
            scores: list[Floats] = []
            change = _ZERO
            for at, own_x in enumerate(np.split(x, ends)):
                change = scales[at] * own_x + pulls[at] * gather(change, orders[at].suffixes)
                scores.append(origin[at] + change)
            return scores

        def loss_and_gradient(x: Floats) -> tuple[float, Floats]:
            loss, slopes = self._loss_and_slopes(scores_at(x), precisions)
            for at in range(len(orders) - 1, 0, -1):
                slopes[at - 1] += orders[at].by_suffix(pulls[at] * slopes[at])
            return loss, np.concatenate(list(map(np.multiply, scales, slopes, strict=True)))

        with progress.task("Maximising entropy") as advance:
            result = minimize(
                loss_and_gradient,
                np.zeros(len(self._trie.words)),
                jac=True,
                method="L-BFGS-B",
                callback=lambda _: advance(1),
                options={"maxiter": _MOST_STEPS, "maxcor": 5, "ftol": tolerance},
            )
        return scores_at(result.x)

    def probabilities(self, scores: list[Floats]) -> list[Floats]:
        exponentials, normalisers = self._forward(scores)
        return [
            own / gather(of_contexts, order.contexts)
            for order, own, of_contexts in zip(self._orders, exponentials, normalisers, strict=True)
        ]

    def cross_entropy_of(self, ngrams: Ids) -> Callable[[list[Floats]], float]:
        """From scores to the nats per token of a text, given as the n-gram that ends at each."""
        trie = self._trie
        longest_ngrams = ngrams[:, -1].astype(np.int64)
        longest_contexts = np.full(len(ngrams), NOT_FOUND, np.int64)
        for order in range(2, trie.order + 1):  # Higher orders have higher nodes.
            np.maximum(longest_ngrams, trie.nodes(ngrams[:, -order:]), out=longest_ngrams)
            np.maximum(longest_contexts, trie.nodes(ngrams[:, -order:-1]), out=longest_contexts)

        def cross_entropy(scores: list[Floats]) -> float:
            normalisers = np.concatenate(self._forward(scores)[1])[1 + longest_contexts]
            return float(np.mean(np.log(normalisers) - np.concatenate(scores)[longest_ngrams]))

        return cross_entropy

    def _first_guess(self) -> list[Floats]:
        """Unigrams by their continuation counts, and longer n-grams a little above suffixes."""
        unigrams = self._orders[0]
        logs = np.log(np.maximum(unigrams.events + unigrams.extensions, 1))
        scores: list[Floats] = [(logs - logs[self._is_seen].mean()) * self._is_seen]
        for order in self._orders[1:]:
            scores.append(gather(scores[-1], order.suffixes) + 1)
        return scores

    def _forward(self, scores: list[Floats]) -> tuple[list[Floats], list[Floats]]:
        """exp s of each order's n-grams, and Z of each order's contexts."""
        exponentials = list(map(np.exp, scores))
        normalisers = [np.array([self._vocabulary_size + np.sum(exponentials[0] - 1)])]
        for at, order in enumerate(self._orders[1:], 1):
            gains = exponentials[at] - gather(exponentials[at - 1], order.suffixes)
            of_suffixes = gather(normalisers[-1], self._orders[at - 1].suffixes)
            normalisers.append(of_suffixes + order.by_context(gains))
        return exponentials, normalisers

    def _loss_and_slopes(
        self, scores: list[Floats], precisions: Floats
    ) -> tuple[float, list[Floats]]:
        """The penalised negative log-likelihood, and its derivative by each score."""
        exponentials, normalisers = self._forward(scores)
        loss = 0.0
        slopes: list[Floats] = []
        # What the order above hands down, as derivatives by this one's Z, exp s and s.
        by_normaliser = by_exponential = by_score = _ZERO
        for at in range(len(scores) - 1, -1, -1):
            order, context_events = self._orders[at], self._context_events[at]
            weights = scores[at] - (gather(scores[at - 1], order.suffixes) if at else 0)
            penalties = precisions[at] * weights
            loss += float(np.sum(context_events * np.log(normalisers[at])))
            loss += float(np.sum(penalties * weights / 2 - order.events * scores[at]))
            by_normaliser = by_normaliser + context_events / normalisers[at]
            of_contexts = gather(by_normaliser, order.contexts)
            expected = exponentials[at] * (of_contexts - by_exponential)
            slopes.insert(0, expected - order.events + penalties - by_score)
            if at:
                by_exponential, by_score = order.by_suffix(of_contexts), order.by_suffix(penalties)
                by_normaliser = self._orders[at - 1].by_suffix(by_normaliser)
        return loss, slopes
