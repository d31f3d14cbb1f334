"""Parquet files of documents, a batch of rows at a time."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np

from ngramkit.engine.array_types import Flags, Integers
from ngramkit.errors import NgramError, require
from ngramkit.system.extras import optional
from ngramkit.system.output import is_terminal, replacing
from ngramkit.system.paths import (
    File,
    FilePath,
    first_bytes,
    is_regular,
    is_web_address,
    name_of,
    open_file,
)
from ngramkit.text import blocks
from ngramkit.text.blocks import peek
from ngramkit.text.fields import FieldPath, id_path, require_new, text_path, value_at
from ngramkit.text.records.interface import Columns, Parsed, Records, text_of
from ngramkit.text.signatures import PARQUET
from ngramkit.text.source import Source

_MAX_BATCH_ROWS = 8192


class _RangeIndex(NamedTuple):
    """A pandas `RangeIndex`. The defaults are those of pandas's own default index."""

    name: Any = None
    start: int = 0
    step: int = 1


class _Rows(NamedTuple):
    """Some rows, their numbers in the file from 0, and the index that pandas gives that file."""

    table: Any
    numbers: Integers
    range_index: _RangeIndex | None

    def kept(self, keep: Flags) -> _Rows:
        """Filter rows by joining slices, because Arrow's own filter lacks some column types."""
        changes = np.flatnonzero(np.diff(keep, prepend=False, append=False))
        runs = changes.reshape(-1, 2).tolist()
        parts = [self.table[start:stop] for start, stop in runs or [[0, 0]]]
        table = parts[0] if len(parts) == 1 else _arrow().concat_batches(parts)
        return _Rows(table, self.numbers[keep], self.range_index)


@dataclass(frozen=True)
class Parquet(Records):
    """Scores are added as the last columns."""

    unit = "row"

    text_at: FieldPath
    id_at: FieldPath | None
    compression: str  # That of the text's column.

    @staticmethod
    def open(
        source: Source, added: tuple[str, ...], file: File, chunks: Iterator[bytes], whole: bool
    ) -> tuple[Parquet, Iterator[_Rows]]:
        """`chunks` are the file's bytes. Unless `whole`, only the text and the id are read."""

        def read() -> Iterator[tuple[Parquet, _Rows]]:
            with _seekable(file, chunks) as opened, _reader(opened, source.text) as reader:
                schema, index = reader.schema_arrow, _range_index(reader)
                fields = _nested_names(schema)
                require_new(fields, added)
                text_at, id_at = text_path(fields, source), id_path(fields, source)
                parquet = Parquet(source, added, text_at, id_at, _compression(reader, text_at))
                # An empty batch gives an output its columns.
                empty = _arrow().RecordBatch.from_pylist([], schema)
                yield parquet, _Rows(empty, np.arange(0), index)
                columns = None if whole else list({text_at[0], (id_at or text_at)[0]})
                first_row = 0
                for table in reader.iter_batches(_batch_rows(reader), columns=columns):
                    yield parquet, _Rows(table, first_row + np.arange(len(table)), index)
                    first_row += len(table)

        first, pairs = peek(read())
        assert first
        return first[0], (rows for _, rows in pairs)

    def parse(self, batch: _Rows) -> Parsed:
        values = _values(batch.table, self.text_at)
        ids = self.id_at and _values(batch.table, self.id_at)
        if set(map(type, values)) <= {str}:
            return Parsed(batch, values, ids or None, [])
        texts, faults = [], []
        good = np.ones(len(values), np.bool_)
        for row, value in enumerate(values):
            try:
                texts.append(text_of(value, self.source.errors))
            except ValueError as error:
                good[row] = False
                cause = "not valid UTF-8 (see --encoding-errors)" if type(value) is bytes else error
                faults.append(f"{self.source.text}, row {batch.numbers[row] + 1}: {cause}")
        good_ids = [ids[row] for row in np.flatnonzero(good)] if ids else None
        return Parsed(batch.kept(good), texts, good_ids, faults)

    def stored(self, records: _Rows, name: str) -> list[Any] | None:
        return _values(records.table, (name,)) if name in records.table.schema.names else None

    def annotate(self, records: _Rows, keep: Flags, columns: Columns) -> _Rows:
        table = records.table
        for name, values in columns.items():
            table = table.append_column(name, _arrow().array(values))
        return records._replace(table=table).kept(keep)

    @contextmanager
    def writer(self, path: FilePath, inputs: Sequence[File]) -> Iterator[Callable[[Any], object]]:
        require(not is_terminal(path), "Parquet is not text for a terminal; name an --output")
        # pandas saves an index such as 101, 102, ... as a range, which is wrong once a row is
        # dropped. If any input has such an index, it is written out as a column instead.
        indexes = set()
        for each in filter(_has_random_access, inputs):
            with open_file(each) as opened, _reader(opened, name_of(each)) as reader:
                indexes.add(_range_index(reader))
        writers: list[Any] = []

        def write(rows: _Rows) -> None:
            indexes.add(rows.range_index)
            table = rows.table
            if rows.range_index and indexes - {None, _RangeIndex()}:
                table = _with_index(table, rows.range_index, rows.numbers)
            if not writers:
                parquet = optional("pyarrow.parquet", "parquet")
                writer = parquet.ParquetWriter(file, table.schema, compression=self.compression)
                writers.append(stack.enter_context(writer))
            if not table.schema.equals(writers[0].schema):
                table = _with_schema(table, writers[0].schema)
            if len(table):
                writers[0].write_batch(table)

        with replacing(path) as file, ExitStack() as stack:
            yield write


