"""Several models side by side: the probability that each gives every token of a text."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
lazy import pandas as pd

from ngramkit.counts.counter import NgramCounter
from ngramkit.engine.array_types import Floats, Ids, Integers, slices
from ngramkit.engine.lexing.stream import Sentences
from ngramkit.engine.queries.totals import evaluation_sums, unknown_fractions
from ngramkit.errors import require, warn
from ngramkit.evaluation.perplexity import perplexity_of, token_labels
from ngramkit.models.histories import Histories
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.mixture import Mixture
from ngramkit.models.mixture_weights import Weights, checked_weights, em_history
from ngramkit.models.ngram_model import NgramModel
from ngramkit.smoothing import Smoothing, UniformInterpolation
from ngramkit.system import threads
from ngramkit.system.notebook import html_table
from ngramkit.text.blocks import Block
from ngramkit.text.pipeline import tokenized_blocks
from ngramkit.text.source import Text
from ngramkit.text.vocabulary import StrayMarkers


@dataclass(frozen=True, eq=False)
class ProbabilityMatrix:
    """The probability that each of several models gives each token of a text.

    `Evaluator.matrix` returns one. Mixture weights can be tried on it without scoring again.

    Attributes:
        values: The probabilities, with a row per token and a column per model. An unsmoothed
            model has 0 where it has not seen the n-gram or its context.
        columns: The models' names.
        unknown_fraction: For each order from 1, the share of tokens whose n-gram no model has.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
        >>> matrix.columns, matrix.values.shape
        (['uniform', '1-gram', '2-gram'], (6, 3))
        >>> matrix.unknown_fraction
        [0.0, 0.5]
    """

    values: Floats = field(repr=False)
    columns: list[str]
    unknown_fraction: list[float]
    _blocks: list[Block] = field(repr=False)

    def to_frame(self) -> pd.DataFrame:
        """The matrix as a pandas DataFrame.

        Returns:
            A column per model, and a row per token, indexed by `sentence` number and `word`.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
            >>> round(float(matrix.to_frame()["2-gram"].iloc[0]), 4)  # P(a | <s>)
            0.6667
        """
        index = pd.MultiIndex.from_frame(token_labels(self._blocks))
        return pd.DataFrame(self.values, index=index, columns=self.columns)

    def average_log_likelihood(self, weights: Weights) -> float:
        """The average log-likelihood of a weighted sum of the columns.

        Args:
            weights: One weight per column. They are 0 or more, and are scaled to sum to 1.

        Returns:
            The mean log2 probability per token. It is `-inf` if any token's probability is 0.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
            >>> round(matrix.average_log_likelihood([1, 0, 0]), 4)  # log2(1/5)
            -2.3219
        """
        scaled = checked_weights(weights, len(self.columns))

        def block_sum(rows: slice) -> float:
            mixed = sum(
                weight * self.values[rows, at] for at, weight in enumerate(scaled) if weight
            )
            with np.errstate(divide="ignore"):
                return float(np.log2(mixed).sum())

        return sum(threads.run(block_sum, slices(0, len(self.values), 1 << 16))) / len(self.values)

    def perplexity(self, weights: Weights) -> float:
        """The perplexity of a weighted sum of the columns.

        Args:
            weights: One weight per column. They are 0 or more, and are scaled to sum to 1.

        Returns:
            `2 ** -average_log_likelihood(weights)`.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
            >>> round(matrix.perplexity([1, 0, 0]), 4)  # Uniform over five words
            5.0
        """
        return perplexity_of(self.average_log_likelihood(weights))

    def fit_weights(self, *, tolerance: float = 1e-7, max_steps: int = 1000) -> Floats:
        """Find the weights with the highest likelihood, by expectation-maximisation (EM).

        Args:
            tolerance: Stop once a step gains less than this many bits per token.
            max_steps: The most steps to take.

        Returns:
            An array with one weight per column.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
            >>> matrix.fit_weights().round(1).tolist()
            [0.0, 0.9, 0.1]
        """
        return self.weight_history(tolerance=tolerance, max_steps=max_steps)[-1]  # type: ignore[no-any-return]

    def weight_history(self, *, tolerance: float = 1e-7, max_steps: int = 1000) -> Floats:
        """`fit_weights`, with the weights of every step.

        Args:
            tolerance: Stop once a step gains less than this many bits per token.
            max_steps: The most steps to take.

        Returns:
            An array with a column per model: a row of equal weights, and then a row per step.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
            >>> matrix.weight_history(max_steps=2).shape
            (3, 3)
        """
        return np.array(em_history(self.values, tolerance, max_steps))

    def _repr_html_(self) -> str:
        first_block = next(block for block in self._blocks if len(block.tokens().edges))
        words = token_labels([first_block]).word[:10]
        rows = ([word, *row] for word, row in zip(words, self.values[:10].tolist(), strict=False))
        title = f"Probabilities of {len(self.values):,} tokens; these are the first"
        return html_table(title, rows, ["word", *self.columns])


class Evaluator:
    """Scores a text with several models at once, to compare them or to fit a mixture.

    Args:
        models: The models, by name. They must share a tokenizer. If their vocabularies differ,
            each splits its `<unk>` probability evenly with the words that it lacks.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> models = {name: nk.NgramModel(counter, name) for name in ("mle", "laplace")}
        >>> nk.Evaluator(models).matrix(["a b"]).values[0].round(3).tolist()  # P(a | <s>)
        [0.667, 0.375]
    """

    def __init__(self, models: Mapping[str, LanguageModel]) -> None:
        require(isinstance(models, Mapping), 'name the models, as in Evaluator({"name": model})')
        self.models = dict(models)
        self._even_mixture = Mixture.even(list(models.values()))
        self.tokenizer = self._even_mixture.tokenizer
        if any(
            len(model.vocabulary) < len(self._even_mixture.vocabulary) for model in models.values()
        ):
            warn(
                "these models have different vocabularies; as in a mixture, each shares its <unk> "
                "evenly among the words that it lacks, so a column may differ from evaluate"
            )

    @classmethod
    def by_order(cls, counter: NgramCounter, smoothing: Smoothing | str = "mle") -> Evaluator:
        """An evaluator of the uniform model and of one model per order.

        Args:
            counter: The `NgramCounter` to build the models from.
            smoothing: Their smoothing method, or its name. By default they are unsmoothed.

        Returns:
            An `Evaluator` whose models are named `uniform`, `1-gram`, `2-gram` and so on.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> list(nk.Evaluator.by_order(counter).models)
            ['uniform', '1-gram', '2-gram']
        """
        models = {"uniform": NgramModel(counter, UniformInterpolation(1), order=1)}
        for model in NgramModel.of_each_order(counter, smoothing):
            models[f"{model.order}-gram"] = model
        return cls(models)

    def matrix(self, text: Text, *, encoding: str = "utf-8") -> ProbabilityMatrix:
        """Score every token of a text with every model.

        Args:
            text: Any text, as for `NgramCounter`.
            encoding: The encoding of any files that are read.

        Returns:
            A `ProbabilityMatrix`.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> nk.Evaluator.by_order(counter).matrix(["a b"]).values.round(2).tolist()
            [[0.2, 0.22, 0.67], [0.2, 0.22, 0.5], [0.2, 0.33, 0.5]]
        """
        mixture = self._even_mixture
        markers = mixture.vocabulary.markers

        def score(job: tuple[Block, Ids]) -> tuple[Sentences, Floats, Integers]:
            block, earlier = job
            sentences = mixture.vocabulary.encode(block)
            stream = sentences.stream
            histories = Histories(stream, markers, earlier)
            values, token_lengths = mixture.matrix_of(histories)
            np.fmax(values, 0, out=values)  # NO_ANSWER counts as 0.
            lengths = np.zeros(len(stream), np.uint8)
            lengths[histories.indexes] = token_lengths
            no_scores = np.zeros(len(stream))  # Only the histogram of matched lengths is needed.
            _, histogram = evaluation_sums(stream, no_scores, lengths, markers, mixture.order)
            return sentences, values, histogram

        blocks = list(tokenized_blocks(text, self.tokenizer, encoding))
        results = threads.run(score, list(mixture.with_earlier(blocks)), "Scoring")
        require(any(values.size for _, values, _ in results), "the text has no words to evaluate")
        sentences, values, histograms = zip(*results, strict=True)
        stray_markers = StrayMarkers()
        for block, block_sentences in zip(blocks, sentences, strict=True):
            stray_markers.note(block, block_sentences)
        stray_markers.warn()
        unknown = unknown_fractions(np.sum(histograms, axis=0))
        return ProbabilityMatrix(np.hstack(values).T, list(self.models), unknown, blocks)

    def mixture(self, weights: Weights) -> Mixture:
        """Combine the models into one.

        Args:
            weights: One weight per model, such as those from `ProbabilityMatrix.fit_weights`.

        Returns:
            A `Mixture`.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> mixture = nk.Evaluator.by_order(counter).mixture([0.1, 0, 0.9])
            >>> round(mixture.prob("b", context="a"), 4)  # 0.1 * 1/5 + 0.9 * 1/2
            0.47
        """
        return Mixture(list(self.models.values()), weights)
