"""`Evaluation`: perplexity and related figures, summed from a text's token scores."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from ngramkit.engine.array_types import Bytes, Flags, Floats, Integers, slices
from ngramkit.engine.lexing.stream import Sentences
from ngramkit.engine.markers import Markers
from ngramkit.engine.queries.totals import evaluation_sums, unknown_fractions
from ngramkit.errors import NgramError, require
from ngramkit.system import threads
from ngramkit.system.notebook import html_table
from ngramkit.text.blocks import Block
from ngramkit.text.tokenizers.tokenizer import BEGIN
from ngramkit.text.word_ids import spell_tokens

BITS_PER_LOG10 = float(np.log2(10))
_DRAWS_AT_ONCE = (
    1 << 21
)  # In the bootstrap, so that one pass over the scores serves many resamples.


class Scored(NamedTuple):
    """A scored block. `log10s` and the matched n-gram `lengths` have an entry per stream id."""

    block: Block
    sentences: Sentences
    log10s: Floats
    lengths: Bytes
    totals: Floats  # The log10 probability of each sentence.
    bos: bool  # Whether the sentences were given <s>.
    eos: bool

    def is_predicted(self) -> Flags:
        """A flag per id, which is false for the start markers."""
        flags = np.ones(len(self.log10s), np.bool_)
        flags[self.sentences.bounds[:-1]] = False
        return flags

    def rows(self) -> Integers:
        """The row of each sentence, if blank lines were skipped."""
        has_tokens = np.diff(self.block.tokens().line_ends, prepend=0) > 0
        return self.block.line_rows()[has_tokens]


@dataclass(frozen=True)
class Evaluation:
    """How well a model predicts a text. `model.evaluate` returns one.

    The figures are pooled over all tokens: the words, and unless `eos` was false, one `</s>` per
    sentence.

    Attributes:
        text: The name of the text, or the names of its files.
        sentences: The number of sentences.
        tokens: The number of tokens.
        oov: The number of out-of-vocabulary tokens, which were scored as `<unk>`.
        perplexity: `2 ** -average_log_likelihood`.
        perplexity_without_oov: The perplexity of the other tokens alone.
        average_log_likelihood: The mean log2 probability per token.
        unknown_fraction: For each order from 1, the share of tokens whose n-gram the model lacks.
        bits_per_character: The text's cost in bits per character of the original. None if it was
            given as lists of tokens.

    Examples:
        >>> import ngramkit as nk
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
        >>> result = model.evaluate(["a b", "a z"])
        >>> result.sentences, result.tokens, result.oov, round(result.perplexity, 2)
        (2, 6, 1, 3.81)
    """

    text: str
    sentences: int
    tokens: int
    oov: int
    perplexity: float
    perplexity_without_oov: float
    average_log_likelihood: float
    unknown_fraction: list[float]
    bits_per_character: float | None
    _markers: Markers = field(repr=False, compare=False)
    _scored: list[Scored] = field(repr=False, compare=False)

    @property
    def oov_rate(self) -> float:
        """The share of tokens that are out of vocabulary."""
        return self.oov / self.tokens

    def to_dict(self) -> dict[str, Any]:
        """The summary figures, without the detail per token.

        Returns:
            A dict of the attributes that `Evaluation` lists.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> model.evaluate(["a b"]).to_dict()["tokens"]
            3
        """
        names = (name for name in self.__dataclass_fields__ if not name.startswith("_"))
        return {name: getattr(self, name) for name in names}

    @cached_property
    def per_token(self) -> pd.DataFrame:
        """A DataFrame of the tokens: `sentence`, `word`, `log10prob`, `ngram_length` and `oov`.

        It also has their sentences' `source`, `row` and `id`, as `per_sentence` does.
        """
        detail = self._detail()
        stream = np.concatenate([scored.sentences.stream for scored in detail])
        log10s = np.concatenate([scored.log10s for scored in detail])
        lengths = np.concatenate([scored.lengths for scored in detail], dtype=int)
        predicted = np.concatenate([scored.is_predicted() for scored in detail])
        tokens = token_labels(
            (scored.block for scored in detail), detail[0].bos, detail[0].eos
        ).assign(
            log10prob=log10s[predicted],
            ngram_length=lengths[predicted],
            oov=stream[predicted] == self._markers.unknown,
        )
        return tokens.join(self._origins, on="sentence")

    @cached_property
    def per_sentence(self) -> pd.DataFrame:
        """A DataFrame with a row per sentence: `tokens`, `oov`, `log10prob` and `perplexity`.

        `source` names the sentence's file. `row` is the number there, from 0, of its record or
        item, or of the line on which it starts. `id` is that row's id, if it has one.
        """
        log10s, tokens = self.sentence_totals()
        _, known_tokens = self.sentence_totals(with_oov=False)
        columns = {"tokens": tokens, "oov": tokens - known_tokens, "log10prob": log10s}
        table = pd.DataFrame({**columns, "perplexity": 10 ** (-log10s / np.maximum(tokens, 1))})
        return table.join(self._origins).rename_axis("sentence")

    def perplexity_interval(
        self, confidence: float = 0.95, *, resamples: int = 1000, seed: int = 0
    ) -> tuple[float, float]:
        """A confidence interval for the perplexity, by the percentile bootstrap over sentences.

        Args:
            confidence: The confidence level, between 0 and 1.
            resamples: How many times to resample the sentences.
            seed: The seed of the resampling.

        Returns:
            The low and high ends of the interval.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> low, high = model.evaluate(["a b", "a z"]).perplexity_interval(0.95)
            >>> round(low, 2), round(high, 2)
            (3.2, 4.54)
        """
        low, high = bootstrap(*self.sentence_totals(), confidence, resamples, seed)
        return float(low), float(high)

    def sentence_totals(self, *, with_oov: bool = True) -> tuple[Floats, Integers]:
        """Each sentence's log10 probability, and the number of tokens in it."""
        log10s, tokens = [], []
        for scored in self._detail():
            stream = scored.sentences.stream
            starts = scored.sentences.bounds[:-1]
            counted = scored.is_predicted()
            if not with_oov:
                counted &= stream != self._markers.unknown
            log10s.append(np.add.reduceat(np.where(counted, scored.log10s, 0), starts))
            tokens.append(np.add.reduceat(counted, starts, dtype=np.int64))
        return np.concatenate(log10s), np.concatenate(tokens)

    @cached_property
    def _origins(self) -> pd.DataFrame:
        """The `source`, `row` and `id` of each sentence."""
        sources, rows, ids = [], [], []
        for scored in self._detail():
            block, block_rows = scored.block, scored.rows()
            rows.append(block_rows)
            sources += [block.source] * len(block_rows)
            ids += block.ids_of(block_rows)
        return pd.DataFrame(
            {
                "source": pd.Categorical(sources),
                "row": np.concatenate(rows),
                "id": pd.Series(ids, dtype=object),
            }
        )

    def _detail(self) -> list[Scored]:
        require(self._scored, "this evaluation kept no detail; evaluate with detail=True")
        return self._scored

    def _repr_html_(self) -> str:
        figures = self.to_dict()
        title = f"Evaluation on {figures.pop('text')}"
        return html_table(
            title, ((name.replace("_", " "), value) for name, value in figures.items())
        )


