"""Entropy-based pruning of back-off models (Stolcke 1998).

Dropping the n-gram hw makes w back off to h', which is h without its first word, and changes h's
back-off weight from α(h) to α'(h). The relative entropy between the model before and after is

    D = -P(h) { P(w | h) [log P(w | h') + log α'(h) - log P(w | h)]
                + [log α'(h) - log α(h)] Σ P(v | h) }

where the sum is over the words v that h does not list. Perplexity rises by the fraction e^D - 1.
`_store_relative_entropies` computes D, `_history_probabilities` P(h), and `leftover_masses` the
numerator and denominator of α(h), of which the first is that sum.
"""

from collections.abc import Iterable

import numpy as np

from ngramkit.engine.array_types import Flags, Floats
from ngramkit.engine.arrays.groups import Contexts, gather, group_indexes, raise_maxima
from ngramkit.engine.arrays.selection import ranks
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.log_values import LOG_ZERO
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.workspace.workspace import IN_MEMORY
from ngramkit.errors import NgramError, require, require_whole
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.ngram_model import NgramModel
from ngramkit.models.packed_model import PackedModel
from ngramkit.system import threads
from ngramkit.system.paths import FilePath
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.transforms.backoff_weights import (
    backoff_weights,
    leftover_masses,
    normalise_unigrams,
    probabilities,
)
from ngramkit.transforms.file_size import largest_within
from ngramkit.transforms.packing import pack

_TINY = 1e-12  # A floor for leftover masses, which keeps their logarithms finite.


def prune(
    model: LanguageModel,
    *,
    threshold: float | None = None,
    size: float | None = None,
    bytes: float | None = None,
    suffix: str = ".ngk",
    vocabulary: FilePath | Iterable[str] | None = None,
    encoding: str = "utf-8",
) -> NgramModel:
    """Shrink a back-off model by dropping the n-grams that matter least (Stolcke 1998).

    N-grams are ranked by the relative entropy that dropping each would cause. The prefix and the
    suffix of a kept n-gram are kept too. Give a `threshold`, `size`, `bytes` or `vocabulary`.

    Args:
        model: An `NgramModel` that ARPA can hold. It is not changed.
        threshold: Drop each n-gram whose removal would raise the model's perplexity by less than
            this fraction, such as `1e-8`.
        size: Keep at most this many n-grams. It includes the unigrams, which are all kept.
        bytes: Keep as many n-grams as fit in a file of this size, to within 1%.
        suffix: With `bytes`, how that file's name will end, such as `".arpa.gz"`.
        vocabulary: The words to keep, or a word list or lexicon of them. All other words, and their
            n-grams, are dropped first.
        encoding: The encoding of the `vocabulary` file.

    Returns:
        A new `NgramModel`, whose back-off weights are recomputed so that it still sums to one.
        It is packed if `model` is, with the same bits.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> model = nk.NgramModel(counter, "witten-bell")
        >>> model.info()["ngrams"], nk.prune(model, size=9).info()["ngrams"]
        ([6, 7], [6, 3])
    """
    if not (isinstance(model, NgramModel) and model.tables.is_plain_backoff):
        raise NgramError(f"only a back-off model can be pruned, not {model!r}; mix makes one")
    by_entropy = threshold is not None or size is not None or bytes is not None
    require(by_entropy or vocabulary is not None, "give a threshold, a size, bytes or a vocabulary")
    require(threshold is None or threshold >= 0, f"threshold must be 0 or more, not {threshold}")
    words, tables = model.vocabulary, model.tables
    if vocabulary is not None:
        wanted = Vocabulary.given(vocabulary, encoding, tokenizer=model.tokenizer)
        unwanted = wanted.translate(words.spellings) == NOT_FOUND
        require(not unwanted[: words.end].all(), "the model has none of the vocabulary's words")
        words = words.subset(~unwanted)
        tables = _Unpruned(tables).keeping(tables.trie.without_words(np.flatnonzero(unwanted)))
    if size is not None:
        size = int(size) if isinstance(size, float) and size.is_integer() else size  # As 1e6 is.
        require_whole("size", size, 1)
        require(
            size >= words.id_count,
            f"size is too small: the unigrams alone are {words.id_count:,}; "
            "to drop words, give a vocabulary",
        )
    # Dev perplexities that `mix` recorded no longer hold.
    settings = {
        name: value for name, value in model.settings.items() if not name.endswith("dev_perplexity")
    }
    settings["pruned_from"] = sum(model.sizes)

    def model_of(kept: Tables) -> NgramModel:
        pruned = NgramModel.from_tables(words, model.tokenizer, kept, settings)
        return pack(pruned, bits=settings.get("bits")) if isinstance(model, PackedModel) else pruned

    if not by_entropy:
        return model_of(tables)
    unpruned = _Unpruned(tables)
    entropies = _relative_entropies(unpruned)
    passing = entropies >= (-np.inf if threshold is None else np.log1p(threshold))
    passing_count = int(np.count_nonzero(passing))

    def keeping(count: int) -> NgramModel:
        keep = _keep_highest(entropies, count) if count < passing_count else passing
        return model_of(unpruned.keeping(keep))

    most = min(int(size or passing_count), passing_count)
    return (
        keeping(most)
        if bytes is None
        else largest_within(bytes, suffix, keeping, words.id_count, most)
    )


