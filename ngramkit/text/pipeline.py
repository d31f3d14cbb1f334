"""The one way for every text: source, inputs, documents or lines, and then sentences of tokens."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ngramkit.engine.workspace.workspace import IN_MEMORY, Workspace
from ngramkit.errors import NgramError, require, warn
from ngramkit.text import blocks
from ngramkit.text.blocks import Block, peek, without_marks
from ngramkit.text.documents import Documents
from ngramkit.text.file_blocks import check_text
from ngramkit.text.inputs import inputs, is_file
from ngramkit.text.items import is_table, item_documents, iterate
from ngramkit.text.records.interface import Records
from ngramkit.text.records.lines import Lines
from ngramkit.text.records.opening import open_records, warn_if_ids
from ngramkit.text.source import Source, Text
from ngramkit.text.tokenizers.tokenizer import Tokenizer

_LINE_BREAKS = tuple("\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029")  # Those of `str.splitlines`.


class Tokenized(list[Any]):
    """A text's tokenized blocks, kept so that the work is done once. It can be passed as a text."""


class Buffered(list[Any]):
    """The blocks of each of a text's inputs, kept so that it can be tokenized more than once."""

    @staticmethod
    def of(text: Text, encoding: str) -> Buffered:
        return Buffered(map(list, blocks_by_input(text, encoding)))


def tokenized_blocks(
    text: Text, tokenizer: Tokenizer, encoding: str, workspace: Workspace = IN_MEMORY
) -> Iterator[Block]:
    """A text as blocks with one sentence per line."""
    if isinstance(text, Tokenized):
        yield from text
        return
    for of_input in blocks_by_input(text, encoding):
        first, of_input = peek(of_input)
        if first and first.is_tokenized:
            tokenized: Iterator[Block] = map(tokenizer.respelled, of_input)
        else:
            tokenized = _measured(tokenizer.without_boilerplate(of_input), tokenizer, workspace)
        for number, block in enumerate(tokenized):
            if number == 0 and first and first.unit == "item":
                (_warn_if_whole_texts if first.is_tokenized else _warn_if_words)(block)
            yield block._replace(starts_source=number == 0)


def blocks_by_input(text: Text, encoding: str) -> Iterator[Iterator[Block]]:
    """The blocks of each file or iterable that makes up a text, not yet tokenized."""
    if isinstance(text, Buffered):
        yield from map(iter, text)
        return
    for source in inputs(Source.of(text, encoding)):
        yield _of_one_kind(file_blocks(source) if is_file(source.text) else _item_blocks(source))


def documents_of(text: Any, expected: str, *, eager: bool = False) -> Iterator[Documents]:
    """A text's documents, for the jobs that answer row by row. A plain file's line is one."""
    for source in document_inputs(text, expected):
        if is_file(source.text):
            yield from _record_documents(*open_records(source, eager=eager))
        else:
            yield from _item_documents(source, blocks.BLOCK_BYTES // 4)


def document_inputs(text: Any, expected: str) -> Iterator[Source]:
    """The files and iterables of such a text.

    A string is refused, saying what was `expected`, as it could be a document or a file's name.
    """
    require(
        not isinstance(text, str), f"{expected}, not a str; for a file, give a Path or a Source"
    )
    if isinstance(text, list | tuple) and text and isinstance(text[0], str):
        text = iter(text)  # Strings are documents here, even if they look like names of files.
    elif not (isinstance(text, Source) or is_file(text) or is_table(text)):
        iterate(text, expected)
    return inputs(Source.of(text))


def _record_documents(records: Records, batches: Iterable[Any]) -> Iterator[Documents]:
    are_lines = isinstance(records, Lines) and not records.source.ids
    first_row = 0
    for batch in batches:
        _, texts, ids, faults = records.parse(batch)
        if faults:
            raise NgramError(faults[0])
        if texts:
            yield Documents(texts, ids, records.source.text, first_row, records.unit, are_lines)
        first_row += len(texts)


def file_blocks(source: Source, *, eager: bool = False) -> Iterator[Block]:
    """One file's text, with at least one line for each of its rows."""
    yield from blocks_of_records(*open_records(source, eager=eager))


def blocks_of_records(records: Records, batches: Iterable[Any]) -> Iterator[Block]:
    """`file_blocks` for a file that is already open."""
    if not isinstance(records, Lines) or records.source.ids:
        yield from map(Documents.block, _record_documents(records, batches))
        return
    for block in batches:  # Plain lines need no parsing.
        check_text(block, records.source.codec)
        yield block._replace(data=without_marks(block.data))


def _item_documents(source: Source, size: int) -> Iterator[Documents]:
    first, batches = peek(item_documents(source, size))
    has_fields = is_table(source.text) or bool(first and first.unit == "record")
    are_lines = bool(first and not (source.ids or has_fields) and _are_lines_of_a_file(first.texts))
    return (batch._replace(are_lines=are_lines) for batch in batches)


def _item_blocks(source: Source) -> Iterator[Block]:
    for batch in _item_documents(source, blocks.BLOCK_BYTES):
        block = running_block(batch) if batch.are_lines else batch.block()
        if batch.first_row == 0 and not (source.ids or block.is_tokenized):
            warn_if_ids(block)
        yield block


def _of_one_kind(of_input: Iterable[Block]) -> Iterator[Block]:
    """Refuse a mix of strings and token lists. A block of only nulls is neither, and is skipped."""
    kinds = set()
    for block in of_input:
        if block.rows is None or len(block.data) >= len(block.rows):
            kinds.add(block.is_tokenized)
            mixed = f"{block.source} mixes strings with token lists; use one or the other"
            require(len(kinds) == 1, mixed)
            yield block


def _are_lines_of_a_file(items: Any) -> bool:
    """Whether each item is one line with its line end. The last may lack that."""
    if not all(isinstance(item, str) and "\n" not in item[:-1] for item in items):
        return False
    return all(item.endswith(_LINE_BREAKS) for item in items[:-1] or items)


def running_block(lines: Documents) -> Block:
    """The lines of a running text, which may still have their line ends."""
    texts = [line.rstrip("\r\n") if isinstance(line, str) else line for line in lines.texts]
    return lines._replace(texts=texts).block()._replace(rows=None, ids=None, unit="line")


def _measured(
    source: Iterator[Block], tokenizer: Tokenizer, workspace: Workspace
) -> Iterator[Block]:
    """Tokenize, and record in each block how many original characters were read for it."""
    characters = 0

    def measure(block: Block) -> Block:
        nonlocal characters
        characters += block.count_characters()
        return block

    for block in tokenizer.tokenize(map(measure, source), workspace):
        measured = block._replace(characters=characters)
        characters = 0
        yield measured


def _warn_if_words(block: Block) -> None:
    """Warn if each of a list's first items gave one token, as when a sentence has been split."""
    if len(block.data) < 10_000:
        lengths = np.diff(block.tokens().line_ends, prepend=0)
        if lengths.max() == 1 and lengths.sum() >= 3:
            warn(
                "each item of this list is a single word, and is being read as a sentence of its "
                "own; if they are one sentence's tokens, pass [tokens]"
            )


def _warn_if_whole_texts(block: Block) -> None:
    """Warn if each token list is one token with spaces in it, as a row of a table's values is."""
    if 0 not in block.data and b" " in block.data:
        warn(
            "each of these token lists is a single token, with its spaces; if they are a table's "
            "rows, pass its column of texts"
        )
