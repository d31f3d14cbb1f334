"""The tables behind the report. `plots` draws them."""

import pickle
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ngramkit.counts.counter import NgramCounter
from ngramkit.errors import require
from ngramkit.evaluation.perplexity import bootstrap
from ngramkit.evaluation.probability_matrix import Evaluator, ProbabilityMatrix
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.ngram_model import NgramModel
from ngramkit.smoothing.good_turing import ZipfLine
from ngramkit.smoothing.method_names import METHODS
from ngramkit.system import progress
from ngramkit.text.pipeline import Buffered, Tokenized, tokenized_blocks
from ngramkit.text.source import Text

UNIFORM_WEIGHTS = (0.01, 0.1, 0.5, 0.9)
# Maximum entropy would take longer than all the others together.
SMOOTHED = [name for name in METHODS if name not in ("mle", "stupid-backoff", "maximum-entropy")]


def likelihoods(matrix: ProbabilityMatrix, uniform_weight: float = 0.1) -> pd.DataFrame:
    """The likelihood of each order's model, when it is interpolated with the uniform model.

    Args:
        matrix: A `ProbabilityMatrix` from `Evaluator.by_order`.
        uniform_weight: The uniform model's weight. The n-gram model gets the rest.

    Returns:
        A DataFrame with a row per order: `uniform_weight`, `order`, `unknown_fraction` and
        `average_log_likelihood`.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
        >>> nk.study.likelihoods(matrix).unknown_fraction.tolist()
        [0.0, 0.5]
    """
    orders = np.arange(1, len(matrix.columns))
    by_order = matrix.columns == ["uniform", *(f"{order}-gram" for order in orders)]
    require(by_order, "this needs a matrix from Evaluator.by_order")
    one_hot = np.eye(len(matrix.columns))
    weights = uniform_weight * one_hot[0] + (1 - uniform_weight) * one_hot[1:]  # A row per order.
    return pd.DataFrame(
        {
            "uniform_weight": uniform_weight,
            "order": orders,
            "unknown_fraction": matrix.unknown_fraction,
            "average_log_likelihood": [matrix.average_log_likelihood(row) for row in weights],
        }
    )


def correlation(table: pd.DataFrame) -> float:
    """The correlation between the fraction of unknown n-grams and the average log-likelihood.

    Args:
        table: A table from `likelihoods`, or several of them concatenated.

    Returns:
        Pearson's r, or NaN if either column is constant.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
        >>> round(nk.study.correlation(nk.study.likelihoods(matrix)), 2)
        -1.0
    """
    return float(table[["unknown_fraction", "average_log_likelihood"]].corr().to_numpy()[0, 1])


def compare_methods(
    counter: NgramCounter, texts: Mapping[str, Text], methods: Sequence[str] = SMOOTHED
) -> pd.DataFrame:
    """Evaluate each smoothing method, at each order, on each text.

    Args:
        counter: The `NgramCounter` of the training text.
        texts: The texts to evaluate on, by name.
        methods: Names of smoothing methods. By default, all but `mle`, `stupid-backoff` and
            `maximum-entropy`.

    Returns:
        A DataFrame with the columns `text`, `method`, `order`, `perplexity` and
        `perplexity_without_oov`. `low` and `high` are a 95% bootstrap interval for the last.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> table = nk.study.compare_methods(counter, {"dev": ["a b"]}, ["laplace"])
        >>> table.perplexity.round(2).tolist()  # Orders 1 and 2
        [4.24, 3.2]
    """
    tokenized = {
        name: Tokenized(tokenized_blocks(text, counter.tokenizer, "utf-8"))
        for name, text in texts.items()
    }
    rows, totals = [], []
    for method in methods:
        for order, model in enumerate(NgramModel.of_each_order(counter, method), 1):
            for name, text in tokenized.items():
                result = model.evaluate(text)
                rows.append((name, method, order, result.perplexity, result.perplexity_without_oov))
                totals.append(result.sentence_totals(with_oov=False))
    columns = ["text", "method", "order", "perplexity", "perplexity_without_oov"]
    table = pd.DataFrame(rows, columns=columns).assign(low=np.nan, high=np.nan)
    for index in range(len(tokenized)):
        text_rows = slice(index, None, len(tokenized))  # The rows cycle through the texts.
        log10s, tokens = zip(*totals[text_rows], strict=True)
        ends = bootstrap(np.array(log10s), tokens[0], confidence=0.95, resamples=1000, seed=0)
        table.iloc[text_rows, -2:] = ends.T  # low and high
    return table


