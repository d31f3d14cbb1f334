"""The sentences of CoNLL-U files with all their columns, for the jobs that need more than one."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from conllu.parser import DEFAULT_FIELDS

from ngramkit.errors import NgramError, require
from ngramkit.text.fields import find_column
from ngramkit.text.file_blocks import NUL_FAULT, advice
from ngramkit.text.inputs import inputs, is_file
from ngramkit.text.records.conllu import Conllu, SentenceLines, parse_sentence
from ngramkit.text.records.interface import Records
from ngramkit.text.records.opening import open_records
from ngramkit.text.source import Source

MISSING = "_"


class Tree(NamedTuple):
    """One sentence. Multiword tokens and empty nodes are among its lines, but are not words."""

    source: str
    id: str | None
    first_line: int
    lines: list[str]
    words: list[Any]  # By the names of the columns.
    word_lines: list[int]  # Each word's index in `lines`.

    def column(self, name: str) -> list[str]:
        return [word[name] or MISSING for word in self.words]

    def location(self, word: int) -> str:
        return f"{self.source}, line {self.first_line + self.word_lines[word]}"

    def with_column(self, name: str, values: list[str]) -> str:
        """The sentence as it was read, but with these values in one column."""
        lines, column = list(self.lines), DEFAULT_FIELDS.index(name)
        for index, value in zip(self.word_lines, values, strict=True):
            cells = lines[index].split("\t")
            cells[column] = value
            lines[index] = "\t".join(cells)
        return "\n".join(lines) + "\n\n"


def column_name(field: str | int) -> str:
    index = find_column(DEFAULT_FIELDS, field)
    if index is None:
        raise NgramError(f"CoNLL-U has no column {field!r}; choose {', '.join(DEFAULT_FIELDS)}")
    return str(DEFAULT_FIELDS[index])


def tag_column(field: str | int) -> str:
    name = column_name(field)
    require(name not in ("id", "form", "head"), f"CoNLL-U's {name} is not a column of tags")
    return name


def trees(text: Source) -> Iterator[Tree]:
    """The sentences of a CoNLL-U file, folder or pattern."""
    for source in inputs(text):
        require(is_file(source.text), "this needs CoNLL-U files")
        records, batches = open_records(source)
        yield from trees_in(records, batches)


def trees_in(records: Records, batches: Iterator[Any]) -> Iterator[Tree]:
    """`trees` for a file that is already open."""
    name = records.source.text
    require(isinstance(records, Conllu), f"{name} is not CoNLL-U; if it is, give --format conllu")
    for batch in batches:
        for sentence in batch:
            try:
                yield _tree(name, sentence, records.source.codec)
            except NgramError as error:
                raise NgramError(f"{name}, line {sentence.line}: {error}") from None


def _tree(name: str, sentence: SentenceLines, encoding: str) -> Tree:
    require(0 not in sentence.data, f"{NUL_FAULT}; {advice()}")
    try:
        lines = sentence.data.decode().split("\n")
    except UnicodeDecodeError:
        raise NgramError(f"not valid {encoding}; {advice()}") from None
    entries = parse_sentence(sentence.data)
    entry_lines = [index for index, line in enumerate(lines) if not line.lstrip().startswith("#")]
    require(
        all(lines[index].count("\t") >= len(DEFAULT_FIELDS) - 1 for index in entry_lines),
        "the columns of this sentence do not have tabs between them",
    )
    pairs = [pair for pair in zip(entries, entry_lines, strict=True) if type(pair[0]["id"]) is int]
    words, word_lines = [word for word, _ in pairs], [at for _, at in pairs]
    return Tree(name, entries.metadata.get("sent_id"), sentence.line, lines, words, word_lines)
