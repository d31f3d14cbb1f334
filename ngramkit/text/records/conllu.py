"""CoNLL-U, the format of Universal Dependencies: a word per line, and a blank line per sentence."""

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any, NamedTuple

import conllu
from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELD_PARSERS, DEFAULT_FIELDS, parse_token_and_metadata

from ngramkit.engine.array_types import Flags
from ngramkit.errors import NgramError, require
from ngramkit.text.blocks import Block
from ngramkit.text.fields import find_column, id_path, require_new, text_path
from ngramkit.text.records.interface import Columns, Parsed, Records, printed

# Every column but the word's number stays a string.
_AS_STRINGS: Any = {name: None for name in DEFAULT_FIELD_PARSERS if name != "id"}


class SentenceLines(NamedTuple):
    line: int  # The number of its first line.
    data: bytes


class Conllu(Records):
    """A sentence is a document, whose text is one column's values with spaces between.

    Scores are added as comments.
    """

    unit = "sentence"

    def parse(self, batch: list[SentenceLines]) -> Parsed:
        return self.one_by_one(((line, data, data) for line, data in batch), self._read)

    def stored(self, records: list[bytes], name: str) -> list[Any] | None:
        values = [parse_sentence(record).metadata.get(name) for record in records]
        return None if None in values else values

    def annotate(self, records: list[bytes], keep: Flags, columns: Columns) -> bytes:
        cells = [printed(values[keep]) for values in columns.values()]
        sentences = []
        for record, *values in zip(compress(records, keep.tolist()), *cells, strict=True):
            lines = record.split(b"\n")
            comment_count = sum(line.startswith(b"#") for line in lines)
            pairs = zip(columns, values, strict=True)
            lines[comment_count:comment_count] = [b"# %s = %s" % (n.encode(), v) for n, v in pairs]
            sentences.append(b"\n".join(lines) + b"\n\n")
        return b"".join(sentences)

    def _read(self, record: bytes) -> tuple[str, str | None]:
        sentence = parse_sentence(record)
        comments = sentence.metadata
        require_new(comments, self.added)
        id_path(dict(comments), self.source)  # For its error, if a named comment is missing.
        sentence_id = comments.get(
            self.source.ids if isinstance(self.source.ids, str) else "sent_id"
        )
        column = find_column(DEFAULT_FIELDS, self.source.field or "form")
        words = [word for word in sentence if isinstance(word["id"], int)]
        if column is not None:
            return " ".join(str(word[DEFAULT_FIELDS[column]]) for word in words), sentence_id
        (name,) = text_path(dict.fromkeys(DEFAULT_FIELDS) | dict(comments), self.source)[:1]
        return comments[name] or "", sentence_id


def parse_sentence(record: bytes) -> conllu.TokenList:
    try:
        sentence = parse_token_and_metadata(record.decode(), field_parsers=_AS_STRINGS)
    except ParseException as error:
        raise NgramError(f"this sentence is not CoNLL-U: {error}") from None
    require(
        all(len(word) == len(DEFAULT_FIELDS) for word in sentence),
        "a line of this sentence has fewer than CoNLL-U's ten columns, with tabs between",
    )
    return sentence


def sentence_batches(blocks: Iterable[Block]) -> Iterator[list[SentenceLines]]:
    """The lines of each sentence, about a block at a time."""
    lines: list[bytes] = []
    first_line = 0
    for block in blocks:
        batch = []
        for number, line in enumerate(block.data.split(b"\n"), block.first_line):
            is_blank = not line.strip()
            # Where files were joined, a sentence may start with no blank line before it.
            restarts = line.startswith((b"#", b"1\t")) and lines and _is_word(lines[-1])
            if lines and (is_blank or restarts):
                batch.append(SentenceLines(first_line, b"\n".join(lines)))
                lines = []
            if not is_blank:
                first_line = first_line if lines else number
                lines.append(line)
        require(
            len(lines) < 1_000_000,
            f"{block.source}, line {first_line}: this sentence never ends; is it CoNLL-U?",
        )
        yield batch
    if lines:
        yield [SentenceLines(first_line, b"\n".join(lines))]


def _is_word(line: bytes) -> bool:
    return line.partition(b"\t")[0].isdigit()
