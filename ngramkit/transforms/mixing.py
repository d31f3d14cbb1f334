"""Static interpolation: several models merged into one back-off model."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ngramkit.engine.array_types import Flags, Floats, Ids, Integers, slices
from ngramkit.engine.arrays.groups import Contexts, group_indexes
from ngramkit.engine.arrays.logarithms import log10_of
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.log_values import CLOSED_LOG10, LOG_ZERO
from ngramkit.engine.markers import NO_CONTEXT, NOT_FOUND
from ngramkit.engine.queries.trie_scores import probabilities_in
from ngramkit.engine.trie.builder import Located, TrieBuilder
from ngramkit.engine.trie.trie import BLOCK, Trie
from ngramkit.errors import NgramError, require
from ngramkit.models.combining import shared_tokenizer
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.mixture import Mixture
from ngramkit.models.mixture_weights import Weights
from ngramkit.models.ngram_model import NgramModel
from ngramkit.models.widened_model import even_share, own_ids
from ngramkit.system import progress, threads
from ngramkit.text.pipeline import Tokenized, tokenized_blocks
from ngramkit.text.source import Text
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.transforms.backoff_weights import (
    backoff_weights,
    leftover_masses,
    normalise_unigrams,
    probabilities,
)

Suffixes = list[tuple[int, Integers]]  # As from `Trie.suffixes_by_order`.

_ROUNDING = 1e-6  # The error in a sum of probabilities that were stored in 32 bits, or in ARPA.
_IMPRECISE = 1e-3  # Below this, one minus such a sum has few correct digits.


def mix(
    models: Sequence[LanguageModel],
    *,
    dev: Text | None = None,
    weights: Weights | None = None,
    encoding: str = "utf-8",
) -> NgramModel:
    """Merge n-gram models into one back-off model, which can be pruned or saved as ARPA.

    The result lists every n-gram of every model, with its exact mixed probability. Other n-grams
    are approximated by backing off. `Mixture` is exact for all of them.

    Args:
        models: `NgramModel`s, or `Mixture`s of them, that share a tokenizer. Their orders and
            vocabularies may differ.
        dev: A held-out text, on which the weights are fitted by EM unless they are given.
        weights: One weight per model, summing to 1. Give these, or `dev`, or both.
        encoding: The encoding of `dev`, if it is read from files.

    Returns:
        An `NgramModel`. Its `info()` has the `weights` and, given `dev`, its own `dev_perplexity`
        and the exact mixture's `exact_dev_perplexity`.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> models = [nk.NgramModel(counter, "mle", order=1), nk.NgramModel(counter, "laplace")]
        >>> mixed = nk.mix(models, weights=[0.5, 0.5])
        >>> round(mixed.prob("b", context="a"), 4)  # 0.5 * 2/9 + 0.5 * 2/7
        0.254
    """
    require(dev is not None or weights is not None, "give a dev text to fit on, or the weights")
    text = Tokenized()
    if dev is not None:
        text.extend(tokenized_blocks(dev, shared_tokenizer(models), encoding))
    exact = Mixture.fit(models, text) if weights is None else Mixture(models, weights)
    require(exact.is_distribution, "stupid backoff is not a distribution, so it cannot be mixed")
    merged = _merge(exact)
    if dev is not None:
        merged.settings["dev_perplexity"] = merged.evaluate(text, detail=False).perplexity
        merged.settings["exact_dev_perplexity"] = exact.evaluate(text, detail=False).perplexity
    return merged


def _merge(exact: Mixture) -> NgramModel:
    """List the union of the models' n-grams, score each exactly, and derive back-off weights."""
    vocabulary = exact.vocabulary
    trie, suffixes = _union(list(_ngram_models(exact)), vocabulary)
    with progress.task("Mixing", len(exact.models)) as advance:
        mixed = _probabilities_in(exact, trie, suffixes, vocabulary, advance)
    log10s = np.empty(len(trie.words), np.float32)

    def exact_log10s(ngrams: Ids) -> Floats:
        """The mixture's score for the last word of each row, after the words before it."""
        order = ngrams.shape[1]
        stream = np.insert(ngrams, 0, NO_CONTEXT, axis=1).ravel()
        scores, _ = exact.log10probs_of_ids(stream)
        return scores[order :: order + 1]

    def store_block(parents: slice) -> None:
        nodes = trie.children(parents)
        contexts = Contexts(trie.bounds(parents))
        # A context's sum exceeds 1 only if it did in one of the models. It is then scaled down.
        sums = np.maximum(contexts.by_context(mixed[nodes]), 1)
        log10s[nodes] = log10_of(mixed[nodes] / contexts.by_ngram(sums))

    def leftover_of(parents: slice, listed: Floats, lower_leftover: Floats) -> Floats:
        """1 - listed, refined within its rounding error where it is tiny.

        There the back-off weight is estimated as the mixture's P(<unk> | h) / P(<unk> | h').
        """
        leftover = np.maximum(1 - listed, 0)
        tiny = np.flatnonzero(leftover < _IMPRECISE)
        if not len(tiny):
            return leftover
        order = int(trie.starts.searchsorted(parents.start, side="right"))
        histories = trie.ngrams(order, parents.start + tiny)
        with_unknown = np.insert(histories, order, vocabulary.unknown, axis=1)
        with np.errstate(invalid="ignore", over="ignore"):
            weights = probabilities(exact_log10s(with_unknown) - exact_log10s(with_unknown[:, 1:]))
            estimates = np.fmax(weights * lower_leftover[tiny], 0)
        leftover[tiny] = estimates.clip(leftover[tiny] - _ROUNDING, leftover[tiny] + _ROUNDING)
        return leftover

    words = slice(0, len(vocabulary))
    log10s[words] = log10_of(mixed[words])
    log10s[vocabulary.begin] = LOG_ZERO
    normalise_unigrams(log10s, vocabulary.markers, closed=vocabulary.is_closed)
    if vocabulary.is_closed:
        log10s[vocabulary.unknown] = CLOSED_LOG10
    for order in range(2, trie.order + 1):
        threads.run(store_block, trie.context_blocks(order))
    mixed = np.empty(0)  # The next step needs the memory.
    backoffs = backoff_weights(*leftover_masses(trie, log10s, suffixes, leftover_of))
    tables = Tables.of(trie, log10s, backoffs)
    settings = {"smoothing": "mixed", "is_distribution": True, "weights": exact.weights.tolist()}
    return NgramModel.from_tables(vocabulary, exact.tokenizer, tables, settings)