def em_progress(matrix: ProbabilityMatrix, steps: int = 30) -> pd.DataFrame:
    """Fit mixture weights by EM on the first half of a text, and test each step on the second.

    Args:
        matrix: The text's `ProbabilityMatrix`.
        steps: The most steps to take.

    Returns:
        A DataFrame with a row per `step`, from 0: each model's weight, and the average
        log-likelihood of the `fitted_half` and of the `other_half`.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> matrix = nk.Evaluator.by_order(counter).matrix(["a b", "c a"])
        >>> nk.study.em_progress(matrix, steps=2).columns.tolist()
        ['step', 'uniform', '1-gram', '2-gram', 'fitted_half', 'other_half']
    """
    half = len(matrix.values) // 2
    fitted = replace(matrix, values=matrix.values[:half])
    held_out = replace(matrix, values=matrix.values[half:])
    history = fitted.weight_history(max_steps=steps)
    table = pd.DataFrame(history, columns=matrix.columns).assign(
        fitted_half=[fitted.average_log_likelihood(weights) for weights in history],
        other_half=[held_out.average_log_likelihood(weights) for weights in history],
    )
    return table.rename_axis("step").reset_index()


def distinct_ngrams(counter: NgramCounter) -> pd.DataFrame:
    """How sparse the counts are at each order.

    Args:
        counter: An `NgramCounter`.

    Returns:
        A DataFrame with a row per `order`: the n-grams' total `occurrences`, how many are
        `distinct`, and how many were `seen_once`.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> nk.study.distinct_ngrams(counter).distinct.tolist()
        [4, 7]
    """
    rows = [
        (counts.order, counts.total(), len(counts), counts.counts_of_counts()[1])
        for counts in counter
    ]
    return pd.DataFrame(rows, columns=["order", "occurrences", "distinct", "seen_once"])


def good_turing_fit(counter: NgramCounter, order: int = 1) -> pd.DataFrame:
    """The counts of counts, and the line that Simple Good-Turing fits to them on log-log axes.

    Args:
        counter: An `NgramCounter`.
        order: The order of the n-grams.

    Returns:
        A DataFrame with a row per `count` r that occurs. `ngrams` is the number seen r times,
        `averaged` is that number averaged over the neighbouring counts that do not occur, and
        `fitted` and `slope` are the line's.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> table = nk.study.good_turing_fit(counter, order=2)
        >>> table["count"].tolist(), table.ngrams.tolist()
        ([1, 2], [5, 2])
    """
    line = ZipfLine.fit(counter[order].counts_of_counts())
    fitted = np.exp(line.intercept) * line.r**line.slope
    columns = {"count": line.r.astype(int), "ngrams": line.n.astype(int), "averaged": line.z}
    return pd.DataFrame({**columns, "fitted": fitted, "slope": line.slope})


