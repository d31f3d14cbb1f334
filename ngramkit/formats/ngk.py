"""The .ngk container: a safetensors file that ends in a checksum of everything before it.

The safetensors library would copy the arrays on loading and could not checksum as it writes, so
the layout is handled here: the header's length in 8 bytes, a JSON header, and the arrays' bytes.
"""

import json
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypedDict

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from ngramkit.engine.array_types import slices
from ngramkit.engine.trie.trie import MAX_ORDER, Trie
from ngramkit.errors import NgramError, require
from ngramkit.system.format_names import Format, checked_format
from ngramkit.system.output import replacing
from ngramkit.system.paths import File, FilePath, first_bytes, is_url, localised, name_of
from ngramkit.text.tokenizers.tokenizer import UNKNOWN, Tokenizer
from ngramkit.text.tokenizers.tokenizer_names import restore_tokenizer, saved_settings
from ngramkit.text.vocabulary import MARKERS, Vocabulary, require_unk_spelling

VERSION = 2  # It adds the kind "packed". A file with none stays in version 1.
_HEADER_START = b'{"__metadata__":{"ngramkit":'
_DTYPES = {
    "U8": "u1",
    "U16": "<u2",
    "I32": "<i4",
    "U32": "<u4",
    "I64": "<i8",
    "F32": "<f4",
    "F64": "<f8",
}
_CHECKSUM_BYTES = 8
_CHUNK = 1 << 22


class _ArrayEntry(TypedDict):
    dtype: str
    shape: tuple[int]
    data_offsets: tuple[int, int]


class Contents(NamedTuple):
    """What a file holds: a JSON description and named arrays. Reading methods validate them."""

    description: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    @staticmethod
    def of(vocabulary: Vocabulary, description: dict[str, Any], **arrays: Any) -> Contents:
        """The contents for one model or counter, with its vocabulary added."""
        spellings = np.frombuffer(vocabulary.spellings, np.uint8)
        if vocabulary.unk != UNKNOWN:
            description = {**description, "unk": vocabulary.unk}
        return Contents(description, {"vocabulary": spellings, **arrays})

    @staticmethod
    def of_parts(parts: list[Contents], description: dict[str, Any], **arrays: Any) -> Contents:
        """The contents for a model made of others. Each one's arrays get its number as a prefix."""
        for number, part in enumerate(parts):
            arrays |= {f"{number}.{name}": array for name, array in part.arrays.items()}
        return Contents({**description, "parts": [part.description for part in parts]}, arrays)

    def parts(self) -> Iterator[Contents]:
        """The contents that `of_parts` combined."""
        for number, description in enumerate(self.field("parts", list[dict[str, Any]])):
            prefix = f"{number}."
            arrays = {
                name.removeprefix(prefix): array
                for name, array in self.arrays.items()
                if name.startswith(prefix)
            }
            yield Contents(description, arrays)

    def field(self, name: str, kind: Any) -> Any:
        """A value from the description, which must be of this type."""
        check(name in self.description, name)
        return _typed(self.description[name], kind, name)

    def array(self, name: str, *dtypes: type[np.generic], size: int | None = None) -> NDArray[Any]:
        """An array, which must have one of these dtypes, and this size if one is given."""
        check(name in self.arrays, name)
        array = self.arrays[name]
        check(array.dtype in dtypes and size in (None, len(array)), name)
        return array

    def ids(self, name: str, limit: int, size: int | None = None) -> NDArray[np.int32]:
        """An array of ids, which must all be at least 0 and below `limit`."""
        ids = self.array(name, np.int32, size=size)
        check(ids.view(np.uint32).max(initial=0) < limit, name)  # Negative ids become huge.
        return ids

    def vocabulary(self) -> Vocabulary:
        spellings = self.array("vocabulary", np.uint8).tobytes()
        padded = b"\0" + spellings
        check(padded.endswith(b"\0" + MARKERS) and b"\0\0" not in padded, "vocabulary")
        with _parsing("vocabulary"):
            spellings.decode()
        unk = self.description.get("unk", UNKNOWN)
        if unk is not None:
            require_unk_spelling(unk)
        settings = _typed(self.description.get("settings", {}), dict[str, Any], "settings")
        return Vocabulary(spellings, None if settings.get("closed_vocabulary") else unk)

    def tokenizer(self, given: Tokenizer | None) -> Tokenizer:
        """The saved tokenizer. If one is given too, it must match."""
        return restore_tokenizer(self.field("tokenizer", dict[str, Any]), given, self._spellings())

    def with_tokenizer(self, tokenizer: Tokenizer) -> Contents:
        settings = saved_settings(tokenizer, self._spellings())
        return Contents({**self.description, "tokenizer": settings}, self.arrays)

    def _spellings(self) -> Iterator[bytes]:
        return (
            array.tobytes() for name, array in self.arrays.items() if name.endswith("vocabulary")
        )

    def trie(self, vocabulary: Vocabulary) -> Trie:
        """The trie. Kernels do not check bounds, so this checks whatever their indexing needs."""
        size, starts = vocabulary.id_count, self.array("starts", np.int64)
        check(2 <= len(starts) <= MAX_ORDER + 1 and list(starts[:2]) == [0, size], "starts")
        check(_is_sorted(starts), "starts")
        words = self.ids("words", size, starts[-1])
        offsets = self.array("offsets", np.uint32, np.int64, size=starts[-2] + 1)
        check(_is_sorted(words[:size]), "words")
        check(_is_sorted(offsets) and np.array_equal(offsets[starts[:-1]], starts[1:]), "offsets")
        return Trie.of(words, offsets, starts)

    def branches(self, name: str, parents: int, limit: int) -> Trie:
        """A single trie level, with this many parents and with labels below `limit`."""
        words = self.ids(f"{name}.words", limit)
        offsets = self.array(f"{name}.offsets", np.uint32, np.int64, size=parents + 1)
        check(_is_sorted(offsets) and (offsets[0], offsets[-1]) == (0, len(words)), name)
        return Trie.of(words, offsets, [0])


