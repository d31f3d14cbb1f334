"""The outline of an ARPA file: its header, and which lines belong to which order."""

import re
from collections.abc import Iterator
from itertools import chain

from ngramkit.engine.lexing.line_parser import backslashes_before_digit_or_e
from ngramkit.engine.trie.trie import MAX_ORDER
from ngramkit.errors import NgramError, require
from ngramkit.text.blocks import Block

_DATA = re.compile(rb"^[ \t]*\\data\\[ \t]*$", re.MULTILINE)
_IRSTLM = re.compile(rb"^[ \t]*[iq]ARPA\b[ \t\d]*$", re.MULTILINE)
_COUNT = re.compile(rb"\s*ngram\s+(\d{1,18})\s*=\s*(\d{1,18})\s*")
_HEADING = re.compile(rb"\\(?:(\d{1,9})-grams:|end\\)[ \t]*$", re.MULTILINE)
_END = -1  # In place of an order, for the \end\ line.


class Outline:
    """Reads the header on construction. Iterating then gives each block of entries, with its order.

    `sizes` has the number of n-grams that the header declares for each order, and `size_locations`
    says where it does so.
    """

    def __init__(self, blocks: Iterator[Block], name: str) -> None:
        self.sizes: list[int] = []
        self.size_locations: list[str] = []
        self._pieces = _cut_at_headings(_after_preamble(blocks, name))
        for heading, block in self._pieces:
            if heading is not None:
                require(
                    self.sizes, f"{block.location(0)}: no 'ngram 1=COUNT' line came before this"
                )
                self._pieces = chain([(heading, block)], self._pieces)
                return
            for index, line in enumerate(block.data.split(b"\n")):
                if line.strip():
                    self._read_size(line, block.location(index))
        raise _cut_short(block)

    def _read_size(self, line: bytes, location: str) -> None:
        order, match = len(self.sizes) + 1, _COUNT.fullmatch(line)
        if not match or int(match[1]) != order:
            raise NgramError(f"{location}: expected 'ngram {order}=COUNT' or '\\1-grams:'")
        require(order <= MAX_ORDER, f"{location}: the order can be at most {MAX_ORDER}")
        self.sizes.append(int(match[2]))
        self.size_locations.append(location)

    def __iter__(self) -> Iterator[tuple[int, Block]]:
        order = 0
        for heading, block in self._pieces:
            if heading == _END:
                return
            if heading is not None:
                expected = order < heading <= len(self.sizes)
                require(
                    expected,
                    f"{block.location(0)}: the header has no place for {heading}-grams here",
                )
                order = heading
            yield order, block
        raise _cut_short(block)


def _after_preamble(blocks: Iterator[Block], name: str) -> Iterator[Block]:
    """The blocks from the end of the `\\data\\` line on."""
    for block in blocks:
        match = _DATA.search(block.data)
        require(
            not _IRSTLM.search(block.data, 0, match.start() if match else len(block.data)),
            f"{name} is in one of IRSTLM's own formats, whose numbers are not ARPA's; convert it "
            "with: compile-lm --text=yes IN OUT",
        )
        if match:
            return chain([_subblock(block, match.end(), len(block.data))], blocks)
    raise NgramError(
        f"{name} is not a model: it is not an .ngk file, and has no ARPA \\data\\ line"
    )


def _cut_at_headings(blocks: Iterator[Block]) -> Iterator[tuple[int | None, Block]]:
    """Cut blocks at section headings, such as `\\2-grams:`.

    Each piece comes with the order in the heading just before it, `_END` for `\\end\\`, or None if
    it does not follow a heading.
    """
    for block in blocks:
        data, heading, start = block.data, None, 0
        for position in backslashes_before_digit_or_e(data).tolist():
            match = _HEADING.match(data, position)
            if not match:
                continue
            line_start = data.rfind(b"\n", 0, position) + 1
            if not data[line_start:position].strip():
                yield heading, _subblock(block, start, position)
                heading = int(match[1]) if match[1] else _END
                start = match.end()
        yield heading, _subblock(block, start, len(data))


def _subblock(block: Block, start: int, stop: int) -> Block:
    """A byte range of a block, with its own line number."""
    first_line = block.first_line + block.data.count(b"\n", 0, start)
    return block._replace(data=block.data[start:stop], first_line=first_line)


def _cut_short(last: Block) -> NgramError:
    location = last.location(last.data.count(b"\n"))
    return NgramError(f"{location}: the file stops here with no \\end\\ line, so it is cut short")
