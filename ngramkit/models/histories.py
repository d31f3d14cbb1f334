"""The argument and the result of `LanguageModel.score_tokens`."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers
from ngramkit.engine.markers import NO_CONTEXT, Markers


class Histories:
    """A batch of tokens to predict, each with the words before it in its sentence.

    `score_tokens` receives one. Its length is the number of tokens, and `back` gives their ids.

    Attributes:
        stream: The sentences' ids, end to end. Each sentence begins with a start marker: `<s>`,
            or -1 (`NO_CONTEXT`) if it begins in mid-sentence. Every other id is a token to predict.
        markers: The ids of `</s>`, `<unk>` and `<s>`, as `end`, `unknown` and `begin`.
        earlier: The stream before this one, possibly empty, if the sentences are one running
            text. None if they are independent. Only a cache model needs it.
        indexes: The index of each token in `stream`.
        preceding: How many words come before each token in its sentence.

    Examples:
        >>> import ngramkit as nk
        >>> import numpy as np
        >>> words = nk.NgramCounter(["a b"]).vocabulary
        >>> stream = np.array([words.begin, 0, 1, words.end], np.int32)  # <s> a b </s>
        >>> histories = nk.Histories(stream, words.markers)
        >>> len(histories), histories.preceding.tolist()
        (3, [0, 1, 2])
    """

    def __init__(self, stream: Ids, markers: Markers, earlier: Ids | None = None) -> None:
        self.stream = stream
        self.markers = markers
        self.earlier = earlier
        self._is_start = (stream == markers.begin) | (stream == NO_CONTEXT)
        self.indexes = np.flatnonzero(~self._is_start)
        self._back: dict[int, Ids] = {}

    @staticmethod
    def of_next(history: Ids, markers: Markers) -> Histories:
        """The histories for predicting the word after `history`, with `</s>` as its placeholder."""
        return Histories(np.append(history, np.int32(markers.end)), markers)

    def __len__(self) -> int:
        return len(self.indexes)

    @cached_property
    def preceding(self) -> Integers:
        """How many words come before each token in its sentence."""
        # A running maximum carries each start marker's index through its sentence.
        starts = np.maximum.accumulate(np.arange(len(self.stream)) * self._is_start)
        return self.indexes - starts[self.indexes] - 1

    def back(self, distance: int) -> Ids:
        """The id at a given distance before each token.

        Args:
            distance: 0 for the token itself, 1 for the word before it, and so on.

        Returns:
            An array with one id per token. It has -1 (`NO_CONTEXT`) where the distance reaches
            back beyond `<s>`, or beyond the first word if there is no `<s>`.

        Examples:
            >>> import ngramkit as nk
            >>> import numpy as np
            >>> words = nk.NgramCounter(["a b"]).vocabulary
            >>> stream = np.array([words.begin, 0, 1, words.end], np.int32)  # <s> a b </s>
            >>> histories = nk.Histories(stream, words.markers)
            >>> histories.back(0).tolist(), histories.back(2).tolist()  # <s> is 4
            ([0, 1, 2], [-1, 4, 0])
        """
        if distance not in self._back:
            ids = self.stream.take(self.indexes - distance, mode="clip")
            in_sentence = distance <= self.preceding + 1
            self._back[distance] = np.where(in_sentence, ids, np.int32(NO_CONTEXT))
        return self._back[distance]


class TokenScores(NamedTuple):
    """What `score_tokens` returns.

    Args:
        probabilities: One probability per token. NaN (`NO_ANSWER`) means that the model has none,
            as an unsmoothed one after an unseen context.
        ngram_lengths: The length of the longest n-gram that the model matched, per token or as
            one number for all.

    Examples:
        >>> import ngramkit as nk
        >>> import numpy as np
        >>> nk.TokenScores(np.array([0.5, 0.25])).ngram_lengths
        1
    """

    probabilities: Floats
    ngram_lengths: Bytes | int = 1
