"""An output folder with one file per input shard, in which a stopped run can be resumed.

A hidden folder in it has the run's settings, a receipt for each shard that was written, and the
scores of a first pass. An output is whole if it exists and its receipt is up to date.
"""

import io
import json
import os
import posixpath
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from ngramkit.engine.array_types import Floats
from ngramkit.errors import NgramError, require
from ngramkit.jobs.filtering.criteria import Ranked
from ngramkit.jobs.filtering.summary import Filtered
from ngramkit.models.language_model import LanguageModel
from ngramkit.system.format_names import Format, format_of, without_query
from ngramkit.system.output import check_output, remove_partial_files, replacing
from ngramkit.system.paths import (
    FilePath,
    Url,
    exists,
    file_system,
    is_regular,
    is_url,
    localised,
    make_folder_for,
    name_of,
    open_file,
    size_of,
    within,
)

_STATE = ".ngramkit-filter"


class Shards:
    """Creating one refuses a folder of another run's outputs, or with files that would be lost."""

    def __init__(
        self, folder: FilePath, files: Sequence[Any], settings: dict[str, Any], *, spanning: bool
    ) -> None:
        """With `spanning`, each output depends on all the inputs."""
        require(
            all(isinstance(file, str | os.PathLike) and is_regular(file) for file in files),
            "--output-dir needs inputs that are named files, and not pipes",
        )
        self._folder, self._inputs = folder, list(map(_full_name, files))
        self._stamps = list(map(_stamp, files))
        # An input keeps its output's name, even if a new input makes the others' names longer.
        named = dict(zip(self._inputs, _output_names(self._inputs), strict=True))
        self._names_so_far = named | (self._json("names") or {})
        self._names = [self._names_so_far[name] for name in self._inputs]
        require(len(set(self._names)) == len(files), "two inputs would have the same output")
        self.outputs = [within(folder, name) for name in self._names]
        for name in self._inputs:
            require(
                not name.startswith(_full_name(folder).rstrip("/") + "/"),
                f"{name} is both an input and in the output folder; choose another folder",
            )
        self._settings = json.loads(json.dumps(settings))
        self._settings["shards"] = self._names if spanning else None
        earlier = self._json("settings")
        self._has_settings = False
        changed = [
            key for key, value in self._settings.items() if earlier and earlier.get(key) != value
        ]
        require(
            not changed,
            f"{name_of(folder)} is from a run that differed in its {', '.join(changed)}; "
            "resume it as it was, or choose another folder",
        )
        self._receipts = [self._json(f"receipts/{name}") for name in self._names]
        for number, output in enumerate(self.outputs):
            require(
                not exists(output) or self._is_of_input(number),
                f"{output} was not made from {self._inputs[number]}, and would be lost; "
                "choose another folder",
            )
            make_folder_for(output)
        check_output(self.outputs[0], files)

    def saved_scores(self, number: int) -> list[Floats] | None:
        """The scores of each of a shard's batches, if an earlier run has them."""
        path = self._path(f"scores/{self._names[number]}.npz")
        if not exists(path):
            return None
        with open_file(path) as file, np.load(io.BytesIO(file.read())) as saved:
            if str(saved["stamp"]) != self._stamps[number]:
                return None
            return np.split(saved["scores"], saved["ends"], axis=1)[:-1]

    def save_scores(self, number: int, batches: list[Floats]) -> None:
        buffer = io.BytesIO()
        ends = np.cumsum([scores.shape[1] for scores in batches], dtype=int)
        scores = np.hstack([np.empty((3, 0)), *batches])
        np.savez(buffer, stamp=self._stamps[number], scores=scores, ends=ends)
        self._write(f"scores/{self._names[number]}.npz", buffer.getvalue())

    def finished(self, number: int, ranked: Sequence[Ranked]) -> Filtered | None:
        """A shard's summary if its output is whole, and has this input and these ranks."""
        receipt, output = self._receipts[number], self.outputs[number]
        if not (receipt and exists(output)):
            remove_partial_files(output)
            return None
        now = {
            "stamp": self._stamps[number],
            "ranks": _digest_of_ranks(ranked),
            "size": size_of(output),
        }
        if any(receipt.get(key) != value for key, value in now.items()):
            return None
        histograms = (Counter(dict(pairs)) for pairs in receipt["scores"])
        return Filtered.of(receipt["counts"], *histograms)

    def write_receipt(self, number: int, ranked: Sequence[Ranked], summary: Filtered) -> None:
        """It is written first without a size, so that a stop leaves no output unaccounted for."""
        self._receipts[number] = {
            "input": self._inputs[number],
            "stamp": self._stamps[number],
            "ranks": _digest_of_ranks(ranked),
            "counts": list(summary),
            "scores": [[*summary.perplexities.items()], [*summary.entropy_differences.items()]],
        }
        self._save_receipt(number)

    def note_size(self, number: int) -> None:
        """Complete the receipt of an output that is now in place."""
        self._receipts[number]["size"] = size_of(self.outputs[number])
        self._save_receipt(number)

    def _save_receipt(self, number: int) -> None:
        self._write(
            f"receipts/{self._names[number]}.json", json.dumps(self._receipts[number]).encode()
        )

    def _is_of_input(self, number: int) -> bool:
        """Whether an output was made from this input, which may since have changed or moved."""
        receipt = self._receipts[number] or {}
        is_same_name = receipt.get("input") == self._inputs[number]
        return is_same_name or receipt.get("stamp") == self._stamps[number]

    def _path(self, name: str) -> Path | Url:
        return within(self._folder, f"{_STATE}/{name}")

    def _json(self, name: str) -> Any:
        path = self._path(f"{name}.json")
        if not exists(path):
            return None
        with open_file(path) as file:
            try:
                return json.load(file)
            except ValueError:
                raise NgramError(f"{path} is damaged; choose another folder") from None

    def _write(self, name: str, data: bytes) -> None:
        # The settings are written late, so that a run which fails at once can be corrected.
        if not self._has_settings:
            self._has_settings = True
            self._write("settings.json", json.dumps(self._settings).encode())
            self._write("names.json", json.dumps(self._names_so_far).encode())
        make_folder_for(self._path(name))
        with replacing(self._path(name)) as file:
            file.write(data)