class _Unpruned:
    """The tables to be pruned, with the numerator and denominator of each back-off weight."""

    def __init__(self, tables: Tables) -> None:
        def leftover_of(contexts: slice, listed: Floats, lower_leftover: Floats) -> Floats:
            return probabilities(tables.backoffs[contexts]) * lower_leftover

        self.tables = tables
        self.suffixes = dict(tables.trie.suffixes_by_order())
        self.leftover, self.lower_leftover = leftover_masses(
            tables.trie, tables.log10s, self.suffixes.items(), leftover_of
        )

    def keeping(self, keep: Flags) -> Tables:
        """Tables of the kept n-grams. A dropped one's probability joins its context's leftover."""
        trie, log10s, backoffs, rule = self.tables
        begin = trie.markers.begin
        with_dropped = self.leftover.copy()

        def add_dropped(contexts: slice) -> None:
            nodes = trie.children(contexts)
            is_dropped = ~keep[nodes] & (trie.words[nodes] != begin)
            dropped = probabilities(log10s[nodes]) * is_dropped
            with_dropped[contexts] += Contexts(trie.bounds(contexts)).by_context(dropped)

        for order in range(2, trie.order + 1):
            threads.run(add_dropped, trie.context_blocks(order))

        smaller = trie.subset(ranks(keep, IN_MEMORY))
        kept_log10s = log10s[keep]
        if not keep[:begin].all():
            normalise_unigrams(kept_log10s, smaller.markers, closed=rule.closed)
        kept_contexts = np.flatnonzero(keep[: len(backoffs)])
        kept_leftover = with_dropped[kept_contexts]

        def leftover_of(contexts: slice, listed: Floats, lower_leftover: Floats) -> Floats:
            return kept_leftover[contexts]

        leftover, lower_leftover = leftover_masses(
            smaller, kept_log10s, smaller.suffixes_by_order(), leftover_of
        )
        # A context that pruning did not affect keeps its stored weight, bit for bit.
        unchanged = leftover == self.leftover[kept_contexts]
        unchanged &= lower_leftover == self.lower_leftover[kept_contexts]
        new_backoffs = backoff_weights(leftover, lower_leftover)
        weights = np.where(unchanged, backoffs[kept_contexts], new_backoffs)
        return Tables.of(smaller, kept_log10s, weights, rule)


def _keep_highest(entropies: Floats, count: int) -> Flags:
    """Flag the `count` highest. Ties go to earlier nodes, and so to prefixes and suffixes first."""
    cutoff = np.partition(entropies, -count)[-count]
    keep: Flags = entropies > cutoff
    still_needed = count - np.count_nonzero(keep)
    keep[np.flatnonzero(entropies == cutoff)[:still_needed]] = True
    return keep


