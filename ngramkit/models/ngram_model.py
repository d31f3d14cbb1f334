"""`NgramModel`: smoothed n-gram probabilities and back-off weights, stored in a trie."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers
from ngramkit.engine.compiling.jit import bind
from ngramkit.engine.layouts.interface import BackoffRule, Layout
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.lexing.token_edges import NUL, SPACE
from ngramkit.engine.log_values import LN10
from ngramkit.engine.markers import NO_CONTEXT
from ngramkit.engine.queries import batch_scores
from ngramkit.engine.workspace.workspace import IN_MEMORY
from ngramkit.errors import NgramError, require, require_whole, warn
from ngramkit.formats.ngk import Contents, check
from ngramkit.models.histories import Histories, TokenScores
from ngramkit.models.language_model import LanguageModel
from ngramkit.system.format_names import Format
from ngramkit.system.paths import FilePath
from ngramkit.text.source import Sentence, Text
from ngramkit.text.tokenizers.tokenizer import UNKNOWN, Tokenizer
from ngramkit.text.vocabulary import Vocabulary
lazy from ngramkit.counts.counter import NgramCounter
lazy from ngramkit.counts.ngram_finder import Key
lazy from ngramkit.counts.textbook_tables import grid
lazy from ngramkit.engine.queries.context_evidence import context_evidence
lazy from ngramkit.engine.queries.distribution import contexts_of, distribution
lazy from ngramkit.engine.sampling.proposals import REJECTED
lazy from ngramkit.formats.arpa.writer import require_arpa_can_hold, write_arpa
lazy from ngramkit.formats.kenlm_binary.probing_files import write_probing
lazy from ngramkit.models.decoder import BackoffDecoder, Decoder, HistoryDecoder
lazy from ngramkit.models.explanation import Row, rows_by_order
lazy from ngramkit.models.ngram_explanation import Counted, add_path
lazy from ngramkit.models.sampling import Proposals, Sampling
lazy from ngramkit.models.table_sampler import TableSampler
lazy from ngramkit.smoothing.common.fitting import fit_tables, levels_for
lazy from ngramkit.smoothing.common.held_out import HeldOut
lazy from ngramkit.smoothing.common.method import Smoothing
lazy from ngramkit.smoothing.common.survivors import survivors
lazy from ngramkit.smoothing.method_names import choose_smoothing
lazy from ngramkit.text.pipeline import tokenized_blocks


class NgramModel(LanguageModel):
    """An n-gram language model, estimated from counts with a smoothing method.

    Count a text once with `NgramCounter`, and build any number of models from it. The methods are
    those of `LanguageModel`: `prob` and `log10prob` to score, `evaluate` for perplexity, `predict`
    and `generate` for new text, and `save`. `load` reads a saved model.

    Args:
        counter: The `NgramCounter` of the training text. The model uses its tokenizer and
            vocabulary.
        smoothing: A method from `ngramkit.smoothing`, such as `Laplace(0.1)`, or the name of one:
            `"kneser-ney"`, `"absolute"`, `"witten-bell"`, `"jelinek-mercer"`, `"katz"`,
            `"good-turing"`, `"laplace"`, `"uniform-interpolation"`, `"mle"`,
            `"stupid-backoff"` or `"maximum-entropy"`.
        order: The length of the longest n-grams. By default, and at most, the counter's order.
        dev: A held-out text on which to fit the smoothing method's parameters.
        prune: A count threshold per order, from unigrams up, as in KenLM's `lmplz`. N-grams seen
            that often or less are left out. The last threshold also applies to higher orders.
        encoding: The encoding of `dev`, if it is read from files.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> model = nk.NgramModel(counter, "laplace")
        >>> round(model.prob("b", context="a"), 4)  # (1 + 1) / (2 + 5)
        0.2857
        >>> round(model.evaluate(["a b"]).perplexity, 2)
        3.2
    """

    layout: Layout  # What scores are read from. Here it is the `tables`.
    settings: dict[str, Any]
    workspace = IN_MEMORY
    _counted: Counted | None = None  # A loaded model has no counts.

    def __init__(
        self,
        counter: NgramCounter,
        smoothing: Smoothing | str = "kneser-ney",
        *,
        order: int | None = None,
        dev: Text | None = None,
        prune: Sequence[int] = (),
        encoding: str = "utf-8",
    ) -> None:
        require(
            isinstance(counter, NgramCounter), "NgramModel takes counts; pass NgramCounter(text)"
        )
        order = counter.order if order is None else order
        require_whole("order", order, 1)
        require(
            order <= counter.order, f"the counter goes up to order {counter.order}, not {order}"
        )
        method = choose_smoothing(smoothing)
        workspace = counter.workspace
        keep = survivors(counter, order, prune)
        if dev is not None:
            blocks = tokenized_blocks(dev, counter.tokenizer, encoding, workspace)
            streams = (counter.vocabulary.encode(block).stream for block in blocks)
            trie = counter.counts.trie.truncated(order)
            levels = levels_for(counter, order, method)
            method = method.tuned(HeldOut.of(trie, levels, counter.vocabulary, streams, workspace))
        tables, recursion = fit_tables(counter, order, method, keep)
        # Characters and subwords are so few that the low orders have no rare n-grams to estimate
        # discounts from. Fallback values are expected then, and need no warning.
        if not counter.tokenizer.splits_words:
            for message, orders in recursion.fallbacks.items():
                warn(f"at order {', '.join(map(str, orders))}: {message}")
        settings = {
            "smoothing": method.name or type(method).__name__,
            "parameters": json.loads(json.dumps(vars(method), default=_as_json)),
            "is_distribution": method.is_distribution,
            "training_sentences": counter.sentences,
            "training_tokens": counter.tokens,
            "min_count": counter.rule.min_count,
        }
        if estimated := _estimated(method, recursion.estimates):
            settings["estimated"] = estimated
        vocabulary = counter.vocabulary
        if keep is not None:
            vocabulary = vocabulary.subset(keep[: vocabulary.id_count])
        if len(prune):
            settings["prune"] = list(map(int, prune))
        self._set_up(vocabulary, counter.tokenizer, tables, settings)
        self.workspace = workspace
        self._counted = Counted(self, settings, counter, method)

    @staticmethod
    def of_each_order(counter: NgramCounter, smoothing: Smoothing | str) -> Iterator[NgramModel]:
        """The models of orders 1 and up. Most methods' are the highest one's lower orders."""
        method, highest = choose_smoothing(smoothing), NgramModel(counter, smoothing)
        for order in range(1, counter.order):
            if method.continuation_counts or method.orders_interact:
                yield NgramModel(counter, method, order=order)
                continue
            settings = dict(highest.settings)
            if estimated := settings.pop("estimated", None):
                settings["estimated"] = {name: each[:order] for name, each in estimated.items()}
            tables = highest.tables.truncated(order)
            model = NgramModel.from_tables(counter.vocabulary, counter.tokenizer, tables, settings)
            model._counted = Counted(model, settings, counter, method)
            yield model
        yield highest

    @classmethod
    def from_tables(
        cls, vocabulary: Vocabulary, tokenizer: Tokenizer, tables: Layout, settings: dict[str, Any]
    ) -> Self:
        """A model from finished tables, such as those of an ARPA file, or of mixing or pruning."""
        model = cls.__new__(cls)
        model._set_up(vocabulary, tokenizer, tables, settings)
        return model

    @classmethod
    def from_contents(cls, contents: Contents, tokenizer: Tokenizer) -> NgramModel:
        """A model from what was read of an .ngk file: the inverse of `contents`."""
        vocabulary = contents.vocabulary()
        trie = contents.trie(vocabulary)
        log10s = contents.array("log10s", np.float32, size=len(trie.words))
        backoffs = contents.array("backoffs", np.float32, size=len(trie.offsets) - 1)
        rule, settings = saved_rule_and_settings(contents)
        return cls.from_tables(
            vocabulary, tokenizer, Tables.of(trie, log10s, backoffs, rule), settings
        )

    def without_counts(self) -> Self:
        """The same model, which no longer keeps its counter in memory for `explain`."""
        return self.from_tables(self.vocabulary, self.tokenizer, self.layout, self.settings)

    @property
    def tables(self) -> Tables:
        """The n-grams as a trie, which is the layout that can list them."""
        tables: Tables = self.layout
        return tables

    @property
    def sizes(self) -> list[int]:
        """The number of n-grams of each order."""
        return self.tables.trie.sizes

    def contents(self) -> Contents:
        trie, log10s, backoffs, _ = self.tables
        arrays = {**trie._asdict(), "log10s": log10s, "backoffs": backoffs}
        return Contents.of(self.vocabulary, self._description("ngram"), **arrays)

    def _description(self, kind: str) -> dict[str, Any]:
        rule = self.layout.rule
        return {
            "kind": kind,
            "backs_off": rule.backs_off,
            "unseen_log10": rule.unseen_context_log10 if rule.answers_unseen_contexts else None,
            "settings": self.settings,
        }

    def info(self) -> dict[str, Any]:
        sizes = {"order": self.order, "vocabulary": len(self.vocabulary)}
        facts = {"ngrams": self.sizes, "tokenizer": self.tokenizer.summary()}
        unknown: dict[str, Any] = {}
        if self.vocabulary.is_closed:
            unknown["closed_vocabulary"] = True
        elif self.vocabulary.unk != UNKNOWN:
            unknown["unk"] = self.vocabulary.unk
        settings = dict(self.settings)
        estimated, parameters = settings.get("estimated"), settings.get("parameters")
        if isinstance(estimated, dict) and isinstance(parameters, dict):
            # A parameter that was not given shows what was estimated for it.
            settings["parameters"] = {
                name: estimated.get(name) if value is None else value
                for name, value in parameters.items()
            }
        return sizes | facts | settings | unknown

    def reconstituted_counts(
        self,
        words: Key,
        contexts: str | Sequence[Key] | None = None,
        *,
        counter: NgramCounter | None = None,
    ) -> pd.DataFrame:
        """A grid of the counts that would give the model's probabilities with no smoothing.

        Each is `c* = P(w | h) c(h)`, so beside `counter.table` it shows what smoothing has moved.

        Args:
            words: The next words, as for `table`.
            contexts: The contexts, as for `table`.
            counter: For a model that was loaded, the counts that it was fitted on.

        Returns:
            A DataFrame with a row for each context, and a column for each next word.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> model.reconstituted_counts("a b c", ["a"]).round(2).values.tolist()  # 2 * 1/7, ...
            [[0.29, 0.57, 0.57]]
        """
        counted = self._counted if counter is None else Counted(self, self.settings, counter, None)
        if counted is None:
            raise NgramError("a loaded model has no counts; give them as counter=")

        def context_total(_: str, context: Key) -> int:
            history = self._history(self._context_of_grid(context))
            usable = [
                self.vocabulary.words[word] for word in history.tolist() if word != NO_CONTEXT
            ]
            tokens = usable[max(len(usable) - self.order + 1, 0) :]
            return counted.counter[tokens] if tokens else counted.counter.tokens

        return self.table(words, contexts) * grid(words, contexts, context_total).to_numpy()

    def score_tokens(self, histories: Histories) -> TokenScores:
        log10s, lengths = self.log10probs_of_ids(histories.stream)
        return TokenScores(np.exp(LN10 * log10s[histories.indexes]), lengths[histories.indexes])

    def scores_and_evidence(self, histories: Histories) -> tuple[TokenScores, Floats]:
        evidence = context_evidence(self.tables, histories.stream, histories.indexes)
        return self.score_tokens(histories), evidence

    def log10probs_of_ids(self, stream: Ids, earlier: Ids | None = None) -> tuple[Floats, Bytes]:
        return batch_scores.score(self.layout, stream)

    def distribution_of_ids(self, history: Ids) -> Floats:
        if history[-1] == NO_CONTEXT:  # Filtering and classifying need this one, and no other.
            return self._unigrams()
        (contexts,) = contexts_of(self.tables, history[None, -self.order :])
        return distribution(self.tables, self._unigram_probabilities, contexts)

    def proposals(self, histories: Ids, states: Integers) -> Proposals:
        return self._sampler(1).proposals(histories[:, -self.order :].copy(), states)

    def log10prob_of_bytes(self, data: bytes, spaced: bool, bos: bool, eos: bool) -> float:
        total, stray_markers = self._score_sentence(data, SPACE if spaced else NUL, bos, eos)
        if stray_markers:  # The base class gives the same score, and also warns about them.
            return super().log10prob_of_bytes(data, spaced, bos, eos)
        return total

    @cached_property
    def decoder(self) -> Decoder:
        is_plain_backoff = self.order == 1 or self.layout.rule.is_arpas
        return (BackoffDecoder if is_plain_backoff else HistoryDecoder)(self, self.layout)

    @cached_property
    def word_scorer(self) -> Callable[[bytes, bool, bool], list[tuple[float, int, bool]]]:
        """From a sentence's bytes, `bos` and `eos`, to what KenLM's `full_scores` gives."""
        return bind(
            batch_scores.score_words, (self.layout, self.vocabulary.lexicon), b"", True, True
        )

    @cached_property
    def _score_sentence(self) -> Callable[[bytes, int, bool, bool], tuple[float, int]]:
        """The kernel for one sentence, bound to this model's arrays so that each call is cheap."""
        fixed = self.layout, self.vocabulary.lexicon
        return bind(batch_scores.score_sentence, fixed, b"", SPACE, True, True)

    def _probability_after(self, word: int, context: Sentence) -> float:
        data, spaced = self._bytes_of(context, "the context")
        return self._bound_probability(data, SPACE if spaced else NUL, word)

    @cached_property
    def _bound_probability(self) -> Callable[[bytes, int, int], float]:
        fixed = self.layout, self.vocabulary.lexicon
        return bind(batch_scores.probability, fixed, b"", SPACE, 0)

    def _explanation(
        self,
        word: int,
        history: Ids,
        counter: NgramCounter | None,
        smoothing: Smoothing | str | None,
    ) -> list[Row]:
        rows = rows_by_order(history, self.order, self.vocabulary, partial(self._probability, word))
        add_path(rows, word, self.tables, 1 / (len(self.vocabulary) - self.vocabulary.is_closed))
        counted = self._counted
        if counter is not None:
            method = counted.method if counted else None
            method = method if smoothing is None else choose_smoothing(smoothing)
            counted = Counted(self, self.settings, counter, method)
        return counted.with_counts(rows, word, self) if counted else [row for _, row in rows]

    def _export(self, path: FilePath, chosen: Format) -> None:
        require_arpa_can_hold(self.tables.is_plain_backoff, self.settings["smoothing"])
        if chosen is Format.KENLM:
            write_probing(path, self.vocabulary, self.tables)
        else:
            write_arpa(path, self.vocabulary, self.tables, self.workspace)

    def _sample(self, prompt: Ids, seeds: Integers, sampling: Sampling) -> Iterator[Sequence[int]]:
        sentences = self._sampler(sampling.temperature).sentences(prompt, seeds, sampling)
        for index, words in enumerate(sentences):
            if words and words[-1] == REJECTED:
                words = sampling.finish(self, prompt, words[:-1], seeds[index : index + 1])
            yield words

    def _sampler(self, temperature: float) -> TableSampler:
        """The last one is kept, as the next call is likely to have the same temperature."""
        sampler: TableSampler | None = vars(self).get("_last_sampler")
        if sampler is None or sampler.temperature != temperature:
            sampler = vars(self)["_last_sampler"] = TableSampler(self.tables, float(temperature))
        return sampler

    @cached_property
    def _unigram_probabilities(self) -> Floats:
        return self._unigrams()

    def _unigrams(self) -> Floats:
        return 10 ** self.tables.log10s[: len(self.vocabulary)].astype(np.float64)

    def _set_up(
        self, vocabulary: Vocabulary, tokenizer: Tokenizer, tables: Layout, settings: dict[str, Any]
    ) -> None:
        tables = tables._replace(rule=tables.rule._replace(closed=vocabulary.is_closed))
        is_distribution = bool(settings["is_distribution"])
        super().__init__(vocabulary, tokenizer, tables.order_of(), is_distribution=is_distribution)
        self.layout = tables
        self.settings = settings

    def __reduce__(self) -> tuple[Callable[..., NgramModel], tuple[Any, ...]]:
        return self.from_tables, (self.vocabulary, self.tokenizer, self.layout, self.settings)

    def __repr__(self) -> str:
        kind = self.settings["smoothing"]
        if not self.is_distribution:
            kind += " (not a distribution)"
        return f"<{type(self).__name__}: order {self.order}, {kind}, {sum(self.sizes):,} n-grams>"


