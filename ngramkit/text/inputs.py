"""From a text to its inputs: the single files and the iterables that it is made of."""

import errno
import io
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from ngramkit.errors import require
from ngramkit.system.folders import text_files
from ngramkit.system.paths import is_url, matches
from ngramkit.text.items import is_table, iterate
from ngramkit.text.source import Source

_TEXT_FILE = re.compile(r"[\w*]\.(txt|jsonl|parquet|csv|tsv|conllu|gz|bz2|xz|zst)\Z", re.IGNORECASE)


def is_file(text: Any) -> bool:
    """Whether it is a file's name, or an open file of any kind."""
    if isinstance(text, str | os.PathLike | io.IOBase):
        return True
    return hasattr(text, "read") and hasattr(text, "closed")  # Such as a temporary file.


def inputs(source: Source) -> Iterator[Source]:
    """A source for each file, table or iterable of documents in a text, in order."""
    text = source.text
    if is_file(text):
        _refuse_literal_text(text)
        yield from map(source.reading, text_files(text))
        return
    if is_table(text) or hasattr(text, "to_numpy"):  # A column, which may have an index.
        if not is_table(text) and _holds_files(list(islice(text, 1))):
            yield from inputs(source.reading(list(text)))
        else:
            yield source
        return
    items = iterate(text, "a text is a path, an open file, or an iterable of lines or token lists")
    require(
        not (isinstance(text, list | tuple) and _are_file_names(text[:100])),
        "these strings look like names of files; to read the files, pass pathlib.Path objects, or "
        "one pattern or URL (if the strings are the text itself, pass iter(strings))",
    )
    first = list(islice(items, 1))
    if not _holds_files(first):
        are_strings = any(isinstance(item, str) for item in first)
        require(
            not are_strings or (source.field is None and source.format in (None, "lines")),
            "these items are strings, which have no fields; to parse them as a file's lines, pass "
            "the file, or io.StringIO(text)",
        )
        yield source.reading(chain(first, items))
        return
    for file in chain(first, items):
        yield from inputs(source.reading(file))


def _holds_files(first_items: list[Any]) -> bool:
    return any(
        isinstance(item, Source) or is_table(item) or (is_file(item) and not isinstance(item, str))
        for item in first_items
    )


def _refuse_literal_text(text: Any) -> None:
    if (
        isinstance(text, str)
        and not os.path.exists(text)
        and len(text.split()) > 1
        and not (is_url(text) or matches(text))
    ):
        advice = "No such file (to pass text itself, put it in a list)"
        shown = text if len(text) < 200 else text[:200] + "..."
        raise FileNotFoundError(errno.ENOENT, advice, shown)


def _are_file_names(items: Sequence[Any]) -> bool:
    """Whether every item could be a file's name, and at least half clearly are.

    Not all need to be, because some names may be misspelt.
    """
    clear_names = 0
    for item in items:
        if not isinstance(item, str):
            return False
        one_word = len(item.split()) == 1
        if os.path.isfile(item) or (one_word and (is_url(item) or _TEXT_FILE.search(item))):
            clear_names += 1
        elif not (one_word or _TEXT_FILE.search(item)):
            return False
    return len(items) > 0 and 2 * clear_names >= len(items)
