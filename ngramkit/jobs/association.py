"""Collocations and keywords: n-grams that occur more often than chance would have them."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.array_types import Floats, Ids, Integers, slices
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.trie.trie import BLOCK
from ngramkit.errors import require, require_whole, warn
from ngramkit.system import threads
from ngramkit.text.tokenizers.tokenizer_names import common_tokenizer

MEASURES = "log-likelihood", "pmi", "t-score", "z-score"


def collocations(
    counter: NgramCounter,
    order: int = 2,
    *,
    measure: str = "log-likelihood",
    min_count: int = 1,
    top: int | None = None,
) -> pd.DataFrame:
    """Rank bigrams or trigrams by how strongly their words attract each other.

    With O for an n-gram's count, and E for the count expected if its words were independent:

        log-likelihood   G² = 2 Σ O ln(O / E), over its contingency table (Dunning 1993)
        pmi              log2(O / E), which needs a `min_count`, as it favours rare words
        t-score          (O - E) / √O
        z-score          (O - E) / √E

    Args:
        counter: The counts of a text.
        order: 2 or 3.
        measure: One of the four above.
        min_count: List only the n-grams that occur at least this often.
        top: The most n-grams to list. By default, all.

    Returns:
        A DataFrame with `word1`, `word2`, ..., `count`, `expected` and `score`, best first. Words
        that avoid each other have a high G² too, and come last. No n-gram has a marker in it.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["new york is new", "in new york"], order=2)
        >>> nk.collocations(counter, measure="t-score", top=1).round(2).values.tolist()
        [['new', 'york', 2, 0.86, 0.81]]
    """
    require(isinstance(counter, NgramCounter), "this takes counts; pass NgramCounter(text)")
    require(order in (2, 3), f"collocations are of order 2 or 3, not {order!r}")
    name = str(measure).lower().replace("_", "-")
    require(name in MEASURES, f"no measure is called {measure!r}; choose {', '.join(MEASURES)}")
    ngrams, counts = _without_sentence_markers(counter, order)
    word_counts = counter.counts.values[: counter.vocabulary.id_count].astype(np.float64)
    total = word_counts.sum() - word_counts[counter.vocabulary.end]
    listed = _listed(counter, ngrams, counts, min_count)
    gapped_counts = _gapped_counts(ngrams, counts) if order == 3 else counts

    def score(block: slice) -> tuple[Floats, Floats]:
        rows, observed = ngrams.take(listed[block], axis=0), counts[listed[block]]
        # A margin is keyed by which of the n-gram's words it keeps.
        margins: dict[tuple[int, ...], Floats] = {(0,) * order: np.full(len(rows), total)}
        for alone, words in zip(np.eye(order, dtype=int).tolist(), rows.T, strict=True):
            margins[*alone] = word_counts[words]
        margins[(1,) * order] = observed
        expected = np.prod(word_counts[rows], axis=1) / total ** (order - 1)
        if name == "pmi":
            return expected, np.log2(observed / expected)
        if name != "log-likelihood":
            spread = np.sqrt(observed if name == "t-score" else expected)
            return expected, (observed - expected) / spread
        if order == 3:
            margins[1, 1, 0] = _counts_of(counter, rows[:, :2])
            margins[0, 1, 1] = _counts_of(counter, rows[:, 1:])
            margins[1, 0, 1] = gapped_counts[listed[block]]
        return expected, _log_likelihood(margins, order)

    results = threads.run(score, slices(0, len(listed), BLOCK // 4))
    expected, scores = np.concatenate([np.empty((2, 0)), *results], axis=1)
    counts = counts[listed]
    merits = np.where(counts < expected, -abs(scores), scores)
    columns = {"count": counts.astype(np.int64), "expected": expected, "score": scores}
    return _ranked(counter, ngrams.take(listed, axis=0), columns, merits, top)


def keywords(
    counter: NgramCounter,
    reference: NgramCounter,
    order: int = 1,
    *,
    min_count: int = 1,
    top: int | None = None,
) -> pd.DataFrame:
    """Rank a text's n-grams by how much their frequency differs from that in a reference corpus.

    Args:
        counter: The counts of the text.
        reference: The counts of the reference corpus, with the same tokenizer.
        order: The length of the n-grams.
        min_count: List only those that occur at least this often in the text.
        top: The most n-grams to list. By default, all.

    Returns:
        A DataFrame with `word1`, ..., `count`, `reference_count`, and the log-likelihood G² as
        `score`. `direction` is `more` or `less` often, or `same`. The effect size, `log_ratio`, is
        log2 of the ratio of the relative frequencies, where none is half a count in the larger
        text. The n-grams most typical of the text come first, and those that it most avoids last.

    Examples:
        >>> import ngramkit as nk
        >>> text, reference = nk.NgramCounter(["a a a b"]), nk.NgramCounter(["a b b b"])
        >>> nk.keywords(text, reference).round(2).values.tolist()[0]
        ['a', 3, 1, 2.09, 'more', 1.58]
    """
    for each in counter, reference:
        require(isinstance(each, NgramCounter), "this takes counts; pass NgramCounter(text)")
    require(
        common_tokenizer([counter.tokenizer, reference.tokenizer]),
        "the text and the reference were counted with different tokenizers",
    )
    ngrams, counts = _without_sentence_markers(counter, order)
    size, reference_size = counts.sum(), _without_sentence_markers(reference, order)[1].sum()
    require(reference_size, f"the reference has no {order}-grams")
    listed = _listed(counter, ngrams, counts, min_count)
    translated = reference.vocabulary.translate(counter.vocabulary.spellings)[ngrams[listed]]
    if reference.rule.cuts_rare_words or reference.rule.vocabulary:
        is_known = (translated != NOT_FOUND).all(axis=1)
        listed, translated = listed[is_known], translated[is_known]
        if not is_known.all():
            warn("words that the reference cut to <unk> have no count there, and are left out")
    counts, reference_counts = counts[listed], _counts_of(reference, translated)
    margins: dict[tuple[int, ...], Floats] = {
        (1, 1): counts,  # This n-gram, and in the text.
        (1, 0): counts + reference_counts,
        (0, 1): np.full(len(counts), size),
        (0, 0): np.full(len(counts), size + reference_size),
    }
    scores = _log_likelihood(margins, 2)
    signs = np.sign(counts * reference_size - reference_counts * size).astype(int)
    # For none, half a count in the larger of the two. In the smaller, it could reverse the sign.
    reference_shares = np.maximum(
        reference_counts / reference_size, 0.5 / max(size, reference_size)
    )
    columns = {
        "count": counts.astype(np.int64),
        "reference_count": reference_counts.astype(np.int64),
        "score": scores,
        "direction": np.array(["less", "same", "more"])[signs + 1],
        "log_ratio": np.log2(counts / size / reference_shares),
    }
    return _ranked(counter, ngrams.take(listed, axis=0), columns, signs * scores, top)


def _log_likelihood(margins: dict[tuple[int, ...], Floats], order: int) -> Floats:
    """G² of contingency tables with two rows in each dimension, against full independence.

    margins[1, 0] counts the cases that have the first property, whatever their second.
    """
    total, cells = margins[(0,) * order], dict(margins)
    shares = [margins[*alone] / total for alone in np.eye(order, dtype=int).tolist()]
    for axis in range(order):  # From "whatever" to "not", one dimension at a time.
        for key in cells:
            if not key[axis]:
                cells[key] = cells[key] - cells[(*key[:axis], 1, *key[axis + 1 :])]
    sums = np.zeros(len(total))
    for key in product((0, 1), repeat=order):
        expected = total.copy()
        for has, share in zip(key, shares, strict=True):
            expected *= share if has else 1 - share
        # An empty cell adds nothing. In a tiny text, one can even come out below 0.
        is_filled = (cells[key] > 0) & (expected > 0)
        ratios = np.divide(cells[key], expected, out=np.ones(len(total)), where=is_filled)
        sums += cells[key] * np.log(ratios)
    return np.maximum(2 * sums, 0)


def _without_sentence_markers(counter: NgramCounter, order: int) -> tuple[Ids, Floats]:
    """An order's n-grams that have no `<s>` or `</s>`, as rows of ids, and their counts."""
    require_whole("order", order, 1)
    require(order <= counter.order, f"this needs a counter of order {order}, not {counter.order}")
    trie, values = counter.counts.truncated(order)
    level, vocabulary = trie.level(order), counter.vocabulary
    has_none = trie.without_words(np.array([vocabulary.begin, vocabulary.end]))[level]
    nodes = level.start + np.flatnonzero(has_none & (values[level] > 0))
    return trie.ngrams(order, nodes), values[nodes].astype(np.float64)


