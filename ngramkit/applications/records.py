"""Files of documents, a batch at a time: plain lines, JSON Lines and Parquet."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ngramkit.engine.arrays import Flags, Floats
from ngramkit.errors import NgramError, require
from ngramkit.extras import optional
from ngramkit.formats.atomic import format_suffix, replacing
from ngramkit.text.blocks import Block
from ngramkit.text.reading import File, FilePath, name_of, open_file, read_blocks

_JSON_SUFFIXES = ".jsonl", ".ndjson", ".json"


class Parsed(NamedTuple):
    records: Any  # The good ones.
    texts: list[str]
    faults: list[str]  # Each bad record's position, and what is wrong with it.


@dataclass(frozen=True)
class Records(ABC):
    """A format. Batches are read and written in turn, and parsed and annotated on any worker."""

    encoding: str
    field: str
    added: tuple[str, ...]

    @abstractmethod
    def read(self, file: File) -> Iterator[Any]: ...

    @abstractmethod
    def parse(self, batch: Any) -> Parsed: ...

    @abstractmethod
    def annotate(self, records: Any, keep: Flags, scores: Mapping[str, Floats]) -> Any: ...

    @abstractmethod
    def writer(self, path: FilePath) -> Any: ...


def choose_records(
    files: Sequence[File], output: FilePath, field: str | None, added: Sequence[str], encoding: str
) -> Records:
    """By the names' endings. A `field` makes any other name JSON Lines."""

    def kind(file: File) -> Any:
        suffix = format_suffix(name_of(file))
        return Parquet if suffix == ".parquet" else JsonLines if suffix in _JSON_SUFFIXES else None

    kinds = {kind(file) or (JsonLines if field else Lines) for file in files}
    require(len(kinds) == 1, "give one or more inputs, all in the same format")
    (chosen,) = kinds
    require(field not in added, f"{field!r} is a field to be added; give those a --prefix")
    require(
        kind(output) in (None, chosen),
        f"{output} would be written in the input's format, which its name does not say",
    )
    return chosen(encoding, field or "text", tuple(added))


class Lines(Records):
    """Each line is a document. Its scores go before it, each with a tab."""

    def read(self, file: File) -> Iterator[Block]:
        return read_blocks(file, self.encoding, checked=False)

    def parse(self, batch: Block) -> Parsed:
        lines = batch.data.split(b"\n")
        if batch.first_line == 1 and format_suffix(batch.source) != ".txt":
            is_json = re.fullmatch(rb'\s*\{\s*"[^"]*"\s*:.*\}\s*', lines[0])
            require(not is_json, f"{batch.source} looks like JSON Lines; name the text's --field")
        try:
            return Parsed(lines, batch.data.decode().split("\n"), [])
        except UnicodeDecodeError:
            return _one_by_one(batch, enumerate(lines), bytes.decode)

    def annotate(self, records: list[bytes], keep: Flags, scores: Mapping[str, Floats]) -> bytes:
        columns = [_printed(values[keep], b"inf") for values in scores.values()]
        rows = zip(*columns, compress(records, keep.tolist()), strict=False)
        return b"\n".join([*map(b"\t".join, rows), b""])

    @contextmanager
    def writer(self, path: FilePath) -> Iterator[Callable[[bytes], object]]:
        with replacing(path) as file:
            yield file.write


class JsonLines(Lines):
    """Scores are spliced into each line, so the rest of it stays byte for byte."""

    def parse(self, batch: Block) -> Parsed:
        lines = list(map(bytes.rstrip, batch.data.split(b"\n")))
        records, decode = list(filter(None, lines)), _decoder(self.field, self.added).decode
        try:
            return Parsed(records, [decode(line).text for line in records], [])
        except (msgspec.MsgspecError, UnicodeError, RecursionError):
            # This slower way also takes the NaN that Python writes.
            return _one_by_one(batch, compress(enumerate(lines), lines), self._text)

    def annotate(self, records: list[bytes], keep: Flags, scores: Mapping[str, Floats]) -> bytes:
        kept = [line[:-1] for line in compress(records, keep.tolist())]
        names = "".join(f", {json.dumps(name).replace('%', '%%')}: %s" for name in scores)
        columns = [_printed(values[keep], b"null") for values in scores.values()]
        return b"".join(map(f"%s{names}}}\n".encode().__mod__, zip(kept, *columns, strict=False)))

    def _text(self, line: bytes) -> str:
        if not isinstance(record := json.loads(line.decode()), dict):
            raise NgramError("not a JSON object")
        _check_fields(list(record), self.field, self.added)
        if not isinstance(text := record[self.field], str):
            raise NgramError(f"{self.field!r} is {json.dumps(text):.40}, not a string")
        return text.encode().decode()  # Refuses half of a surrogate pair.


