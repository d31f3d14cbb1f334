"""KenLM's Python module, on ngramkit's engine: `from ngramkit import kenlm`.

Names and behaviour are KenLM's, so text is split on white space whatever the model's tokenizer.
"""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from ngramkit.errors import NgramError
from ngramkit.formats.ngk import ngk_path
from ngramkit.loading import load, load_exported
from ngramkit.models.decoder import Decoder
from ngramkit.models.ngram_model import NgramModel
from ngramkit.text.tokenizers.tokenizer import END, Whitespace
from ngramkit.text.vocabulary import Vocabulary

Text = str | bytes


def install() -> None:
    """Make `import kenlm` give this module. Call it before importing a library that uses KenLM.

    Examples:
        >>> import sys
        >>> from unittest import mock
        >>> import ngramkit.kenlm
        >>> with mock.patch.dict(sys.modules):  # Only so that this example leaves no trace
        ...     ngramkit.kenlm.install()
        ...     import kenlm
        >>> kenlm is ngramkit.kenlm
        True
    """
    sys.modules["kenlm"] = sys.modules[__name__]


class LoadMethod(IntEnum):
    LAZY = 0
    POPULATE_OR_LAZY = 1
    POPULATE_OR_READ = 2
    READ = 3
    PARALLEL_READ = 4


class ARPALoadComplain(IntEnum):
    ALL = 0
    EXPENSIVE = 1
    NONE = 2


@dataclass
class Config:
    """KenLM's loading options. They are accepted for compatibility, and have no effect.

    Args:
        load_method: A `LoadMethod`.
        show_progress: Whether KenLM would show a progress bar.
        arpa_complain: An `ARPALoadComplain`.

    Examples:
        >>> from ngramkit import kenlm
        >>> kenlm.Config(show_progress=False).show_progress
        False
    """

    load_method: int = LoadMethod.POPULATE_OR_READ
    show_progress: bool = True
    arpa_complain: int = ARPALoadComplain.ALL


@dataclass(order=True, unsafe_hash=True, slots=True)
class State:
    """A history, for `Model.BaseScore`. A new state is the empty history.

    Examples:
        >>> from ngramkit import kenlm
        >>> kenlm.State() == kenlm.State()
        True
    """

    _state: int = Decoder.empty


class FullScoreReturn(NamedTuple):
    log_prob: float
    ngram_length: int
    oov: bool


