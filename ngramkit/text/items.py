"""Reading documents from Python's own objects: iterables, columns and tables."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from ngramkit.errors import NgramError, require
from ngramkit.text.documents import Documents, split_ids
from ngramkit.text.fields import id_path, text_path, value_at
from ngramkit.text.source import Sentence, Source

_NULLS = "None", "nan", "<NA>", "NaT"  # As Python, NumPy and pandas print them.


def is_table(text: Any) -> bool:
    """Whether it has named columns, as a table of pandas, Polars or Arrow does."""
    return hasattr(text, "columns")


def iterate(items: Any, expected: str) -> Iterator[Any]:
    """Like `iter`, but refuses what would silently yield characters, keys or column names."""
    misleading = isinstance(items, str | bytes | Mapping) or is_table(items)
    iterable = isinstance(items, Iterable) or hasattr(items, "__getitem__")
    require(iterable and not misleading, f"{expected}, not a {type(items).__name__}")
    iterator: Iterator[Any] = iter(items)
    return iterator


def as_sentence(item: Any, name: str) -> Sentence:
    """The item as a string or a sequence of tokens. `name` is what an error calls it."""
    if isinstance(item, str | list | tuple):
        return item
    if isinstance(item, Iterable) and not isinstance(item, bytes | Mapping | set):
        return list(item)
    raise NgramError(f"{name} is {item!r:.40}, not a string or a list of tokens")


def item_documents(source: Source, size: int) -> Iterator[Documents]:
    """An iterable's items or a table's rows, in batches of about `size` bytes."""
    items, labels = _items_and_labels(source)
    first_row, batch_length = 0, 16
    while batch := list(islice(items, batch_length)):
        ids: list[Any] | None = None if labels is None else list(islice(labels, len(batch)))
        kinds = set(map(type, batch))
        are_records = any(issubclass(kind, Mapping) for kind in kinds)
        if are_records:
            batch, ids = _fields(batch, first_row, source)
        if not all(issubclass(kind, str | list | tuple) for kind in kinds):
            batch = [_text(item, row) for row, item in enumerate(batch, first_row)]
        if source.ids is True and not (are_records or is_table(source.text)):
            require(all(isinstance(text, str) for text in batch), "ids=True needs lines of text")
            batch, ids = split_ids(batch)
        yield Documents(batch, ids, first_row=first_row, unit="record" if are_records else "item")

        first_row += len(batch)
        sample = batch[:: 1 + len(batch) // 64]
        bytes_per_element = 1 if isinstance(batch[0], str) else 5  # A character, or a token.
        bytes_per_item = 1 + sum(map(len, sample)) / len(sample) * bytes_per_element
        batch_length = max(1, min(int(size / bytes_per_item), 32 * batch_length))


def _items_and_labels(source: Source) -> tuple[Iterator[Any], Iterator[Any] | None]:
    """The items, and their ids if a table has a column of them or pandas an index."""
    items = source.text
    index = getattr(items, "index", None)
    labels = None if index is None or callable(index) else iter(index)
    if is_table(items):
        columns = dict.fromkeys(getattr(items, "column_names", None) or items.columns)

        def values(path: tuple[Any, ...]) -> Iterator[Any]:
            cells = _values(source.text[path[0]])
            return (value_at(cell, path[1:]) for cell in cells) if path[1:] else cells

        items = values(text_path(columns, source))
        if ids_at := id_path(columns, source):
            labels = values(ids_at)
        return items, labels
    return _values(items), labels


def _values(column: Any) -> Iterator[Any]:
    if hasattr(column, "to_pylist"):  # Arrow's cells are objects of its own.
        return (cell.as_py() for cell in column)
    return iterate(column, "a column is a list of texts")


def _fields(records: list[Any], first_row: int, source: Source) -> tuple[list[Any], list[Any]]:
    """The texts and the ids of records, which are dicts."""
    texts, ids = [], []
    for number, record in enumerate(records, first_row + 1):
        try:
            require(isinstance(record, Mapping), "it is not a record, as the others are")
            texts.append(value_at(record, text_path(record, source)))
            ids.append(value_at(record, id_path(record, source)))
        except NgramError as error:
            raise NgramError(f"item {number}: {error}") from None
    return texts, ids


def _text(item: Any, row: int) -> Sentence:
    is_null = not isinstance(item, str | Iterable) and str(item) in _NULLS
    return "" if is_null else as_sentence(item, f"item {row + 1}")
