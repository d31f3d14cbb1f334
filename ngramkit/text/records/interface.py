"""The interface of a file format for documents, and what the formats share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ngramkit.engine.array_types import Flags
from ngramkit.errors import NgramError, require
from ngramkit.system.output import replacing
from ngramkit.system.paths import File, FilePath
from ngramkit.text.file_blocks import NUL_FAULT, advice
from ngramkit.text.source import Sentence, Source

Columns = Mapping[str, NDArray[Any]]  # By name, a score or a label for each record.


class Parsed(NamedTuple):
    """A batch, divided into its good records, with their texts and ids, and its bad ones."""

    records: Any  # The good ones.
    texts: list[Sentence]
    ids: list[Any] | None
    faults: list[str]  # Each bad record's position, and what is wrong with it.


@dataclass(frozen=True)
class Records(ABC):
    """How to parse the batches of one file, and how to write them back with more fields.

    Batches are read and written in order, but may be parsed and annotated on any worker.

    Attributes:
        source: The options for reading. Its `text` is the file's name, and its `format` is set.
        added: The names of the fields that will be added, which no record may have already.
    """

    unit: ClassVar[str] = "record"

    source: Source
    added: tuple[str, ...]

    @abstractmethod
    def parse(self, batch: Any) -> Parsed:
        """Extract the text and the id of each record in a batch."""

    @abstractmethod
    def stored(self, records: Any, name: str) -> list[Any] | None:
        """Each record's value of a field that `annotate` once added, or None if any lacks it."""

    @abstractmethod
    def annotate(self, records: Any, keep: Flags, columns: Columns) -> Any:
        """The records to keep, with the columns added, ready to be written."""

    @contextmanager
    def writer(self, path: FilePath, inputs: Sequence[File]) -> Iterator[Callable[[Any], object]]:
        """Yields a function that writes what `annotate` returns for any of these inputs."""
        with replacing(path) as file:
            file.write(self.header())
            yield file.write

    def header(self) -> bytes:
        """What an output has before its records. Files can share an output if this is equal."""
        return b""

    def one_by_one(
        self,
        numbered: Iterable[tuple[int, bytes, Any]],
        read: Callable[[Any], tuple[Sentence, Any]],
    ) -> Parsed:
        """Parse each record separately, so as to tell the bad ones from the good.

        Each comes with its line number and its bytes. `read` gives its text and its id.
        """
        records, texts, ids, faults = [], [], [], []
        for number, data, record in numbered:
            try:
                if 0 in data:
                    raise NgramError(f"{NUL_FAULT}; {advice()}")
                data.decode()
                text, record_id = read(record)
            except UnicodeDecodeError:
                fault = f"not valid {self.source.codec}; {advice()}"
            except (ValueError, RecursionError) as error:
                fault = str(error)
            else:
                records.append(record)
                texts.append(text)
                ids.append(record_id)
                continue
            faults.append(f"{self.source.text}, line {number}: {fault}")
        return Parsed(records, texts, ids, faults)


def text_of(value: Any, errors: str) -> Sentence:
    """A field's value as a document: a string, a list of tokens, or "" for a null."""
    if isinstance(value, bytes):
        return value.decode(errors=errors)
    if isinstance(value, str):
        return value.encode(errors=errors).decode()  # JSON can hold half of a surrogate pair.
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        return [str(text_of(token, errors)) for token in value]
    is_null = value is None or (isinstance(value, float) and math.isnan(value))
    require(is_null, f"its text is {value!r:.40}, not a string")
    return ""


def printed(values: NDArray[Any], infinity: bytes = b"inf", quote: bytes = b"") -> list[bytes]:
    """A column's values as text. Scores are rounded to five decimals, and labels are quoted."""
    if not len(values):
        return []
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            values = values.round(5)
    as_json = msgspec.json.encode(values.tolist())
    return as_json[1:-1].replace(b"null", infinity).replace(b'"', quote).split(b",")
