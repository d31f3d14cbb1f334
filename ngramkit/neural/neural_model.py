"""What makes any network a `LanguageModel`: cutting a stream into padded batches."""

import os
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ngramkit.engine.array_types import Floats, Ids, Integers
from ngramkit.errors import NgramError
from ngramkit.models.histories import Histories, TokenScores
from ngramkit.models.language_model import LanguageModel
from ngramkit.system import progress

LONGEST_HISTORY = 4096  # What generation and decoders keep of a sentence.
_BATCH_TOKENS = 512

if hasattr(os, "register_at_fork"):
    # PyTorch's threads do not survive a fork, and the child would wait for them for ever.
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class NeuralModel(LanguageModel):
    """A model that reads a sentence from its start, and gives logits for each next word."""

    uses_threads = True
    window: int | None = None  # The most tokens that it can read at once.

    @abstractmethod
    def _logits(self, inputs: Integers, is_wanted: Tensor) -> Iterator[Tensor]:
        """The logits of V after each wanted one of the ids (sentences, positions), in parts."""

    def info(self) -> dict[str, Any]:
        facts = super().info()
        if self.history_length >= self.order:  # It sees whole sentences, and so has no order.
            del facts["order"]
        return facts

    def score_tokens(self, histories: Histories) -> TokenScores:
        return self._scores(histories, with_entropy=False)[0]

    def scores_and_evidence(self, histories: Histories) -> tuple[TokenScores, Floats]:
        """The evidence is the entropy of the network's distribution: how unsure it is."""
        return self._scores(histories, with_entropy=True)

    @torch.inference_mode()
    def distribution_of_ids(self, history: Ids) -> Floats:
        histories = Histories.of_next(history, self.vocabulary.markers)
        ((_, logits),) = self._predictions(histories, slice(-1, None))
        return logits[0].double().softmax(dim=0).cpu().numpy()

    @torch.inference_mode()
    def _scores(self, histories: Histories, *, with_entropy: bool) -> tuple[TokenScores, Floats]:
        log_probabilities, entropies = np.zeros((2, len(histories.stream)))
        with progress.task("Running the network", len(histories)) as advance:
            for indexes, logits in self._predictions(histories, slice(None)):
                rows = logits.log_softmax(dim=1)
                words = torch.tensor(histories.stream[indexes, None], dtype=torch.int64)
                log_probabilities[indexes] = (
                    rows.gather(1, words.to(rows.device))[:, 0].cpu().numpy()
                )
                if with_entropy:
                    entropies[indexes] = torch.special.entr(rows.exp_()).sum(dim=1).cpu().numpy()
                advance(len(indexes))
        tokens = histories.indexes
        return TokenScores(np.exp(log_probabilities[tokens])), entropies[None, tokens]

    def _predictions(
        self, histories: Histories, tokens: slice
    ) -> Iterator[tuple[Integers, Tensor]]:
        """The logits for some tokens, in parts, each with those tokens' indexes in the stream."""
        indexes, preceding = histories.indexes[tokens], histories.preceding[tokens]
        # Where the network starts to read, for each token. A window slides by half its length.
        starts = indexes - preceding - 1
        if self.window:
            step = self.window // 2
            starts += np.maximum((preceding - self.window) // step + 1, 0) * step
        starts, firsts, counts = np.unique(starts, return_index=True, return_counts=True)
        first_wanted = indexes[firsts] - starts - 1
        lengths = first_wanted + counts
        for rows in _like_lengths(lengths):
            positions = np.arange(lengths[rows].max())
            places = starts[rows, None] + positions
            is_wanted = (positions >= first_wanted[rows, None]) & (positions < lengths[rows, None])
            # What follows a row's end is its padding, which no earlier position can see.
            inputs, predicted = histories.stream.take(places, mode="clip"), places[is_wanted] + 1
            for logits in self._logits(inputs, torch.tensor(is_wanted)):
                yield predicted[: len(logits)], logits
                predicted = predicted[len(logits) :]


def checked_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise NgramError(f"PyTorch cannot use the device {name!r}: {cause:.150}") from None


def _like_lengths(lengths: Integers) -> Iterator[list[int]]:
    """Batches of rows, each of which is about _BATCH_TOKENS when padded."""
    batch: list[int] = []
    for row in np.argsort(lengths, kind="stable").tolist():
        if batch and (len(batch) + 1) * lengths[row] > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch
