"""The words that a model knows, and their ids."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from ngramkit.engine.arrays import Flags, Ids
from ngramkit.engine.lexicon import GrowingLexicon, Lexicon, look_up
from ngramkit.engine.padding import Sentences, pad
from ngramkit.engine.splitting import BREAK, NUL, split
from ngramkit.errors import NgramError, require, warn
from ngramkit.text.blocks import Block, block_of_tokens
from ngramkit.text.reading import FilePath, read_blocks
from ngramkit.text.tokenizers import BEGIN, END, UNKNOWN

MARKERS = f"{END}\0{UNKNOWN}\0{BEGIN}\0".encode()


class Vocabulary(Sequence[str]):
    """V: the words, then `</s>` and `<unk>`. A word's index is its id.

    `<s>` is never predicted, so it is not in V. Its id is the next one, `len(vocabulary)`.
    """

    def __init__(self, spellings: bytes) -> None:
        """`spellings` is every word and then the three markers, each ending in a NUL."""
        self.spellings = spellings
        self.begin = int(np.count_nonzero(np.frombuffer(spellings, np.uint8) == 0)) - 1
        self.end, self.unknown = self.begin - 2, self.begin - 1

    @staticmethod
    def of(words: Iterable[str]) -> "Vocabulary":
        """Repeats and markers among the words are passed over."""
        kept = [word for word in dict.fromkeys(words) if word not in (BEGIN, END, UNKNOWN, "")]
        return Vocabulary(block_of_tokens([[*kept, ""]]).data + MARKERS)

    @staticmethod
    def given(words: FilePath | Iterable[str], encoding: str = "utf-8") -> "Vocabulary":
        """From a file of one word a line, or any collection of words."""
        if isinstance(words, str) or not isinstance(words, Iterable):
            words = _read_words(words, encoding)
        vocabulary = Vocabulary.of(sorted(words) if isinstance(words, set | frozenset) else words)
        require(len(vocabulary) > 2, "the given vocabulary has no words")
        return vocabulary

    @cached_property
    def words(self) -> list[str]:
        """Every id's spelling, `<s>` included."""
        return self.spellings.decode().split("\0")[:-1]

    @cached_property
    def ids(self) -> dict[str, int]:
        return dict(zip(self.words, range(self.begin + 1), strict=True))

    @cached_property
    def lexicon(self) -> Lexicon:
        return GrowingLexicon(self.spellings).lexicon

    def encode(
        self, block: Block, *, bos: bool = True, eos: bool = True, keep_blank: bool = False
    ) -> Sentences:
        text, edges, line_ends = block.tokens()
        ids = look_up(self.lexicon, text, edges)
        return pad(ids, line_ends, self.end, bool(bos), bool(eos), keep_blank)

    def translate(self, spellings: bytes) -> Ids:
        """The id here of each word of another vocabulary, or -1."""
        text, edges, _ = split(spellings, NUL, BREAK)
        return look_up(self.lexicon, text, edges)

    def union(self, other: "Vocabulary") -> "Vocabulary":
        new = other.translate(self.spellings)
        lacking = np.ones(other.begin + 1, np.bool_)
        lacking[new[new >= 0]] = False
        return Vocabulary(
            self.spellings[: -len(MARKERS)] + select(other.spellings, lacking) + MARKERS
        )

    def subset(self, keep: Flags) -> "Vocabulary":
        """`keep` has a flag for every id, and is true for the markers."""
        return Vocabulary(select(self.spellings, keep))

    def refuse_spaces(self, format_name: str) -> None:
        if match := re.search(rb"\s", self.spellings):
            word = self.words[self.spellings.count(0, 0, match.start())]
            raise NgramError(f"{format_name} cannot hold the space in {word!r:.60}; save as .ngk")

    def __len__(self) -> int:
        return self.begin

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return self.words[:-1][index]
        return self.words[range(self.begin)[index]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.words[:-1])

    def __contains__(self, word: object) -> bool:
        return word in self.ids and word != BEGIN

    def index(self, word: str, *_: object) -> int:
        require(word in self, f"{word!r} is not in the vocabulary")
        return self.ids[word]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self.spellings == other.spellings

    def __hash__(self) -> int:
        return hash(self.spellings)

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.spellings,)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} words>"


def select(spellings: bytes, keep: Flags) -> bytes:
    """The spellings of the kept words."""
    letters = np.frombuffer(spellings, np.uint8)
    lengths = np.diff(np.flatnonzero(letters == 0), prepend=-1)
    return letters[np.repeat(keep, lengths)].tobytes()


class StrayMarkers:
    """Gathers the markers found in mid-line, to warn once for a whole text."""

    def __init__(self) -> None:
        self.count, self.first = 0, ""

    def note(self, block: Block, sentences: Sentences) -> None:
        if sentences.stray_markers:
            self.first = self.first or block.place(sentences.first_stray_line)
            self.count += sentences.stray_markers

    def warn(self) -> None:
        if self.count:
            warn(
                f"{BEGIN} or {END} stood inside a sentence and became {UNKNOWN} "
                f"({self.count:,} in all; the first in {self.first})"
            )


def _read_words(path: FilePath, encoding: str) -> Iterator[str]:
    for block in read_blocks(path, encoding):
        for index, line in enumerate(block.data.split(b"\n")):
            if len(words := line.split()) > 1:
                raise NgramError(
                    f"{block.place(index)}: a vocabulary has one word a line, but this line is "
                    f"{line.decode()!r:.60}; keep only the column of words"
                )
            yield from (word.decode() for word in words)
