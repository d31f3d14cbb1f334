"""Blocks: runs of whole lines in UTF-8, the unit in which text is read and passed around."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Integers
from ngramkit.engine.lexing.byte_counts import count_characters
from ngramkit.engine.lexing.token_edges import BREAK, NEWLINE, NUL, SPACE, Tokens, split
from ngramkit.engine.workspace.workspace import Workspace
from ngramkit.errors import NgramError, require

BLOCK_BYTES = 1 << 20
_BREAK = bytes([BREAK])


class Block(NamedTuple):
    """Some whole lines, how they are delimited, and where they came from."""

    data: bytes  # The last line has no line end.
    separator: int = SPACE  # The byte between tokens.
    line_end: int = NEWLINE  # The byte between lines.
    source: str = "the text"
    first_line: int = 1
    unit: str = "line"  # What `first_line` counts.
    # Characters of the original text read since the previous block. A tokenizer may read ahead, so
    # only the sum over a text's blocks is exact.
    characters: int = 0
    # For each line, its document's row in the source, from 0. None for the lines of a plain file.
    rows: Integers | None = None
    ids: Sequence[Any] | None = None  # The id of each row, from row `first_line - 1` on.
    starts_source: bool = False

    @property
    def is_tokenized(self) -> bool:
        return self.separator == NUL

    def tokens(self) -> Tokens:
        return split(self.data, self.separator, self.line_end)

    def lines(self) -> list[str]:
        return [line.decode() for line in self.data.split(bytes([self.line_end]))]

    def token_lists(self) -> list[list[str]]:
        """The tokens of each line."""
        lines = self.data.split(bytes([self.line_end]))
        separator = b"\0" if self.is_tokenized else None
        return [[token.decode() for token in line.split(separator) if token] for line in lines]

    def count_characters(self) -> int:
        return count_characters(self.data)

    def location(self, line: int) -> str:
        """For messages: where a line of this block, counted from 0, is in its source."""
        number = self.first_line + line if self.rows is None else self.rows[line] + 1
        return f"{self.source}, {self.unit} {number}"

    def line_rows(self) -> Integers:
        """The row of each line. In a plain file, that is the line's own number from 0."""
        if self.rows is not None:
            return self.rows
        first_row = self.first_line - 1
        return np.arange(first_row, first_row + self.data.count(self.line_end) + 1)

    def ids_of(self, rows: Integers) -> list[Any]:
        """The id of each of these rows, or None where there is none."""
        if self.ids is None:
            return [None] * len(rows)
        return [self.ids[index] for index in (rows - (self.first_line - 1)).tolist()]

    def with_contents_of(self, other: Block) -> Block:
        """Another block's text and delimiters, with this block's location in the source."""
        return self._replace(data=other.data, separator=other.separator, line_end=other.line_end)


def block_of_strings(sentences: Sequence[str]) -> Block:
    """One line per string, even if a string holds newlines."""
    return Block(_BREAK.join(map(str.encode, sentences)), SPACE, BREAK)


def block_of_tokens(sentences: Sequence[Sequence[str]]) -> Block:
    """One line per list of tokens, even if a token holds spaces."""
    try:
        data = _BREAK.join(map(str.encode, map("\0".join, sentences)))
    except TypeError:
        token = next(t for sentence in sentences for t in sentence if not isinstance(t, str))
        raise NgramError(f"tokens must be strings, but one is {token!r}") from None
    lengths = list(map(len, sentences))
    # A sentence has one separator fewer than it has tokens, unless it is empty.
    separators = sum(lengths) - len(lengths) + lengths.count(0)
    require(data.count(0) == separators, "a token holds a NUL character; remove it first")
    return Block(data, NUL, BREAK)


def joined_tokens(tokens: Sequence[str]) -> bytes:
    """The data of `block_of_tokens([tokens])`, in a fraction of its time."""
    try:
        data = "\0".join(tokens).encode()
    except TypeError:
        data = None
    if data is None or data.count(0) != len(tokens) - 1:
        return block_of_tokens([tokens]).data  # It names what is wrong, if anything is.
    return data


def without_marks(data: bytes) -> bytes:
    """Drop every byte-order mark. Looking for its first byte alone is far quicker."""
    return data.replace(codecs.BOM_UTF8, b"") if codecs.BOM_UTF8[0] in data else data


def peek[Item](items: Iterable[Item]) -> tuple[Item | None, Iterator[Item]]:
    """The first item, or None if there is none, and all the items with that one."""
    items = iter(items)
    first = next(items, None)
    return first, items if first is None else chain([first], items)


def map_blocks[Result](
    function: Callable[[Block], Result], blocks: Iterable[Block], workspace: Workspace
) -> Iterator[Result]:
    """Map in parallel, except over very long blocks that together would not fit in memory."""

    def is_long(block: Block) -> bool:
        size = len(block.data)
        return size > 3 * BLOCK_BYTES and not workspace.has_room(100 * workspace.threads * size)

    for long, run in groupby(blocks, is_long):
        mapper: Any = map if long else workspace.map
        yield from mapper(function, run)
