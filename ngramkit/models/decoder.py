"""Scoring a word at a time, as a speech or translation decoder needs."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ngramkit.engine.array_types import Bytes, Floats, Ids, Integers, slices
from ngramkit.engine.compiling.jit import bind
from ngramkit.engine.layouts.interface import Layout
from ngramkit.engine.layouts.packed import Packed
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.engine.log_values import LOG_ZERO
from ngramkit.engine.markers import NO_CONTEXT, NOT_FOUND
from ngramkit.engine.queries import batch_scores, step_scores
from ngramkit.errors import require
from ngramkit.system import threads
from ngramkit.text.vocabulary import Vocabulary

States = Sequence[int] | NDArray[Any]
_DIGIT_BITS = 32


class Scorer(Protocol):
    """The part of `LanguageModel` that a decoder uses."""

    vocabulary: Vocabulary
    history_length: int

    def log10probs_of_ids(self, stream: Ids) -> tuple[Floats, Bytes]: ...
    def distribution_of_ids(self, history: Ids) -> Floats: ...


class Decoder:
    """Scores one token at a time, as a beam search needs. `model.decoder` gives one.

    A state is an `int` that stands for a history, and belongs to one model. Histories with equal
    states score every continuation alike, so a beam can merge them. Every model has a decoder, but
    it is fast only for those that ARPA can hold.

    Attributes:
        start: The state after `<s>`.
        empty: The state with no context.

    Examples:
        >>> import ngramkit as nk
        >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
        >>> state, total = model.decoder.start, 0
        >>> for word in ["a", "b", "</s>"]:
        ...     log10, state = model.decoder.step(state, word)
        ...     total += log10
        >>> round(total, 4)  # The same as model.log10prob("a b")
        -1.5141
    """

    empty = step_scores.EMPTY

    def __init__(self, model: Scorer) -> None:
        self._model = model
        self._vocabulary = model.vocabulary
        # To serve any model, a state packs the history's last ids as the digits of one integer.
        # Each digit is an id plus one, so that 0 can mean "no word".
        self._largest_state = (1 << (_DIGIT_BITS * model.history_length)) - 1
        _, self.start, _ = self.advance(self.empty, model.vocabulary.begin)

    def step(self, state: int, word: str) -> tuple[float, int]:
        """Score one token, and move to the next state.

        Args:
            state: `start`, `empty`, or a state from an earlier step.
            word: One token; no tokenizer runs. A word outside the vocabulary is scored as `<unk>`.

        Returns:
            The token's log10 probability, which is `-inf` for `<s>`, and the state after it.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> log10, state = model.decoder.step(model.decoder.start, "a")
            >>> round(10**log10, 4)
            0.375
        """
        word_id = self._vocabulary.ids.get(word, self._vocabulary.unknown)
        log10, next_state, _ = self.advance(state, word_id)
        if word_id == self._vocabulary.begin:
            log10 = -np.inf
        return log10, next_state

    def step_id(self, state: int, word: int) -> tuple[float, int, int]:
        """`step` for a word that is given by its id.

        Args:
            state: `start`, `empty`, or a state from an earlier step.
            word: The word's index in the model's vocabulary.

        Returns:
            The log10 probability, the next state, and the length of the n-gram that was matched.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> word = model.vocabulary.index("a")
            >>> log10, state, length = model.decoder.step_id(model.decoder.start, word)
            >>> round(10**log10, 4), length
            (0.375, 2)
        """
        (word_id,) = _checked_indexes([word], self._vocabulary.begin, "word").tolist()
        log10, next_state, length = self.advance(state, word_id)
        if word_id == self._vocabulary.begin:
            log10 = -np.inf
        return log10, next_state, length

    def steps(self, states: States, words: Sequence[str] | Integers) -> tuple[Floats, NDArray[Any]]:
        """`step` for many pairs of a state and a word at once.

        Args:
            states: A list or array of states.
            words: One word per state: strings or, faster, indexes into the model's vocabulary.

        Returns:
            An array of log10 probabilities, and an array of next states.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> log10s, states = model.decoder.steps([model.decoder.start] * 2, ["a", "b"])
            >>> (10**log10s).round(4).tolist()
            [0.375, 0.25]
        """
        require(not isinstance(words, str), "steps takes a list of words; step takes one")
        require(len(states) == len(words), "give one word for each state")
        if len(words) and isinstance(words[0], str):
            ids = self._vocabulary.translate("\0".join(words).encode())
            require(len(ids) == len(words), "a word cannot be empty or hold a NUL")
            ids[ids == NOT_FOUND] = self._vocabulary.unknown
        else:
            ids = _checked_indexes(words, self._vocabulary.begin, "word").astype(np.int32)
        log10s, next_states = self._steps(states, ids)
        log10s[ids == self._vocabulary.begin] = -np.inf
        return log10s, next_states

    def distributions(self, states: States) -> Floats:
        """The distribution of the next word after each of some states.

        Args:
            states: A list or array of states.

        Returns:
            An array of probabilities, with a row per state and a column per vocabulary word.

        Examples:
            >>> import ngramkit as nk
            >>> model = nk.NgramModel(nk.NgramCounter(["a b", "a c", "b c"], order=2), "laplace")
            >>> model.decoder.distributions([model.decoder.start]).round(3).tolist()
            [[0.375, 0.25, 0.125, 0.125, 0.125]]
        """
        rows = np.empty((len(states), len(self._vocabulary)))
        for row, state in zip(rows, states, strict=True):
            history = np.append(np.int32(NO_CONTEXT), self._history(int(state)))
            np.fmax(self._model.distribution_of_ids(history), 0, out=row)
        return rows

    def advance(self, state: int, word: int) -> tuple[float, int, int]:
        """`step_id` for an id that is known to be valid. As in ARPA, `<s>` gets a finite score."""
        stream = np.concatenate([[NO_CONTEXT], self._history(int(state)), [word]], dtype=np.int32)
        log10s, lengths = self._model.log10probs_of_ids(stream)
        if word == self._vocabulary.begin:
            log10 = float(LOG_ZERO)
            state = self.empty  # A new sentence forgets the history.
        else:
            log10 = float(np.fmax(log10s[-1], -np.inf))  # fmax turns NO_ANSWER into log 0.
        # Append the word's digit. The mask drops the oldest one if the state is full.
        next_state = ((int(state) << _DIGIT_BITS) | (word + 1)) & self._largest_state
        return log10, next_state, int(lengths[-1])

    def _steps(self, states: States, words: Ids) -> tuple[Floats, NDArray[Any]]:
        results = list(map(self.advance, states, words.tolist(), strict=True))
        log10s = np.array([log10 for log10, _, _ in results])
        # Packed states can exceed 64 bits, so they stay Python integers.
        next_states = np.array([state for _, state, _ in results], object)
        return log10s, next_states

    def _history(self, state: int) -> Ids:
        """The ids that a state stands for, oldest first."""
        require(0 <= state <= self._largest_state, "this state is not one of this model's")
        length = -(-state.bit_length() // _DIGIT_BITS)
        digits = np.frombuffer(state.to_bytes(4 * length), ">u4")
        is_valid = digits.all() and digits.max(initial=0) <= self._vocabulary.id_count
        require(is_valid, "this state is not one of this model's")
        return digits.astype(np.int32) - 1


class _KernelDecoder(Decoder):
    """Its kernels cannot be pickled, so a copy is made anew from the model."""

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._model, "decoder")


class HistoryDecoder(_KernelDecoder):
    """For an n-gram model whose nodes cannot be states. One kernel call scores a history."""

    def __init__(self, model: Scorer, layout: Layout) -> None:
        self._score_last = bind(batch_scores.score_last, layout, b"")
        self._bytes = 4 * (model.history_length + 1)
        super().__init__(model)

    def advance(self, state: int, word: int) -> tuple[float, int, int]:
        state = int(state)
        if word == self._vocabulary.begin or not 0 <= state <= self._largest_state:
            return super().advance(state, word)  # Which refuses such a state.
        history = (state << _DIGIT_BITS) | (word + 1)
        log10, length = self._score_last(history.to_bytes(self._bytes, "little"))
        return log10, history & self._largest_state, length


class BackoffDecoder(_KernelDecoder):
    """The decoder of a back-off model: a state is a node, and a step is one kernel call."""

    advance: Callable[[int, int], tuple[float, int, int]]  # type: ignore[assignment]

    def __init__(self, model: Scorer, layout: Tables | Packed) -> None:
        self._layout, self._links = layout, step_scores.links_of(layout)
        self._last_state = int(layout.context_count())
        self.advance = bind(step_scores.step, (layout, self._links), 0, 0)
        super().__init__(model)

    def _steps(self, states: States, words: Ids) -> tuple[Floats, NDArray[Any]]:
        next_states = _checked_indexes(states, self._last_state, "state")
        log10s = np.empty(len(words))  # The kernel fills this, and advances the states in place.

        def advance(pairs: slice) -> None:
            step_scores.steps(
                self._layout, self._links, next_states[pairs], words[pairs], log10s[pairs]
            )

        threads.run(advance, slices(0, len(words), 1 << 14))
        return log10s, next_states

    def _history(self, state: int) -> Ids:
        (state,) = _checked_indexes([state], self._last_state, "state").tolist()
        words = [] if state == self.empty else self._layout.words_of(step_scores.node_of(state))
        return np.array(words, np.int32)


def _checked_indexes(values: Any, highest: int, what: str) -> Integers:
    """A new int64 array of the values, which must be integers from 0 to `highest`."""
    array = np.asarray(values)
    valid = not len(array) or (
        array.dtype.kind in "iu" and 0 <= array.min() <= array.max() <= highest
    )
    require(valid and array.ndim == 1, f"a given {what} is not one of this model's")
    return array.astype(np.int64)
