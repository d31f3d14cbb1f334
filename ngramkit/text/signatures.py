"""Telling from a file's first bytes that it is not the text that it was given as."""

import re

from ngramkit.errors import NgramError

PARQUET = re.compile(rb"PAR1[\x15\0-\x08]")  # The magic number, and then binary data.

_BINARY = [
    (rb"PK\x03\x04.*?(xl|word|ppt)/", "an Office document; save it as plain text or CSV"),
    (rb"\xd0\xcf\x11\xe0", "an Office document; save it as plain text or CSV"),
    (rb"PK\x03\x04", "a zip archive; unpack it first"),
    (rb".{257}ustar(\0|  \0)", "a tar archive; unpack it first"),
    (rb"%PDF-\d", "a PDF; extract its text first"),
    (rb"{\\rtf1", "an RTF document; save it as plain text"),
    (rb'.{8}{"__metadata__":{"ngramkit"', "an .ngk file of a model or of counts, not a text"),
    (rb"mmap lm ", "a KenLM binary, which is no text, and as a model must be given by its name"),
    (rb"ARROW1\0|\xff{4}.{3}\0\x10\0", "an Arrow file; save it as Parquet"),
    (PARQUET.pattern, "a Parquet file, not lines of text"),
]
_ARPA = re.compile(rb"^\s*\\data\\\s+ngram\s+1\s*=", re.MULTILINE)


def refuse_binary(name: str, start: bytes) -> None:
    for signature, kind in _BINARY:
        if re.match(signature, start[:4096], re.DOTALL):
            raise NgramError(f"{name} is {kind}")


def refuse_arpa(name: str, start: bytes) -> None:
    if b"\\data\\" in start and _ARPA.search(start[:4096]):
        raise NgramError(f"{name} is an ARPA model, not a text")
