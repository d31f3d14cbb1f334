"""Word classes, found by exchange clustering: words with similar neighbours share a class."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.array_types import Ids, Integers, slices
from ngramkit.engine.arrays.groups import group_indexes
from ngramkit.engine.features.exchange_clustering import Neighbours, exchange
from ngramkit.errors import require, require_whole
from ngramkit.system import progress
from ngramkit.text.vocabulary import Vocabulary

MAX_CLASSES = 5000
# After the classes that clustering fills come three fixed ones, in this order.
EXTRA_CLASSES = 3
_RARE, _END, _BEGIN = range(EXTRA_CLASSES)
_WORDS_PER_STEP = 500  # Between updates of the progress bar.


class Feature(NamedTuple):
    """The word at some distance before the predicted one, or that word's class."""

    distance: int
    classes: WordClasses | None = None

    def __str__(self) -> str:
        kind = "c" if self.classes else "w"
        return f"{kind}{self.distance}"


class WordClasses(Mapping[str, int]):
    """A mapping from each word to its class number, found by exchange clustering.

    The classes are chosen to raise the likelihood of the counted text under a class bigram model.
    Three fixed classes follow them: one for the rare words, one for `</s>` and one for `<s>`.

    Args:
        counter: The counts of a text, of order 2 or more.
        count: The number of classes to find, from 1 to 5000.
        min_count: Words seen less often give too little evidence, and go in the rare class.
        passes: How many times each word is considered for a move to another class.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a x", "a y", "b x", "b y"], order=2)
        >>> classes = nk.tuning.WordClasses(counter, 2)
        >>> classes["a"] == classes["b"], classes["a"] == classes["x"]
        (True, False)
    """

    def __init__(
        self, counter: NgramCounter, count: int = 100, *, min_count: int = 2, passes: int = 4
    ) -> None:
        require_whole("count", count, 1, MAX_CLASSES)
        require_whole("passes", passes, 0)
        require(isinstance(counter, NgramCounter), "classes come from an NgramCounter")
        require(counter.order > 1, "word classes need a counter of order 2 or more")
        self.vocabulary, self.count = counter.vocabulary, int(count)
        self.ids = _cluster(counter, self.count, min_count, passes)

    @classmethod
    def from_ids(cls, vocabulary: Vocabulary, ids: Ids) -> WordClasses:
        """Rebuild saved classes from `ids`, which holds the class of each vocabulary id."""
        classes = cls.__new__(cls)
        classes.vocabulary = vocabulary
        classes.count = int(ids[vocabulary.begin]) - _BEGIN  # <s> has the class count + _BEGIN.
        classes.ids = ids
        return classes

    def at(self, distance: int) -> Feature:
        """The class of an earlier word, as a feature for a `ViewModel`'s context.

        Args:
            distance: How far back the word is: 1 for the previous word.

        Returns:
            The feature.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a x", "a y", "b x", "b y"], order=2)
            >>> classes = nk.tuning.WordClasses(counter, 2)
            >>> print(classes.at(1))
            c1
        """
        return Feature(distance, self)

    def groups(self) -> list[list[str]]:
        """The words of each class.

        Returns:
            One list of words per class, in order. The last two are the rare words and `</s>`.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a x", "a y", "b x", "b y"], order=2)
            >>> classes = nk.tuning.WordClasses(counter, 2)
            >>> sorted(sorted(group) for group in classes.groups())
            [['</s>'], ['<unk>'], ['a', 'b'], ['x', 'y']]
        """
        # <s>, which has the last id and the last class, is not a word of the vocabulary.
        groups: list[list[str]] = [[] for _ in range(self.count + _BEGIN)]
        for word, number in zip(self.vocabulary, self.ids.tolist(), strict=False):
            groups[number].append(word)
        return groups

    def __getitem__(self, word: str) -> int:
        return int(self.ids[self.vocabulary.ids[word]])

    def __iter__(self) -> Iterator[str]:
        return iter(self.vocabulary)

    def __len__(self) -> int:
        return len(self.vocabulary)

    def __repr__(self) -> str:
        return f"<WordClasses: {len(self):,} words in {self.count:,} classes>"


def _cluster(counter: NgramCounter, count: int, min_count: int, passes: int) -> Ids:
    """The class of each vocabulary id."""
    trie, counts = counter.counts
    vocabulary = counter.vocabulary
    first_words = group_indexes(trie.bounds(trie.level(1)))  # Of each bigram.
    second_words = trie.words[trie.level(2)]
    bigram_counts = counts[trie.level(2)].astype(np.int64)
    frequencies = counts[trie.level(1)].astype(np.int64)
    frequencies[vocabulary.end] = 0  # Keeps </s> out of the clustering.
    by_frequency = np.argsort(-frequencies, kind="stable")
    words = by_frequency[: np.count_nonzero(frequencies >= max(min_count, 1))]

    # At first the commonest words have a class each, and the others share the last one.
    classes = np.full(len(frequencies), count + _RARE, np.int32)
    classes[words] = np.minimum(np.arange(len(words)), count - 1)
    classes[vocabulary.end] = count + _END
    classes[vocabulary.begin] = count + _BEGIN

    # class_bigrams[1, a, b] counts class a followed by class b. class_bigrams[0] is its transpose.
    class_bigrams = np.zeros((2, count + EXTRA_CLASSES, count + EXTRA_CLASSES), np.int64)
    np.add.at(class_bigrams[1], (classes[first_words], classes[second_words]), bigram_counts)
    class_bigrams[0] = class_bigrams[1].T
    class_counts = class_bigrams[0].sum(axis=1)

    neighbours = _neighbours(first_words, second_words, bigram_counts, frequencies)
    gains = np.empty(count)  # Scratch space for the kernel.
    steps = slices(0, len(words), _WORDS_PER_STEP) * passes
    with progress.task(f"Finding {count} classes", len(steps)) as advance:
        for step in steps:
            exchange(neighbours, words[step], classes, class_bigrams, class_counts, gains)
            advance(1)
    return classes


def _neighbours(
    first_words: Integers, second_words: Ids, bigram_counts: Integers, frequencies: Integers
) -> Neighbours:
    """The words seen after and before each word, as the rows of a sparse matrix."""
    id_count = len(frequencies)
    is_repeat = first_words == second_words
    repeats = np.zeros(id_count, np.int64)
    repeats[first_words[is_repeat]] = bigram_counts[is_repeat]
    first_words = first_words[~is_repeat]
    second_words = second_words[~is_repeat].astype(np.int64)
    bigram_counts = bigram_counts[~is_repeat]

    # Each bigram is entered twice: row 2w has the words after w, and row 2w + 1 those before it.
    rows = np.append(2 * first_words, 2 * second_words + 1)
    columns = np.append(second_words, first_words)
    table = csr_array((np.tile(bigram_counts, 2), (rows, columns)), (2 * id_count, id_count))
    bounds, words = table.indptr.astype(np.int64), table.indices.astype(np.int32)
    return Neighbours(bounds, words, table.data, repeats, frequencies)
