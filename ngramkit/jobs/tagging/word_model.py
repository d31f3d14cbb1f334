"""Which tags a word can have: by its counts if it was seen, and else by its suffix and capitals.

Unknown words are like rare ones, so the suffixes are counted over those (Brants 2000). Each
suffix's distribution is smoothed with that of the suffix one letter shorter:

    P(t | suffix) = (count(suffix, t) + θ P(t | shorter suffix)) / (count(suffix) + θ)

By Bayes' rule, P(word | t) is then in proportion to P(t | word) / P(t).
"""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from ngramkit.engine.array_types import Ids
from ngramkit.engine.jobs.viterbi import Emissions
from ngramkit.engine.markers import NOT_FOUND

_RARE = 10  # The highest count of a rare word.
_LONGEST_SUFFIX = 5
_SUFFIX_PRIOR = 3.0  # θ
_WORD_PRIOR = 0.2  # A known word is smoothed likewise, with its last two letters.
_NEGLIGIBLE = 0.005  # A tag with less than this share of the likeliest one's is not tried.


class WordModel:
    """`counts` is a sparse matrix, with a row for each of the `words` and a column for each tag."""

    def __init__(self, words: Sequence[str], counts: Any) -> None:
        self._word_rows = {word: row for row, word in enumerate(words)}
        totals = counts.sum(axis=1)
        rare = np.flatnonzero(totals <= max(_RARE, totals.min()))
        self._suffix_rows, suffixes = _suffix_distributions(
            [words[row] for row in rare.tolist()], counts[rare]
        )
        backing = suffixes[[self._suffix_row(word, 2) for word in words]]
        posteriors = vstack([_smoothed(counts, backing, _WORD_PRIOR), suffixes], format="csr")
        posteriors.sort_indices()
        priors = counts.sum(axis=0) / totals.sum()
        self.emissions = Emissions(
            posteriors.indptr.astype(np.int64),
            posteriors.indices.astype(np.int32),
            np.log10(posteriors.data / priors[posteriors.indices]),
        )

    def rows(self, tokens: Sequence[str]) -> Ids:
        """Each token's row of the `emissions`."""
        known = map(self._word_rows.get, tokens, repeat(NOT_FOUND), strict=False)
        rows = np.fromiter(known, np.int32, len(tokens))
        (unknown,) = (rows == NOT_FOUND).nonzero()
        if len(unknown):
            words = [tokens[at] for at in unknown.tolist()]
            guesses = {word: self._unknown_row(word) for word in set(words)}
            rows[unknown] = [guesses[word] for word in words]
        return rows

    def _unknown_row(self, word: str) -> int:
        """That of the word in lower case, or else of its longest known suffix."""
        if (row := self._word_rows.get(word.lower())) is not None:
            return row
        return len(self._word_rows) + self._suffix_row(word, _LONGEST_SUFFIX)

    def _suffix_row(self, word: str, longest: int) -> int:
        """That of the word's longest known suffix. Row 0 is for all rare words together."""
        kind, rows = _kind(word), self._suffix_rows
        for length in range(min(longest, len(word)), 0, -1):
            if row := rows.get(kind + word[-length:]):
                return row
        return rows.get(kind, 0)


def _kind(word: str) -> str:
    """Words that start with a capital, a digit or a small letter have suffixes of their own."""
    initial = word[:1]
    return "A" if initial.isupper() else "0" if initial.isdigit() else "a"


def _suffix_distributions(words: list[str], counts: Any) -> tuple[dict[str, int], Any]:
    """The row of each suffix, which is written after its word's kind; and P(t | suffix) by row."""
    levels = [csr_array(counts.sum(axis=0)[None] / counts.sum())]
    rows: dict[str, int] = {}
    members = np.arange(len(words))  # The words that are long enough for this level.
    shorter = np.zeros(len(words), np.int64)  # By word, its suffix's index in the level before.
    lengths = np.array(list(map(len, words)))
    for length in range(_LONGEST_SUFFIX + 1):
        members = members[lengths[members] >= length]
        if not len(members):
            break
        indexes: dict[str, int] = {}
        own = [
            indexes.setdefault(_kind(word) + word[len(word) - length :], len(indexes))
            for word in map(words.__getitem__, members.tolist())
        ]
        has_suffix = csr_array((np.ones(len(own)), (own, members)), (len(indexes), len(words)))
        parents = np.empty(len(indexes), np.int64)
        parents[own] = shorter[members]
        shorter[members] = own
        first_row = 1 + len(rows)
        rows |= {suffix: first_row + index for suffix, index in indexes.items()}
        levels.append(_smoothed(has_suffix @ counts, levels[-1][parents], _SUFFIX_PRIOR))
    return rows, vstack(levels, format="csr")


def _smoothed(counts: Any, backing: Any, weight: float) -> Any:
    """Each row's relative frequencies, after `weight` counts are added from the `backing` row."""
    summed = (counts + weight * backing).tocsr()
    largest = np.repeat(summed.max(axis=1).toarray().ravel(), np.diff(summed.indptr))
    summed.data[summed.data < _NEGLIGIBLE * largest] = 0
    summed.eliminate_zeros()
    return (diags_array(1 / summed.sum(axis=1)) @ summed).tocsr()
