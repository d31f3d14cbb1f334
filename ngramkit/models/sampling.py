"""Drawing sentences, word by word, from any model's distributions or proposals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers, slices
from ngramkit.engine.markers import NO_CONTEXT
from ngramkit.engine.sampling.draws import draw_index, nucleus_mass, uniforms
from ngramkit.engine.sampling.proposals import REJECTED
from ngramkit.errors import require, require_whole
from ngramkit.text.vocabulary import Vocabulary

BATCH = 1024  # Sentences that are drawn together.
_TRIES = 50  # Proposals for one word, before it is drawn from the whole distribution.


class Proposals(NamedTuple):
    """For each of many histories: word w with probability p(w | history) / mass, or REJECTED."""

    words: Ids
    masses: Floats  # NO_ANSWER where the model has none.


class Sampled(Protocol):
    """The part of `LanguageModel` that sampling uses."""

    vocabulary: Vocabulary
    history_length: int

    def distribution_of_ids(self, history: Ids) -> Floats: ...
    def proposals(self, histories: Ids, states: Integers) -> Proposals: ...


@dataclass(frozen=True)
class Sampling:
    """How a distribution is reshaped before a draw: by temperature, then top-k, then top-p."""

    temperature: float = 1
    top_k: int | None = None
    top_p: float = 1
    max_words: int = 100

    def checked(self) -> Self:
        """The same, with a temperature of 0 expressed as a `top_k` of 1."""
        require(0 <= self.temperature < math.inf, "temperature must be 0 or more")
        require(0 < self.top_p <= 1, f"top_p must be above 0 and at most 1, not {self.top_p}")
        require_whole("max_words", self.max_words, 1)
        if self.top_k is not None:
            require_whole("top_k", self.top_k, 1)
        is_greedy = self.temperature < 1e-300  # Below that, its inverse could overflow.
        return replace(self, temperature=1, top_k=1) if is_greedy else self

    @property
    def has_cutoff(self) -> bool:
        return self.top_k is not None or self.top_p < 1

    def draw(self, probabilities: Floats, number: float) -> int:
        """The id of one word from the reshaped distribution. `number` is uniform in [0, 1)."""
        candidates = likeliest(probabilities, self.top_k) if self.top_k else None
        weights = probabilities if candidates is None else probabilities[candidates]
        if self.temperature != 1:
            weights = (weights / weights.max()) ** (1 / self.temperature)
        nucleus = nucleus_mass(float(self.top_p), float(weights.sum()))
        if candidates is None and self.top_p < 1:
            # Widening a short list avoids sorting the whole vocabulary.
            candidates = likeliest(weights, 64)
            while weights[candidates].sum() < nucleus:
                candidates = likeliest(weights, 16 * len(candidates))
            weights = weights[candidates]
        index = draw_index(weights, nucleus, number)
        return index if candidates is None else int(candidates[index])

    def finish(self, model: Sampled, prompt: Ids, drawn: list[int], state: Integers) -> list[int]:
        """Draw on from whole distributions, after the words `drawn` so far, until `</s>`."""
        history: list[int] = [*prompt.tolist(), *drawn]
        while len(history) - len(prompt) < self.max_words:
            recent = np.array([history[-model.history_length - 1 :]], np.int32)
            probabilities = _drawable(model, _windows(model, recent)[0])
            word = self.draw(probabilities, uniforms(state)[0])
            if word == model.vocabulary.end:
                break
            history.append(word)
        return history[len(prompt) :]


def from_proposals(
    model: Sampled, prompt: Ids, states: Integers, max_words: int
) -> Iterator[list[int]]:
    """Plain sampling, in which a batch of sentences take each step together."""
    for span in slices(0, len(states), BATCH):
        going, random_states = np.arange(span.stop - span.start), states[span]
        sentences: list[list[int]] = [[] for _ in going]
        histories = np.tile(prompt, (len(going), 1))
        for _ in range(max_words):
            histories = _windows(model, histories)
            words = _next_words(model, histories, random_states)
            goes_on = words != model.vocabulary.end
            going, random_states = going[goes_on], random_states[goes_on]
            histories = np.column_stack([histories, words])[goes_on]
            for sentence, word in zip(going.tolist(), words[goes_on].tolist(), strict=True):
                sentences[sentence].append(word)
            if not len(going):
                break
        yield from sentences


def proposals_from_distributions(model: Sampled, histories: Ids, states: Integers) -> Proposals:
    words, masses = np.full(len(histories), REJECTED, np.int32), np.empty(len(histories))
    for row, number in enumerate(uniforms(states)):
        probabilities = model.distribution_of_ids(histories[row])
        masses[row] = probabilities.sum()
        if masses[row] > 0:
            words[row] = draw_index(probabilities, np.inf, number)
    return Proposals(words, masses)


def _next_words(model: Sampled, histories: Ids, states: Integers) -> Ids:
    """Propose again for each history until it has a word other than `<unk>`."""
    words, waiting = np.empty(len(histories), np.int32), np.arange(len(histories))
    for _ in range(_TRIES):
        advanced = states[waiting]
        words[waiting] = proposed = model.proposals(histories[waiting], advanced).words
        states[waiting] = advanced
        waiting = waiting[(proposed == REJECTED) | (proposed == model.vocabulary.unknown)]
        if not len(waiting):
            break
    for row in waiting.tolist():
        number = uniforms(states[row : row + 1])[0]
        words[row] = Sampling().draw(_drawable(model, histories[row]), number)
    return words


def _windows(model: Sampled, histories: Ids) -> Ids:
    """Each row without the words that the model cannot see, so that a step costs the same."""
    if histories.shape[1] <= model.history_length:
        return histories
    windows = histories[:, -model.history_length - 1 :].copy()
    windows[windows[:, 0] != model.vocabulary.begin, 0] = NO_CONTEXT
    return windows


def _drawable(model: Sampled, context: Ids) -> Floats:
    """The probabilities of every word but `<unk>`, after the longest context that allows any."""
    while True:
        probabilities = model.distribution_of_ids(context)[: model.vocabulary.unknown]
        if probabilities.max() > 0:  # False for NO_ANSWER too.
            return np.array(probabilities, np.float64)
        require(len(context) > 1, "this model gives no word any probability")
        without_oldest = context[context != NO_CONTEXT][1:]
        context = np.append(np.int32(NO_CONTEXT), without_oldest)


def likeliest(probabilities: Floats, count: int) -> Integers:
    """The indexes of the `count` highest values, highest first. Ties go to the lower index."""
    # The count-th highest value of any sample is a lower bound, and only what reaches it needs
    # sorting. The first ids are mostly common words, so they give a tight bound.
    sample = probabilities[: 64 * count]
    bound = np.partition(sample, -count)[-count] if count < len(sample) else -np.inf
    above = np.flatnonzero(probabilities > bound)
    tied = np.flatnonzero(sample == bound)[:count]
    candidates = np.append(above, tied)
    ranking = np.argsort(-probabilities[candidates], kind="stable")
    return candidates[ranking[:count]]
