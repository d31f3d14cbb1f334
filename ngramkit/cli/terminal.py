"""Results to stdout; progress and warnings to stderr."""

import logging
import math
import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

lazy from tqdm import tqdm

from ngramkit.errors import NgramWarning
from ngramkit.system import progress
from ngramkit.system.streams import escape_controls, standard_output


def say(message: str) -> None:
    print(
        escape_controls("ngramkit: " + " ".join(message.splitlines())), file=sys.stderr, flush=True
    )


def show(lines: Iterable[str]) -> None:
    lines, output = iter(lines), standard_output()
    while batch := list(islice(lines, 8192)):
        text = "\n".join(batch) + "\n"
        output.write(escape_controls(text) if output.isatty() else text)
    output.flush()


def show_as_they_come(lines: Iterable[str], label: str, count: int) -> None:
    """Print each line within a moment. If they go to a file or a pipe, progress is shown."""
    batch, last_shown = [], -math.inf
    with progress.task("" if standard_output().isatty() else label, count) as advance:
        for line in lines:
            batch.append(line)
            if time.monotonic() - last_shown > 0.05:
                show(batch)
                advance(len(batch))
                batch, last_shown = [], time.monotonic()
    show(batch)


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column is flush left, and the rest flush right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    show(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)])
        for name, *cells in rows
    )


@contextmanager
def messages() -> Iterator[None]:
    """Show the library's warnings, notices and progress while a command runs."""
    logger, handler = logging.getLogger("ngramkit"), _Notices()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    if sys.stderr.isatty():
        progress.display.set(_bar)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", NgramWarning)
            warnings.showwarning = _show_warning
            yield
    finally:
        logger.removeHandler(handler)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    say(f"warning: {message}")


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[progress.Advance]:
    layout = "{l_bar}{bar}| {elapsed}<{remaining}" if total else "{desc}: {n_fmt}B {elapsed}"
    options = {"unit_scale": True, "leave": False, "delay": 0.5, "bar_format": layout}
    with tqdm(desc=escape_controls(label), total=total, **options) as bar:
        yield bar.update
