"""The tokenizer for running text."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.workspace.workspace import IN_MEMORY, Workspace
from ngramkit.errors import require
from ngramkit.text.blocks import Block, peek
from ngramkit.text.documents import split_documents
from ngramkit.text.languages import language_code, lower_case
from ngramkit.text.tokenizers.gutenberg import books_of_documents, books_only
from ngramkit.text.tokenizers.sentence_ends import OPENING, SentenceFinder, lines_are_sentences
from ngramkit.text.tokenizers.tokenizer import MARKER, Tokenizer
from ngramkit.text.unicode_patterns import CHINESE_OR_JAPANESE, UNSPACED, unicode_pattern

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
_MAX_SERIAL_PASSAGES = 32  # Worker processes are started only for a text longer than this many.
_TAIL = 4000  # A sentence boundary is first sought in this many characters at a passage's end.
# What version 2 of the word rules splits or lower-cases otherwise than version 1.
_CHANGED_WORD = re.compile(
    "i\u0307|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u1aaf\ua9e0-\uaadf]"
)


class _Passage(NamedTuple):
    """A part of one document, which starts and ends between sentences."""

    text: str
    first_line: int  # In the document, from 0.
    finder: SentenceFinder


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
        return self._words(_normalise(sentence))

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
            jobs: Iterator[Any] = self._passages(texts)
            work: Any = partial(self._passage_block, first._replace(data=b""))
            serial_jobs = _MAX_SERIAL_PASSAGES
        else:
            jobs, work, serial_jobs = blocks, self.by_document, _MAX_SERIAL_PASSAGES // 4
        first_jobs = list(islice(jobs, serial_jobs + 1))
        mapper: Any = map
        if workspace.client:
            mapper = workspace.map
        elif len(first_jobs) > serial_jobs and workspace.processes > 1:
            mapper = partial(_in_processes, workspace.processes)
        yield from mapper(work, chain(first_jobs, jobs))

    def by_document(self, block: Block) -> Block:
        sentences, rows = [], []
        for row, data in split_documents(books_of_documents(block)):
            for passage in self._passages([data.decode()]):
                found = [sentence for sentence, _ in self._sentences(passage)]
                sentences += found
                rows += [row] * len(found)
        return _block_of(sentences, rows, block)

    def _passage_block(self, origin: Block, passage: _Passage) -> Block:
        """A passage's sentences. Each one's row is the line on which it starts."""
        found = list(self._sentences(passage))
        rows = [origin.first_line - 1 + line for _, line in found]
        return _block_of([sentence for sentence, _ in found], rows, origin)

    def _sentences(self, passage: _Passage) -> Iterator[tuple[str, int]]:
        """Each sentence that has tokens, with spaces between them, and the line it starts on."""
        text, line, finder = passage
        previous_start = 0
        for start, stop in finder.spans(text):
            line += text.count("\n", previous_start, start)
            previous_start = start
            if words := self._words(text[start:stop]):
                yield " ".join(words), line

    def _words(self, sentence: str) -> list[str]:
        if self.lowercase:
            is_current = self.word_rules > 1
            sentence = lower_case(sentence, self.language) if is_current else sentence.lower()
        pattern = _token_pattern(self.keep_punctuation, sentence.isascii(), self.word_rules)
        return pattern.findall(sentence)  # type: ignore[no-any-return]

    def _passages(self, texts: Iterable[str]) -> Iterator[_Passage]:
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
        finder = SentenceFinder(tuple(self.abbreviations), self.language, by_line)
        rest, line = "", 0
        for text in chain([opening], texts):
            text = rest + text
            start = 0
            while len(text) - start > PASSAGE:
                window = text[start : start + PASSAGE]
                length = (
                    finder.last_start(window, max(PASSAGE - _TAIL, 0))
                    or finder.last_start(window, 0)
                    or window.rfind("\n") + 1
                    or window.rfind(" ") + 1
                    or PASSAGE
                )
                yield _Passage(window[:length], line, finder)
                line += window.count("\n", 0, length)
                start += length
            rest = text[start:]
        yield _Passage(rest, line, finder)


def _block_of(sentences: list[str], rows: list[int], origin: Block) -> Block:
    """A block with no sentences has one blank line, which needs a row too."""
    line_rows = np.array(rows or [origin.first_line - 1])
    return origin._replace(data="\n".join(sentences).encode(), rows=line_rows)


def _in_processes(
    count: int, function: Callable[[Any], Any], items: Iterable[Any]
) -> Iterator[Any]:
    """`map` over `count` processes. Punkt holds the GIL, so threads would not help."""
    from joblib import Parallel, delayed

    pool = Parallel(count, return_as="generator", batch_size=1)
    yield from pool(map(delayed(function), items))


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
    return unicodedata.normalize(
        "NFC", _TO_REPLACE.sub(lambda match: _REPLACEMENTS[match[0]], text)
    )


@cache
def _token_pattern(keep_punctuation: bool, is_ascii: bool, word_rules: int) -> Any:
    """The pattern of one token. For ASCII, `re` finds the same as `regex` in half the time."""
    # Scripts that put no spaces between words get one token per character.
    unspaced = UNSPACED if word_rules > 1 else CHINESE_OR_JAPANESE
    letter = "[a-zA-Z0-9]" if is_ascii else rf"[[\p{{L}}\p{{N}}\p{{M}}\u200c\u200d]--{unspaced}]"
    start = "" if is_ascii else r"(?=[\p{L}\p{N}])"  # Emoji have marks and joiners too.
    word = rf"{start}{letter}+(?:(?:['-]|(?<=\d)[.,](?=\d)){letter}+)*"
    alternatives = [word, MARKER.pattern[1:-1]]  # The marker pattern without its parentheses.
    if not is_ascii:
        alternatives.append(unspaced + r"\p{M}*")
    if keep_punctuation:
        alternatives.append(r"\.{3}|--|\S")
    pattern = "|".join(alternatives)
    return re.compile(pattern) if is_ascii else unicode_pattern(pattern)