class Model:
    """A model with the interface of `kenlm.Model`. `word in model` tests its vocabulary.

    As in KenLM, text is a string or bytes, and is split on white space.

    Args:
        path: An ARPA file, a KenLM binary or an `.ngk` file.
        config: A `Config`, which has no effect.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
        >>> nk.NgramModel(counter, "witten-bell").save("tiny.arpa")
        >>> model = nk.kenlm.Model("tiny.arpa")
        >>> model.order, "a" in model, "z" in model
        (2, True, False)
    """

    def __init__(self, path: Text | os.PathLike[str], config: Config | None = None) -> None:
        self.path = os.path.abspath(os.fsencode(path))
        try:
            name = os.fsdecode(path)
            if ngk_path(name):
                self._model = load(name)
            else:
                self._model = load_exported(name, Whitespace(), any_bytes=True)
        except NgramError as error:
            raise OSError(f"Cannot read model: {error}") from error
        self.order = self._model.order
        self._unknown = self._model.vocabulary.unknown
        # Plain attributes, which Python finds much faster than cached properties.
        self._ids = _Ids(self._model.vocabulary)
        self._step: Callable[[int, int], tuple[float, int, int]] = self._first_step

    def score(self, sentence: Text, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a sentence.

        Args:
            sentence: Words separated by white space.
            bos: Whether the first word is conditioned on `<s>`.
            eos: Whether to include the probability of a final `</s>`.

        Returns:
            The sum of the tokens' log10 probabilities.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> nk.NgramModel(counter, "witten-bell").save("tiny.arpa")
            >>> model = nk.kenlm.Model("tiny.arpa")
            >>> round(model.score("a b"), 2)
            -1.16
        """
        data = sentence.encode() if isinstance(sentence, str) else _as_bytes(sentence)
        if _needs_steps(data):
            return sum(log10 for log10, _, _ in self._stepwise(data, bos, eos))
        return self._model.log10prob_of_bytes(data, True, bos, eos)

    def perplexity(self, sentence: Text) -> float:
        """The perplexity of a sentence.

        Args:
            sentence: Words separated by white space.

        Returns:
            The perplexity over its words and `</s>`.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> nk.NgramModel(counter, "witten-bell").save("tiny.arpa")
            >>> model = nk.kenlm.Model("tiny.arpa")
            >>> round(model.perplexity("a b"), 2)
            2.44
        """
        log10 = self.score(sentence)
        tokens = len(_words(sentence)) + 1  # With </s>.
        return float(10 ** (-log10 / tokens))

    def full_scores(
        self, sentence: Text, bos: bool = True, eos: bool = True
    ) -> Iterator[tuple[float, int, bool]]:
        """Score each token of a sentence.

        Args:
            sentence: Words separated by white space.
            bos: Whether the first word is conditioned on `<s>`.
            eos: Whether to score a final `</s>` too.

        Returns:
            An iterator with a tuple per token: its log10 probability, the length of the matched
            n-gram, and whether it is out of vocabulary.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> nk.NgramModel(counter, "witten-bell").save("tiny.arpa")
            >>> model = nk.kenlm.Model("tiny.arpa")
            >>> [(length, oov) for log10, length, oov in model.full_scores("a z")]
            [(2, False), (1, True), (1, False)]
        """
        data = sentence.encode() if isinstance(sentence, str) else _as_bytes(sentence)
        if _needs_steps(data) or not isinstance(self._model, NgramModel):
            return self._stepwise(data, bos, eos)
        return iter(self._model.word_scorer(data, bool(bos), bool(eos)))

    def BeginSentenceWrite(self, state: State) -> None:
        """Set a state to the start of a sentence, just after `<s>`.

        Args:
            state: The `State` to overwrite.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> nk.NgramModel(counter, "witten-bell").save("tiny.arpa")
            >>> model = nk.kenlm.Model("tiny.arpa")
            >>> state = nk.kenlm.State()
            >>> model.BeginSentenceWrite(state)
            >>> state == nk.kenlm.State()
            False
        """
        state._state = self._model.decoder.start

    def NullContextWrite(self, state: State) -> None:
        """Set a state to the empty history.

        Args:
            state: The `State` to overwrite.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> nk.NgramModel(counter, "witten-bell").save("tiny.arpa")
            >>> model = nk.kenlm.Model("tiny.arpa")
            >>> state = nk.kenlm.State()
            >>> model.BeginSentenceWrite(state)
            >>> model.NullContextWrite(state)
            >>> state == nk.kenlm.State()
            True
        """
        state._state = Decoder.empty

    def BaseScore(self, in_state: State, word: Text, out_state: State) -> float:
        """Score one word after a state.

        Args:
            in_state: The `State` before the word.
            word: One word.
            out_state: A `State` to overwrite with the state after the word.

        Returns:
            The word's log10 probability.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> nk.NgramModel(counter, "witten-bell").save("tiny.arpa")
            >>> model = nk.kenlm.Model("tiny.arpa")
            >>> before, after = nk.kenlm.State(), nk.kenlm.State()
            >>> model.BeginSentenceWrite(before)
            >>> round(model.BaseScore(before, "a", after), 2)
            -0.31
        """
        log10, out_state._state, _ = self._step(in_state._state, self._ids[word])
        return log10

    def BaseFullScore(self, in_state: State, word: Text, out_state: State) -> FullScoreReturn:
        """`BaseScore`, with details of the match.

        Args:
            in_state: The `State` before the word.
            word: One word.
            out_state: A `State` to overwrite with the state after the word.

        Returns:
            A named tuple of `log_prob`, the matched `ngram_length`, and `oov`.

        Examples:
            >>> import ngramkit as nk
            >>> counter = nk.NgramCounter(["a b", "a c", "b c"], order=2)
            >>> nk.NgramModel(counter, "witten-bell").save("tiny.arpa")
            >>> model = nk.kenlm.Model("tiny.arpa")
            >>> result = model.BaseFullScore(nk.kenlm.State(), "z", nk.kenlm.State())
            >>> result.ngram_length, result.oov
            (1, True)
        """
        index = self._ids[word]
        log10, out_state._state, length = self._step(in_state._state, index)
        return FullScoreReturn(log10, length, index == self._unknown)

    def __contains__(self, word: Text) -> bool:
        return self._ids[word] != self._unknown

    def _stepwise(self, data: bytes, bos: bool, eos: bool) -> Iterator[tuple[float, int, bool]]:
        state = self._model.decoder.start if bos else Decoder.empty
        for word in [*_words(data), END] if eos else _words(data):
            index = self._ids[word]
            log10, state, length = self._step(state, index)
            yield log10, length, index == self._unknown

    def _first_step(self, state: int, word: int) -> tuple[float, int, int]:
        """Build the decoder, which `score` rarely needs. Later steps call it directly."""
        self._step = self._model.decoder.advance
        return self._step(state, word)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.path,)

    def __repr__(self) -> str:
        return f"<Model from {os.path.basename(self.path)!r}>"


LanguageModel = Model


class _Ids(dict[Text, int]):
    """Maps a word, as a string or bytes, to its id or to `<unk>`'s. It is filled on first use."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary

    def __missing__(self, word: Text) -> int:
        if not self:
            self.update(self._vocabulary.ids.items())
        if not isinstance(word, str):
            word = _as_bytes(word).decode(errors="surrogateescape")
        return self.get(word, self._vocabulary.unknown)


def _needs_steps(data: bytes) -> bool:
    """KenLM scores <s>, </s> and the byte 0xFF as it does any word, and the fast paths do not."""
    return data.find(b"s>") >= 0 or 0xFF in data


def _words(sentence: Text) -> list[str]:
    return [word.decode(errors="surrogateescape") for word in _as_bytes(sentence).split()]


def _as_bytes(text: Text) -> bytes:
    if not isinstance(text, str | bytes):
        raise TypeError(f"Cannot convert {type(text)} to string")
    return text.encode() if isinstance(text, str) else text
