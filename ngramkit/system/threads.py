"""Work spread over threads. Each call has its own pool, so forking is safe."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor  # Importing it fails during exit.

from ngramkit.errors import require
from ngramkit.system import containers, progress

_WORKER = "ngramkit-worker"


def thread_count() -> int:
    """NGRAMKIT_THREADS, or else every core that this process may use, within its CPU quota."""
    if not threading.main_thread().is_alive():
        return 1  # Python starts no threads once it is exiting, as it is in `atexit`.
    if setting := os.environ.get("NGRAMKIT_THREADS"):
        valid = setting.isdecimal() and int(setting) > 0
        require(valid, f"NGRAMKIT_THREADS must be a whole number from 1 up, not {setting!r}")
        return int(setting)
    return min([os.process_cpu_count() or 1, *_cpu_quotas()])


@cache
def _cpu_quotas() -> list[int]:
    return list(containers.cpu_quotas())


def imap[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    ahead: int = 0,
    threads: Callable[[], int] = thread_count,
) -> Iterator[Result]:
    """A parallel `map` that keeps the order, and reads only a few items ahead of the consumer.

    It reads ahead by twice the number of threads, or by `ahead` items if that is more. A call from
    one of its own worker threads runs serially.
    """
    items = iter(items)
    first = list(islice(items, 2))
    nested = threading.current_thread().name.startswith(_WORKER)
    count = 1 if len(first) < 2 or nested else threads()
    if count == 1:
        yield from map(function, chain(first, items))
        return
    pool = ThreadPoolExecutor(count, _WORKER)
    pending: deque[Callable[[], Result]] = deque()  # Calling one waits for its task's result.
    try:
        for item in chain(first, items):
            pending.append(_started(pool, function, item))
            if len(pending) > max(ahead, 2 * count):
                yield pending.popleft()()
        while pending:
            yield pending.popleft()()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _started[Item, Result](
    pool: Any, function: Callable[[Item], Result], item: Item
) -> Callable[[], Result]:
    """Start a task, and return the call that waits for its result."""
    try:
        return pool.submit(function, item).result  # type: ignore[no-any-return]
    except RuntimeError as error:
        if "schedule new futures" not in str(error):
            raise
        return partial(function, item)  # The main thread has ended since the pool was made.


def run[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    label: str = "",
    *,
    threads: Callable[[], int] = thread_count,
) -> list[Result]:
    """Map in parallel, and return a list. With a label, progress is reported."""
    if len(items) == 1:
        return [function(items[0])]
    return collect(imap(function, items, ahead=1024, threads=threads), len(items), label)


def collect[Result](results: Iterable[Result], count: int, label: str) -> list[Result]:
    """Gather `count` results in a list. With a label, progress is reported."""
    with progress.task(label, count) as advance:
        done = []
        for result in results:
            done.append(result)
            advance(1)
        return done
