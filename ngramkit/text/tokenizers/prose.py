"""The tokenizer for running text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np

from ngramkit.engine.array_types import Flags, Integers
from ngramkit.engine.prose.words import token_lines
from ngramkit.engine.workspace.workspace import IN_MEMORY, Workspace
from ngramkit.errors import require
from ngramkit.text.blocks import Block, map_blocks, peek
from ngramkit.text.character_classes import code_points, text_of
from ngramkit.text.documents import split_documents
from ngramkit.text.languages import has_own_casing, language_code, lower_case
from ngramkit.text.tokenizers.gutenberg import books_of_documents, books_only
from ngramkit.text.tokenizers.sentence_ends import (
    OPENING,
    Passage,
    SentenceFinder,
    lines_are_sentences,
)
from ngramkit.text.tokenizers.tokenizer import MARKER_SPELLINGS, Tokenizer
from ngramkit.text.unicode_patterns import CHINESE_OR_JAPANESE, UNSPACED

# Typographic quotes, dashes and invisible characters, and their plain forms.
_REPLACEMENTS = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u00ab\u00bb", '"'),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\u00ad\u2060\ufeff", ""),
    **dict.fromkeys("\u200b\u00a0\u202f\u3000", " "),
    "\u2014": "--",
    "\u2026": "...",
}
_TO_REPLACE = re.compile(f"[{''.join(_REPLACEMENTS)}]")
# Text is cut into passages of at most this many characters. That bounds the memory used, and the
# time that Punkt spends in one regular expression, on which NLTK sets a limit.
PASSAGE = 1 << 18
_MARKERS = np.array(MARKER_SPELLINGS, "S8").view(np.uint8).reshape(-1, 8)
_TAIL = 4000  # A sentence boundary is first sought in this many characters at a passage's end.
# What version 2 of the word rules splits or lower-cases otherwise than version 1.
_CHANGED_WORD = re.compile(
    "i\u0307|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u1aaf\ua9e0-\uaadf]"
)


@dataclass(frozen=True, kw_only=True)
class Prose(Tokenizer):
    """A tokenizer for running text, such as a book.

    It joins hard-wrapped lines, splits sentences with Punkt, and normalises Unicode.

    Args:
        lowercase: Whether to put the text in lower case.
        keep_punctuation: Whether punctuation marks become tokens. Otherwise they are dropped.
        abbreviations: Words, beyond the built-in ones, whose full stop does not end a sentence.
        language: A two-letter code, such as `"de"`, for that language's abbreviations and lower
            case. By default the abbreviations are English.
        word_rules: The version of the rules for words. A saved model keeps the one that its
            vocabulary was made with.

    Examples:
        >>> import ngramkit as nk
        >>> counter = nk.NgramCounter(["Mr. Smith left. He ran."], 2, tokenizer=nk.Prose())
        >>> counter.sentences, counter["mr", "smith"]
        (2, 1)
    """

    name = "prose"
    finds_sentences = True

    lowercase: bool = True
    keep_punctuation: bool = False
    abbreviations: Sequence[str] = ()
    language: str | None = None
    word_rules: int = field(default=2, repr=False)

    def __post_init__(self) -> None:
        require(not isinstance(self.abbreviations, str), "abbreviations must be a list of words")
        words = tuple(sorted({word.lower().rstrip(".") for word in self.abbreviations}))
        object.__setattr__(self, "abbreviations", words)
        if self.language is not None:
            object.__setattr__(self, "language", language_code(self.language))
        require(self.word_rules in (1, 2), "these rules for words need a newer ngramkit")

    @staticmethod
    def word_rules_of(spellings: bytes) -> int:
        """The version to use for a file that names none: 1 only if its words depend on that."""
        return 1 if _CHANGED_WORD.search(spellings.decode(errors="replace")) else 2

    def __str__(self) -> str:
        return repr(self) if self.word_rules == 2 else f"an earlier version of {self!r}"

    def summary(self) -> dict[str, Any]:
        return {name: value for name, value in self.settings().items() if name != "word_rules"}

    def command_options(self) -> list[str]:
        options = super().command_options()
        if not self.lowercase:
            options.append("--keep-case")
        if self.keep_punctuation:
            options.append("--keep-punctuation")
        if self.language:
            options += ["--language", self.language]
        return options + [f"--abbreviation={word}" for word in self.abbreviations]

    def split(self, sentence: str) -> list[str]:
        """Split one sentence into tokens.

        Args:
            sentence: The text, which is treated as a single sentence.

        Returns:
            Its tokens.

        Examples:
            >>> import ngramkit as nk
            >>> nk.Prose(keep_punctuation=True).split("Don't go, Anne!")
            ["don't", 'go', ',', 'anne', '!']
        """
        line, _ = self._token_lines([_normalise(sentence)])
        return line.split(" ") if line else []

    def pack(self, sentences: Sequence[Any]) -> Block:
        if not all(isinstance(sentence, str) for sentence in sentences):
            return super().pack(sentences)
        lines, _ = self._token_lines(list(map(_normalise, sentences)))
        return Block(lines.encode())

    def without_boilerplate(self, blocks: Iterator[Block]) -> Iterator[Block]:
        return books_only(blocks)

    def tokenize(
        self, blocks: Iterable[Block], workspace: Workspace = IN_MEMORY
    ) -> Iterator[Block]:
        first, blocks = peek(blocks)
        if first is None:
            return
        if first.rows is None:  # The lines of one document.
            texts = (block.data.decode() + "\n" for block in blocks)
            passage_block = partial(self._passage_block, first._replace(data=b""))
            yield from workspace.map(passage_block, self._passages(texts))
        else:
            yield from map_blocks(self.by_document, blocks, workspace)

    def by_document(self, block: Block) -> Block:
        passages, rows = [], []
        for row, data in split_documents(books_of_documents(block)):
            is_one_short_line = len(data) <= PASSAGE and b"\n" not in data
            if is_one_short_line:
                found = [Passage(_normalise(data.decode()), by_line=False)]
            else:
                found = list(self._passages([data.decode()]))
            passages += found
            rows += [row] * len(found)
        sentences = self._finder.find(passages)
        return self._block_of(sentences.sentences(), np.array(rows)[sentences.passages], block)

    @property
    def _finder(self) -> SentenceFinder:
        return SentenceFinder(tuple(self.abbreviations), self.language)

    def _passage_block(self, origin: Block, passage: Passage) -> Block:
        """A passage's sentences. Each one's row is the line on which it starts."""
        found = self._finder.find([passage])
        rows = origin.first_line - 1 + passage.first_line + found.lines
        return self._block_of(found.sentences(), rows, origin)

    def _block_of(self, sentences: list[str], rows: Integers, origin: Block) -> Block:
        """The sentences that have tokens. If none has, one blank line, which needs a row too."""
        lines, has_tokens = self._token_lines(sentences)
        if not has_tokens.all():
            lines = "\n".join(filter(None, lines.split("\n")))
        rows = rows[has_tokens] if lines else np.array([origin.first_line - 1])
        return origin._replace(data=lines.encode(), rows=rows)

    def _token_lines(self, sentences: list[str]) -> tuple[str, Flags]:
        """A line for each sentence, with spaces between its tokens; and whether each has any."""
        is_current = self.word_rules > 1
        if self.lowercase:
            is_special = is_current and has_own_casing(self.language)
            sentences = [
                lower_case(sentence, self.language)
                if is_special or (is_current and not sentence.isascii())
                else sentence.lower()
                for sentence in sentences
            ]
        text, classes = code_points(
            "".join(sentences), UNSPACED if is_current else CHINESE_OR_JAPANESE
        )
        ends = np.fromiter(accumulate(map(len, sentences)), np.int64, len(sentences))
        lines, has_tokens = token_lines(text, ends, classes, _MARKERS, bool(self.keep_punctuation))
        return text_of(lines), has_tokens

    def _passages(self, texts: Iterable[str]) -> Iterator[Passage]:
        """Join and normalise the parts of a document, and cut it into passages.

        If no sentence ends within `PASSAGE` characters, the cut is after the last line or word.
        """
        texts = map(_normalise, texts)
        opening = ""
        for text in texts:
            opening += text
            if len(opening) >= OPENING:
                break
        by_line = "\n" in opening and lines_are_sentences(opening)
        last_start = self._finder.last_start
        rest, line = "", 0
        for text in chain([opening], texts):
            text = rest + text
            start = 0
            while len(text) - start > PASSAGE:
                window = text[start : start + PASSAGE]
                length = (
                    last_start(window, by_line, max(PASSAGE - _TAIL, 0))
                    or last_start(window, by_line, 0)
                    or window.rfind("\n") + 1
                    or window.rfind(" ") + 1
                    or PASSAGE
                )
                yield Passage(window[:length], by_line, line)
                line += window.count("\n", 0, length)
                start += length
            rest = text[start:]
        yield Passage(rest, by_line, line)


def looks_like_prose(block: Block, *, line_ends_too: bool = False) -> bool:
    """Whether sentences often end in mid-line, with their stops still attached.

    With `line_ends_too`, so does a text of one untokenized sentence per line.
    """
    sample = block.data[: 200_000 if line_ends_too else 20_000].decode(errors="ignore")
    closer, opener = "[\"'\u201d\u201c\u00ab\u00bb]?", "[\"'\u201c\u201e\u00ab\u00bb]?"
    space = r"\s+" if line_ends_too else " +"
    other_stops = "\u3002\u0964\u06d4\u0589\u1362"
    last_letters = r"[^\W\d_]" * (2 if line_ends_too else 4)  # So as not to count abbreviations.
    starts = re.findall(
        rf"{last_letters}[.!?]{closer}{space}{opener}(\w)|\S[{other_stops}]\s?\w", sample
    )
    breaks = sum(not letter.islower() and not letter.isdigit() for letter in starts)
    return breaks >= (2 if line_ends_too else 5) and breaks > len(sample.split()) / 200


def _normalise(text: str) -> str:
    if text.isascii():
        return text
    if "\n" in text:  # Most lines of many texts are ASCII, and need no work.
        return "\n".join(map(_normalise, text.split("\n")))
    return unicodedata.normalize(
        "NFC", _TO_REPLACE.sub(lambda match: _REPLACEMENTS[match[0]], text)
    )
