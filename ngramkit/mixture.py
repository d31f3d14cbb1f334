"""A weighted sum of models, which is itself a model."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from ngramkit.base import LanguageModel
from ngramkit.engine import threads
from ngramkit.engine.arrays import Bytes, Floats, Ids, frozen
from ngramkit.engine.scoring import LN10
from ngramkit.errors import require
from ngramkit.formats.ngk import Contents
from ngramkit.text.blocks import Block
from ngramkit.text.sources import Text, tokenized_blocks
from ngramkit.text.tokenizers import Tokenizer
from ngramkit.text.vocabulary import Vocabulary
from ngramkit.weights import Weights, checked_weights, em_history


class Part(NamedTuple):
    """A model seen through a larger vocabulary.

    Its `<unk>` probability is shared evenly between `<unk>` and the words that it lacks.
    """

    model: LanguageModel
    ids: Ids  # The model's id for each id of the larger vocabulary, and last -1 for -1.
    sharers: int

    @staticmethod
    def of(model: LanguageModel, vocabulary: Vocabulary) -> "Part":
        ids = model.vocabulary.translate(vocabulary.spellings)
        ids[ids < 0] = model.vocabulary.unknown
        return Part(
            model, np.append(ids, np.int32(-1)), len(vocabulary) - len(model.vocabulary) + 1
        )

    def log10s(self, stream: Ids, earlier: Ids | None = None) -> tuple[Floats, Bytes]:
        own = self.ids.take(stream)
        earlier = None if earlier is None else self.ids.take(earlier)
        log10s, lengths = self.model.log10probs_of_ids(own, earlier)
        if self.sharers > 1:
            log10s[own == self.model.vocabulary.unknown] -= np.log10(self.sharers)
        return log10s, lengths

    def probabilities(self, stream: Ids, earlier: Ids | None = None) -> tuple[Floats, Bytes]:
        log10s, lengths = self.log10s(stream, earlier)
        return np.exp(LN10 * log10s), lengths

    def distribution(self, history: Ids) -> Floats:
        own = self.ids[:-2]
        probabilities = self.model.distribution_of_ids(self.ids[history])[own]
        probabilities[own == self.model.vocabulary.unknown] /= self.sharers
        return probabilities


class Mixture(LanguageModel):
    """p(w|h) is the weighted sum of the models' probabilities, over the union of their words.

    An unsmoothed model that has not seen the context is dropped there, and the other weights are
    renormalised. Where all are dropped the mixture is uniform.
    """

    models: tuple[LanguageModel, ...]
    weights: Floats

    def __init__(self, models: Sequence[LanguageModel], weights: Weights) -> None:
        self._set(tokenizer=shared_tokenizer(models), models=tuple(models))
        self._set(
            weights=frozen(checked_weights(weights, len(models))),
            vocabulary=reduce(Vocabulary.union, (model.vocabulary for model in models)),
            order=max(model.order for model in models),
            lookback=max(model.lookback for model in models),
            is_distribution=all(model.is_distribution for model in models),
        )

    @classmethod
    def fit(
        cls, models: Sequence[LanguageModel], dev: Text, *, encoding: str = "utf-8"
    ) -> "Mixture":
        """The mixture whose weights EM fits on a dev text."""
        equal = cls(models, np.ones(len(models)) / len(models))

        def rows(place: tuple[Block, Ids]) -> Floats:
            stream = equal.vocabulary.encode(place[0]).stream
            columns = [part.probabilities(stream, place[1])[0] for part, _ in equal._parts]
            return np.fmax(columns, 0)[:, stream != equal.vocabulary.begin]

        blocks = tokenized_blocks(dev, equal.tokenizer, encoding)
        parts = list(threads.imap(rows, equal.with_earlier(blocks)))
        require(
            any(part.size for part in parts),
            "there is nothing to fit on: the dev text has no words",
        )
        return cls(models, em_history(np.hstack(parts).T, tolerance=1e-7, max_steps=1000)[-1])

    @cached_property
    def _parts(self) -> list[tuple[Part, float]]:
        pairs = zip(self.models, self.weights, strict=True)
        return [(Part.of(model, self.vocabulary), weight) for model, weight in pairs if weight]

    def log10probs_of_ids(self, stream: Ids, earlier: Ids | None = None) -> tuple[Floats, Bytes]:
        answers, lengths = zip(
            *(part.probabilities(stream, earlier) for part, _ in self._parts), strict=True
        )
        with np.errstate(divide="ignore"):
            log10s = np.log10(self._mix(answers))
        log10s[(stream < 0) | (stream == self.vocabulary.begin)] = 0
        return log10s, np.max(lengths, axis=0)

    def distribution_of_ids(self, history: Ids) -> Floats:
        return self._mix([part.distribution(history) for part, _ in self._parts])

    def _mix(self, answers: Sequence[Floats]) -> Floats:
        total, present = np.zeros((2, len(answers[0])))
        for probabilities, (_, weight) in zip(answers, self._parts, strict=True):
            total += weight * np.fmax(probabilities, 0)
            present += weight * (probabilities == probabilities)
        uniform = np.full(len(total), 1 / len(self.vocabulary))
        return np.divide(total, present, out=uniform, where=present > 0)  # type: ignore[no-any-return]

    def contents(self) -> Contents:
        parts = [model.contents() for model in self.models]
        return Contents.of_parts(parts, {"kind": "mixture", "weights": self.weights.tolist()})

    def info(self) -> dict[str, Any]:
        return {
            "order": self.order,
            "vocabulary": len(self.vocabulary),
            "tokenizer": self.tokenizer.summary(),
            "models": [repr(model) for model in self.models],
            "weights": self.weights.tolist(),
        }

    def __reduce__(self) -> tuple[Callable[..., "Mixture"], tuple[Any, ...]]:
        return Mixture, (self.models, self.weights)

    def __repr__(self) -> str:
        return f"<Mixture: order {self.order}, weights {self.weights.round(3).tolist()}>"


def shared_tokenizer(models: Sequence[LanguageModel]) -> Tokenizer:
    require(len(models), "give at least one model")
    for model in models:
        require(isinstance(model, LanguageModel), f"{model!r} is not a model; open files with load")
        require(
            model.tokenizer == models[0].tokenizer,
            "the models must predict the same tokens, but their tokenizers differ: "
            f"{models[0].tokenizer!s:.80} and {model.tokenizer!s:.80}"
            " (an ARPA file takes the one given on loading; for the same subwords, train with "
            "--tokenizer OTHER.ngk)",
        )
    return models[0].tokenizer
