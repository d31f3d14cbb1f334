"""The numbers and tables that the report shows."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from ngramkit import study
from ngramkit.counts.counter import NgramCounter
from ngramkit.evaluation.probability_matrix import Evaluator
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.ngram_model import NgramModel
from ngramkit.system import progress
from ngramkit.text.pipeline import Buffered, Tokenized
from ngramkit.text.tokenizers.tokenizer import BEGIN, UNKNOWN
from ngramkit.text.word_ids import spell_tokens


class Findings:
    """The results of the study. `texts` has the training text first, and then the dev texts."""

    def __init__(self, counter: NgramCounter, texts: Mapping[str, Tokenized], seed: int) -> None:
        self.counter = counter
        self.train, *self.devs = texts
        self.roles = {name: f"dev {number}" for number, name in enumerate(self.devs, 1)}
        self.roles[self.train] = "training"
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
            model = NgramModel(counter)
            tokens = _example_sentence(devs[self.devs[0]], counter, seed)
            self.explained_word, explanation = _worked_word(model, tokens)
            self.tables = {
                "texts": _text_sizes(counter, texts),
                "likelihoods": _stacked(likelihoods),
                "methods": methods,
                "em": _stacked(self.em),
                "ngrams": study.distinct_ngrams(counter),
                "good-turing": study.good_turing_fit(counter),
                "context-gains": study.context_gains(counter, devs[self.devs[0]]),
                "samples": study.samples(counter, seed=seed),
                "surprisal": model.surprisal(
                    [counter.tokenizer.join(tokens) if counter.tokenizer.splits_words else tokens]
                ),
                "explain": explanation,
            }
            advance(1)

    def compare(self, others: Mapping[str, LanguageModel], train: Buffered, dev: Buffered) -> None:
        """Add a table of other models, beside Kneser-Ney of each order and in their tokens."""
        counted = NgramModel.of_each_order(self.counter, "kneser-ney")
        models: dict[str, LanguageModel] = {f"Kneser-Ney, order {m.order}": m for m in counted}
        for name, other in others.items():
            if all(other.tokenizer != model.tokenizer for model in models.values()):
                counter = NgramCounter(train, self.counter.order, tokenizer=other.tokenizer)
                models[f"Kneser-Ney, in the tokens of {name}"] = NgramModel(counter)
            models[name] = other
        self.tables["compared-models"] = study.compare_models(models, dev)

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


def _example_sentence(text: Tokenized, counter: NgramCounter, seed: int) -> list[str]:
    """The tokens of a sentence from near the start of a text, of 10 to 20 words if there is one."""
    sentences = []
    for block in text:
        spelled = "\0".join(spell_tokens(block, eos=False)[:200_000])
        sentences += [line.split("\0")[1:] for line in f"\0{spelled}".split(f"\0{BEGIN}")[1:]]
        if len(sentences) > 1000:
            break
    lengths = np.array([len(counter.tokenizer.join(tokens).split()) for tokens in sentences])
    misfit = np.maximum(abs(lengths - 15), 5) + np.where(lengths, 0, np.inf)
    chosen = np.random.default_rng(seed).choice(np.flatnonzero(misfit == misfit.min()))
    tokens: list[str] = sentences[chosen]
    return tokens[:200]


def _worked_word(model: NgramModel, tokens: list[str]) -> tuple[str, pd.DataFrame]:
    """The sentence's last token with the longest known n-gram, and its explanation."""
    lengths = model.evaluate([tokens], eos=False).per_token.ngram_length.tolist()
    at = max(range(len(tokens)), key=lambda index: (lengths[index], index))
    word = tokens[at] if tokens[at] in model.vocabulary else UNKNOWN
    return tokens[at], model.explain(word, [BEGIN, *tokens[:at]])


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