def _one_by_one(
    batch: Block, lines: Iterable[tuple[int, bytes]], text_of: Callable[[bytes], str]
) -> Parsed:
    parsed = Parsed([], [], [])
    for number, line in lines:
        try:
            parsed.texts.append(text_of(line))
            parsed.records.append(line)
        except UnicodeDecodeError:
            parsed.faults.append(f"{batch.place(number)}: not valid UTF-8 (see --encoding)")
        except json.JSONDecodeError as error:
            parsed.faults.append(f"{batch.place(number)}: not a line of JSON ({error.msg})")
        except (ValueError, RecursionError) as error:
            parsed.faults.append(f"{batch.place(number)}: {error}")
    return parsed


class _Rows(NamedTuple):
    table: Any
    source: str
    first: int


class Parquet(Records):
    def read(self, file: File) -> Iterator[_Rows]:
        arrow, name, first = optional("pyarrow", "parquet"), name_of(file), 1
        with open_file(file) as opened:
            try:
                reader = optional("pyarrow.parquet", "parquet").ParquetFile(
                    opened, buffer_size=1 << 20, pre_buffer=False
                )
                _check_fields(reader.schema_arrow.names, self.field, self.added)
                yield _Rows(arrow.RecordBatch.from_pylist([], reader.schema_arrow), name, first)
                for table in reader.iter_batches(4096):
                    yield _Rows(table, name, first)
                    first += len(table)
            except (arrow.ArrowException, NgramError) as error:
                raise NgramError(f"{name}: {error}") from None

    def parse(self, batch: _Rows) -> Parsed:
        values = batch.table[self.field].to_pylist()
        good = [isinstance(value, str) for value in values]
        faults = [
            f"{batch.source}, row {batch.first + n}: {self.field!r} is {value!r:.40}, not a string"
            for n, value in enumerate(values)
            if not good[n]
        ]
        return Parsed(
            _rows_kept(batch.table, np.array(good, np.bool_)), list(compress(values, good)), faults
        )

    def annotate(self, records: Any, keep: Flags, scores: Mapping[str, Floats]) -> Any:
        for name, values in scores.items():
            records = records.append_column(name, optional("pyarrow", "parquet").array(values))
        return _rows_kept(records, keep)

    @contextmanager
    def writer(self, path: FilePath) -> Iterator[Callable[[Any], None]]:
        writers: list[Any] = []

        def write(table: Any) -> None:
            if not writers:
                parquet = optional("pyarrow.parquet", "parquet")
                writers.append(stack.enter_context(parquet.ParquetWriter(file, table.schema)))
            require(table.schema.equals(writers[0].schema), "the inputs' columns differ")
            if len(table):
                writers[0].write_batch(table)

        with replacing(path) as file, ExitStack() as stack:
            yield write


def _rows_kept(table: Any, keep: Flags) -> Any:
    """By slices, as Arrow's own filter lacks some types of column."""
    runs = np.flatnonzero(np.diff(keep, prepend=False, append=False)).reshape(-1, 2).tolist()
    parts = [table[start:stop] for start, stop in runs or [[0, 0]]]
    return optional("pyarrow", "parquet").concat_batches(parts)


def _check_fields(fields: list[str], field: str, added: Sequence[str]) -> None:
    require(field in fields, f"there is no field {field!r}; choose --field from {fields!r:.100}")
    for name in added:
        require(name not in fields, f"it already has {name!r}; give the new field a --prefix")


@cache
def _decoder(field: str, added: tuple[str, ...]) -> Any:
    """It passes over other fields. Those to be added have a type that no JSON value has."""
    absent = [(f"new{n}", _Never, msgspec.field(default=None, name=a)) for n, a in enumerate(added)]
    fields: Any = [("text", str, msgspec.field(name=field)), *absent]
    return msgspec.json.Decoder(msgspec.defstruct("Record", fields, gc=False))


class _Never:
    pass


def _printed(values: Floats, infinity: bytes) -> list[bytes]:
    with np.errstate(over="ignore"):
        printed = msgspec.json.encode(values.round(5).tolist())
    return printed[1:-1].replace(b"null", infinity).split(b",")
