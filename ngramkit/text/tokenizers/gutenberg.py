"""Leaving out the header and the licence that Project Gutenberg puts around each book."""

import re
from collections.abc import Iterator
from itertools import chain

from ngramkit.errors import warn
from ngramkit.text.blocks import Block
from ngramkit.text.documents import split_documents

# The start line is sometimes wrapped, so that its closing stars are on the next line.
_START = re.compile(rb"\*\*\* ?START OF.*GUTENBERG(.*\*\*\*|.*\n.*\*\*\*|.*)", re.IGNORECASE)
_END = re.compile(
    rb"(End of (the )?Project Gutenberg.*(\n.+)?\s+)?\*\*\* ?END OF.*GUTENBERG", re.IGNORECASE
)
_MAX_BOILERPLATE = 1 << 16  # Bytes. A header or a licence is shorter.


def books_only(blocks: Iterator[Block]) -> Iterator[Block]:
    """Blank out all but the books, if a document starts with such a header."""
    opening: list[Block] = []
    for block in blocks:
        opening.append(block)
        if block.rows is not None or sum(len(each.data) for each in opening) > _MAX_BOILERPLATE:
            break
    blocks = chain(opening, blocks)
    if opening and opening[0].rows is not None:
        return map(books_of_documents, blocks)
    if not _has_header(b"\n".join(block.data[:_MAX_BOILERPLATE] for block in opening)):
        return blocks
    books = _Books()
    return (block._replace(data=books.kept(block.data, block.source)) for block in blocks)


def books_of_documents(block: Block) -> Block:
    """`books_only` for each document of one block."""
    if b"***" not in block.data:
        return block
    documents = [
        _Books().kept(data, block.source) if _has_header(data) else data
        for _, data in split_documents(block)
    ]
    return block._replace(data=b"\n".join(documents))


def _has_header(data: bytes) -> bool:
    return b"***" in data and _START.search(data, 0, _MAX_BOILERPLATE) is not None


class _Books:
    """Follows the start and end lines through the pieces of one document, which may join books."""

    def __init__(self) -> None:
        self._in_book = False
        self._skipped = 0  # Bytes since the last book.

    def kept(self, data: bytes, source: str) -> bytes:
        parts = []
        while data:
            if self._in_book:
                end = _END.search(data) if b"***" in data else None
                length = end.start() if end else len(data)
                parts.append(data[:length])
                self._in_book, self._skipped = not end, 0
            else:
                start = _START.search(data)
                length = start.end() if start else len(data)
                parts.append(b"\n" * data.count(b"\n", 0, length))
                if self._skipped <= _MAX_BOILERPLATE < self._skipped + length:
                    warn(
                        f"{source} has more than a licence after the *** END of a Project "
                        "Gutenberg book, and that is left out; give it as a file of its own"
                    )
                self._in_book, self._skipped = bool(start), self._skipped + length
            data = data[length:]
        return b"".join(parts)
