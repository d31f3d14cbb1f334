"""The numbers and tables that the report shows."""

import math
from collections.abc import Mapping

import pandas as pd

from ngramkit import study
from ngramkit.counts.counter import NgramCounter
from ngramkit.evaluation.probability_matrix import Evaluator
from ngramkit.models.ngram_model import NgramModel
from ngramkit.system import progress
from ngramkit.text.pipeline import Tokenized


class Findings:
    """The results of the study. `texts` has the training text first, and then the dev texts."""

    def __init__(self, counter: NgramCounter, texts: Mapping[str, Tokenized]) -> None:
        self.counter = counter
        self.train, *self.devs = texts
        devs = {name: texts[name] for name in self.devs}
        with progress.task("Studying", 4) as advance:
            evaluator = Evaluator.by_order(counter)
            self.matrices = {name: evaluator.matrix(text) for name, text in texts.items()}
            advance(1)
            likelihoods = {
                name: pd.concat(
                    study.likelihoods(matrix, weight) for weight in study.UNIFORM_WEIGHTS
                )
                for name, matrix in self.matrices.items()
            }
            self.em = {name: study.em_progress(self.matrices[name]) for name in devs}
            advance(1)
            methods = study.compare_methods(counter, devs)
            advance(1)
            self.tables = {
                "texts": _text_sizes(counter, texts),
                "likelihoods": _stacked(likelihoods),
                "methods": methods,
                "em": _stacked(self.em),
                "ngrams": study.distinct_ngrams(counter),
                "good-turing": study.good_turing_fit(counter),
                "context-gains": study.context_gains(counter, devs[self.devs[0]]),
                "samples": study.samples(counter),
            }
            advance(1)

    @property
    def unknown_cost(self) -> float:
        """The cost in bits of an unseen n-gram, which only the uniform model's 10% predicts."""
        return math.log2(10 * len(self.counter.vocabulary))

    @property
    def correlation(self) -> float:
        """Pearson's r between unknown fraction and likelihood, over all orders and dev texts."""
        tables = [study.likelihoods(self.matrices[name]) for name in self.devs]
        return study.correlation(pd.concat(tables))

    @property
    def best_by_method(self) -> pd.DataFrame:
        """Each method's best order on each dev text, best first."""
        ranked = self.tables["methods"].sort_values("perplexity_without_oov", kind="stable")
        return ranked.drop_duplicates(["text", "method"])


def _text_sizes(counter: NgramCounter, texts: Mapping[str, Tokenized]) -> pd.DataFrame:
    unigrams = NgramModel(counter, "laplace", order=1)  # Any model would count the same tokens.
    rows = []
    for name, text in texts.items():
        result = unigrams.evaluate(text, detail=False)
        rows.append((name, result.sentences, result.tokens, result.oov_rate))
    return pd.DataFrame(rows, columns=["text", "sentences", "tokens", "oov_rate"])


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The tables end to end, with each one's name in a first column, `text`."""
    return pd.concat(tables, names=["text"]).reset_index("text").reset_index(drop=True)
