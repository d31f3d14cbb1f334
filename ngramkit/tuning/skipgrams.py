"""K-skip-n-grams (Guthrie et al. 2006)."""

from itertools import combinations
from math import comb

import numpy as np

from ngramkit.counts.corpus import Corpus
from ngramkit.counts.ngram_finder import NgramFinder
from ngramkit.counts.order_counts import OrderCounts
from ngramkit.engine.markers import NO_CONTEXT
from ngramkit.engine.trie.builder import sum_counts
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.errors import require, require_whole
from ngramkit.models.histories import Histories

MAX_PATTERNS = 1000


def count_skipgrams(corpus: Corpus, n: int, k: int) -> OrderCounts:
    """Count k-skip-n-grams: n tokens of a sentence, in order, with at most k skipped in all.

    Args:
        corpus: The text. Its sentences are padded with `<s>` and `</s>`.
        n: The number of tokens in each skip-gram, at least 2.
        k: The most tokens that may be skipped. With n, it must allow at most 1,000 skip patterns.

    Returns:
        The counts, which are looked up like one order of an `NgramCounter`.

    Examples:
        >>> from ngramkit.tuning import Corpus, count_skipgrams
        >>> count_skipgrams(Corpus(["a b c", "a c"]), n=2, k=1)["a", "c"]
        2
    """
    require(isinstance(corpus, Corpus), "skip-grams are counted in Corpus(text)")
    require_whole("n", n, 2, MAX_ORDER)
    require_whole("k", k, 0, MAX_ORDER)
    patterns = comb(n - 1 + k, k)
    require(patterns <= MAX_PATTERNS, f"there are over {MAX_PATTERNS:,} ways to skip; lower n or k")

    histories = Histories(corpus.stream, corpus.vocabulary.markers)
    found = []
    # A pattern is the distances of the first n - 1 tokens from the last, farthest first.
    for distances in combinations(range(n - 1 + k, 0, -1), n - 1):
        rows = np.column_stack([histories.back(distance) for distance in (*distances, 0)])
        within_sentence = rows[:, 0] != NO_CONTEXT
        found.append(rows[within_sentence])

    # `sum_counts` takes the n-grams of every order, so the lower orders are given as empty.
    lower_orders = [np.empty((0, order), np.int32) for order in range(1, n)]
    ngrams = [*lower_orders, np.concatenate(found)]
    ones = [np.ones(len(rows), np.uint8) for rows in ngrams]
    counts = sum_counts(corpus.vocabulary.id_count, ngrams, ones)
    return OrderCounts(NgramFinder(corpus.vocabulary, corpus.tokenizer, counts), n)
