"""Splitting the lines of a CSV or TSV file into rows of cells."""

import importlib.util
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import count, repeat
from typing import Any, NamedTuple

from ngramkit.text.blocks import Block

MAX_CELL = 1 << 24  # Characters. Without a limit, one unclosed quote would swallow a whole file.


class Row(NamedTuple):
    line: int  # The number of its first line.
    raw: str  # As the file has it. Invalid bytes are held as surrogates.
    cells: list[str]
    fault: str = ""


class RowReader:
    """Reads rows from blocks of lines. A quoted cell may run over lines, and so over blocks."""

    def __init__(self, blocks: Iterable[Block], delimiter: str) -> None:
        self._blocks = iter(blocks)
        self._delimiter = delimiter
        self._is_csv = delimiter in ",;"  # People type a space after those, and always quote.
        self._lines: deque[str] = deque()
        self._line_number = 1
        self._width = 0  # The number of cells in the last row.

    def batches(self, *, with_blank: bool = False) -> Iterator[list[Row]]:
        """The rows, about a block at a time. Blank lines are skipped, unless `with_blank`."""
        while self._has_line():
            batch = self._a_row_per_line()
            last_line = self._line_number + len(self._lines) - 1
            while self._line_number <= last_line:
                row = self._next_row()
                self._line_number += 1 + row.raw.count("\n")
                batch.append(row)
                self._width = len(row.cells) if row.raw.strip(" ") else self._width
            yield batch if with_blank else [row for row in batch if row.raw.strip(" ")]

    def _a_row_per_line(self) -> list[Row]:
        """The fast path: all the waiting lines, if each is a whole row, or else none."""
        try:
            cells = list(self._reader(self._lines))
        except _own_csv().Error:
            return []
        if len(cells) < len(self._lines):
            return []
        rows = map(Row._make, zip(count(self._line_number), self._lines, cells, repeat("")))
        batch = list(rows)
        self._line_number += len(cells)
        self._lines.clear()
        self._width = len(cells[-1]) or self._width
        return batch

    def _reader(self, lines: Iterable[str]) -> Any:
        return _own_csv().reader(
            lines, delimiter=self._delimiter, skipinitialspace=self._is_csv, strict=True
        )

    def _has_line(self) -> bool:
        if not self._lines and (block := next(self._blocks, None)):
            self._lines.extend(block.data.decode(errors="surrogateescape").split("\n"))
        return bool(self._lines)

    def _next_row(self) -> Row:
        line = self._lines.popleft()
        unquoted = Row(self._line_number, line, line.split(self._delimiter))
        if '"' not in line:
            return unquoted
        lines = [line]

        def continued() -> Iterator[str]:
            yield line + "\n"
            while self._has_line() and not self._quotes_are_text(lines):
                lines.append(self._lines.popleft())
                yield lines[-1] + "\n"

        try:
            cells = next(self._reader(continued()))
            return Row(self._line_number, "\n".join(lines), cells)
        except _own_csv().Error as error:
            self._lines.extendleft(reversed(lines[1:]))
            if len(unquoted.cells) == self._width and (len(lines) == 1 or not self._is_csv):
                return unquoted  # Its writer did not quote cells, so the quotes are text.
            return unquoted._replace(fault=f"a quoted cell does not end properly ({error})")

    def _quotes_are_text(self, lines: list[str]) -> bool:
        """Whether a line with an unclosed quote and the next one are both whole rows.

        Many TSV files have no quoting, and a cell that does run on hardly ever holds a tab.
        """
        if self._is_csv or self._width < 2 or len(lines) > 1:
            return False
        if self._lines[0].count('"') % 2 and re.search(r'"(\t|\Z)', self._lines[0]):
            return False  # The next line closes it.
        return all(
            line.count(self._delimiter) + 1 == self._width for line in (*lines, self._lines[0])
        )


@cache
def _own_csv() -> Any:
    """A separate instance of Python's CSV parser, so that its limit on a cell is not the host's."""
    specification: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    module.field_size_limit(MAX_CELL)
    return module
