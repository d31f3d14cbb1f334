"""Which format a file's name stands for."""

import re
from enum import Enum
from pathlib import Path

from ngramkit.errors import NgramError
from ngramkit.system.compression import is_compressed
from ngramkit.system.output import STANDARD_OUTPUT
from ngramkit.system.paths import File, FilePath, name_of


class Format(Enum):
    """Each format, with the suffixes that name it."""

    NGK = (".ngk",)
    ARPA = ".arpa", ".lm"
    KENLM = ".bin", ".binary"
    JSON_LINES = ".jsonl", ".ndjson", ".json"
    PARQUET = (".parquet",)
    CSV = (".csv",)
    TSV = (".tsv",)
    CONLLU = (".conllu",)
    TEXT = (".txt",)


MODEL_FORMATS = Format.NGK, Format.ARPA, Format.KENLM


def format_of(file: object) -> Format | None:
    """The format that a name's last suffix stands for, ignoring any compression suffix."""
    suffix = _uncompressed(name_of(file)).suffix.lower()
    return next((each for each in Format if suffix in each.value), None)


def checked_format(file: File) -> Format | None:
    """`format_of`, but refuses a compressed name for a format that needs random access."""
    found = format_of(file)
    if found in (Format.NGK, Format.PARQUET) and is_compressed(name_of(file)):
        suffix = found.value[0]
        raise NgramError(
            f"{name_of(file)}: {suffix} files are not read from start to end, so they cannot be "
            f"compressed; use a plain {suffix} file"
        )
    return found


def model_format(path: FilePath) -> Format:
    """The format in which a model is to be written. Standard output takes ARPA."""
    found = Format.ARPA if name_of(path) == STANDARD_OUTPUT else checked_format(path)
    endings = ".ngk, .bin, or .arpa with or without .gz, .bz2, .xz or .zst"
    if found is None or found not in MODEL_FORMATS:
        raise NgramError(f"{name_of(path)}: a model's name must end in {endings}")
    return found


def without_query(path: FilePath) -> str:
    """A name without a URL's query, such as ?download=true, which wget keeps in a file's name."""
    return re.sub(r"(?<=\w)\?\w[\w.-]*=.*", "", name_of(path))


def stem_of(path: FilePath) -> str:
    """A file's name without its folder, its format or its compression."""
    return _uncompressed(path).stem


def _uncompressed(path: FilePath) -> Path:
    name = without_query(path)
    return Path(name).with_suffix("") if is_compressed(name) else Path(name)