def ngk_path(file: File) -> FilePath | None:
    """The file's local path if its content or its name shows it to be an .ngk, or else None."""
    if not isinstance(file, str | os.PathLike):
        return None
    path = localised(file)
    if os.path.isfile(path) and _is_ngk(first_bytes(path)):
        return path
    if checked_format(path) is not Format.NGK:
        return None
    require(
        not is_url(path),
        f"{name_of(path)}: an .ngk file is memory-mapped, so copy it to a local disk first",
    )
    return path


def _is_ngk(head: bytes) -> bool:
    return head[8:].startswith(_HEADER_START)


def _has_packed(description: Any) -> bool:
    match description:
        case {"kind": "packed"}:
            return True
        case {"parts": list(parts)}:
            return any(map(_has_packed, parts))
    return False


def write_ngk(path: FilePath, contents: Contents) -> None:
    # Wider items go first, which keeps every array aligned with no padding between them.
    arrays = dict(sorted(contents.arrays.items(), key=lambda item: (-item[1].itemsize, item[0])))
    version = VERSION if _has_packed(contents.description) else 1
    description = json.dumps({"version": version, **contents.description}, sort_keys=True)
    header: dict[str, Any] = {"__metadata__": {"ngramkit": description}}
    names = {np.dtype(code): name for name, code in _DTYPES.items()}
    end = 0
    for name, array in {**arrays, "checksum": np.zeros(_CHECKSUM_BYTES, np.uint8)}.items():
        span = [end, end + array.nbytes]
        end += array.nbytes
        header[name] = {"dtype": names[array.dtype], "shape": [len(array)], "data_offsets": span}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(len(text) + 8) % 64)  # The arrays start at a multiple of 64 bytes.

    checksum = xxhash.xxh3_64()
    with replacing(path) as file:
        head = np.frombuffer(len(text).to_bytes(8, "little") + text, np.uint8)
        for array in head, *arrays.values():
            data = array.view(np.uint8).data
            for chunk in slices(0, len(data), _CHUNK):
                checksum.update(data[chunk])
                file.write(data[chunk])
        file.write(checksum.digest())


@contextmanager
def read_ngk(path: FilePath, *, verify: bool = True) -> Iterator[Contents]:
    """Memory-map a file. An `NgramError` raised inside the `with` block gets the file's name."""
    with open(path, "rb") as file:
        require(_is_ngk(file.read(64)), f"{path} is not an .ngk file, or is compressed or damaged")
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    try:
        yield _unpack(data, verify)
    except NgramError as error:
        raise NgramError(f"{path}: {error}") from None


def _unpack(data: memoryview, verify: bool) -> Contents:
    body_start = 8 + int.from_bytes(data[:8], "little")
    check(body_start <= len(data) and body_start % 8 == 0, "header")
    with _parsing("header"):
        header = json.loads(bytes(data[8:body_start]))
        metadata = _typed(header.pop("__metadata__"), dict[str, str], "header")
        contents = Contents(_typed(json.loads(metadata["ngramkit"]), dict[str, Any], "header"), {})
    version = contents.field("version", int)
    require(
        version <= VERSION,
        f"it is in format {version}, and this ngramkit reads up to {VERSION}; upgrade ngramkit",
    )
    if verify:
        checksum = xxhash.xxh3_64()
        for chunk in slices(0, len(data) - _CHECKSUM_BYTES, _CHUNK):
            checksum.update(data[chunk])
        check(checksum.digest() == data[-_CHECKSUM_BYTES:], "checksum")
    for name, entry in _typed(header, dict[str, _ArrayEntry], "header").items():
        start, stop = entry["data_offsets"]
        with _parsing(name):
            array = np.frombuffer(
                data[body_start + start : body_start + stop], _DTYPES[entry["dtype"]]
            )
        check(array.shape == entry["shape"] and array.flags.aligned, name)
        contents.arrays[name] = array
    return contents


def _typed(value: Any, kind: Any, part: str) -> Any:
    with _parsing(part):
        return msgspec.convert(value, kind)


@contextmanager
def _parsing(part: str) -> Iterator[None]:
    """Report a parser's exception as damage to this part of the file.

    Use it only around library calls on a file's bytes. Around our own code it would hide bugs.
    """
    try:
        yield
    except ValueError, KeyError, RecursionError, msgspec.ValidationError:
        check(False, part)


def _is_sorted(values: NDArray[Any]) -> bool:
    later, earlier = values[1:], values[:-1]
    return all((later[chunk] >= earlier[chunk]).all() for chunk in slices(0, len(later), 1 << 18))


def check(condition: object, part: str) -> None:
    """Refuse the file as damaged in this part, unless the condition holds."""
    require(condition, f"it is damaged or cut short (bad {part!r:.40}); restore or remake it")
