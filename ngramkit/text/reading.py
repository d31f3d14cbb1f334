"""A file, plain or compressed, to blocks of lines."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from glob import glob
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from ngramkit import progress
from ngramkit.errors import NgramError, require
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


@dataclass(frozen=True)
class Url(os.PathLike[str]):
    """A path for fsspec, whose slashes `Path` would merge."""

    address: str

    def __fspath__(self) -> str:
        return self.address


def is_url(file: object) -> bool:
    return isinstance(file, str | os.PathLike) and bool(re.match(r"\w[\w+:-]+://", name_of(file)))


def file_system(url: FilePath) -> tuple[Any, str]:
    import fsspec

    try:
        return fsspec.url_to_fs(name_of(url))  # type: ignore[no-any-return]
    except (ImportError, ValueError) as error:
        raise NgramError(f"{name_of(url)}: {error}") from None


def localised(path: FilePath) -> FilePath:
    """A URL for this machine's disk, as a plain path. Anything else is itself."""
    if is_url(path):
        system, name = file_system(path)
        return name if "file" in system.protocol else path
    return path


def expand(file: File) -> list[File]:
    """The files that a pattern such as *.txt matches, in order. Anything else is itself."""
    name = name_of(file)
    if not isinstance(file, str | os.PathLike) or os.path.exists(name) or "*" not in name:
        return [file]
    found: list[File]
    if is_url(file):
        system, pattern = file_system(file)
        matches = sorted(system.glob(pattern, detail=True).items())
        found = [
            Url(system.unstrip_protocol(n)) for n, about in matches if about["type"] != "directory"
        ]
    else:
        found = [*map(Path, sorted(filter(os.path.isfile, glob(name, recursive=True))))]
    require(found, f"no file matches {name}")
    return found


@contextmanager
def open_file(file: File) -> Iterator[IO[bytes]]:
    """A file that came open is left open."""
    if not isinstance(file, str | os.PathLike):
        yield file
        return
    system, path = file_system(file) if is_url(file) else (io, file)
    with system.open(path, "rb") as opened:
        yield opened


def is_regular(file: File) -> bool:
    """Whether it is all there to be read, unlike a pipe or a terminal."""
    if isinstance(file, str | os.PathLike):
        return is_url(file) or os.path.isfile(file)
    return file.seekable()


def opening_of(path: FilePath) -> bytes:
    with open(path, "rb") as file:
        return file.read(64)


@contextmanager
def open_bytes(file: File) -> Iterator[io.BufferedIOBase]:
    """A file's bytes, decompressed."""
    from xopen import xopen

    with open_file(file) as opened:
        # Behind a nameless reader, compression is told from the bytes alone.
        reader = io.BufferedReader(_Borrowed(opened), 1 << 16)
        with xopen(reader, "rb", threads=0) as stream:
            yield cast(io.BufferedIOBase, stream)


class _Borrowed(io.RawIOBase):
    def __init__(self, file: Any) -> None:
        self._read_into = getattr(file, "readinto1", file.readinto)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return int(self._read_into(buffer))


def read_blocks(
    file: File, encoding: str = "utf-8", *, eager: bool = False, checked: bool = True
) -> Iterator[Block]:
    """Blocks of UTF-8, with no byte-order mark, and any line ends made LF.

    `eager` passes on lines from a pipe as they arrive. If not `checked`, UTF-8 is taken on trust.
    """
    name, line = name_of(file), 1
    try:
        for data in _whole_lines(_chunks(file, encoding, eager)):
            data = data.removeprefix(codecs.BOM_UTF8) if line == 1 else data
            block = Block(data, source=name, first_line=line)
            if checked or 0 in data:
                check_text(block, encoding)
            yield block
            line += 1 + int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(encoding, "ignore").count("\n")
        raise NgramError(f"{name}, line {line}: not valid {encoding}; {_ADVICE}") from None


def check_text(block: Block, encoding: str) -> None:
    try:
        block.data.decode()
        at, fault = block.data.find(0), "a NUL byte, as in UTF-16 or a binary file"
    except UnicodeDecodeError as error:
        at, fault = error.start, f"not valid {encoding}"
    if at >= 0:
        line = block.data.count(b"\n", 0, at)
        raise NgramError(f"{block.place(line)}: {fault}; {_ADVICE}")


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    unfinished, after_return = list[bytes](), False
    for chunk in chunks:
        chunk, after_return = chunk.removeprefix(b"\n" * after_return), chunk.endswith(b"\r")
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if (cut := chunk.rfind(b"\n")) >= 0:
            yield b"".join([*unfinished, memoryview(chunk)[:cut]])
            unfinished.clear()
        unfinished.append(chunk[cut + 1 :])
        if 0 in unfinished[-1]:  # It is about to be refused, and may have no line end at all.
            break
    if any(unfinished):
        yield b"".join(unfinished)


def _chunks(file: File, encoding: str, eager: bool) -> Iterator[bytes]:
    try:
        "".encode(encoding)
    except LookupError:
        raise NgramError(
            f"no text encoding is called {encoding!r}; try latin-1 or utf-16"
        ) from None
    if codecs.lookup(encoding).name == "utf-8":
        return _raw_chunks(file, eager)
    return map(str.encode, codecs.iterdecode(_raw_chunks(file, eager), encoding))


def _raw_chunks(file: File, eager: bool) -> Iterator[bytes]:
    with open_bytes(file) as stream, progress.task(f"Reading {name_of(file)}") as advance:
        read = stream.read1 if eager else stream.read
        while True:
            try:
                raw = read(blocks.BLOCK_BYTES)
            except Exception as error:  # Each decompressor has exceptions of its own.
                raise NgramError(f"{name_of(file)} is damaged or cut short: {error}") from error
            if not raw:
                return
            yield raw
            advance(len(raw))
