"""A model extended to a larger vocabulary, so that it can be mixed or compared with others."""

from functools import cached_property

import numpy as np

from ngramkit.engine.array_types import Floats, Ids, Integers
from ngramkit.engine.markers import NO_CONTEXT, NOT_FOUND
from ngramkit.engine.sampling.draws import uniforms
from ngramkit.engine.sampling.proposals import REJECTED
from ngramkit.models.combining import combined_traits
from ngramkit.models.histories import Histories, TokenScores
from ngramkit.models.language_model import LanguageModel
from ngramkit.models.sampling import Proposals
from ngramkit.text.vocabulary import Vocabulary


def even_share(model: LanguageModel, vocabulary: Vocabulary) -> float:
    """The share of `<unk>` per missing word that keeps a widened model summing to one.

    The probability is split evenly among the words that the model lacks and `<unk>` itself.
    """
    return 1 / (len(vocabulary) - len(model.vocabulary) + 1)


def own_ids(model: LanguageModel, vocabulary: Vocabulary) -> Ids:
    """The model's id for each id of a larger vocabulary. A word that it lacks is its `<unk>`."""
    ids = model.vocabulary.translate(vocabulary.spellings)
    ids[ids == NOT_FOUND] = model.vocabulary.unknown
    return ids


def widened(model: LanguageModel, vocabulary: Vocabulary) -> LanguageModel:
    """The model as a distribution over a vocabulary that has all of its words."""
    if model.vocabulary == vocabulary:
        return model
    return WidenedModel(model, vocabulary, even_share(model, vocabulary))


class WidenedModel(LanguageModel):
    """A wrapper that translates a larger vocabulary's ids into a model's own.

    A word that the model lacks gets a `share` of its `<unk>` probability, and counts as matching
    none of its n-grams.
    """

    def __init__(self, model: LanguageModel, vocabulary: Vocabulary, share: float) -> None:
        super().__init__(vocabulary, model.tokenizer, **combined_traits([model]))
        self._model = model
        self._share = share

    @cached_property
    def _own_ids(self) -> Ids:
        # NO_CONTEXT is -1, which as an index reads the last entry, so it translates to itself.
        return np.append(own_ids(self._model, self.vocabulary), np.int32(NO_CONTEXT))

    def score_tokens(self, histories: Histories) -> TokenScores:
        own = self._own_histories(histories)
        return self._widened_scores(self._model.score_tokens(own), histories, own)

    def scores_and_evidence(self, histories: Histories) -> tuple[TokenScores, Floats]:
        own = self._own_histories(histories)
        scores, evidence = self._model.scores_and_evidence(own)
        return self._widened_scores(scores, histories, own), evidence

    def log10s(self, stream: Ids) -> Floats:
        """`log10probs_of_ids` without the n-gram lengths, and as fast as the wrapped model's."""
        is_same = self._model.vocabulary is self.vocabulary
        own = stream if is_same else self._own_ids.take(stream)
        log10s, _ = self._model.log10probs_of_ids(own)
        if self._share != 1:
            log10s[own == self._model.vocabulary.unknown] += np.log10(self._share)
        return log10s

    def distribution_of_ids(self, history: Ids) -> Floats:
        words = self._own_ids[: len(self.vocabulary)]
        probabilities = self._model.distribution_of_ids(self._own_ids[history])[words]
        probabilities[words == self._model.vocabulary.unknown] *= self._share
        return probabilities

    def proposals(self, histories: Ids, states: Integers) -> Proposals:
        """For the `even_share`, under which `<unk>` is any of the words that it stands for."""
        own, masses = self._model.proposals(self._own_ids[histories], states)
        wider_ids, lacking = self._wider_ids
        any_lacking = lacking[(uniforms(states) * len(lacking)).astype(int)]
        words = np.where(own == self._model.vocabulary.unknown, any_lacking, wider_ids[own])
        return Proposals(words.astype(np.int32), masses)

    @cached_property
    def _wider_ids(self) -> tuple[Integers, Integers]:
        """By the model's own id, and then REJECTED; and the words that it sees as `<unk>`."""
        own = self._own_ids[: len(self.vocabulary)]
        wider_ids = np.full(len(self._model.vocabulary) + 1, REJECTED)
        wider_ids[own] = np.arange(len(own))
        return wider_ids, np.flatnonzero(own == self._model.vocabulary.unknown)

    def _own_histories(self, histories: Histories) -> Histories:
        earlier = None if histories.earlier is None else self._own_ids.take(histories.earlier)
        stream = self._own_ids.take(histories.stream)
        return Histories(stream, self._model.vocabulary.markers, earlier)

    def _widened_scores(
        self, scores: TokenScores, histories: Histories, own: Histories
    ) -> TokenScores:
        """The wrapped model's scores, corrected for the words that it saw as `<unk>`."""
        unknown = np.flatnonzero(own.stream[own.indexes] == own.markers.unknown)
        probabilities = np.array(scores.probabilities, np.float64)
        probabilities[unknown] *= self._share

        # An n-gram that matched <unk> did not match the word that <unk> replaced. So a token that
        # is `distance` after such a word, in the same sentence, has matched at most that many.
        lengths = np.full(len(own), scores.ngram_lengths, np.uint8)
        lacking = unknown[histories.stream[own.indexes[unknown]] != self.vocabulary.unknown]
        for distance in range(self.order):
            lacking = lacking[lacking + distance < len(own)]
            same_sentence = own.indexes[lacking + distance] == own.indexes[lacking] + distance
            lacking = lacking[same_sentence]
            affected = lacking + distance
            lengths[affected] = np.minimum(lengths[affected], distance)
        return TokenScores(probabilities, lengths)
