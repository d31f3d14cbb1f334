"""A file, plain or compressed, to blocks of lines."""

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

import numpy as np

from ngramkit import progress
from ngramkit.errors import NgramError
from ngramkit.text import blocks
from ngramkit.text.blocks import Block

FilePath = str | os.PathLike[str]
File = FilePath | IO[bytes]

_ADVICE = "if it is text, name its encoding with --encoding (encoding= in Python)"


def name_of(file: object) -> str:
    if isinstance(file, str | os.PathLike):
        return os.fsdecode(file)
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else "the text"


def is_regular(file: File) -> bool:
    """Whether it is all there to be read, unlike a pipe or a terminal."""
    return os.path.isfile(file) if isinstance(file, str | os.PathLike) else file.seekable()


def opening_of(path: FilePath) -> bytes:
    with open(path, "rb") as file:
        return file.read(64)


@contextmanager
def open_bytes(file: File) -> Iterator[io.BufferedIOBase]:
    """A file's bytes, decompressed. A file that came open is left open."""
    from xopen import xopen

    with ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(open(file, "rb"))
        # Behind a nameless reader, compression is told from the bytes alone.
        reader = io.BufferedReader(_Borrowed(file), 1 << 16)
        yield cast(io.BufferedIOBase, stack.enter_context(xopen(reader, "rb", threads=0)))


class _Borrowed(io.RawIOBase):
    def __init__(self, file: Any) -> None:
        self._read_into = getattr(file, "readinto1", file.readinto)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self._read_into(buffer))


def read_blocks(file: File, encoding: str = "utf-8", *, eager: bool = False) -> Iterator[Block]:
    """Blocks with any line ends made LF. `eager` passes on lines from a pipe as they arrive."""
    name, line = name_of(file), 1
    unfinished: list[bytes] = []
    try:
        for chunk in _utf8_chunks(file, encoding, eager):
            if 0 in chunk:
                line += chunk.count(b"\n", 0, chunk.index(0))
                raise NgramError(f"{name}, line {line}: a NUL byte, as in UTF-16; {_ADVICE}")
            cut = chunk.rfind(b"\n")
            if cut >= 0:
                data = b"".join([*unfinished, memoryview(chunk)[:cut]])
                yield Block(data, source=name, first_line=line)
                line += int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == 10))
                unfinished.clear()
            unfinished.append(chunk[cut + 1 :])
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise NgramError(f"{name}, line {line}: not valid {encoding}; {_ADVICE}") from None
    if any(unfinished):
        yield Block(b"".join(unfinished), source=name, first_line=line)


def _utf8_chunks(file: File, encoding: str, eager: bool) -> Iterator[bytes]:
    try:
        "".encode(encoding)
    except LookupError:
        raise NgramError(
            f"no text encoding is called {encoding!r}; try latin-1 or utf-16"
        ) from None
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
    mark = "\ufeff"
    with open_bytes(file) as stream, progress.task(f"Reading {name_of(file)}") as advance:
        read = stream.read1 if eager else stream.read
        while True:
            try:
                raw = read(blocks.BLOCK_BYTES)
            except Exception as error:  # Each decompressor has exceptions of its own.
                raise NgramError(f"{name_of(file)} is damaged or cut short: {error}") from error
            if text := decoder.decode(raw, final=not raw):
                yield text.removeprefix(mark).encode()
                mark = ""
            if not raw:
                return
            advance(len(raw))
