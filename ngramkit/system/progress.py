"""Progress reports on long work. They go nowhere until a program sets `display`."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], object]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]


@contextmanager
def _silent(label: str, total: int | None) -> Iterator[Advance]:
    yield lambda amount: None


display: ContextVar[Display] = ContextVar("display", default=_silent)


def task(label: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Open a task; call what it yields with each amount of work done. It needs a label to show."""
    return (display.get() if label else _silent)(label, total)
