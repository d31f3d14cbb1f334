"""Objects that go to `multiprocessing` workers as the name of their file, and not as a copy.

That holds only while the name still leads to the very file that was opened. Otherwise, and for
every other kind of pickling, the whole object is sent.
"""

import os
import pickle
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn
from weakref import WeakKeyDictionary
lazy from multiprocessing.reduction import ForkingPickler

from ngramkit.errors import NgramError
from ngramkit.system.paths import FilePath


class FileVersion(NamedTuple):
    path: str
    identity: tuple[int, ...]

    @staticmethod
    def of(path: FilePath) -> FileVersion:
        try:
            status = os.stat(path)
        except OSError:
            return FileVersion(os.fspath(path), ())
        identity = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        return FileVersion(os.path.realpath(path), identity)

    def is_current(self) -> bool:
        return bool(self.identity) and FileVersion.of(self.path) == self


Opener = Callable[[str], Any]
_SOURCES: WeakKeyDictionary[Any, tuple[FileVersion, Opener]] = WeakKeyDictionary()


def send_by_name(value: Any, version: FileVersion, reopen: Opener) -> None:
    """Note that `reopen` gives this value from its file. Take `version` before opening that."""
    _SOURCES[value] = version, reopen
    ForkingPickler.register(type(value), _reduce)


def _reduce(value: Any) -> Any:
    version, reopen = _SOURCES.get(value, (None, None))
    if version is None or not version.is_current():
        return value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    return _receive, (version, pickle.dumps(reopen))


def _receive(version: FileVersion, reopen: bytes) -> Any:
    try:
        return _opened(version, reopen)
    except OSError, NgramError:
        return _Lost(version.path)


@lru_cache(maxsize=8)
def _opened(version: FileVersion, reopen: bytes) -> Any:
    """A worker opens a file once, however many tasks it gets."""
    value = pickle.loads(reopen)(version.path)
    if not version.is_current():
        raise FileNotFoundError(version.path)
    return value


class _Lost:
    """Fails inside the task that uses it. An error while unpickling would hang a `Pool`."""

    def __init__(self, path: str) -> None:
        self._path = path

    def __getattr__(self, name: str) -> _Lost:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise NgramError(f"{self._path} changed while a task that needs it was on its way")

    __iter__ = __len__ = __index__ = __bool__ = __str__ = __call__
