"""Atomic output: a file is either replaced whole or left as it was. Also, early checks of it."""

import glob
import io
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ngramkit.errors import NgramError, require
from ngramkit.system.compression import compressing
from ngramkit.system.paths import (
    File,
    FilePath,
    expand,
    file_system,
    identity,
    is_url,
    localised,
    name_of,
)
from ngramkit.system.streams import escape_controls, standard_output

STANDARD_OUTPUT = "-"
_MAX_LINKS = 40
_MAX_NAME = 255
_NAME_IN_TEMPORARY = 50  # Characters.


@contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a temporary file that replaces `path` on success. It is compressed if the name says so.

    Standard output, a pipe or a device cannot be replaced, so it is written directly.
    """
    path = localised(path)
    opened = _stream(path) if _is_stream(path) else _temporary(path, commit=True)
    with _naming_in_errors(path), opened as file, compressing(file, path) as compressed:
        yield compressed


def check_output(path: FilePath, inputs: Iterable[File] = ()) -> None:
    """Before any work is done, refuse an output that is also an input or that cannot be written."""
    is_standard = name_of(path) == STANDARD_OUTPUT
    output_identity = identity(standard_output() if is_standard else path)
    if output_identity:
        for pattern in inputs:
            for file in expand(pattern):
                require(
                    identity(file) != output_identity,
                    f"the output, {name_of(file if is_standard else path)}, is also an input; "
                    "choose another output",
                )
    path = localised(path)
    if not _is_stream(path):
        with _naming_in_errors(path), _temporary(path, commit=False):
            pass


def remove_partial_files(path: FilePath) -> None:
    """Remove what a process that was killed left of its writing of a local file."""
    target = Path(path)
    if not is_url(path) and len(target.name) <= _NAME_IN_TEMPORARY:
        for leftover in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.part"):
            leftover.unlink(missing_ok=True)


def is_terminal(path: FilePath) -> bool:
    if name_of(path) == STANDARD_OUTPUT:
        return standard_output().isatty()
    descriptor = _descriptor(path)
    return name_of(path) in ("/dev/tty", "CON") if descriptor is None else os.isatty(descriptor)


def _is_stream(path: FilePath) -> bool:
    """Whether it is standard output, a file descriptor, a pipe or a device."""
    if name_of(path) == STANDARD_OUTPUT or _descriptor(path) is not None:
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _descriptor(path: FilePath) -> int | None:
    """The file descriptor that a name such as /dev/stdout or /dev/fd/3 stands for, if any."""
    link = os.path.abspath(path)
    for _ in range(_MAX_LINKS):
        folder, name = os.path.split(link)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(link):
            break
        link = os.path.join(folder, os.readlink(link))
    return None


@contextmanager
def _stream(path: FilePath) -> Iterator[IO[bytes]]:
    def escaped_if_terminal(file: IO[bytes]) -> Any:
        return _Escaping(file) if is_terminal(path) else file

    if name_of(path) == STANDARD_OUTPUT:
        standard_output().flush()
        yield escaped_if_terminal(standard_output().buffer)
        standard_output().buffer.flush()
        return
    # Opening /dev/stdout by name would empty a file that the shell has opened for appending.
    descriptor = _descriptor(path)
    with open(path if descriptor is None else os.dup(descriptor), "wb") as file:
        yield escaped_if_terminal(file)


class _Escaping(io.RawIOBase):
    """Escapes the control characters in users' text, so that a terminal does not act on them."""

    def __init__(self, terminal: IO[bytes]) -> None:
        self._terminal = terminal

    def write(self, data: Any) -> int:
        self._terminal.write(escape_controls(bytes(data).decode(errors="replace")).encode())
        return len(data)


def _temporary(path: FilePath, *, commit: bool) -> AbstractContextManager[IO[bytes]]:
    """A new file beside `path`. It is removed afterwards, or with `commit` renamed to `path`."""
    return _remote_temporary(path, commit) if is_url(path) else _local_temporary(path, commit)


@contextmanager
def _local_temporary(path: FilePath, commit: bool) -> Iterator[IO[bytes]]:
    target = Path(os.path.realpath(path))
    folder = os.path.dirname(path) or target.parent
    require(target.parent.is_dir(), f"there is no folder {folder} to write in; make it first")
    require(len(target.name) <= _MAX_NAME, f"{name_of(path)}: the name is too long for a file")
    is_folder = target.is_dir() or not os.path.basename(path)
    require(not is_folder, f"{name_of(path)} is a folder; name a file")
    temporary = target.with_name(f".{target.name[:_NAME_IN_TEMPORARY]}.{os.urandom(4).hex()}.part")
    try:
        with open(temporary, "xb") as file:
            replaces = target.exists()
            if replaces:
                _copy_ownership(path, temporary)
            yield file
            if replaces and commit:  # Without a sync, a power cut could lose the old file too.
                file.flush()
                os.fsync(file.fileno())
        if commit:
            _rename(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_ownership(path: FilePath, temporary: Path) -> None:
    """Give the temporary file the owner, group and mode of the file that it will replace.

    A rename ignores the old file's permissions, so they are checked here.
    """
    old, new = os.stat(path), temporary.stat()
    writable = old.st_mode & 0o222 and os.access(path, os.W_OK)
    require(writable, f"{name_of(path)} is read-only; make it writable, or choose another output")
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(temporary, old.st_uid, old.st_gid)
        except PermissionError:
            raise NgramError(
                f"{name_of(path)} belongs to another user or group, and replacing it would change "
                "that; remove it first, or choose another output"
            ) from None
    temporary.chmod(stat.S_IMODE(old.st_mode))


def _rename(temporary: Path, target: Path) -> None:
    try:
        temporary.replace(target)
    except OSError as error:  # Windows cannot replace a file that is open or memory-mapped.
        kept = temporary.replace(target.with_name(f"new-{os.urandom(2).hex()}-{target.name}"))
        raise NgramError(
            f"{target} cannot be replaced, perhaps because it is in use ({error.strerror}); "
            f"the new file is {kept}"
        ) from None


@contextmanager
def _remote_temporary(url: FilePath, commit: bool) -> Iterator[IO[bytes]]:
    # When it renames, fsspec treats *, ? and [ as a pattern, and with :: it renames in its cache.
    require(
        not re.search(r"[*?[]|::", name_of(url)),
        f"{name_of(url)}: the URL of an output cannot hold *, ?, [ or ::",
    )
    system, target = file_system(url)
    require(not system.isdir(target), f"{name_of(url)} is a folder; name a file")
    temporary = f"{target}.{os.urandom(4).hex()}.part"
    try:
        with system.open(temporary, "wb") as file:
            yield file
        if commit:
            system.mv(temporary, target)
    except NotImplementedError:
        raise NgramError(f"{name_of(url)}: this kind of URL cannot be written") from None
    finally:
        with suppress(OSError, NotImplementedError):
            system.rm_file(temporary)


@contextmanager
def _naming_in_errors(path: FilePath) -> Iterator[None]:
    """Make an `OSError` name the output rather than the temporary file."""
    try:
        yield
    except OSError as error:
        if error.errno and str(error.filename or ".part").endswith(".part"):
            error.filename = name_of(path)
        raise
