"""Plain lines, each of which is a document and may start with its id."""

import re
from contextlib import suppress
from itertools import compress
from typing import Any

from ngramkit.engine.array_types import Flags
from ngramkit.text.blocks import Block
from ngramkit.text.documents import split_ids
from ngramkit.text.records.interface import Columns, Parsed, Records, printed

_SCORE = rb"(-?\d+\.\d+|-?[\d.]+e[-+]?\d+|inf)\t"  # As `printed` writes one.
_BUCKET = rb"(?:(?:head|middle|tail|\d+)\t)?"  # It comes first if it was added later.


class Lines(Records):
    """A line's scores are written before it, each followed by a tab."""

    unit = "line"

    def parse(self, batch: Block) -> Parsed:
        parsed = self._decoded(batch)
        if not self.source.ids:
            return parsed._replace(ids=None)
        texts: Any = parsed.texts
        texts, ids = split_ids(texts)
        return parsed._replace(texts=texts, ids=ids)

    def stored(self, records: list[bytes], name: str) -> list[Any] | None:
        position = 1 if name.endswith("perplexity") else 2  # The columns have no names.
        found = list(map(re.compile(_BUCKET + _SCORE * position).match, records))
        return [match[position] for match in found if match] if all(found) else None

    def annotate(self, records: list[bytes], keep: Flags, columns: Columns) -> bytes:
        cells = [printed(values[keep]) for values in columns.values()]
        rows = zip(*cells, compress(records, keep.tolist()), strict=True)
        return b"\n".join([*map(b"\t".join, rows), b""])

    def _decoded(self, batch: Block) -> Parsed:
        lines = batch.data.split(b"\n")
        if 0 not in batch.data:
            with suppress(UnicodeDecodeError):
                texts: list[Any] = batch.data.decode().split("\n")
                return Parsed(lines, texts, None, [])
        numbered = ((number, line, line) for number, line in enumerate(lines, batch.first_line))
        return self.one_by_one(numbered, lambda line: (line.decode(), None))