def _relative_entropies(unpruned: _Unpruned) -> Floats:
    """The relative entropy D of dropping each n-gram. It is infinite for unigrams.

    An n-gram's value is raised to that of any longer one whose prefix or suffix it is, so that no
    threshold drops it while the longer one is kept.
    """
    trie, suffixes = unpruned.tables.trie, unpruned.suffixes
    entropies = np.full(len(trie.words), np.inf, np.float32)
    history_probabilities = _history_probabilities(unpruned.tables)

    def raise_prefixes(parents: slice) -> None:
        prefixes = group_indexes(trie.bounds(parents))
        raise_maxima(prefixes, entropies[trie.children(parents)], entropies[parents])

    for order in suffixes:
        _store_relative_entropies(unpruned, order, history_probabilities, entropies)
    for order in reversed(suffixes):
        raise_maxima(
            suffixes[order], entropies[trie.level(order)], entropies[trie.level(order - 1)]
        )
        threads.run(raise_prefixes, trie.context_blocks(order))
    return entropies


def _store_relative_entropies(
    unpruned: _Unpruned, order: int, history_probabilities: Floats, entropies: Floats
) -> None:
    """Fill `entropies` for one order, by the formula at the top of this file."""
    trie, log10s, _, _ = unpruned.tables
    suffixes = unpruned.suffixes[order]
    first_ngram = trie.level(order).start
    lower_log10s = log10s[trie.level(order - 1)]

    def store(parents: slice) -> None:
        nodes = trie.children(parents)
        contexts = Contexts(trie.bounds(parents))
        suffix_of = suffixes[nodes.start - first_ngram : nodes.stop - first_ngram]
        p = probabilities(np.maximum(log10s[nodes], LOG_ZERO))  # P(w | h)
        q = probabilities(np.maximum(gather(lower_log10s, suffix_of), LOG_ZERO))  # P(w | h')
        leftover = contexts.by_ngram(np.maximum(unpruned.leftover[parents], _TINY))
        lower_leftover = contexts.by_ngram(np.maximum(unpruned.lower_leftover[parents], _TINY))
        new_weight = (leftover + p) / (lower_leftover + q)  # α'(h)
        # The term for w itself, and then that for the words that already back off.
        entropy = p * np.log(p / (q * new_weight))
        entropy += leftover * np.log(leftover / (lower_leftover * new_weight))
        entropies[nodes] = np.maximum(entropy, 0) * contexts.by_ngram(
            history_probabilities[parents]
        )

    threads.run(store, trie.context_blocks(order), f"Pruning {order}-grams")


def _history_probabilities(tables: Tables) -> Floats:
    """P(h) for each context, by the chain rule."""
    trie = tables.trie
    histories = np.empty(len(tables.backoffs))

    def extend(parents: slice) -> None:
        nodes = trie.children(parents)
        prefixes = Contexts(trie.bounds(parents)).by_ngram(histories[parents])
        histories[nodes] = probabilities(tables.log10s[nodes]) * prefixes

    if trie.order > 1:
        histories[trie.level(1)] = _word_frequencies(tables)
    for order in range(2, trie.order):
        threads.run(extend, trie.context_blocks(order))
    return histories


def _word_frequencies(tables: Tables) -> Floats:
    """P(h) for each one-word history.

    For most models that is the unigram distribution. Kneser-Ney's unigrams are not frequencies,
    which spoils pruning (Chelba et al. 2010). So the frequencies that the model's bigrams would
    produce are estimated too, by power iteration, and are used if the two differ much.
    """
    trie = tables.trie
    words, bigrams = trie.level(1), trie.level(2)
    unigrams = probabilities(tables.log10s[words])
    weights = probabilities(tables.backoffs[words])
    first_words = group_indexes(trie.bounds(words))
    last_words = trie.words[bigrams]
    # What each listed bigram has beyond what backing off would give it.
    excess = probabilities(tables.log10s[bigrams]) - weights[first_words] * unigrams[last_words]

    def as_histories(frequencies: Floats) -> Floats:
        """After </s> a new sentence starts, so the history is <s>."""
        markers = trie.markers
        histories = frequencies.copy()
        histories[markers.begin] = frequencies[markers.end]
        histories[markers.end] = 0
        return histories

    from_unigrams = as_histories(unigrams)
    from_bigrams = from_unigrams
    for _ in range(4):
        listed = np.bincount(last_words, from_bigrams[first_words] * excess, len(unigrams))
        backed_off = (from_bigrams @ weights) * unigrams
        from_bigrams = as_histories(listed + backed_off)
    total_variation = np.abs(from_bigrams - from_unigrams).sum() / 2
    return from_bigrams if total_variation > 0.1 else from_unigrams
