"""Writing a file so that it is either whole or as it was."""

import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ngramkit.errors import require
from ngramkit.text.reading import FilePath, expand, file_system, is_url, localised, name_of

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


def format_suffix(path: FilePath) -> str:
    """The suffix that names a file's format, ignoring any that names its compression."""
    return _uncompressed(path).suffix.lower()


def format_stem(path: FilePath) -> str:
    return _uncompressed(path).stem


def _uncompressed(path: FilePath) -> Path:
    return Path(Path(path).stem if Path(path).suffix.lower() in COMPRESSIONS else path)


@contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
    """A file to write, compressed as its name says, that takes the place of `path` on success."""
    suffix = Path(path).suffix.lower()
    try:
        with _opened(localised(path)) as file:
            if suffix not in COMPRESSIONS:
                yield file
                return
            from xopen import xopen

            with xopen(_Lent(file), "wb", threads=0, format=suffix[1:]) as compressed:  # type: ignore[call-overload]
                yield compressed
    except OSError as error:
        if error.errno and str(error.filename or ".part").endswith(".part"):
            error.filename = os.fspath(path)
        raise


class _Lent(io.RawIOBase):
    """Shields a file from a compressor, which would close it and record its name."""

    def __init__(self, file: IO[bytes]) -> None:
        self.write = file.write  # type: ignore[method-assign]

    def writable(self) -> bool:
        return True


@contextmanager
def _opened(path: FilePath) -> Iterator[IO[bytes]]:
    if os.fspath(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if is_url(path):
        system, name = file_system(path)
        require(not system.isdir(name), f"{name_of(path)} is a folder; name a file")
        try:
            with system.open(part := f"{name}.{os.urandom(4).hex()}.part", "wb") as file:
                yield file
            system.mv(part, name)
        finally:
            with suppress(OSError):
                system.rm_file(part)
        return
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as file:  # A pipe or a device cannot be replaced.
            yield file
        return
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        with open(temporary, "xb") as file:
            if replaces := target.exists():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            if replaces:  # Only then could a power cut cost anything that was there before.
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def refuse_overwriting(output: FilePath, inputs: Iterable[FilePath]) -> None:
    written = _identity(output) if os.fspath(output) != "-" else None
    for path in (name_of(file) for pattern in inputs for file in expand(pattern)):
        same = written is not None and written == _identity(path)
        require(
            not same,
            f"{name_of(output)} is also an input, and would be lost; choose another output",
        )


def _identity(path: FilePath) -> object:
    """What two names of one file have in common. It is None for anything but a file."""
    if is_url(path := localised(path)):
        system, name = file_system(path)
        return system.unstrip_protocol(name)
    with suppress(OSError):
        found = os.fstat(sys.stdin.fileno()) if path == "-" else os.stat(path)
        return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None
    return None