def _listed(counter: NgramCounter, ngrams: Ids, counts: Floats, min_count: int) -> Integers:
    """The indexes of the n-grams to list. If there is none, a warning says why."""
    require_whole("min_count", min_count, 1)
    is_listed = counts >= min_count
    for words in ngrams.T:
        is_listed &= words != counter.vocabulary.unknown
    if not is_listed.any():
        how_often = f" that occurs {min_count} times" if min_count > 1 else ""
        warn(f"the text has no {ngrams.shape[1]}-gram of known words{how_often}")
    return np.flatnonzero(is_listed)


def _gapped_counts(trigrams: Ids, counts: Floats) -> Floats:
    """For each trigram, how often its first and last words occur with any word between."""
    groups, _ = pd.factorize((trigrams[:, 0].astype(np.int64) << 32) | trigrams[:, 2])
    return np.bincount(groups, counts)[groups]


def _counts_of(counter: NgramCounter, ngrams: Ids) -> Floats:
    trie, values = counter.counts
    nodes = trie.nodes(ngrams)
    return np.where(nodes == NOT_FOUND, 0.0, values[nodes])


def _ranked(
    counter: NgramCounter, ngrams: Ids, columns: dict[str, Any], merits: Floats, top: int | None
) -> pd.DataFrame:
    if top is not None:
        require_whole("top", top, 1)
    ranking = np.argsort(-merits, kind="stable")[:top]
    spellings = pd.Index(counter.vocabulary.words)
    words = {
        f"word{n}": spellings.take(ids) for n, ids in enumerate(ngrams.take(ranking, axis=0).T, 1)
    }
    figures = {name: values.take(ranking) for name, values in columns.items()}
    return pd.DataFrame(words | figures, copy=False)