def context_gains(
    counter: NgramCounter, text: Text, top: int = 15, least: int = 10
) -> pd.DataFrame:
    """The words that gain most when Kneser-Ney of the counter's order replaces that of order 1.

    Args:
        counter: The `NgramCounter` of the training text.
        text: The text to measure the gains on.
        top: The most words to list.
        least: Only known words that occur at least this often in `text` are listed.

    Returns:
        A DataFrame with a row per `word`, highest gain first: its `occurrences`, the mean
        `bits_gained` per occurrence, and the word that it comes `most_often_after`.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2, tokenizer="character")
        >>> table = nk.study.context_gains(counter, ["a b", "a c"], least=2)
        >>> "a" in table.word.tolist(), "b" in table.word.tolist()
        (True, False)
    """
    models = {"alone": NgramModel(counter, order=1), "in context": NgramModel(counter)}
    frame = Evaluator(models).matrix(text).to_frame().reset_index()
    frame["bits_gained"] = np.log2(frame["in context"] / frame["alone"])
    frame["before"] = frame.groupby("sentence")["word"].shift(fill_value="<s>")
    known = frame[frame["word"].isin(counter.vocabulary[: counter.vocabulary.end])]
    gains = known.groupby("word")["bits_gained"].agg(occurrences="size", bits_gained="mean")
    best = gains[gains["occurrences"] >= least].nlargest(top, "bits_gained")
    before = known[known["word"].isin(best.index)].groupby("word")["before"]
    commonest_before = before.agg(lambda words: words.mode()[0])
    table: pd.DataFrame = best.assign(most_often_after=commonest_before)
    return table.reset_index()


def samples(counter: NgramCounter, count: int = 3, seed: int = 0) -> pd.DataFrame:
    """Sentences generated by the unsmoothed model of each order.

    Of 200 drawn per order, those of 8 to 25 words are preferred, and empty ones are left out.

    Args:
        counter: An `NgramCounter`.
        count: The most sentences per order.
        seed: The random seed.

    Returns:
        A DataFrame with the columns `order` and `sentence`.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> nk.study.samples(counter, count=2).order.tolist()
        [1, 1, 2, 2]
    """
    rows = []
    for order, model in enumerate(NgramModel.of_each_order(counter, "mle"), 1):
        drawn = model.generate(200, seed=seed + order, max_words=26)
        preferred = [line for line in drawn if 8 <= len(line.split()) <= 25]
        others = [line for line in drawn if line and line not in preferred]
        rows += [(order, sentence) for sentence in (preferred + others)[:count]]
    return pd.DataFrame(rows, columns=["order", "sentence"])


def compare_models(models: Mapping[str, LanguageModel], text: Text) -> pd.DataFrame:
    """Measure models of any kind on one text, in units that do not depend on their tokenizers.

    Args:
        models: The models, by name.
        text: The text, which each model tokenizes in its own way.

    Returns:
        A DataFrame with a row per `model`: its `tokenizer`, `oov_rate`, `bits_per_character`, size
        in `megabytes`, and speed in `characters_per_second`.

    Examples:
        >>> import ngramkit as nk
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
        >>> table = nk.study.compare_models({"add-one": model}, ["a b"])
        >>> table.bits_per_character.round(2).tolist()
        [1.26]
    """
    buffered = text if isinstance(text, Buffered) else Buffered.of(text, "utf-8")
    characters = sum(block.count_characters() for blocks in buffered for block in blocks)
    rows = []
    with progress.task("Comparing models", len(models)) as advance:
        for name, model in models.items():
            model.evaluate([["a"]])  # Loading kernels is no part of its speed.
            start = time.perf_counter()
            result = model.evaluate(buffered, detail=False)
            speed = characters / (time.perf_counter() - start)
            fit = result.oov_rate, result.bits_per_character or np.nan
            rows.append((name, model.tokenizer.name, *fit, _bytes_of(model) / 1e6, speed))
            advance(1)
    figures = ["oov_rate", "bits_per_character", "megabytes", "characters_per_second"]
    return pd.DataFrame(rows, columns=["model", "tokenizer", *figures])


def _bytes_of(model: LanguageModel) -> float:
    """The size of its pickle, which is nearly all arrays. NaN if it has none."""
    arrays: list[pickle.PickleBuffer] = []
    try:
        rest = pickle.dumps(model, buffer_callback=arrays.append)
    except pickle.PicklingError, AttributeError, TypeError:
        return np.nan
    return len(rest) + sum(array.raw().nbytes for array in arrays)
