"""An n-gram model's explanation: its back-off path and, given its counts, their smoothing."""

import math
from typing import Any

import numpy as np

from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.array_types import Ids
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.markers import NOT_FOUND
from ngramkit.errors import require, warn
from ngramkit.models.explanation import Row, as_history
from ngramkit.models.language_model import LanguageModel
from ngramkit.smoothing.common.method import Smoothing
from ngramkit.smoothing.common.working import Terms, Working
from ngramkit.smoothing.kneser_ney import KneserNey
from ngramkit.smoothing.method_names import METHODS, choose_smoothing

_TOLERANCE = 2e-3  # Other tools estimate in single precision, and print few digits.


def add_path(rows: list[tuple[Ids, Row]], word: int, tables: Tables, uniform: float) -> None:
    """Add whether each n-gram is listed, its context's weight, and what that weight multiplies."""
    trie, rule = tables.trie, tables.rule
    unseen_weight = 10**rule.unseen_context_log10 if rule.answers_unseen_contexts else math.nan
    lower = uniform
    for context, row in rows:
        row["listed"] = bool(trie.nodes(np.append(context, np.int32(word))[None])[0] != NOT_FOUND)
        row["weight"] = math.nan  # That of the unigrams is not stored.
        if len(context):
            (node,) = trie.nodes(context[None]).tolist()
            row["weight"] = (
                unseen_weight if node == NOT_FOUND else 10 ** float(tables.backoffs[node])
            )
        row["lower_probability"] = lower
        lower = row["probability"] if rule.backs_off else uniform


class Counted:
    """The counts that a model was fitted on, and the method that it was fitted with."""

    def __init__(
        self,
        model: LanguageModel,
        settings: dict[str, Any],
        counter: NgramCounter,
        method: Smoothing | None,
    ) -> None:
        require(isinstance(counter, NgramCounter), "counter= takes counts; pass NgramCounter(text)")
        require(counter.order >= model.order, f"this needs counts up to order {model.order}")
        tokens = settings.get("training_tokens", counter.tokens)
        require(
            counter.tokens == tokens,
            f"the model was fitted on {tokens:,} tokens, but these counts have {counter.tokens:,}",
        )
        self._order = model.order
        self._thresholds = settings.get("prune", [])
        self.method = method or _saved_method(settings)
        self._working: Working | None = None
        unk = model.vocabulary.unk or False
        if any(self._thresholds[:1]):  # The model lacks the pruned words, but they were counted.
            if (
                counter.rule.min_count < settings["min_count"]
                or counter.vocabulary.unk != model.vocabulary.unk
            ):
                counter = counter.restricted(min_count=settings["min_count"], unk=unk)
        elif counter.vocabulary != model.vocabulary or counter.vocabulary.is_closed != (not unk):
            counter = counter.restricted(vocabulary=model.vocabulary, unk=unk)
        self.counter = counter

    def with_counts(
        self, rows: list[tuple[Ids, Row]], word: int, model: LanguageModel
    ) -> list[Row]:
        """The rows of `add_path`, with their counts and how those were smoothed."""
        if self._working is None:  # It takes a pass over the counts, which is made only once.
            self._working = Working(self.counter, self._order, self.method, self._thresholds)
        counter, words = self.counter, model.vocabulary
        counter_ids = counter.vocabulary.translate(words.spellings)
        explained, is_own_working = [], True
        for context, path in rows:
            shorter = np.zeros(counter.vocabulary.id_count)
            if len(context):
                history = as_history(context[1:], words)
                shorter[counter_ids[: len(words)]] = model.distribution_of_ids(history)
            terms = self._working.terms(counter_ids[context], int(counter_ids[word]), shorter)
            tokens = [words.words[each] for each in context.tolist()]
            explained.append(self._row(path, terms, counter[[*tokens, words.words[word]]]))
            is_own_working &= _agrees(terms, path) or (words.is_closed and word == words.unknown)
        if is_own_working:
            return explained
        warn(
            f"{self.method.name or 'this method'} does not make this model of these counts, so "
            "they are shown beside its back-off path; if it has another smoothing, give that too"
        )
        pairs = zip(rows, explained, strict=True)
        return [{**_place(path), "count": row["count"], **path} for (_, path), row in pairs]

    def _row(self, path: Row, terms: Terms, count: int) -> Row:
        row = {**_place(path), "count": count}
        if self.method.continuation_counts:
            row["continuation_count"] = terms.ngram_count
        discount = terms.ngram_count - terms.kept * terms.context_total if terms.ngram_count else 0
        return row | {
            "context_total": terms.context_total,
            "discount": round(float(discount), 12),
            "kept": float(terms.kept),
            "weight": path["weight"] if terms.weight is None else terms.weight,
            "lower_probability": path["lower_probability"],
            "probability": path["probability"],
        }


def _place(row: Row) -> Row:
    return {"order": row["order"], "context": row["context"]}


def _agrees(terms: Terms, path: Row) -> bool:
    """Whether the working gives the probability that the model has."""
    weight = path["weight"] if terms.weight is None else terms.weight
    expected = terms.probability or terms.kept + np.nan_to_num(weight) * path["lower_probability"]
    return math.isclose(expected, path["probability"], rel_tol=_TOLERANCE)


def _saved_method(settings: dict[str, Any]) -> Smoothing:
    """The built-in method that a file names. Others, and ARPA's, are tried as Kneser-Ney."""
    if settings["smoothing"] not in METHODS:
        return KneserNey()
    return choose_smoothing(settings["smoothing"], **settings.get("parameters", {}))
