"""Opening a KenLM binary of any kind."""

import mmap
import os
from collections.abc import Iterable
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from ngramkit.engine.array_types import Bytes
from ngramkit.engine.layouts.probing import Probing
from ngramkit.engine.layouts.trie_tables import Tables
from ngramkit.errors import NgramError
from ngramkit.formats.kenlm_binary.header import MAGIC, TRIE, Header, Words
from ngramkit.formats.kenlm_binary.probing_files import read_probing
from ngramkit.formats.kenlm_binary.trie_files import read_trie
from ngramkit.system.compression import read_chunks
from ngramkit.system.paths import File, first_bytes, is_regular, is_url, localised, name_of
from ngramkit.text.vocabulary import Vocabulary


def is_kenlm_binary(file: File) -> bool:
    """Whether a named file, which may be compressed, starts as one does."""
    if not (isinstance(file, str | os.PathLike) and is_regular(file)):
        return False
    return next(read_chunks(file, 64, eager=False), b"").startswith(MAGIC)


def read_kenlm(file: File, words: Words) -> tuple[Vocabulary, Tables | Probing, list[int]]:
    """Also returns the number of n-grams of each order, as the header gives them."""
    path = localised(name_of(file))
    if not is_url(path) and first_bytes(path).startswith(MAGIC):
        with open(path, "rb") as opened:
            data = _mapped(opened)
    else:
        data = _mapped_copy(read_chunks(file, 1 << 20, eager=False))
    try:
        header = Header.read(data)
        vocabulary, layout = (read_trie if header.kind >= TRIE else read_probing)(
            data, header, words
        )
    except NgramError as error:
        raise NgramError(f"{name_of(file)}: {error}") from None
    return vocabulary, layout, header.sizes


def _mapped(file: IO[bytes]) -> Bytes:
    return np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)


def _mapped_copy(chunks: Iterable[bytes]) -> Bytes:
    with TemporaryFile() as copy:
        copy.writelines(chunks)
        copy.flush()
        return _mapped(copy)
