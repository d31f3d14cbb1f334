"""One order of a counter, read like a `collections.Counter`."""

from collections import Counter
from collections.abc import ItemsView, Iterator, Mapping, ValuesView
from typing import Any

import numpy as np
lazy import pandas as pd

from ngramkit.counts.ngram_finder import Key, NgramFinder
from ngramkit.engine.array_types import Integers, slices
from ngramkit.engine.trie.trie import BLOCK
from ngramkit.system import threads
from ngramkit.system.notebook import html_table

Ngram = tuple[str, ...]


class OrderCounts(Mapping[Ngram, int]):
    """The counts of one order, as `counter[order]` gives them.

    It is a read-only mapping from tuples of words to counts. As in a `collections.Counter`, an
    n-gram that was never seen has the count 0.

    Attributes:
        order: The length of the n-grams.

    Examples:
        >>> import ngramkit as nk
        >>> bigrams = nk.NgramCounter(["a b", "a c", "b c"], order=2)[2]
        >>> len(bigrams), bigrams["a", "b"], bigrams["b", "a"]
        (7, 1, 0)
    """

    def __init__(self, finder: NgramFinder, order: int):
        self.order = order
        self._finder, self._vocabulary = finder, finder.vocabulary
        self._trie, all_counts = finder.counts
        self._level = self._trie.level(order)
        self._counts = all_counts[self._level]

    def __getitem__(self, ngram: Key) -> int:
        tokens = self._finder.tokens(ngram)
        return self._finder.count(tokens) if len(tokens) == self.order else 0

    def __contains__(self, ngram: Any) -> bool:
        return self[ngram] > 0

    def get(self, ngram: Any, default: Any = None) -> Any:
        return self[ngram] or default

    def __len__(self) -> int:
        return int(np.count_nonzero(self._counts))

    def __iter__(self) -> Iterator[Ngram]:
        return (ngram for ngram, _ in self.items())

    def items(self) -> ItemsView[Ngram, int]:
        return _Items(self)

    def values(self) -> ValuesView[int]:
        return _Values(self)

    def total(self) -> int:
        """Add up the counts.

        Returns:
            The number of n-grams of this order in the text, repeats included.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b", "a c", "b c"], order=2)[2].total()
            9
        """
        return int(self._counts.sum())

    def most_common(
        self, n: int | None = None, *, markers: bool = True, min_count: int = 1
    ) -> list[tuple[Ngram, int]]:
        """List the most frequent n-grams.

        Args:
            n: How many to list. By default, all of them.
            markers: Whether to list the n-grams that have `<s>`, `</s>` or `<unk>` in them.
            min_count: List only those seen at least this often.

        Returns:
            Pairs of an n-gram and its count, with the highest count first.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b", "a c"], order=2)[2].most_common(1)
            [(('<s>', 'a'), 2)]
        """
        counts = self._listed(markers, min_count)
        threshold = 1
        if n is not None and 0 < n < len(counts):
            threshold = max(np.partition(counts, -n)[-n], 1)
        indexes = np.flatnonzero(counts >= threshold)
        ranking = np.argsort(-self._counts[indexes].astype(np.int64), kind="stable")
        if n is not None:
            ranking = ranking[: max(n, 0)]
        return list(self._pairs(indexes[ranking]))

    def elements(self) -> Iterator[Ngram]:
        """Repeat each n-gram as many times as it occurred.

        Returns:
            An iterator over tuples of words.

        Examples:
            >>> import ngramkit as nk
            >>> list(nk.NgramCounter(["a a b"], order=1)[1].elements())
            [('a',), ('a',), ('b',), ('</s>',)]
        """
        return (ngram for ngram, count in self.items() for _ in range(count))

    def counts_of_counts(self) -> Counter[int]:
        """How many n-grams occur once, twice, and so on.

        Returns:
            A `Counter` from each count r to the number of n-grams with that count.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b", "a c", "b c"], order=2)[2].counts_of_counts()
            Counter({1: 5, 2: 2})
        """
        return counts_of_counts(self._counts)

    def to_counter(self) -> Counter[Ngram]:
        """Copy the counts into a `collections.Counter`.

        Returns:
            A `Counter` whose keys are tuples of words.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a a a"], order=1)[1].to_counter()
            Counter({('a',): 3, ('</s>',): 1})
        """
        return Counter(dict(self.items()))

    def to_frame(self, *, markers: bool = True, min_count: int = 1) -> pd.DataFrame:
        """Copy the counts into a pandas table.

        Args:
            markers: Whether to include the n-grams that have `<s>`, `</s>` or `<unk>` in them.
            min_count: Include only those seen at least this often.

        Returns:
            A DataFrame with one row per n-gram, and the columns `word1`, `word2`, ... and `count`.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b"], order=2)[2].to_frame().values.tolist()
            [['a', 'b', 1], ['b', '</s>', 1], ['<s>', 'a', 1]]
        """
        indexes = np.flatnonzero(self._listed(markers, min_count))
        rows = self._trie.ngrams(self.order, indexes + self._level.start)
        words = pd.Index(self._vocabulary.words)
        columns = {f"word{n}": words.take(ids) for n, ids in enumerate(rows.T, 1)}
        return pd.DataFrame({**columns, "count": self._counts[indexes].astype(np.int64)})

    def _listed(self, markers: bool, min_count: int) -> Integers:
        """The counts, with 0 for each n-gram that these options leave out."""
        counts = self._counts if min_count <= 1 else self._counts * (self._counts >= min_count)
        if markers:
            return counts
        trie = self._trie.truncated(self.order)
        return counts * trie.without_words(np.array(trie.markers))[self._level]

    def _pairs(self, indexes: Integers) -> Iterator[tuple[Ngram, int]]:
        """Each n-gram and its count, for these indexes within the order."""
        spell = self._vocabulary.words.__getitem__
        for block in slices(0, len(indexes), BLOCK):
            rows = self._trie.ngrams(self.order, indexes[block] + self._level.start)
            ngrams = zip(*(map(spell, column) for column in rows.T.tolist()), strict=True)
            yield from zip(ngrams, self._counts[indexes[block]].tolist(), strict=True)

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.order}-grams; commonest: {self.most_common(3)}>"

    def _repr_html_(self) -> str:
        rows = ((" ".join(ngram), count) for ngram, count in self.most_common(10))
        return html_table(f"{len(self):,} {self.order}-grams", rows, ["commonest", "count"])


class _Items(ItemsView[Ngram, int]):
    _mapping: OrderCounts

    def __iter__(self) -> Iterator[tuple[Ngram, int]]:
        return self._mapping._pairs(np.flatnonzero(self._mapping._counts))


class _Values(ValuesView[int]):
    _mapping: OrderCounts

    def __iter__(self) -> Iterator[int]:
        yield from self._mapping._counts[self._mapping._counts > 0].tolist()


def counts_of_counts(counts: Integers) -> Counter[int]:
    """For each count above 0, how many times it appears in `counts`."""

    def count_block(block: slice) -> Counter[int]:
        in_block = counts[block]
        # Nearly all counts are small, and those are quicker to compare than to sort.
        small = {count: int(np.count_nonzero(in_block == count)) for count in (1, 2, 3, 4)}
        larger, how_many = np.unique(in_block[in_block > 4], return_counts=True)
        return Counter(small | dict(zip(larger.tolist(), how_many.tolist(), strict=True)))

    found: Counter[int] = Counter()
    for of_block in threads.imap(count_block, slices(0, len(counts), 1 << 20)):
        found.update(of_block)
    return +found  # Unary plus drops the entries that are 0.
