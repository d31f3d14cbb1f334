"""Reading a file, plain or compressed, as blocks of lines."""

import codecs
import io
from collections.abc import Iterable, Iterator
from typing import Any

from ngramkit.engine.lexing.byte_counts import count_newlines
from ngramkit.errors import NgramError
from ngramkit.system import progress
from ngramkit.system.compression import read_chunks
from ngramkit.system.paths import File, name_of
from ngramkit.text import blocks
from ngramkit.text.blocks import Block, peek
from ngramkit.text.signatures import refuse_binary

NUL_FAULT = "a NUL byte, as in UTF-16 or a binary file"


def read_blocks(
    file: File,
    encoding: str = "utf-8",
    *,
    checked: bool = True,
    errors: str = "strict",
    option: str = "--encoding",
) -> Iterator[Block]:
    """A file as blocks of UTF-8, with no byte-order mark and with every line end changed to LF.

    Without `checked`, a line may be invalid UTF-8 or hold a NUL, and the caller must check for
    that. `option` is the command-line option for the encoding, which errors suggest.
    """
    first_chunk, chunks = peek(file_chunks(file))
    refuse_binary(name_of(file), first_chunk or b"")
    encoding = encoding_of(file, encoding)
    for block in blocks_of_chunks(chunks, name_of(file), encoding, errors, option):
        if checked:
            check_text(block, encoding, option)
        yield block


def file_chunks(file: Any, *, eager: bool = False) -> Iterator[bytes]:
    """A file's decompressed bytes, with progress reported as they are read.

    With `eager`, what comes through a pipe is passed on as it arrives.
    """
    if _is_text_mode(file):
        texts = iter(lambda: file.read(blocks.BLOCK_BYTES), "")
        chunks: Iterator[bytes] = (text.encode(errors="surrogatepass") for text in texts)
    else:
        chunks = read_chunks(file, blocks.BLOCK_BYTES, eager=eager)
    with progress.task(f"Reading {name_of(file)}") as advance:
        for chunk in chunks:
            yield chunk
            advance(len(chunk))


def encoding_of(file: Any, encoding: str) -> str:
    """The encoding of what `file_chunks` yields. A file in text mode has decoded itself."""
    return "utf-8" if _is_text_mode(file) else encoding


def normal_name(encoding: str) -> str:
    """Python's own name for a text encoding."""
    try:
        "".encode(encoding)
    except LookupError:
        raise NgramError(f"no text encoding is called {encoding!r}; try cp1252 or utf-16") from None
    return codecs.lookup(encoding).name


def blocks_of_chunks(
    chunks: Iterable[bytes],
    name: str,
    encoding: str,
    errors: str = "strict",
    option: str = "--encoding",
) -> Iterator[Block]:
    """`read_blocks` for a file's bytes, with no check of the lines."""
    line = 1
    try:
        for data in _whole_lines(_as_utf8(chunks, encoding, errors)):
            if codecs.BOM_UTF8[0] in data:  # Files that were joined have a mark at each start.
                data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
            yield Block(data, source=name, first_line=line)
            line += 1 + count_newlines(data)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(encoding, "ignore").count("\n")
        raise NgramError(f"{name}, line {line}: not valid {encoding}; {advice(option)}") from None


def check_text(block: Block, encoding: str, option: str = "--encoding") -> None:
    """Refuse a block that is not valid UTF-8, or that holds a NUL."""
    try:
        block.data.decode()
        offset, fault = block.data.find(0), NUL_FAULT
    except UnicodeDecodeError as error:
        offset, fault = error.start, f"not valid {encoding}"
    if offset >= 0:
        location = block.location(block.data.count(b"\n", 0, offset))
        raise NgramError(f"{location}: {fault}; {advice(option)}")


def advice(option: str = "--encoding") -> str:
    """What to do about a file that does not decode."""
    for_texts = "; or pass over a few bad bytes with --encoding-errors replace"
    return (
        f"if it is text, name its encoding with {option} (encoding= in Python), which is usually "
        f"utf-16 or cp1252{for_texts if option == '--encoding' else ''}"
    )


def _is_text_mode(file: Any) -> bool:
    return isinstance(file, io.TextIOBase) or (
        hasattr(file, "read") and isinstance(file.read(0), str)
    )


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Regroup chunks into runs of whole lines, each without its last line end."""
    unfinished: list[bytes] = []
    skipping = False
    for chunk in _with_lf_line_ends(chunks):
        if skipping:
            _, line_end, chunk = chunk.partition(b"\n")
            skipping = not line_end
        if (cut := chunk.rfind(b"\n")) >= 0:
            yield b"".join([*unfinished, memoryview(chunk)[:cut]])
            unfinished.clear()
        if rest := chunk[cut + 1 :]:
            unfinished.append(rest)
        if 0 in rest:  # A NUL makes the line bad. It may never end, so skip the rest of it.
            yield b"".join(unfinished)
            unfinished.clear()
            skipping = True
    if unfinished:
        yield b"".join(unfinished)


def _with_lf_line_ends(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Change CR LF and CR to LF, even where a CR LF is split between two chunks."""
    after_return = False
    for chunk in chunks:
        rest = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = chunk.endswith(b"\r")
        yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in rest else rest


def _as_utf8(chunks: Iterable[bytes], encoding: str, errors: str) -> Iterable[bytes]:
    """Transcode. With strict `errors`, bad bytes become invalid UTF-8, and spoil only a line."""
    if normal_name(encoding) == "utf-8" and errors == "strict":
        return chunks
    texts = codecs.iterdecode(chunks, encoding, "surrogateescape" if errors == "strict" else errors)
    return (text.encode(errors="surrogatepass") for text in texts)
