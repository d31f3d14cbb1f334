"""Several models merged into one back-off model."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ngramkit.base import LanguageModel
from ngramkit.engine import threads
from ngramkit.engine.arrays import Ids
from ngramkit.engine.building import TrieBuilder
from ngramkit.engine.padding import NO_CONTEXT
from ngramkit.errors import NgramError, require
from ngramkit.mixture import Mixture, shared_tokenizer
from ngramkit.model import NgramModel
from ngramkit.normalising import normalised
from ngramkit.text.sources import Text, Tokenized, tokenized_blocks
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.weights import Weights


def mix(
    models: Sequence[LanguageModel],
    *,
    dev: Text | None = None,
    weights: Weights | None = None,
    encoding: str = "utf-8",
) -> NgramModel:
    """One back-off model that lists every model's n-grams, each with its exact mixed probability.

    The weights are given, or else fitted on `dev`. `info()` has them, and with a dev text the
    perplexities on it of this model and of the exact mixture.
    """
    require(dev is not None or weights is not None, "give a dev text to fit on, or the weights")
    text = Tokenized(
        [] if dev is None else tokenized_blocks(dev, shared_tokenizer(models), encoding)
    )
    exact = Mixture.fit(models, text) if weights is None else Mixture(models, weights)
    require(exact.is_distribution, "stupid backoff is not a distribution, so it cannot be mixed")
    merged = _merge(exact)
    if dev is not None:
        merged.settings["dev_perplexity"] = merged.evaluate(text, detail=False).perplexity
        merged.settings["exact_dev_perplexity"] = exact.evaluate(text, detail=False).perplexity
    return merged


def _merge(exact: Mixture) -> NgramModel:
    vocabulary = exact.vocabulary
    builder, models = TrieBuilder(vocabulary.begin + 1), list(_tabled(exact))
    for order in range(2, exact.order + 1):
        builder.add_rows(rows for model in models for rows in _ngrams(model, order, vocabulary))
    trie = builder.trie
    del builder
    log10s = np.empty(len(trie.words), np.float32)

    def score(order: int, block: slice) -> None:
        stream = np.insert(trie.ngrams(order, block), 0, NO_CONTEXT, axis=1).ravel()
        log10s[block] = exact.log10probs_of_ids(stream)[0][order :: order + 1]

    for order in range(1, trie.order + 1):
        threads.run(partial(score, order), trie.blocks(order), f"Mixing {order}-grams")
    settings = {"smoothing": "mixed", "is_distribution": True, "weights": exact.weights.tolist()}
    return NgramModel.from_tables(vocabulary, exact.tokenizer, normalised(trie, log10s), settings)


def _ngrams(model: NgramModel, order: int, vocabulary: Vocabulary) -> Iterator[Ids]:
    trie, ids = model.tables.trie, vocabulary.translate(model.vocabulary.spellings)
    for block in trie.blocks(order) if order <= trie.order else []:
        rows = ids.take(trie.ngrams(order, block))
        inner_begin = rows[:, 1:] == vocabulary.begin
        yield rows[~inner_begin.any(axis=1)] if inner_begin.any() else rows


def _tabled(model: LanguageModel) -> Iterator[NgramModel]:
    if isinstance(model, NgramModel):
        yield model
    elif isinstance(model, Mixture):
        for part in model.models:
            yield from _tabled(part)
    else:
        raise NgramError(f"{model!r} is not a table of n-grams; combine it with nk.Mixture instead")