def _arrow() -> Any:
    return optional("pyarrow", "parquet")


def _has_random_access(file: File) -> bool:
    """Whether it is a named file that is not compressed, a pipe or a download."""
    is_stored = isinstance(file, str | os.PathLike) and is_regular(file)
    return is_stored and not is_web_address(file) and bool(PARQUET.match(first_bytes(file)))  # type: ignore[arg-type]


@contextmanager
def _seekable(file: File, chunks: Iterator[bytes]) -> Iterator[IO[bytes]]:
    """The file itself or, as Parquet is read from its end, a temporary copy of it."""
    if _has_random_access(file):
        with open_file(file) as opened:
            yield opened
        return
    with TemporaryFile() as copy:
        copy.writelines(chunks)
        yield copy


@contextmanager
def _reader(file: IO[bytes], name: str) -> Iterator[Any]:
    parquet = optional("pyarrow.parquet", "parquet")
    try:
        yield parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except (_arrow().ArrowException, OSError, NgramError) as error:
        raise NgramError(f"{name}: {error}") from None


def _with_schema(table: Any, schema: Any) -> Any:
    """A shard in which a column has only nulls gives that column no type."""
    ours = {f"{field.name} ({field.type})" for field in table.schema if str(field.type) != "null"}
    differing = sorted(ours - {f"{field.name} ({field.type})" for field in schema})
    require(
        table.schema.names == schema.names and not differing,
        f"the inputs' columns differ: {', '.join(differing or table.schema.names):.200} in a later "
        "one; use --output-dir",
    )
    return table.cast(schema)


def _nested_names(fields: Any) -> dict[str, Any]:
    """A schema in the shape of a record, for finding fields in."""
    is_struct = _arrow().types.is_struct
    return {field.name: is_struct(field.type) and _nested_names(field.type) for field in fields}


def _batch_rows(reader: Any) -> int:
    """How many rows make about a block, in the row group that has the longest."""
    groups = map(reader.metadata.row_group, range(reader.num_row_groups))
    row_bytes = max((group.total_byte_size / max(group.num_rows, 1) for group in groups), default=1)
    return int(np.clip(blocks.BLOCK_BYTES / max(row_bytes, 1), 1, _MAX_BATCH_ROWS))


def _compression(reader: Any, text_at: FieldPath) -> str:
    codec = "SNAPPY"
    if reader.num_row_groups:
        group = reader.metadata.row_group(0)
        for column in map(group.column, range(group.num_columns)):
            if column.path_in_schema == ".".join(text_at):
                codec = column.compression
    # Arrow's writer has other names for two codecs than its reader reports.
    return codec.replace("UNCOMPRESSED", "NONE").replace("_RAW", "")


def _values(table: Any, path: FieldPath) -> list[Any]:
    column = table[path[0]]
    try:
        values: list[Any] = column.to_pylist()
    except UnicodeDecodeError:
        return list(map(_text_or_bytes, column))
    return [value_at(value, path[1:]) for value in values] if path[1:] else values


def _range_index(reader: Any) -> _RangeIndex | None:
    """The index that pandas would give the rows, unless a column holds it."""
    saved = (reader.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    if any(isinstance(index, str) for index in saved):
        return None
    for index in saved:
        # Other tools drop rows and leave the range as it was, and pandas then ignores it.
        if len(range(index["start"], index["stop"], index["step"])) == reader.metadata.num_rows:
            return _RangeIndex(index["name"], index["start"], index["step"])
    return _RangeIndex()


def _with_index(table: Any, index: _RangeIndex, row_numbers: Integers) -> Any:
    """The table with its range index stored as a column, as pandas saves any other index."""
    schema = table.schema
    is_free = isinstance(index.name, str) and index.name not in schema.names
    field = index.name if is_free else "__index_level_0__"
    types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    pandas_metadata = (schema.pandas_metadata or {"columns": []}) | {"index_columns": [field]}
    pandas_metadata["columns"].append({"name": index.name, "field_name": field, **types})
    ids = index.start + index.step * row_numbers.astype(np.int64)
    table = table.append_column(field, _arrow().array(ids))
    return table.replace_schema_metadata(
        (schema.metadata or {}) | {b"pandas": json.dumps(pandas_metadata)}
    )


def _text_or_bytes(cell: Any) -> Any:
    """A cell's value, or its raw bytes if it is not valid UTF-8."""
    try:
        return cell.as_py()
    except UnicodeDecodeError as error:
        return error.object