def fingerprint(model: LanguageModel) -> str:
    """A digest of what a model would save, or for a user's own model, of its unigram scores."""
    try:
        description, arrays = model.contents()
    except NgramError:
        description = {"class": type(model).__qualname__, "words": model.vocabulary.words}
        arrays = {"unigrams": model.distribution([])}
    digest = xxhash.xxh3_64(json.dumps([description, model.tokenizer.settings()]).encode())
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _digest_of_ranks(ranked: Sequence[Ranked]) -> str:
    flags = b"".join(batch.is_best.tobytes() + batch.buckets.tobytes() for batch in ranked)
    return xxhash.xxh3_64_hexdigest(flags)


def _full_name(file: FilePath) -> str:
    file = localised(file)
    return without_query(file) if is_url(file) else Path(os.path.abspath(file)).as_posix()


def _stamp(file: FilePath) -> str:
    """A string that changes when the file does."""
    if is_url(file):
        system, path = file_system(file)
        return str(system.ukey(path))
    found = os.stat(file)
    return f"{found.st_size} {found.st_mtime_ns}"


def _output_names(inputs: list[str]) -> list[str]:
    """The inputs' own names, with as many of their folders as it takes to tell them apart."""
    require(len(set(inputs)) == len(inputs), "an input is named twice")
    names = [posixpath.basename(name) for name in inputs]
    if len(set(names)) < len(names):
        parts = zip(*(name.split("/")[:-1] for name in inputs), strict=False)
        shared = "/".join(same[0] for same in takewhile(lambda each: len(set(each)) == 1, parts))
        names = [name[len(shared) :].lstrip("/").replace(":", "") for name in inputs]
    # Parquet compresses itself.
    return [
        name[: name.lower().rindex(".parquet")] + ".parquet"
        if format_of(name) is Format.PARQUET
        else without_query(name)
        for name in names
    ]
