"""CSV and TSV, as spreadsheets and scripts save them."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

from ngramkit.engine.array_types import Flags
from ngramkit.errors import NgramError, require, warn
from ngramkit.system.format_names import Format
from ngramkit.text.blocks import Block
from ngramkit.text.fields import column_number, find_column, id_path, require_new, text_path
from ngramkit.text.file_blocks import check_text
from ngramkit.text.records.interface import Columns, Parsed, Records, printed
from ngramkit.text.records.table_rows import Row, RowReader
from ngramkit.text.source import Source

_DELIMITERS = {Format.CSV: ",;\t|", Format.TSV: "\t,;|"}  # The likeliest first.
_NO_DELIMITER = "\x1f"  # For a single column, whose commas need not have been quoted.
_OPENING_ROWS = 20  # The header is among this many rows. Those above it are a title.


@dataclass(frozen=True)
class Table(Records):
    """Scores are added as the last columns."""

    unit = "row"

    delimiter: str
    names: tuple[str, ...]  # The header's cells, or else the columns' numbers.
    has_header: bool
    text_column: int
    id_column: int | None
    has_mark: bool  # Whether to write a byte-order mark, without which Excel misreads UTF-8.

    @staticmethod
    def open(
        source: Source,
        added: tuple[str, ...],
        named: Format,
        opening: Block,
        blocks: Iterator[Block],
        has_mark: bool,
    ) -> tuple[Table, Iterator[list[Row]]]:
        """Find the header in the `opening`. `blocks` is the whole file, from its start."""
        delimiter, first = find_first_row(opening, source.field, named) or _no_header(
            opening, named
        )
        is_named = column_number(source.field) is None
        has_header = is_named or _looks_like_header(opening, delimiter, source)
        numbers = map(str, range(1, len(first.cells) + 1))
        names = tuple(first.cells if has_header else numbers)
        columns = dict.fromkeys(names)
        try:
            if is_named or find_column(names, source.field or "") is None:
                text_path(columns, source)  # For its error.
            require_new(columns, added)
            id_at = id_path(columns, source)
        except NgramError as error:
            check_text(opening, source.codec)
            advice = "; give a column's number if there is no header, or use --format lines"
            is_missing = "no field" in str(error)
            raise NgramError(f"{source.text}: {error}{advice if is_missing else ''}") from None
        text_column = find_column(names, source.field or "text") or 0
        id_column = names.index(id_at[0]) if id_at else None
        if id_column is None and source.ids and text_column > 0 and not has_header:
            id_column = 0
        table = Table(source, added, delimiter, names, has_header, text_column, id_column, has_mark)

        def is_data(row: Row) -> bool:
            # Files that were joined repeat their header.
            repeats_header = has_header and len(names) > 1 and row.cells == first.cells
            return row.line >= first.line + has_header and not repeats_header

        # With one column, a blank line is a row with an empty cell.
        batches = RowReader(blocks, delimiter).batches(with_blank=delimiter == _NO_DELIMITER)
        return table, (list(filter(is_data, batch)) for batch in batches)

    def parse(self, batch: list[Row]) -> Parsed:
        if self._are_all_good(batch):
            texts: list[Any] = [row.cells[self.text_column] for row in batch]
            at = self.id_column
            return Parsed(
                batch, texts, None if at is None else [row.cells[at].strip() for row in batch], []
            )
        numbered = ((row.line, row.raw.encode(errors="surrogateescape"), row) for row in batch)
        return self.one_by_one(numbered, self._read)

    def stored(self, records: list[Row], name: str) -> list[Any] | None:
        column = find_column(self.names, name)
        if column is None:
            return None
        # A spreadsheet may have saved them again with decimal commas.
        return [_cell(row, column).replace(",", ".") or None for row in records]

    def annotate(self, records: list[Row], keep: Flags, columns: Columns) -> bytes:
        width = len(self.names)
        lines = [
            row.raw
            if 1 < len(row.cells) == width
            else self._line([_cell(row, n) for n in range(width)])
            for row in compress(records, keep.tolist())
        ]
        cells = [printed(values[keep]) for values in columns.values()]
        rows = zip(map(str.encode, lines), *cells, strict=True)
        return b"\n".join([*map(self._output_delimiter.encode().join, rows), b""])

    def header(self) -> bytes:
        mark = codecs.BOM_UTF8 if self.has_mark else b""
        line = self._line([*self.names, *self.added]) + "\n" if self.has_header else ""
        return mark + line.encode(errors="replace")

    @property
    def _output_delimiter(self) -> str:
        if self.delimiter != _NO_DELIMITER:
            return self.delimiter
        return "\t" if self.source.format == "tsv" else ","

    def _line(self, cells: list[str]) -> str:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=self._output_delimiter, lineterminator="\n").writerow(cells)
        return buffer.getvalue().removesuffix("\n")

    def _are_all_good(self, batch: list[Row]) -> bool:
        width = len(self.names)
        if any(len(row.cells) != width or row.fault for row in batch):
            return False
        try:
            return 0 not in "".join([row.raw for row in batch]).encode()
        except UnicodeEncodeError:
            return False

    def _read(self, row: Row) -> tuple[str, str | None]:
        require(not row.fault, row.fault)
        if len(row.cells) > len(self.names) and "".join(row.cells[len(self.names) :]).strip():
            raise NgramError(
                f"it has {len(row.cells)} cells for {len(self.names)} columns; a cell that holds "
                f"{self.delimiter!r} must be in double quotes"
            )
        row_id = None if self.id_column is None else _cell(row, self.id_column).strip()
        return _cell(row, self.text_column), row_id


def find_first_row(
    opening: Block, field: str | int | None, named: Format
) -> tuple[str, Row] | None:
    """The delimiter and the first row of a table that has this field, or None if none has."""
    number = column_number(field)
    candidates: list[tuple[float, str, Row]] = []
    for delimiter in _DELIMITERS[named]:
        rows = _opening_rows(opening, delimiter)
        if number:
            widths = Counter(len(row.cells) for row in rows if len(row.cells) >= max(number, 2))
            # A delimiter gives most rows the same number of cells.
            for width, count in widths.most_common(1):
                if 2 * count > len(rows):
                    first = next(row for row in rows if len(row.cells) == width)
                    # A tie goes against the comma, which texts and numbers are full of.
                    candidates.append((-count + (delimiter == ",") / 2, delimiter, first))
        elif header := _header(rows, field or "text"):
            is_one_column = len(header.cells) == 1
            candidates.append((header.line, _NO_DELIMITER if is_one_column else delimiter, header))
    if candidates:
        _, delimiter, row = min(candidates, key=lambda candidate: candidate[0])
        return delimiter, row
    return None


def _header(rows: list[Row], field: str | int) -> Row | None:
    """The row that names the field. Any rows above must be a title, with text only at the left."""
    for row in rows:
        if find_column(row.cells, field) is not None:
            return row if row is rows[0] or len(row.cells) > 1 else None
        if "".join(row.cells[1:]).strip() and not row.raw.startswith("sep="):
            break
    return None


def _no_header(opening: Block, named: Format) -> tuple[str, Row]:
    """The best guess at a delimiter and a first row, for a table that seems to lack the field."""
    one_column = _opening_rows(opening, _NO_DELIMITER) or [Row(1, "text", ["text"])]
    return find_first_row(opening, 2, named) or (_NO_DELIMITER, one_column[0])


def _looks_like_header(opening: Block, delimiter: str, source: Source) -> bool:
    """Whether the first row calls the column `text`, or is names above numbers or longer texts."""
    column = (column_number(source.field) or 1) - 1
    first, *others = _opening_rows(opening, delimiter) or [Row(1, "", [])]
    if _cell(first, column).strip().casefold() == "text":
        return True
    if not others or any(re.match(r"\s*[-+]?\d", cell) for cell in first.cells):
        return False
    above_numbers = any(
        all(re.fullmatch(r"\s*[-+]?[\d.,]+\s*", _cell(row, at)) for row in others)
        for at in range(len(first.cells))
    )
    are_names = all(re.fullmatch(r"([^\W\d]+\d?)?", cell.strip()) for cell in first.cells)
    above_texts = 2 * sum(len(_cell(row, column).split()) > 1 for row in others) > len(others)
    if above_numbers or (are_names and above_texts):
        warn(f"{source.text}: its first row, {first.raw!r:.60}, is taken to be a header")
        return True
    return False


def _opening_rows(opening: Block, delimiter: str) -> list[Row]:
    return list(chain.from_iterable(RowReader([opening], delimiter).batches()))[:_OPENING_ROWS]


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""
