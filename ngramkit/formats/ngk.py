"""The .ngk container: a safetensors file that ends in a checksum of all before it.

The safetensors library would copy the arrays on loading and could not checksum as it writes, so
the layout is handled here: a length, a JSON header, and the arrays' bytes.
"""

import json
import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from ngramkit.engine.arrays import slices
from ngramkit.engine.trie import MAX_ORDER, Trie
from ngramkit.errors import NgramError, require
from ngramkit.formats.atomic import replacing
from ngramkit.text.reading import FilePath
from ngramkit.text.vocabulary import MARKERS, Vocabulary

VERSION = 1
_OPENING = b'{"__metadata__":{"ngramkit":'
_DTYPES = {"U8": "u1", "I32": "<i4", "U32": "<u4", "I64": "<i8", "F32": "<f4", "F64": "<f8"}
_CHECKSUM_BYTES = 8
_CHUNK = 1 << 22


class Contents(NamedTuple):
    description: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    @staticmethod
    def of(vocabulary: Vocabulary, description: dict[str, Any], **arrays: Any) -> "Contents":
        spellings = np.frombuffer(vocabulary.spellings, np.uint8)
        return Contents(description, {"vocabulary": spellings, **arrays})

    @staticmethod
    def of_parts(parts: list["Contents"], description: dict[str, Any], **arrays: Any) -> "Contents":
        for number, part in enumerate(parts):
            arrays |= {f"{number}.{name}": array for name, array in part.arrays.items()}
        return Contents({**description, "parts": [part.description for part in parts]}, arrays)

    def parts(self) -> Iterator["Contents"]:
        for number, description in enumerate(self.description["parts"]):
            inside = (name for name in self.arrays if name.startswith(f"{number}."))
            yield Contents(description, {n.split(".", 1)[1]: self.arrays[n] for n in inside})

    def array(self, name: str, *dtypes: type[np.generic], size: int | None = None) -> NDArray[Any]:
        array = self.arrays[name]
        _check(array.dtype in dtypes and size in (None, len(array)), name)
        return array

    def ids(self, name: str, limit: int, size: int | None = None) -> NDArray[np.int32]:
        ids = self.array(name, np.int32, size=size)
        _check(ids.view(np.uint32).max(initial=0) < limit, name)
        return ids

    def vocabulary(self) -> Vocabulary:
        spellings = self.array("vocabulary", np.uint8).tobytes()
        padded = "\0" + spellings.decode()
        _check(padded.endswith("\0" + MARKERS.decode()) and "\0\0" not in padded, "vocabulary")
        return Vocabulary(spellings)

    def trie(self, vocabulary: Vocabulary) -> Trie:
        """Kernels trust a trie, so this checks everything that keeps their indexes in bounds."""
        size, starts = vocabulary.begin + 1, self.array("starts", np.int64)
        _check(2 <= len(starts) <= MAX_ORDER + 1 and list(starts[:2]) == [0, size], "starts")
        _check(_ascends(starts), "starts")
        words = self.ids("words", size, starts[-1])
        offsets = self.array("offsets", np.uint32, np.int64, size=starts[-2] + 1)
        _check(_ascends(words[:size]), "words")
        _check(_ascends(offsets) and np.array_equal(offsets[starts[:-1]], starts[1:]), "offsets")
        return Trie.of(words, offsets, starts)

    def branches(self, name: str, parents: int, limit: int) -> Trie:
        """One step of a trie, from that many parents by labels below `limit`."""
        words = self.ids(f"{name}.words", limit)
        offsets = self.array(f"{name}.offsets", np.uint32, np.int64, size=parents + 1)
        _check(_ascends(offsets) and (offsets[0], offsets[-1]) == (0, len(words)), name)
        return Trie.of(words, offsets, [0])


def is_ngk(opening: bytes) -> bool:
    return opening[8:].startswith(_OPENING)


def write_ngk(path: FilePath, contents: Contents) -> None:
    # Wider items go first, which keeps every array aligned with no padding between them.
    arrays = dict(sorted(contents.arrays.items(), key=lambda item: (-item[1].itemsize, item[0])))
    description = json.dumps({"version": VERSION, **contents.description}, sort_keys=True)
    header: dict[str, Any] = {"__metadata__": {"ngramkit": description}}
    names = {np.dtype(code): name for name, code in _DTYPES.items()}
    end = 0
    for name, array in {**arrays, "checksum": np.zeros(_CHECKSUM_BYTES, np.uint8)}.items():
        span = [end, end := end + array.nbytes]
        header[name] = {"dtype": names[array.dtype], "shape": [len(array)], "data_offsets": span}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(len(text) + 8) % 64)

    checksum = xxhash.xxh3_64()
    with replacing(path) as file:
        opening = np.frombuffer(len(text).to_bytes(8, "little") + text, np.uint8)
        for array in opening, *arrays.values():
            data = array.view(np.uint8).data
            for chunk in slices(0, len(data), _CHUNK):
                checksum.update(data[chunk])
                file.write(data[chunk])
        file.write(checksum.digest())


@contextmanager
def read_ngk(path: FilePath, *, verify: bool = True) -> Iterator[Contents]:
    """Map a file. Whatever goes wrong while its contents are unpacked is blamed on it by name."""
    with open(path, "rb") as file:
        require(is_ngk(file.read(64)), f"{path} is not an .ngk file, or is compressed or damaged")
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    try:
        yield _unpack(data, verify)
    except NgramError as error:
        raise NgramError(f"{path}: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise NgramError(f"{path}: it is damaged or cut short; restore or remake it") from None


def _unpack(data: memoryview, verify: bool) -> Contents:
    body = 8 + int.from_bytes(data[:8], "little")
    _check(body <= len(data) and body % 8 == 0, "header")
    header = json.loads(bytes(data[8:body]))
    description = json.loads(header.pop("__metadata__")["ngramkit"])
    require(
        (version := description["version"]) <= VERSION,
        f"it is in format {version}, and this ngramkit reads up to {VERSION}; upgrade ngramkit",
    )
    if verify:
        checksum = xxhash.xxh3_64()
        for chunk in slices(0, len(data) - _CHECKSUM_BYTES, _CHUNK):
            checksum.update(data[chunk])
        _check(checksum.digest() == data[-_CHECKSUM_BYTES:], "checksum")
    arrays = {}
    for name, entry in header.items():
        start, stop = entry["data_offsets"]
        arrays[name] = np.frombuffer(data[body + start : body + stop], _DTYPES[entry["dtype"]])
        _check([len(arrays[name])] == entry["shape"] and arrays[name].flags.aligned, name)
    return Contents(description, arrays)


def _ascends(values: NDArray[Any]) -> bool:
    later, earlier = values[1:], values[:-1]
    return all((later[chunk] >= earlier[chunk]).all() for chunk in slices(0, len(later), 1 << 18))


def _check(condition: object, part: str) -> None:
    require(condition, f"it is damaged or cut short (bad {part}); restore or remake it")
