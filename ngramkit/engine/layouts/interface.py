"""What queries need of a layout, which is a way to store a model's n-grams and their values.

A layout is a named tuple of arrays with a `rule` field. It has a method for each function below,
written in the subset of Python that Numba compiles. Queries call the functions, and Numba puts the
layout's method in their place, so a new layout needs no new query.

Each listed n-gram is a *node*, with a number from 0 up. A word's id is its unigram's node, and
higher orders have higher nodes. Every
listed n-gram's prefix and suffix are listed too.
"""

from typing import Any, NamedTuple

from ngramkit.engine.array_types import Ids, Integers
from ngramkit.engine.compiling.jit import by_type

Layout = Any  # Numba, and not a base class, checks that it has the methods.


class BackoffRule(NamedTuple):
    """What a word gets after a context that does not list it. The defaults are ARPA's rule."""

    # The context's weight times the word's probability after the shorter context; or else, if this
    # is false, times the uniform probability 1 / |V|.
    backs_off: bool = True
    unseen_context_log10: float = 0.0  # The weight of a context that is not listed either.
    answers_unseen_contexts: bool = True  # False for relative frequencies, which would be 0 / 0.
    closed: bool = False  # Whether <unk> is left out of the uniform distribution.

    @property
    def is_arpas(self) -> bool:
        return self.backs_off and self.answers_unseen_contexts and self.unseen_context_log10 == 0


# Scores need these.


@by_type
def order_of(layout: Layout) -> int:
    """The length of the longest n-grams."""
    raise NotImplementedError


@by_type
def id_count(layout: Layout) -> int:
    """The number of unigrams, which is that of the words and the three markers."""
    raise NotImplementedError


@by_type
def find_ngrams(
    layout: Layout, length: int, nodes: Integers, suffixes: Integers, stream: Ids
) -> None:
    """Find the n-gram of this length that ends at each index of a stream.

    `nodes` has each one's prefix, and gets the n-gram or NOT_FOUND. `suffixes` has each one's
    suffix. A prefix is NOT_FOUND wherever the n-gram cannot be listed. Searches come in batches so
    that their cache misses overlap.
    """
    raise NotImplementedError


@by_type
def log10_probability(layout: Layout, node: int) -> float:
    """Of the n-gram's last word, after the words before it."""
    raise NotImplementedError


@by_type
def log10_backoff(layout: Layout, node: int) -> float:
    """The back-off weight of an n-gram that is below the top order."""
    raise NotImplementedError


@by_type
def prefetch_probability(layout: Layout, node: int) -> None:
    """A hint that this value will soon be read. It may do nothing, and must take any number."""
    raise NotImplementedError


@by_type
def prefetch_backoff(layout: Layout, node: int) -> None:
    """The same hint, for the back-off weight."""
    raise NotImplementedError


# A decoder's steps need these as well.


@by_type
def find_children(layout: Layout, nodes: Integers, words: Ids) -> None:
    """Replace each node with the n-gram that extends it by its word, or with NOT_FOUND.

    The nodes are of any orders below the top, or NOT_FOUND already.
    """
    raise NotImplementedError


@by_type
def find_child(layout: Layout, node: int, word: int) -> int:
    """`find_children` for one node, which is below the top order."""
    raise NotImplementedError


@by_type
def ngram_length(layout: Layout, node: int) -> int:
    raise NotImplementedError


@by_type
def context_count(layout: Layout) -> int:
    """The n-grams below the top order are the nodes below this number."""
    raise NotImplementedError


@by_type
def prefetch_context(layout: Layout, node: int) -> None:
    """A hint that this node, or any number, will soon be a decoder's state."""
    raise NotImplementedError


@by_type
def prefetch_search(layout: Layout, node: int, word: int) -> None:
    """A hint that `find_child` will soon get these. The word is NOT_FOUND if not yet known."""
    raise NotImplementedError


# Distributions, sampling and evidence need a layout that can list a context's n-grams.


@by_type
def children_of(layout: Layout, node: int) -> tuple[int, int]:
    """The range of the nodes that extend this one, which is below the top order."""
    raise NotImplementedError


@by_type
def last_word(layout: Layout, node: int) -> int:
    raise NotImplementedError
