"""The words that a model knows, and their ids."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from ngramkit.engine.array_types import Flags, Ids
from ngramkit.engine.lexing.lexicon import GrowingLexicon, Lexicon, look_up
from ngramkit.engine.lexing.stream import Sentences, pad
from ngramkit.engine.lexing.token_edges import split_spellings
from ngramkit.engine.markers import NOT_FOUND, markers_of
from ngramkit.errors import NgramError, require, warn
from ngramkit.system.paths import FilePath
from ngramkit.text.blocks import Block, block_of_tokens
from ngramkit.text.tokenizers.tokenizer import (
    BEGIN,
    CAPITAL_UNKNOWN,
    END,
    MARKER_SPELLINGS,
    UNKNOWN,
    Tokenizer,
)
from ngramkit.text.word_lists import read_word_list

MARKERS = f"{END}\0{UNKNOWN}\0{BEGIN}\0".encode()
# The markers' provisional ids while a text is being read, when they come before the words.
FIRST_IDS = markers_of(3)


class Vocabulary(Sequence[str]):
    """The tokens that a model can predict: the words, then `</s>` and `<unk>`.

    It is a sequence of strings, and a word's index is its id. `<s>` is never predicted, so it is
    not in the sequence. Its id is the next one, `len(vocabulary)`.

    Attributes:
        end: The id of `</s>`.
        unknown: The id of `<unk>`.
        begin: The id of `<s>`.
        unk: How ARPA and count files spell the unknown word. It is None in a closed vocabulary,
            whose `<unk>` has an id but no probability.

    Examples:
        >>> import ngramkit as nk
        >>> list(nk.NgramCounter(["a b", "a c", "b c"], order=2).vocabulary)
        ['a', 'b', 'c', '</s>', '<unk>']
    """

    def __init__(self, spellings: bytes, unk: str | None = UNKNOWN) -> None:
        """`spellings` is every word and then the three markers, each ending in a NUL."""
        self.spellings, self.unk = spellings, unk
        self.id_count = int(np.count_nonzero(np.frombuffer(spellings, np.uint8) == 0))
        self.markers = markers_of(self.id_count)
        self.end, self.unknown, self.begin = self.markers

    @staticmethod
    def given(
        words: FilePath | Iterable[str],
        encoding: str = "utf-8",
        unk: str | None = None,
        tokenizer: Tokenizer | None = None,
    ) -> Vocabulary:
        """A vocabulary from a word list or lexicon, or from any collection of words.

        Repeats and markers are skipped. `unk` is one more spelling of the unknown word. The words
        are normalised as the `tokenizer` would normalise them in a text.
        """
        if isinstance(words, Vocabulary):
            if words.unk == UNKNOWN and not unk and words.end and not words._has_capital_unknown:
                return words
            unk = unk or words.unk or UNKNOWN
            words, tokenizer = [*words, unk], None
        elif isinstance(words, str) or not isinstance(words, Iterable):
            words = read_word_list(words, encoding)
        listed = dict.fromkeys(sorted(words) if isinstance(words, set | frozenset) else words)
        if tokenizer and not tokenizer.splits_words and tokenizer.splitter is not tokenizer:
            normalized = tokenizer.normalized(Block("\n".join(listed).encode()))
            listed = dict.fromkeys(normalized.data.decode().split())
        kept = [word for word in listed if word not in (*MARKER_SPELLINGS, unk, "")]
        require(kept, "the given vocabulary has no words")
        unk = unk or (CAPITAL_UNKNOWN if CAPITAL_UNKNOWN in listed else UNKNOWN)
        return Vocabulary(block_of_tokens([[*kept, ""]]).data + MARKERS, unk)

    @property
    def is_closed(self) -> bool:
        return self.unk is None

    @property
    def _has_capital_unknown(self) -> bool:
        """As an ordinary word, which it can be in an old file."""
        return f"\0{CAPITAL_UNKNOWN}\0".encode() in b"\0" + self.spellings

    @cached_property
    def words(self) -> list[str]:
        """The spelling of every id, including that of `<s>`."""
        return self.spellings.decode(errors="surrogateescape").split("\0")[:-1]  # Each ends in NUL.

    @cached_property
    def ids(self) -> dict[str, int]:
        """The id of each word, and of each spelling of the unknown word."""
        aliases = dict.fromkeys([CAPITAL_UNKNOWN, self.unk or UNKNOWN], self.unknown)
        return aliases | dict(zip(self.words, range(self.id_count), strict=True))

    @cached_property
    def lexicon(self) -> Lexicon:
        """The hash table in which kernels look up words."""
        return GrowingLexicon(self.spellings).lexicon

    def encode(
        self, block: Block, *, bos: bool = True, eos: bool = True, keep_blank: bool = False
    ) -> Sentences:
        """A block's lines as word ids, with sentence markers added."""
        text, edges, line_ends = block.tokens()
        ids = look_up(self.lexicon, text, edges)
        return pad(ids, line_ends, self.markers, bool(bos), bool(eos), keep_blank)

    def translate(self, spellings: bytes) -> Ids:
        """For each word of another vocabulary, its id in this one, or `NOT_FOUND`."""
        return look_up(self.lexicon, *split_spellings(spellings))

    def token_of(self, word: str, tokenizer: Tokenizer) -> str | None:
        """The token for a word, or None if tokenizing it does not give exactly one.

        A word that is already in the vocabulary is not tokenized.
        """
        if word in self.ids or not tokenizer.can_split:
            return word
        tokens = tokenizer.split_word(word)
        return tokens[0] if len(tokens) == 1 else None

    def union(self, *others: Vocabulary) -> Vocabulary:
        """This vocabulary's words, followed by the new words of each of the others in turn."""
        unk = self.unk
        for other in others:
            unk = other.unk if unk in (None, UNKNOWN) and other.unk else unk
        different = [other for other in others if other != self]
        if not different:
            return self.with_unk(unk)
        words = GrowingLexicon(self.spellings.removesuffix(MARKERS))
        for other in different:
            words.number(*split_spellings(other.spellings.removesuffix(MARKERS)))
        return Vocabulary(words.spellings + MARKERS, unk)

    def with_unk(self, unk: str | None) -> Vocabulary:
        """If nothing changes it is this very object, so that its users share its look-up tables."""
        return self if unk == self.unk else Vocabulary(self.spellings, unk)

    def subset(self, keep: Flags) -> Vocabulary:
        """Only the kept words. `keep` has one flag per id, and must be true for the markers."""
        return Vocabulary(select(self.spellings, keep), self.unk)

    def for_writing(self, format_name: str, separators: bytes) -> Lexicon:
        """The words as a text format spells them. None may hold one of its `separators`."""
        if match := re.search(b"[%s]" % separators, self.spellings):
            word = self.words[self.spellings.count(0, 0, match.start())]
            raise NgramError(f"{format_name} cannot hold the space in {word!r:.60}; save as .ngk")
        unk = self.unk or UNKNOWN
        words = self.spellings.removesuffix(MARKERS)
        unk_id, capital_unk_id = self.translate(f"{unk}\0{CAPITAL_UNKNOWN}\0".encode())
        require(
            unk_id in (NOT_FOUND, self.unknown),
            f"{unk} is both a word and the unknown word's spelling here; save as .ngk",
        )
        if capital_unk_id != NOT_FOUND:
            warn(
                f"{CAPITAL_UNKNOWN} is an ordinary word here, but readers of {format_name} take it "
                "for the unknown word, so scores will change; train again to make it one"
            )
        if unk == UNKNOWN:
            return self.lexicon
        return GrowingLexicon(words + f"{END}\0{unk}\0{BEGIN}\0".encode()).lexicon

    def __len__(self) -> int:
        return self.begin

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return self.words[: self.begin][index]
        return self.words[range(self.begin)[index]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.words[: self.begin])

    def __contains__(self, word: object) -> bool:
        return word in self.ids and word != BEGIN

    def index(self, word: str, *_: object) -> int:
        """Look up a word's id.

        Args:
            word: A word of the vocabulary. Any other raises `NgramError`.

        Returns:
            Its id, which is its index in the vocabulary.

        Examples:
            >>> import ngramkit as nk
            >>> nk.NgramCounter(["a b", "a c", "b c"], order=2).vocabulary.index("c")
            2
        """
        require(word in self, f"{word!r} is not in the vocabulary")
        return self.ids[word]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.spellings == other.spellings

    def __hash__(self) -> int:
        return hash(self.spellings)

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.spellings, self.unk)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words>"


def require_unk_spelling(unk: object) -> None:
    require(
        isinstance(unk, str)
        and re.fullmatch(r"[^\s\0\ud800-\udfff]+", unk)
        and unk not in (BEGIN, END),
        f"the unknown word's spelling must be one word, and not {BEGIN} or {END}: {unk!r:.60}",
    )


def select(spellings: bytes, keep: Flags) -> bytes:
    """The spellings of the kept words."""
    data = np.frombuffer(spellings, np.uint8)
    lengths = np.diff(np.flatnonzero(data == 0), prepend=-1)
    return data[np.repeat(keep, lengths)].tobytes()


class StrayMarkers:
    """Counts each `<s>` and `</s>` found inside a sentence, so as to warn once per text."""

    def __init__(self) -> None:
        self.count, self.first = 0, ""

    def note(self, block: Block, sentences: Sentences) -> None:
        if sentences.stray_markers:
            self.first = self.first or block.location(sentences.first_stray_line)
            self.count += sentences.stray_markers

    def warn(self) -> None:
        if self.count:
            warn(
                f"{BEGIN} or {END} appeared inside a sentence and became {UNKNOWN} "
                f"({self.count:,} in all; the first in {self.first})"
            )
