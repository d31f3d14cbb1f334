"""Where training keeps its long arrays, and where its tasks run.

A `Workspace` takes a memory budget. It hands out arrays, which spill to memory-mapped temporary
files once the budget is used up, and runs a function over items, on threads or on a Dask cluster.

A task reads arrays, and writes with `store` to a slice that no other task touches. So it may run
on a thread or on another machine, and may safely run twice.
"""

import math
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ngramkit.engine.array_types import frozen
from ngramkit.engine.workspace.mapped_arrays import on_disk, store
from ngramkit.errors import require
from ngramkit.system import threads
from ngramkit.system.memory import MEGABYTE, available_memory, format_size, parse_size
lazy from ngramkit.engine.workspace.dask_tasks import cluster_map

LEAST_BUDGET = 400 * MEGABYTE
INTERPRETER = 160 * MEGABYTE  # What Python takes, with its libraries.
THREAD = 24 * MEGABYTE  # One task's temporaries, and its results in the queue.
# Arrays up to this size stay in memory, so a small job never asks how much is free.
SMALL = MEGABYTE
# The budget, less the interpreter's part, is shared by threads, long arrays and the vocabulary's
# words. Once `claim` has said how much the words need, arrays also get the rest of their share.
_THREADS_SHARE, _ARRAYS_SHARE, _WORDS_SHARE = 0.2, 0.1, 0.7


class Workspace:
    """Keeps arrays in memory while the `memory` budget lasts, and then in files in `temp_dir`.

    With a Dask `client`, tasks run on its workers, and all arrays are in files.
    """

    def __init__(
        self,
        memory: float | str | None = None,
        temp_dir: str | os.PathLike[str] | None = None,
        client: Any = None,
    ) -> None:
        if memory is not None:
            self.budget = parse_size(memory)
            least = format_size(LEAST_BUDGET)
            require(self.budget >= LEAST_BUDGET, f"the memory budget must be at least {least}")
        require(temp_dir is None or os.path.isdir(temp_dir), f"there is no folder {temp_dir}")
        require(client is None or hasattr(client, "submit"), "client must be a Dask Client")
        self.temp_dir = None if temp_dir is None else os.path.abspath(temp_dir)
        self.client = client
        self._array_bytes: dict[int, int] = {}  # For each long array in memory, by its id().
        self._word_bytes: float | None = None  # What `claim` has set aside.

    @cached_property
    def budget(self) -> float:
        """In bytes. Unless it was given, it is most of the memory that is free when first asked."""
        return max(0.8 * available_memory(), LEAST_BUDGET)

    @property
    def threads(self) -> int:
        """How many threads there is room for, which is at least 1."""
        affordable = self._share(_THREADS_SHARE) / THREAD
        return int(max(min(threads.thread_count(), affordable), 1))

    def has_room(self, size: float) -> bool:
        """Whether words that take this many bytes fit in the budget."""
        if size <= _WORDS_SHARE * (LEAST_BUDGET - INTERPRETER):
            return True  # They fit in any budget, so there is no need to ask how much is free.
        return size <= self._share(_WORDS_SHARE)

    def claim(self, size: float, what: str) -> None:
        """Set `size` bytes aside for the words, or raise an error that names the budget needed."""
        if not self.has_room(size):
            needed = format_size(INTERPRETER + size / _WORDS_SHARE)
            budget = format_size(self.budget)
            require(False, f"{what} needs --memory {needed}, and the budget is {budget}")
        self._word_bytes = size

    def empty(self, size: int, dtype: DTypeLike) -> NDArray[Any]:
        """A read-only array of one dimension, in memory or in a file, to be filled by `store`."""
        byte_count = int(size) * np.dtype(dtype).itemsize
        if self.client is not None or (byte_count > SMALL and byte_count > self._room()):
            folder = self.temp_dir or tempfile.gettempdir()
            return on_disk(int(size), dtype, folder, shared=self.client is not None)
        array = np.empty(size, dtype)
        if byte_count > SMALL:
            self._array_bytes[id(array)] = byte_count
            weakref.finalize(array, self._array_bytes.pop, id(array))
        return frozen(array)

    def keep(self, array: NDArray[Any]) -> NDArray[Any]:
        """A read-only copy of the array, which this workspace holds."""
        copy = self.empty(array.size, array.dtype)
        store(copy, array.ravel())
        return copy.reshape(array.shape)

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Each item's result, lazily and in order. It runs only a few items ahead of its reader."""
        if self.client is None:
            return threads.imap(function, items, threads=lambda: self.threads)
        return cluster_map(self.client, self.keep, function, items)

    def run[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item], label: str = ""
    ) -> list[Result]:
        """Every item's result, in order. With a label, progress is reported."""
        if self.client is None:
            return threads.run(function, items, label, threads=lambda: self.threads)
        return threads.collect(self.map(function, items), len(items), label)

    def _share(self, share: float) -> float:
        """The bytes in this share of the budget."""
        return share * (self.budget - INTERPRETER)

    def _room(self) -> float:
        """How many more bytes of long arrays fit in memory."""
        word_bytes = self._share(_WORDS_SHARE) if self._word_bytes is None else self._word_bytes
        # The list is a snapshot, as a finalizer may drop an entry at any time.
        array_bytes = sum(list(self._array_bytes.values()))
        room = self._share(_ARRAYS_SHARE + _WORDS_SHARE) - word_bytes - array_bytes
        return math.inf if self.budget == math.inf else room

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            Workspace,
            (),
        )  # A budget, a folder and a client do not carry over to another process.


IN_MEMORY = Workspace(math.inf)
