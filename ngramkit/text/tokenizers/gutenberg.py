"""Leaving out the header and the licence that Project Gutenberg puts around each book."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee

from ngramkit.text.blocks import Block
from ngramkit.text.documents import split_documents

_START = re.compile(rb"\*\*\* ?START OF.*GUTENBERG", re.IGNORECASE)
_END = re.compile(rb"\s*(\*\*\* ?END OF.*|End of (the )?Project )GUTENBERG", re.IGNORECASE)
_MAX_HEADER = 1 << 16  # Bytes.
# A header or a licence names Gutenberg more often than once in this many bytes. So a longer stretch
# outside the books is some other text, to which they were joined.
_MAX_UNNAMED = 3000


def books_only(blocks: Iterator[Block]) -> Iterator[Block]:
    """Blank out the headers and licences, if a document has a book's start line near its start."""
    opening: list[Block] = []
    for block in blocks:
        opening.append(block)
        if block.rows is not None or sum(len(each.data) for each in opening) > _MAX_HEADER:
            break
    blocks = chain(opening, blocks)
    if opening and opening[0].rows is not None:
        return map(books_of_documents, blocks)
    if not _has_header(b"\n".join(block.data[:_MAX_HEADER] for block in opening)):
        return blocks
    blocks, ahead = tee(blocks)
    kept = _kept_lines(line for block in ahead for line in block.data.split(b"\n"))
    return (
        block._replace(data=b"\n".join(islice(kept, block.data.count(b"\n") + 1)))
        for block in blocks
    )


def books_of_documents(block: Block) -> Block:
    """`books_only` for each document of one block."""
    if b"***" not in block.data:
        return block
    documents = [
        b"\n".join(_kept_lines(data.split(b"\n"))) if _has_header(data) else data
        for _, data in split_documents(block)
    ]
    return block._replace(data=b"\n".join(documents))


def _has_header(data: bytes) -> bool:
    return b"***" in data and _START.search(data, 0, _MAX_HEADER) is not None


def _kept_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Each line of a document, or a blank one in place of boilerplate."""
    in_book = start_is_wrapped = False
    undecided: list[bytes] = []  # Outside a book, the lines since Gutenberg was last named.
    unnamed_bytes = 0
    for line in lines:
        if in_book and not _END.match(line):
            yield b"" if start_is_wrapped and line.rstrip().endswith(b"***") else line
            start_is_wrapped = False
        elif b"gutenberg" in line.lower() and (
            unnamed_bytes <= _MAX_UNNAMED or b"project" in line.lower()
        ):
            yield from [b""] * (len(undecided) + 1)
            undecided, unnamed_bytes = [], 0
            in_book = bool(_START.search(line))
            start_is_wrapped = not line.rstrip().endswith(b"***")
        else:
            undecided.append(line)
            unnamed_bytes += len(line) + 1
            if unnamed_bytes > _MAX_UNNAMED:
                yield from undecided
                undecided = []
    yield from [b""] * len(undecided)
