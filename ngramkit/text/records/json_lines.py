"""JSON Lines: one JSON object per line."""

import json
from contextlib import suppress
from functools import lru_cache
from itertools import compress
from operator import attrgetter
from typing import Any

import msgspec

from ngramkit.engine.array_types import Flags
from ngramkit.errors import NgramError
from ngramkit.text.blocks import Block
from ngramkit.text.fields import FieldPath, id_path, require_new, text_path, value_at
from ngramkit.text.records.interface import Columns, Parsed, Records, printed, text_of
from ngramkit.text.source import Sentence


class JsonLines(Records):
    """Scores are spliced into each line, so the rest of it stays byte for byte."""

    def parse(self, batch: Block) -> Parsed:
        lines = list(map(bytes.rstrip, batch.data.split(b"\n")))
        with suppress(msgspec.MsgspecError, ValueError, KeyError, TypeError, RecursionError):
            return self._all_alike(list(filter(None, lines)))
        # The slow path also accepts NaN, which Python's json module writes.
        numbered = enumerate(lines, batch.first_line)
        return self.one_by_one(((n, line, line) for n, line in numbered if line), self._read)

    def stored(self, records: list[bytes], name: str) -> list[Any] | None:
        try:
            return [json.loads(line)[name] for line in records]
        except KeyError:
            return None

    def annotate(self, records: list[bytes], keep: Flags, columns: Columns) -> bytes:
        # Each record loses its closing brace, and the template puts it back after the scores.
        kept = [line[:-1] for line in compress(records, keep.tolist())]
        names = "".join(f", {json.dumps(name).replace('%', '%%')}: %s" for name in columns)
        cells = [printed(values[keep], b"null", b'"') for values in columns.values()]
        template = f"%s{names}}}\n".encode()
        return b"".join(map(template.__mod__, zip(kept, *cells, strict=True)))

    def _all_alike(self, records: list[bytes]) -> Parsed:
        """The fast path, for good records that have their fields where the first one has."""
        if not records:
            return Parsed([], [], None, [])
        first = _json_object(records[0])
        text_at, id_at = text_path(first, self.source), id_path(first, self.source) or ("id",)
        decoded = list(map(_decoder(text_at, id_at, self.added).decode, records))
        texts = list(map(attrgetter(".".join(["text"] * len(text_at))), decoded))
        if None in texts:
            texts = [text or "" for text in texts]
        ids = list(map(attrgetter("id"), decoded))
        if len(id_at) > 1:
            ids = [value_at(outer, id_at[1:]) for outer in ids]
        return Parsed(records, texts, ids, [])

    def _read(self, line: bytes) -> tuple[Sentence, Any]:
        record = _json_object(line)
        require_new(record, self.added)
        text = text_of(value_at(record, text_path(record, self.source)), self.source.errors)
        return text, value_at(record, id_path(record, self.source))


def _json_object(line: bytes) -> dict[str, Any]:
    advice = "; JSON Lines has one whole object per line, as jq -c '.[]' makes of an array"
    try:
        record = json.loads(line.decode())
    except json.JSONDecodeError as error:
        is_indented_json = line.strip() in (b"[", b"{", b"[{")
        cause = advice if is_indented_json else f" ({error.msg})"
        raise NgramError(f"not a line of JSON{cause}") from None
    if not isinstance(record, dict):
        raise NgramError(f"not a JSON object{advice}")
    return record


@lru_cache(16)
def _decoder(text_at: FieldPath, id_at: FieldPath, added: tuple[str, ...]) -> Any:
    """A JSON decoder that extracts the text and the id, and skips the other fields.

    The fields to be added get a type that no JSON value has, so a record that has one fails.
    """
    text_type: Any = str | list[str] | None
    for key in reversed(text_at[1:]):
        text_type = msgspec.defstruct("Inner", [("text", text_type, msgspec.field(name=key))])
    fields: list[Any] = [
        ("text", text_type, msgspec.field(name=text_at[0])),
        ("id", Any, msgspec.field(default=None, name=id_at[0])),
    ]
    for number, name in enumerate(added):
        fields.append((f"new{number}", _Never, msgspec.field(default=None, name=name)))
    return msgspec.json.Decoder(msgspec.defstruct("Record", fields, gc=False))


class _Never:
    """A type that no JSON value decodes to."""
