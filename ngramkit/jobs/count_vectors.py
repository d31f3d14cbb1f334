"""Word vectors by factorising skip-gram counts, as word2vec does implicitly.

The steps are those of Levy, Goldberg and Dagan (2015): counts in a window, weighted by nearness;
positive pointwise mutual information; and a truncated singular value decomposition.
"""

from typing import Any

import numpy as np
from scipy.linalg import eigh, qr
from scipy.sparse import csr_array

from ngramkit.counts.corpus import Corpus
from ngramkit.engine.array_types import Floats, Ids
from ngramkit.engine.arrays.groups import runs
from ngramkit.engine.arrays.inversion import positions_by_id
from ngramkit.engine.jobs.cooccurrence import BOUNDARY, SKIPPED, neighbours
from ngramkit.errors import require, require_whole, warn
from ngramkit.models.word_vectors import WordVectors
from ngramkit.system import progress, threads
from ngramkit.text.source import Text

_CONTEXT_POWER = 0.75  # It keeps rare contexts from getting a high PMI by chance.
_EXTRA_DIMENSIONS, _ITERATIONS = 50, 8  # Of the randomised SVD.


def word_vectors(
    text: Text,
    dimensions: int = 200,
    *,
    window: int = 5,
    min_count: int = 5,
    max_vocabulary: int | None = 30_000,
    **options: Any,
) -> WordVectors:
    """Give each word a vector, such that words with like neighbours have like vectors.

    Args:
        text: Any text, as for `NgramCounter`. Good vectors need millions of words.
        dimensions: The length of each vector. It is at most the number of words.
        window: How many words on either side, within a sentence, are neighbours.
        min_count: Rarer words get no vector.
        max_vocabulary: Only this many of the commonest words get one.
        **options: `NgramCounter`'s options for the tokenizer, the vocabulary and the encoding.

    Returns:
        The `WordVectors`, which are the same on every run.

    Examples:
        >>> import ngramkit as nk
        >>> text = ["the cat ate", "the dog ate", "we go home", "we ran home"]
        >>> nk.word_vectors(text, 4, min_count=1).most_similar("cat", top=1)[0][0]
        'dog'
    """
    require_whole("dimensions", dimensions, 1)
    require_whole("window", window, 1, 1000)
    corpus = Corpus(text, min_count=min_count, max_vocabulary=max_vocabulary, **options)
    vocabulary = corpus.vocabulary
    by_frequency = np.argsort(-corpus.frequencies[: vocabulary.end], kind="stable")
    by_frequency = by_frequency[corpus.frequencies[by_frequency] > 0]
    ranks = np.full(vocabulary.id_count, SKIPPED, np.int32)
    ranks[by_frequency] = np.arange(len(by_frequency))
    ranks[[vocabulary.begin, vocabulary.end]] = BOUNDARY
    matrix = positive_pmi(skipgram_counts(ranks[corpus.stream], len(by_frequency), window))
    require(
        matrix.nnz,
        f"the text is too small: no words that occur {min_count} times or more stand together; "
        "lower --min-count, or give more text",
    )
    has_vector = np.flatnonzero(np.diff(matrix.indptr))
    if len(has_vector) < dimensions:
        warn(f"only {len(has_vector):,} words have vectors, so those have as many dimensions")
    vectors = _truncated_svd(matrix[has_vector], min(dimensions, len(has_vector)))
    return WordVectors([vocabulary.words[word] for word in by_frequency[has_vector]], vectors)


def skipgram_counts(stream: Ids, word_count: int, window: int) -> Any:
    """A symmetric sparse matrix. As in word2vec, a neighbour counts less the farther it is."""
    bounds, positions = positions_by_id(stream - BOUNDARY, word_count - BOUNDARY)
    bounds = bounds[-BOUNDARY:]  # The first two ids were BOUNDARY and SKIPPED.
    weights = np.arange(window, 0, -1) / window

    def count(words: slice) -> tuple[Any, ...]:
        own = bounds[words.start : words.stop + 1]
        return tuple(map(np.copy, neighbours(stream, positions, own, word_count, weights)))

    parts = threads.run(count, runs(bounds, 1 << 18) or [slice(0, 0)], "Counting neighbours")
    lengths, columns, values = map(np.concatenate, zip(*parts, strict=True))
    return csr_array((values, columns, np.append(0, lengths.cumsum())), (word_count, word_count))


def positive_pmi(counts: Any) -> Any:
    """max(0, ln(P(c | w) / P(c))), where P(c) is in proportion to count(c) ** 0.75."""
    totals = counts.sum(axis=1, dtype=np.float64)
    contexts = totals**_CONTEXT_POWER
    expected = np.repeat(totals, np.diff(counts.indptr)) * contexts[counts.indices]
    pmi = counts.copy()
    pmi.data = np.maximum(np.log(counts.data * contexts.sum() / expected), 0).astype(np.float32)
    pmi.eliminate_zeros()
    return pmi


def _truncated_svd(matrix: Any, dimensions: int) -> Floats:
    """U √Σ of the largest singular values, by subspace iteration (Halko et al. 2011)."""
    width = min(dimensions + _EXTRA_DIMENSIONS, *matrix.shape)
    by_rows, by_columns = _row_blocks(matrix), _row_blocks(matrix.T.tocsr())

    def product(blocks: list[Any], dense: Floats) -> Floats:
        contiguous = np.ascontiguousarray(dense)
        return np.vstack(threads.run(lambda block: block @ contiguous, blocks))

    projected = np.random.default_rng(0).standard_normal((matrix.shape[1], width), np.float32)
    with progress.task("Factorising", _ITERATIONS) as advance:
        for _ in range(_ITERATIONS):
            basis, _ = qr(product(by_rows, projected), mode="economic", check_finite=False)
            projected = product(by_columns, basis)
            advance(1)
    precise = projected.astype(np.float64)
    squares, rotation = (part[..., ::-1][..., :dimensions] for part in eigh(precise.T @ precise))
    vectors: Floats = basis @ (rotation * np.maximum(squares, 0) ** 0.25).astype(np.float32)
    # A singular vector's sign is arbitrary. Making each sum positive settles it.
    return np.where(vectors.sum(axis=0) < 0, -vectors, vectors)


def _row_blocks(matrix: Any) -> list[Any]:
    return [matrix[rows] for rows in runs(matrix.indptr, 1 << 18)]
