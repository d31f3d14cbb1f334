"""A smoothing method's inputs: a summary of each order, then its n-grams block by block."""

from collections import Counter
from typing import Any

import numpy as np

from ngramkit.counts.order_counts import counts_of_counts
from ngramkit.engine.array_types import Floats, Integers, slices
from ngramkit.engine.arrays.groups import Contexts


class OrderSummary:
    """The statistics of one whole order, from which `Smoothing.estimate` computes discounts.

    Attributes:
        order: The length of the n-grams.
        vocabulary_size: |V|, the number of words that the model predicts.

    Examples:
        >>> import ngramkit as nk
        >>> class Shown(nk.smoothing.WittenBell):
        ...     def estimate(self, summary):
        ...         print(summary.order, summary.vocabulary_size)
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), Shown())
        1 5
        2 5
    """

    def __init__(self, order: int, counts: Integers, bounds: Integers, vocabulary_size: int):
        self.order = order
        self.vocabulary_size = vocabulary_size
        self.fallback = ""
        self._counts, self._bounds = counts, bounds

    def counts_of_counts(self) -> Counter[int]:
        """How many of the order's n-grams have each count.

        Returns:
            A `Counter` from each count r to n_r, the number of n-grams with that count.

        Examples:
            >>> import ngramkit as nk
            >>> class Shown(nk.smoothing.WittenBell):
            ...     def estimate(self, summary):
            ...         print(summary.order, sorted(summary.counts_of_counts().items()))
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), Shown())
            1 [(2, 3), (3, 1)]
            2 [(1, 5), (2, 2)]
        """
        return counts_of_counts(self._counts)

    def contexts(self) -> int:
        """How many contexts are followed by at least one word."""
        starts, stops = self._bounds[:-1], self._bounds[1:]
        blocks = slices(0, len(starts), 1 << 20)  # In blocks, to keep the temporary arrays small.
        return sum(int(np.count_nonzero(starts[block] != stops[block])) for block in blocks)

    def fall_back(self, message: str) -> None:
        """Say that an estimate failed, and what is used instead. It becomes a warning."""
        self.fallback = message


class Ngrams(Contexts):
    """A block of one order's seen n-grams, as `Smoothing.keep` receives them.

    A context is never split between blocks. Arrays have one entry per n-gram.

    Attributes:
        counts: Each n-gram's count, or its continuation count if the method asks for those.
        order: The length of the n-grams.
        vocabulary_size: |V|, the number of words that the model predicts.
        estimate: What the method's `estimate` returned for this order.

    Examples:
        >>> import ngramkit as nk
        >>> class Shown(nk.smoothing.WittenBell):
        ...     def keep(self, ngrams):
        ...         print(ngrams.order, sorted(ngrams.counts.tolist()))
        ...         return super().keep(ngrams)
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), Shown())
        1 [2, 2, 2, 3]
        2 [1, 1, 1, 1, 1, 2, 2]
    """

    def __init__(
        self, order: int, counts: Integers, bounds: Integers, vocabulary_size: int, estimate: Any
    ) -> None:
        self.order = order
        self.vocabulary_size = vocabulary_size
        self.estimate = estimate  # What the method's `estimate` returned for this order.
        self.counts = counts.astype(np.int64)
        # For each context, the occurrences of n-grams that a count file's cut-off has left out.
        self.cut_off: Integers | None = None
        self.indexes: slice | Integers = slice(None)  # Of these n-grams, within their order.
        super().__init__(bounds)

    def with_cut_off(self, sums: Floats) -> Floats:
        """Add to each context's sum of counts, raw or smoothed, the counts that were cut off."""
        return sums if self.cut_off is None else sums + self.cut_off

    @property
    def context_total(self) -> Floats:
        """For each n-gram, c(h): the total count of its context."""
        return self.by_ngram(self.with_cut_off(self.by_context(self.counts)))

    @property
    def context_followers(self) -> Floats:
        """For each n-gram, the number of distinct words that follow its context."""
        return self.by_ngram(self.followers())

    def context_sum(self, values: Floats | Integers) -> Floats:
        """Sum any values over the n-grams that share a context.

        Args:
            values: One number per n-gram.

        Returns:
            For each n-gram, the sum of `values` over all the n-grams of its context.

        Examples:
            >>> import ngramkit as nk
            >>> class SquareRoot(nk.smoothing.Spread):
            ...     def keep(self, ngrams):
            ...         roots = ngrams.counts**0.5
            ...         return 0.9 * roots / ngrams.context_sum(roots)
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), SquareRoot())
            >>> round(model.prob("b", context="a"), 4)  # 0.9 * 1 / (1 + 1) + 0.1 / 5
            0.47
        """
        return self.by_ngram(self.by_context(values))