def bootstrap(
    log10s: Floats, tokens: Integers, confidence: float, resamples: int, seed: int
) -> Floats:
    """The low and high ends of a percentile bootstrap interval for perplexity.

    `log10s` and `tokens` have an entry per sentence. `log10s` may have a row per model, and then
    all models are scored on the same resamples.
    """
    require(0 < confidence < 1, f"confidence must be between 0 and 1, not {confidence}")
    random = np.random.default_rng(seed)
    size = len(tokens)
    at_once = max(min(_DRAWS_AT_ONCE // size, 50), 1)

    def means_of(drawn: Integers) -> Floats:
        times_drawn = np.array([np.bincount(row, minlength=size) for row in drawn], np.float64)
        # An impossible sentence makes every resample impossible: fmax turns 0 * -inf into -inf.
        with np.errstate(invalid="ignore"):
            means: Floats = np.fmax(log10s @ times_drawn.T, -np.inf) / (times_drawn @ tokens)
        return means.T

    batches = slices(0, resamples, at_once)
    draws = (random.integers(size, size=(batch.stop - batch.start, size)) for batch in batches)
    means = np.concatenate(list(threads.imap(means_of, draws)))
    tail = (1 - confidence) / 2
    ends: Floats = np.quantile(means, [1 - tail, tail], axis=0, method="nearest")
    return 10**-ends


def perplexity_of(average_log_likelihood: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.exp2(-average_log_likelihood))


def evaluation_of(
    parts: Iterable[Scored], markers: Markers, order: int, detail: bool
) -> Evaluation:
    """Sum up a text's scored blocks. They are kept only if `detail` is true."""
    log10_sums = np.zeros(2)  # Of the known words, and of <unk>.
    histogram = np.zeros(order + 2, np.int64)  # Tokens by matched order from 0, and then <unk>.
    sentences = characters = 0
    kept = []
    sources: dict[str, None] = {}  # An ordered set.

    def with_sums(scored: Scored) -> tuple[Scored, tuple[Floats, Integers]]:
        stream = scored.sentences.stream
        return scored, evaluation_sums(stream, scored.log10s, scored.lengths, markers, order)

    for scored, (block_sums, block_histogram) in threads.imap(with_sums, parts):
        log10_sums += block_sums
        histogram += block_histogram
        sentences += len(scored.totals)
        characters += scored.block.characters
        sources[scored.block.source] = None
        if detail:
            kept.append(scored)

    name = ", ".join(sources) or "the text"
    tokens = int(histogram.sum())
    oov = int(histogram[-1])
    if not tokens:
        raise NgramError(f"there is nothing to evaluate: {name} has no words")
    average = float(log10_sums.sum() * BITS_PER_LOG10 / tokens)
    average_without_oov = log10_sums[0] * BITS_PER_LOG10 / (tokens - oov or np.nan)
    return Evaluation(
        text=name,
        sentences=sentences,
        tokens=tokens,
        oov=oov,
        perplexity=perplexity_of(average),
        perplexity_without_oov=perplexity_of(average_without_oov),
        average_log_likelihood=average,
        unknown_fraction=unknown_fractions(histogram),
        bits_per_character=-average * tokens / characters if characters else None,
        _markers=markers,
        _scored=kept,
    )


def token_labels(blocks: Iterable[Block], bos: bool = True, eos: bool = True) -> pd.DataFrame:
    """The `sentence` number and the `word`, as the text spells it, of each predicted token."""
    words = np.concatenate([spell_tokens(block, bos=bos, eos=eos) for block in blocks])
    is_start = (words == BEGIN) | (words == "")
    sentence_numbers = is_start.cumsum() - 1
    return pd.DataFrame({"sentence": sentence_numbers[~is_start], "word": words[~is_start]})
