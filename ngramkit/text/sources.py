"""Everything that users may call a text, turned into blocks."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from glob import glob
from itertools import chain, islice
from typing import IO, Any

from ngramkit.engine.workspace import IN_MEMORY, Workspace
from ngramkit.errors import NgramError, require
from ngramkit.text import blocks
from ngramkit.text.blocks import Block, block_of_tokens
from ngramkit.text.reading import FilePath, expand, is_url, name_of, read_blocks
from ngramkit.text.tokenizers import Tokenizer

Sentence = str | Sequence[str]
Text = FilePath | IO[Any] | Iterable[os.PathLike[str] | IO[Any]] | Iterable[Sentence]

_BINARY = io.RawIOBase | io.BufferedIOBase


class Tokenized(list[Any]):
    """A text's blocks, kept so that it is read and tokenized only once. It serves as a text."""


def tokenized_blocks(
    text: Text, tokenizer: Tokenizer, encoding: str, workspace: Workspace = IN_MEMORY
) -> Iterator[Block]:
    """A text's sentences, a line each."""
    if isinstance(text, Tokenized):
        yield from text
        return
    for source in sources(text, encoding):
        first = list(islice(source, 1))
        if first and first[0].is_tokenized:
            yield from map(tokenizer.respelled, chain(first, source))
        else:
            yield from _measured(chain(first, source), tokenizer, workspace)


def _measured(
    source: Iterator[Block], tokenizer: Tokenizer, workspace: Workspace
) -> Iterator[Block]:
    characters = 0

    def measure(block: Block) -> Block:
        nonlocal characters
        characters += block.count_characters()
        return block

    for block in tokenizer.tokenize(map(measure, source), workspace):
        block, characters = block._replace(characters=characters), 0
        yield block


def sources(text: Any, encoding: str) -> Iterator[Iterator[Block]]:
    """The blocks of each file or iterable that makes up a text."""
    if (
        isinstance(text, str)
        and not os.path.exists(text)
        and len(text.split()) > 1
        and not (is_url(text) or glob(text))
    ):
        advice = "No such file (to pass text itself, put it in a list)"
        raise FileNotFoundError(2, advice, text if len(text) < 200 else text[:200] + "...")
    if isinstance(text, str | os.PathLike | _BINARY):
        yield from (read_blocks(file, encoding) for file in expand(text))  # type: ignore[arg-type]
        return
    items = iterate(text, "a text is a path, an open file, or an iterable of lines or token lists")
    if isinstance(text, list | tuple) and text:
        names = all(isinstance(item, str) and os.path.isfile(item) for item in text)
        require(not names, "these strings all name files; to read them, pass pathlib.Path objects")
    first = list(islice(items, 1))
    if first and isinstance(first[0], os.PathLike | io.IOBase):
        for file in chain(first, items):
            yield from sources(file, encoding)
    else:
        yield _item_blocks(chain(first, items), name_of(text))


def iterate(items: Any, expected: str) -> Iterator[Any]:
    """Refuse the iterables that would quietly yield something else: letters, keys, column names."""
    misleading = isinstance(items, str | bytes | Mapping) or hasattr(items, "columns")
    iterable = isinstance(items, Iterable) or hasattr(items, "__getitem__")
    require(iterable and not misleading, f"{expected}, not a {type(items).__name__}")
    iterator: Iterator[Any] = iter(items)
    return iterator


def batches(items: Iterator[Any], size: int) -> Iterator[tuple[int, list[Any]]]:
    """Sentences in lists of about `size` bytes, each with the number of its first."""
    number, count = 1, 16
    while batch := list(islice(items, count)):
        if not all(issubclass(kind, str | list | tuple) for kind in set(map(type, batch))):
            batch = [as_sentence(item, f"item {at}") for at, item in enumerate(batch, number)]
        yield number, batch
        number += len(batch)
        sample = batch[:: 1 + len(batch) // 64]
        typical = 1 + sum(map(len, sample)) / len(sample) * (1 if isinstance(batch[0], str) else 5)
        count = max(1, min(int(size / typical), 32 * count))


def as_sentence(item: Any, name: str) -> Sentence:
    if isinstance(item, str | list | tuple):
        return item
    if isinstance(item, Iterable) and not isinstance(item, bytes | Mapping | set):
        return list(item)
    advice = "; drop missing values first" if "na" in repr(item).lower() or item is None else ""
    raise NgramError(f"{name} is {item!r:.40}, not a string or a list of tokens{advice}")


def _item_blocks(items: Iterator[Any], name: str) -> Iterator[Block]:
    kinds: set[bool] = set()
    for number, batch in batches(items, blocks.BLOCK_BYTES):
        kinds.update(issubclass(kind, str) for kind in set(map(type, batch)))
        require(len(kinds) == 1, f"{name} mixes strings with token lists; use one or the other")
        if isinstance(batch[0], str):
            joined = "\n".join([line.rstrip("\r\n") for line in batch])
            if "\r" in joined:
                joined = joined.replace("\r\n", "\n").replace("\r", "\n")
            require("\0" not in joined, f"{name} holds a NUL character; remove it first")
            block = Block(joined.removeprefix("\ufeff" if number == 1 else "").encode())
        else:
            block = block_of_tokens(batch)
        yield block._replace(source=name, first_line=number)