def saved_rule_and_settings(contents: Contents) -> tuple[BackoffRule, dict[str, Any]]:
    """The inverse of `NgramModel._description`."""
    # Files store None for a model that has no answer after an unseen context.
    unseen_log10 = contents.field("unseen_log10", float | None)
    rule = BackoffRule(
        backs_off=contents.field("backs_off", bool),
        unseen_context_log10=float(unseen_log10 or 0),
        answers_unseen_contexts=unseen_log10 is not None,
    )
    settings = contents.field("settings", dict[str, Any])
    check(isinstance(settings.get("smoothing"), str) and "is_distribution" in settings, "settings")
    return rule, settings


def _estimated(method: Smoothing, estimates: dict[int, Any]) -> dict[str, list[Any]]:
    """What the method estimated, by name, with a value for each order that has n-grams."""
    described = json.dumps(
        [method.describe(each) for each in estimates.values()], default=_as_json, skipkeys=True
    )
    by_order = json.loads(
        described, parse_float=lambda number: float(f"{float(number):.7g}"), parse_constant=str
    )
    names = dict.fromkeys(name for values in by_order for name in values)
    return {name: [values.get(name) for values in by_order] for name in names}


def _as_json(value: Any) -> Any:
    """A stand-in for a parameter that JSON cannot hold. Unlike a repr, it never varies by run."""
    return value.tolist() if hasattr(value, "tolist") else type(value).__name__
