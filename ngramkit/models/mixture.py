"""`Mixture`: the linear interpolation of several models, which is itself a model."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers, frozen, slices
from ngramkit.engine.sampling.draws import uniforms
from ngramkit.engine.trie.trie import BLOCK
from ngramkit.errors import require
from ngramkit.formats.ngk import Contents
from ngramkit.models.combining import combined_traits, joint_vocabulary, shared_tokenizer
from ngramkit.models.histories import Histories, TokenScores
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.mixture_weights import Weights, checked_weights, em_history
from ngramkit.models.sampling import Proposals, Sampling, from_proposals
from ngramkit.models.widened_model import widened
from ngramkit.system import threads
from ngramkit.text.blocks import Block
from ngramkit.text.pipeline import tokenized_blocks
from ngramkit.text.source import Text


class Mixture(LanguageModel):
    """A weighted sum of models (linear interpolation), over the union of their vocabularies.

        P(w | h) = Σ weight_i P_i(w | h)

    An unsmoothed model is left out after a context that it has not seen, and the other weights are
    renormalised. If every model is left out, the mixture is uniform.

    Args:
        models: Any models that share a tokenizer.
        weights: One weight per model. They are 0 or more, and are scaled to sum to 1.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> models = [nk.NgramModel(counter, "mle", order=order) for order in (1, 2)]
        >>> mixture = nk.Mixture(models, [0.5, 0.5])
        >>> round(mixture.prob("b", context="a"), 4)  # 0.5 * 2/9 + 0.5 * 1/2
        0.3611
    """

    def __init__(self, models: Sequence[LanguageModel], weights: Weights) -> None:
        tokenizer = shared_tokenizer(models)
        super().__init__(joint_vocabulary(models), tokenizer, **combined_traits(models))
        self.models = tuple(models)
        self.weights = frozen(checked_weights(weights, len(models)))

    @classmethod
    def even(cls, models: Sequence[LanguageModel]) -> Mixture:
        """The mixture with equal weights."""
        return cls(models, np.ones(len(models)) / max(len(models), 1))

    @classmethod
    def fit(cls, models: Sequence[LanguageModel], dev: Text, *, encoding: str = "utf-8") -> Mixture:
        """Fit a mixture's weights to a held-out text, by expectation-maximisation (EM).

        Args:
            models: Any models that share a tokenizer.
            dev: The held-out text: a path, an open file, or an iterable of sentences.
            encoding: The encoding of any files that are read.

        Returns:
            The `Mixture` with the fitted `weights`.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> models = [nk.NgramModel(counter, "mle", order=order) for order in (1, 2)]
            >>> nk.Mixture.fit(models, ["a b", "c a"]).weights.round(1).tolist()
            [0.9, 0.1]
        """
        equal = cls.even(models)

        def score(job: tuple[Block, Ids]) -> Floats:
            block, earlier = job
            stream = equal.vocabulary.encode(block).stream
            probabilities, _ = equal.matrix_of(Histories(stream, equal.vocabulary.markers, earlier))
            return np.fmax(probabilities, 0)  # NO_ANSWER counts as 0.

        blocks = tokenized_blocks(dev, equal.tokenizer, encoding)
        matrices = list(threads.imap(score, equal.with_earlier(blocks)))
        require(
            any(matrix.size for matrix in matrices),
            "there is nothing to fit on: the dev text has no words",
        )
        history = em_history(np.hstack(matrices).T, tolerance=1e-7, max_steps=1000)
        return cls(models, history[-1])

    @cached_property
    def _components(self) -> list[tuple[LanguageModel, float]]:
        """Each model whose weight is not 0, widened to the joint vocabulary, with that weight."""
        pairs = zip(self.models, self.weights, strict=True)
        return [(widened(model, self.vocabulary), weight) for model, weight in pairs if weight]

    def matrix_of(self, histories: Histories) -> tuple[Floats, Bytes]:
        """The tokens' probabilities, in a row per model whose weight is not 0.

        Also returns, per token, the length of the longest n-gram that any of those models matched.
        """
        rows = np.empty((len(self._components), len(histories)))
        longest = np.zeros(len(histories), np.uint8)
        for row, (model, _) in zip(rows, self._components, strict=True):
            row[:], lengths = model.score_tokens(histories)
            longest[:] = np.maximum(longest, lengths)
        return rows, longest.clip(max=self.order)

    def score_tokens(self, histories: Histories) -> TokenScores:
        rows, longest = self.matrix_of(histories)
        return TokenScores(self.weighted_mean(rows), longest)

    def distribution_of_ids(self, history: Ids) -> Floats:
        return self.weighted_mean(part.distribution_of_ids(history) for part, _ in self._components)

    def proposals(self, histories: Ids, states: Integers) -> Proposals:
        """Take one part's proposal, in proportion to that part's weight times its mass."""
        proposed = [model.proposals(histories, states) for model, _ in self._components]
        words, masses = map(np.array, zip(*proposed, strict=True))
        weights = np.array([[weight] for _, weight in self._components])
        running_sums = (weights * np.fmax(masses, 0)).cumsum(axis=0)
        numbers = uniforms(states)
        parts = (running_sums[:-1] <= numbers * running_sums[-1]).sum(axis=0)
        chosen = words[parts, np.arange(len(parts))]
        no_answer = np.isnan(masses).all(axis=0)
        chosen[no_answer] = numbers[no_answer] * len(self.vocabulary)
        return Proposals(chosen, np.where(no_answer, 1, self.weighted_mean(masses)))

    def _sample(self, prompt: Ids, seeds: Integers, sampling: Sampling) -> Iterable[Sequence[int]]:
        if sampling.temperature != 1 or sampling.has_cutoff:  # These need the parts' sum.
            return super()._sample(prompt, seeds, sampling)
        return from_proposals(self, prompt, seeds, sampling.max_words)

    def _parts_at(self, histories: Histories) -> list[tuple[str, float, float]]:
        names = [
            repr(model) for model, weight in zip(self.models, self.weights, strict=True) if weight
        ]
        weights = [float(weight) for _, weight in self._components]
        probabilities = self.matrix_of(histories)[0][:, -1].tolist()
        parts = list(zip(names, weights, probabilities, strict=True))
        no_answer = np.isnan(probabilities).all()
        return [*parts, ("uniform", 1, 1 / len(self.vocabulary))] if no_answer else parts

    def weighted_mean(self, answers: Iterable[Floats]) -> Floats:
        """Mix the probabilities of each model whose weight is not 0, leaving out NO_ANSWER."""
        total, answering_weight = np.empty((2, 0))

        def add(probabilities: Floats, weight: float, block: slice) -> None:
            total[block] += weight * np.fmax(probabilities[block], 0)
            answering_weight[block] += weight * ~np.isnan(probabilities[block])

        def divide(block: slice) -> None:
            no_answer = answering_weight[block] == 0
            total[block] /= answering_weight[block] + no_answer
            total[block][no_answer] = 1 / len(self.vocabulary)

        blocks: list[slice] = []
        for probabilities, weight in zip(answers, filter(None, self.weights), strict=True):
            if not blocks:
                total, answering_weight = (np.zeros(len(probabilities)) for _ in range(2))
                blocks = slices(0, len(total), BLOCK)
            threads.run(partial(add, probabilities, weight), blocks)
        threads.run(divide, blocks)
        return total

    def contents(self) -> Contents:
        parts = [model.contents() for model in self.models]
        return Contents.of_parts(parts, {"kind": "mixture", "weights": self.weights.tolist()})

    def info(self) -> dict[str, Any]:
        return {
            **super().info(),
            "models": [repr(model) for model in self.models],
            "weights": self.weights.tolist(),
        }

    def __reduce__(self) -> tuple[Callable[..., Mixture], tuple[Any, ...]]:
        return Mixture, (self.models, self.weights)

    def __repr__(self) -> str:
        return f"<Mixture: order {self.order}, weights {self.weights.round(3).tolist()}>"
