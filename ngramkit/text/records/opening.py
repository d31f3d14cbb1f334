"""Opening a file of documents: the one place where its format is chosen."""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from ngramkit.errors import require, warn
from ngramkit.system.format_names import Format, format_of
from ngramkit.system.paths import is_regular, name_of
from ngramkit.text.blocks import Block, peek
from ngramkit.text.file_blocks import blocks_of_chunks, encoding_of, file_chunks, normal_name
from ngramkit.text.records.interface import Records
from ngramkit.text.records.json_lines import JsonLines
from ngramkit.text.records.lines import Lines
from ngramkit.text.records.parquet import Parquet
from ngramkit.text.records.table import Table, find_first_row
from ngramkit.text.signatures import PARQUET, refuse_arpa, refuse_binary
from ngramkit.text.source import FORMATS, Source
lazy from ngramkit.text.records.conllu import Conllu, sentence_batches

_OPENING_BYTES = 1 << 15  # How much of a file its format and its header are told from.
_FORMAT_NAMES = {value: name for name, value in FORMATS.items()}
_JSON_OBJECT = re.compile(rb'\s*\{\s*"[^"\n]*"\s*:.*(\}[ \t]*(\n|\Z)|[^\n]{1000}\Z)')
_SCORED_LINES = re.compile(rb"(?:(?:\d+\.\d+|inf)(?:\t.*)?\n?)++")
_CONLLU_COMMENTS = re.compile(rb"(# [\w. ]+=.*\n?|# new(doc|par)\n?)++")
_TEXT_HEADER = re.compile(rb'(?i)(?=.*[,;\t])("?[\w.]*"?[,;\t])*"?text"?([,;\t]"?[\w.]*"?)*\n')
_CONLLU_WORD = re.compile(rb"\s*(#.*\n)*1(-\d+)?(\t[^\t\n]+){9}(\n|\Z)")


def open_records(
    source: Source, *, added: tuple[str, ...] | None = None, eager: bool = False
) -> tuple[Records, Iterator[Any]]:
    """One file's format, and its records in batches. Those of plain lines are blocks.

    If the records are to be written again, `added` has the names of their new fields. With `eager`,
    records from a pipe are passed on as they arrive.
    """
    file, name = source.text, name_of(source.text)
    _rewind_if_just_written(file)
    eager = eager and not is_regular(file)
    source = replace(source, text=name, encoding=encoding_of(file, source.codec))
    named = FORMATS[source.format] if source.format else format_of(name)
    is_rewritten, added = added is not None, added or ()

    start, chunks = peek(file_chunks(file, eager=eager))
    start = start or b""
    if named is Format.PARQUET or PARQUET.match(start):
        source = replace(source, format="parquet")
        return Parquet.open(source, added, file, chunks, whole=is_rewritten)
    refuse_binary(name, start)
    opening, blocks = _opening(blocks_of_chunks(chunks, name, source.codec, source.errors), eager)
    if not source.format:
        refuse_arpa(name, opening.data)
        if named not in FORMATS.values() or named is Format.TEXT:
            named = _format_by_content(opening, source, is_txt=named is Format.TEXT)
        is_scored = _SCORED_LINES.fullmatch(opening.data.strip())
        if named is Format.TEXT and not source.ids and not (is_scored and is_rewritten):
            warn_if_ids(opening)

    if named is Format.TEXT and isinstance(source.ids, str):  # Only ids=True takes a first word.
        source = replace(source, ids=False)
    assert named
    source = replace(source, format=_FORMAT_NAMES[named])
    match named:
        case Format.JSON_LINES:
            return JsonLines(source, added), blocks
        case Format.CSV | Format.TSV:
            is_plain_utf8 = normal_name(source.codec) == "utf-8"
            has_mark = start.startswith(codecs.BOM_UTF8) or not is_plain_utf8
            return Table.open(source, added, named, opening, blocks, has_mark)
        case Format.CONLLU:
            return Conllu(source, added), sentence_batches(blocks)
    return Lines(source, added), blocks


def warn_if_ids(block: Block) -> None:
    """Warn if lines start with scores, or with tokens that never repeat and look like ids."""
    if b"\t" in block.data[:100] and _SCORED_LINES.fullmatch(
        block.data[:_OPENING_BYTES].rpartition(b"\n")[0]
    ):
        warn(
            f"the lines of {block.source} start with scores, as filter writes them, and those are "
            "read as words; --ids leaves out the first column"
        )
        return
    lines = [line.split(None, 1) for line in block.data[:_OPENING_BYTES].split(b"\n")]
    firsts = [words[0] for words in lines if len(words) == 2]
    if len(firsts) < 2 or 2 * len(firsts) < sum(map(bool, lines)) or len(set(firsts)) < len(firsts):
        return
    if len(firsts) >= 200 or all(re.search(rb"\d", first) for first in firsts):
        example = firsts[0].decode(errors="replace")
        warn(
            f"the lines of {block.source} seem to start with ids, such as {example!r:.60}, which "
            "are read as words; if so, give --ids (Source(..., ids=True) in Python)"
        )


def _opening(blocks: Iterator[Block], eager: bool) -> tuple[Block, Iterator[Block]]:
    """A file's first lines as one block, and all of its blocks."""
    first_blocks: list[Block] = []
    size = 0
    for block in blocks:
        first_blocks.append(block)
        size += len(block.data) + 1
        # A pipe's first lines are enough, unless they are only the comments before a sentence.
        if size >= _OPENING_BYTES or (eager and not _CONLLU_COMMENTS.fullmatch(block.data)):
            break
    data = b"\n".join(block.data[:_OPENING_BYTES] for block in first_blocks)
    if len(data) >= _OPENING_BYTES and b"\n" in data:
        data = data.rpartition(b"\n")[0]  # The last line may be cut short.
    opening = first_blocks[0]._replace(data=data) if first_blocks else Block(b"")
    return opening, chain(first_blocks, blocks)


def _format_by_content(opening: Block, source: Source, *, is_txt: bool) -> Format:
    """The format of a file whose name gives none. A .txt file is lines, unless a field is given."""
    found = Format.TEXT
    if _JSON_OBJECT.match(opening.data):
        found = Format.JSON_LINES
    elif _CONLLU_WORD.match(opening.data):
        found = Format.CONLLU
    elif header := _TEXT_HEADER.match(opening.data + b"\n"):
        found = Format.TSV if b"\t" in header[0] else Format.CSV

    if source.field is None:
        if is_txt and found is not Format.TEXT:
            warn(
                f"{opening.source} is read as plain lines, as its name says, though it seems to "
                f"have fields; consider --format {_FORMAT_NAMES[found]}"
            )
            return Format.TEXT
        return found
    if found is not Format.TEXT:
        return found
    if re.search(rb'^\s*\{\s*"', opening.data, re.MULTILINE):  # Its first record is a bad one.
        return Format.JSON_LINES
    if find_first_row(opening, source.field, Format.TSV):
        return Format.TSV
    if opening.data.strip():
        warn(f"{opening.source} has no field {source.field!r}, so it is read as plain lines")
    return Format.TEXT


def _rewind_if_just_written(file: Any) -> None:
    """A temporary file is often passed at its end, straight after it has been written."""
    if isinstance(file, str | os.PathLike):
        return
    require(
        file.readable(), f"{name_of(file)} is open only for writing; flush it, and pass its name"
    )
    if not (file.writable() and is_regular(file)):
        return
    try:
        position = file.tell()
    except OSError:  # A text file that is being iterated over.
        return
    file.seek(0 if file.seek(0, os.SEEK_END) == position else position)