def _union(models: list[NgramModel], vocabulary: Vocabulary) -> tuple[Trie, Suffixes]:
    """The trie of all the models' n-grams, but for any that have `<s>` past their start."""
    builder = TrieBuilder(vocabulary.id_count)
    tries = [model.tables.trie for model in models]
    joint_ids = [vocabulary.translate(model.vocabulary.spellings) for model in models]
    # For each model's n-grams of the last order: their indexes within the union's, or NOT_FOUND.
    indexes: list[Integers] = list(joint_ids)

    def locate(order: int, job: tuple[int, slice]) -> tuple[Located, Flags]:
        model, contexts = job
        trie = tries[model]
        first = contexts.start - trie.level(order - 1).start
        parents = indexes[model][first:].take(group_indexes(trie.bounds(contexts)))
        words = joint_ids[model].take(trie.words[trie.children(contexts)])
        kept = (parents != NOT_FOUND) & (words != vocabulary.begin)
        return builder.located_under(parents[kept], words[kept]), kept

    for order in range(2, max(trie.order for trie in tries) + 1):
        reaching = [model for model, trie in enumerate(tries) if trie.order >= order]
        jobs = [
            (model, block) for model in reaching for block in tries[model].context_blocks(order)
        ]
        results = threads.run(partial(locate, order), jobs, f"Listing {order}-grams")
        kept = np.concatenate([np.empty(0, np.bool_), *(flags for _, flags in results)])
        located = [part for part, _ in results]
        del results
        builder.add(located)
        found = builder.row_indexes[-1]
        if not kept.all():
            found = np.full(len(kept), NOT_FOUND)
            found[kept] = builder.row_indexes[-1]
        ends = np.cumsum([tries[model].sizes[order - 1] for model in reaching])
        for model, own in zip(reaching, np.split(found, ends[:-1]), strict=True):
            indexes[model] = own
    return builder.trie, builder.suffixes_by_order()


def _probabilities_in(
    model: LanguageModel,
    trie: Trie,
    suffixes: Suffixes,
    vocabulary: Vocabulary,
    advance: progress.Advance = lambda _: None,
) -> Floats:
    """A model's or a mixture's probability for every node of a trie over this vocabulary."""
    if isinstance(model, NgramModel):
        return probabilities_in(model.tables, trie, suffixes, own_ids(model, vocabulary))
    assert isinstance(model, Mixture)

    def widened(part: LanguageModel) -> Floats:
        probabilities = _probabilities_in(part, trie, suffixes, vocabulary)
        is_unknown = own_ids(part, vocabulary) == part.vocabulary.unknown
        shares = np.where(is_unknown, even_share(part, model.vocabulary), 1)

        def scale(nodes: slice) -> None:
            probabilities[nodes] *= shares.take(trie.words[nodes])

        threads.run(scale, slices(0, len(probabilities), BLOCK))
        advance(1)
        return probabilities

    weighted = zip(model.models, model.weights, strict=True)
    return model.weighted_mean(widened(part) for part, weight in weighted if weight)


def _ngram_models(model: LanguageModel) -> Iterator[NgramModel]:
    """The n-gram models inside a mixture, however deeply it is nested."""
    if isinstance(model, NgramModel):
        yield model
    elif isinstance(model, Mixture):
        for part in model.models:
            yield from _ngram_models(part)
    else:
        raise NgramError(f"{model!r} is not a table of n-grams; combine it with nk.Mixture instead")
