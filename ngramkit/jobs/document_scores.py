"""Scores of whole documents: perplexity, and the cross-entropy difference between two models."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Floats
from ngramkit.engine.lexing.stream import sentence_totals
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.engine.workspace.workspace import IN_MEMORY
from ngramkit.errors import require
from ngramkit.evaluation.perplexity import BITS_PER_LOG10
from ngramkit.models.combining import joint_vocabulary, shared_tokenizer
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.widened_model import WidenedModel, even_share
from ngramkit.text.documents import Documents
from ngramkit.text.pipeline import documents_of
from ngramkit.text.source import Text


class Totals(NamedTuple):
    """Sums over the sentences of documents. Each array has a column per document."""

    log10s: Floats  # A row per model.
    tokens: Floats
    tallies: Floats  # A row for each kind of token that was asked for: how many there are.

    def perplexities(self) -> Floats:
        """Those of the first model. fmin turns the NaN of a document with no words into inf."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.fmin(10 ** (-self.log10s[0] / self.tokens), np.inf)  # type: ignore[no-any-return]

    def differences(self) -> Floats:
        """The first model's bits per token minus the second's."""
        # A document that is empty, or impossible under both models, gives NaN. fmin makes that inf.
        with np.errstate(invalid="ignore"):
            bits = (self.log10s[1] - self.log10s[0]) * BITS_PER_LOG10
            return np.fmin(bits / self.tokens, np.inf)  # type: ignore[no-any-return]


class DocumentScorer:
    """Scores documents with several models over one joint vocabulary, so that the scores compare.

    A word that a model lacks gets that model's `unknown_share` of `<unk>`. When `classifying`, the
    share is capped at `even_share`, which classifies more accurately, and a word that every model
    lacks is skipped.
    """

    def __init__(self, models: Sequence[LanguageModel], *, classifying: bool = False) -> None:
        self.tokenizer = shared_tokenizer(models)
        self._skip_unknown = classifying
        require(
            len(models) == 1 or all(model.is_distribution for model in models),
            "stupid backoff is not a distribution, so its scores cannot be compared",
        )
        self.vocabulary = joint_vocabulary(models)
        self._models = []
        for model in models:
            cap = even_share(model, self.vocabulary) if classifying else 1
            share = min(model.unknown_share, cap)
            self._models.append(WidenedModel(model, self.vocabulary, share))

    def totals(self, documents: Documents, kinds: Sequence[Flags] = ()) -> Totals:
        """Score a batch. Each of `kinds` flags some of the vocabulary's ids, to be tallied."""
        block = self.tokenizer.pack_documents(documents)
        stream, bounds, *_ = self.vocabulary.encode(block, keep_blank=True)
        line_tokens = np.diff(bounds) - 1  # The start marker is not a token.
        has_words = line_tokens > 1  # A blank line has only </s>, and is not a sentence.
        owners = block.line_rows()[has_words] - documents.first_row
        count = len(documents.texts)

        def by_document(line_values: Floats) -> Floats:
            return np.bincount(owners, line_values[has_words], count).astype(np.float64)

        log10s = np.empty((len(self._models), count))
        for number, model in enumerate(self._models):
            token_log10s = model.log10s(stream)
            if self._skip_unknown:
                token_log10s[stream == self.vocabulary.unknown] = 0
            log10s[number] = by_document(sentence_totals(token_log10s, bounds))
        tallies = np.empty((len(kinds), count))
        for number, flags in enumerate(kinds):
            tallies[number] = by_document(np.add.reduceat(flags[stream], bounds[:-1], dtype=float))
        return Totals(log10s, by_document(line_tokens), tallies)

    def all_totals(self, text: Text, kinds: Sequence[Flags] = ()) -> Totals:
        """`totals` for any number of documents, even none, computed in batches."""
        batches = documents_of(text, "give a list of documents")
        results = self.tokenizer.map(partial(self.totals, kinds=kinds), batches, IN_MEMORY)
        none = Totals(np.empty((len(self._models), 0)), np.empty(0), np.empty((len(kinds), 0)))
        return Totals(*map(np.hstack, zip(none, *results, strict=True)))

    def word_kinds(self, model: LanguageModel) -> tuple[Flags, Flags]:
        """Flags for the ids of words, as opposed to `<s>` and `</s>`, and for the model's OOV."""
        is_word = np.ones(self.vocabulary.id_count, np.bool_)
        is_word[[self.vocabulary.begin, self.vocabulary.end]] = False
        own_ids = model.vocabulary.translate(self.vocabulary.spellings)
        return is_word, np.isin(own_ids, [NOT_FOUND, model.vocabulary.unknown])


def perplexities(model: LanguageModel, documents: Text) -> Floats:
    """The perplexity of each of many documents.

    An unknown word gets only the model's `unknown_share` of `<unk>`, so that nonsense does not
    score well.

    Args:
        model: Any model.
        documents: Strings or lists of tokens; or a table, a `Path` or a `Source`, whose rows or
            lines are the documents. A document may hold several sentences.

    Returns:
        An array with one perplexity per document, pooled over its sentences. It is infinite for a
        document with no words.

    Examples:
        >>> import ngramkit as nk
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
        >>> nk.perplexities(model, ["a b", "c a", ""]).round(2).tolist()
        [3.2, 7.32, inf]
    """
    return DocumentScorer([model]).all_totals(documents).perplexities()


def entropy_differences(model: LanguageModel, general: LanguageModel, documents: Text) -> Floats:
    """The cross-entropy difference of each document, for data selection (Moore and Lewis 2010).

    Args:
        model: A model of the wanted domain.
        general: A model of general text, with the same tokenizer.
        documents: Strings or lists of tokens; or a table, a `Path` or a `Source`, whose rows or
            lines are the documents. A document may hold several sentences.

    Returns:
        An array with each document's bits per token under `model`, minus those under `general`.
        Lower is closer to the domain. It is infinite for a document with no words.

    Examples:
        >>> import ngramkit as nk
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
        >>> general = nk.NgramModel(nk.NgramCounter(["c b a"], order=2), "laplace")
        >>> (nk.entropy_differences(model, general, ["a b", "c b a"]) < 0).tolist()
        [True, False]
    """
    return DocumentScorer([model, general]).all_totals(documents).differences()
