"""gzip, bzip2, xz and Zstandard: detected by content when reading, and by name when writing."""

import bz2
import io
import lzma
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

lazy from xopen import xopen

from ngramkit.errors import NgramError
from ngramkit.system.paths import File, FilePath, name_of, open_file

SUFFIXES = ".gz", ".bz2", ".xz", ".zst"

# Python's own readers for xz and bzip2 stop silently at padding or damage after the first stream,
# so these two are decompressed here. The keys are their magic numbers.
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"\xfd7zXZ\0": partial(lzma.LZMADecompressor, lzma.FORMAT_XZ),
    b"BZh": bz2.BZ2Decompressor,
}


def is_compressed(path: FilePath) -> bool:
    """Whether the name ends in a compression suffix."""
    return Path(path).suffix.lower() in SUFFIXES


def read_chunks(file: File, size: int, *, eager: bool) -> Iterator[bytes]:
    """A file's decompressed bytes, up to `size` at a time. `eager` does not wait for that many."""
    with open_file(file) as opened:
        chunks = _decompressed(io.BufferedReader(_Borrowed(opened), 1 << 16), size, eager)
        try:
            yield from chunks
        except Exception as error:  # Each decompressor has exceptions of its own.
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise
            raise NgramError(f"{name_of(file)} is damaged or cut short: {error}") from error


@contextmanager
def compressing(file: IO[bytes], path: FilePath) -> Iterator[IO[bytes]]:
    """Wrap `file` in the compressor that the suffix of `path` names, if any."""
    if not is_compressed(path):
        yield file
        return
    suffix: Any = Path(path).suffix.lower().removeprefix(".")
    with xopen(_Borrowed(file), "wb", threads=0, format=suffix) as compressed:  # type: ignore[call-overload]
        yield compressed


def _decompressed(file: io.BufferedReader, size: int, eager: bool) -> Iterator[bytes]:
    for magic, new_decompressor in _DECOMPRESSORS.items():
        if file.peek(len(magic)).startswith(magic):
            yield from filter(None, _every_stream(file, new_decompressor, size))
            return
    stream: Any
    with xopen(file, "rb", threads=0) as stream:
        yield from iter(partial(stream.read1 if eager else stream.read, size), b"")


def _every_stream(
    file: io.BufferedReader, new_decompressor: Callable[[], Any], size: int
) -> Iterator[bytes]:
    """Decompress concatenated streams, skipping any NUL padding between them."""
    decompressor = None
    while data := file.read1(size):
        while data or (decompressor and not decompressor.needs_input):
            if decompressor is None:
                data = data.lstrip(b"\0")
                if not data:
                    break
                decompressor = new_decompressor()
            yield decompressor.decompress(data, size)
            data = b""
            if decompressor.eof:
                data, decompressor = decompressor.unused_data, None
    if decompressor:
        raise EOFError("it ends in the middle of a compressed stream")


class _Borrowed(io.RawIOBase):
    """Wraps a file so that xopen neither closes it nor guesses the format from its name."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(getattr(self._file, "readinto1", self._file.readinto)(buffer))

    def write(self, data: Any) -> int:
        return int(self._file.write(data))
