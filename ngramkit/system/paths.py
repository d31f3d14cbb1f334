"""The ways to name a file: a path, a pattern, a URL, or a file that is already open."""

import glob
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

lazy import fsspec

from ngramkit.errors import NgramError, require

FilePath = str | os.PathLike[str]
File = FilePath | IO[bytes]

_CLUTTER = re.compile(
    r"(^|/)(\.|~\$|__MACOSX/|(_SUCCESS|_(common_)?metadata|Thumbs\.db|desktop\.ini)$)|~$"
)


@dataclass(frozen=True)
class Url(os.PathLike[str]):
    """A path for fsspec. `Path` cannot hold one, as it would merge the slashes in `://`."""

    address: str

    def __fspath__(self) -> str:
        return self.address

    def __str__(self) -> str:
        return self.address


def name_of(file: object) -> str:
    """What to call a file in a message."""
    if isinstance(file, str | os.PathLike):
        return os.fsdecode(file)
    name = getattr(file, "name", None)
    return name if isinstance(name, str) else "the text"


def is_url(file: object) -> bool:
    return isinstance(file, str | os.PathLike) and bool(re.match(r"\w[\w+:-]+://", name_of(file)))


def is_web_address(file: object) -> bool:
    return is_url(file) and name_of(file).lower().startswith(("http://", "https://"))


def as_path(name: str) -> Path | Url:
    return Url(name) if is_url(name) else Path(name)


def within(folder: FilePath, name: str) -> Path | Url:
    """The path of a file in a local or remote folder."""
    folder = localised(folder)
    return Url(f"{name_of(folder).rstrip('/')}/{name}") if is_url(folder) else Path(folder, name)


def make_folder_for(file: Path | Url) -> None:
    """Make the folders that lead to a file."""
    if isinstance(file, Path):
        require(not file.parent.is_file(), f"{file.parent} is a file; name a folder")
        file.parent.mkdir(parents=True, exist_ok=True)
    else:
        system, path = file_system(file)
        system.makedirs(path.rpartition("/")[0], exist_ok=True)


def file_system(url: FilePath) -> tuple[Any, str]:
    """The fsspec file system that a URL names, and the path within it."""
    try:
        return fsspec.url_to_fs(name_of(url))  # type: ignore[no-any-return]
    except (ImportError, ValueError) as error:
        raise NgramError(f"{name_of(url)}: {error}") from None


def localised(path: FilePath) -> FilePath:
    """Turn a file:// or local:// URL into a plain path. Anything else is returned unchanged."""
    if is_url(path) and name_of(path).startswith(("file://", "local://")):
        return file_system(path)[1]
    return path


def matches(pattern: FilePath) -> list[Path | Url]:
    """The files that a pattern matches, in order. Only `*` is special."""

    def escaped(name: str) -> str:
        return "*".join(re.sub(r"[?[]", r"[\g<0>]", part) for part in name.split("*"))

    pattern = localised(pattern)
    if not is_url(pattern):
        names = glob.glob(escaped(name_of(pattern)), recursive=True)
        return [Path(name) for name in sorted(names) if os.path.isfile(name)]
    system, path = file_system(pattern)
    found = sorted(system.glob(escaped(path), detail=True).items())
    names = [name for name, details in found if details["type"] != "directory"]
    return [Url(system.unstrip_protocol(name)) for name in names]


def is_folder(file: File) -> bool:
    if not isinstance(file, str | os.PathLike) or is_web_address(file):
        return False
    if not is_url(file):
        return os.path.isdir(file)
    system, path = file_system(file)
    return bool(system.isdir(path))


def expand(file: File) -> list[File]:
    """The files that a pattern such as *.txt matches, or that a folder holds at any depth.

    Anything else gives a list of just itself.
    """
    if is_folder(file):
        found = _visible_files(localised(name_of(file)))
        require(found, f"the folder {name_of(file)} has no files")
        return [*found]
    if not isinstance(file, str | os.PathLike) or "*" not in name_of(file) or os.path.exists(file):
        return [file]
    found = matches(file)
    require(found, f"no file matches {name_of(file)}")
    return [*found]


def _visible_files(folder: FilePath) -> list[Path | Url]:
    """A folder's files in sorted order, without those that systems and editors leave in it."""
    if is_url(folder):
        system, root = file_system(folder)
        by_name = {
            name.removeprefix(root).lstrip("/"): Url(system.unstrip_protocol(name))
            for name in system.find(root)
        }
    else:
        pattern = os.path.join(glob.escape(name_of(folder)), "**")
        paths = map(Path, filter(os.path.isfile, glob.glob(pattern, recursive=True)))
        by_name = {path.relative_to(folder).as_posix(): path for path in paths}  # type: ignore[misc]
    return [by_name[name] for name in sorted(by_name) if not _CLUTTER.search(name)]


def exists(path: FilePath) -> bool:
    if not is_url(path):
        return os.path.exists(path)
    system, name = file_system(path)
    return bool(system.exists(name))


@contextmanager
def open_file(file: File) -> Iterator[IO[bytes]]:
    """Open a file for reading. One that was already open is left open afterwards."""
    if not isinstance(file, str | os.PathLike):
        yield file
        return
    system, path = file_system(file) if is_url(file) else (io, file)
    # A download is streamed, because not every server can send a part of a file.
    options = {"block_size": 0} if is_web_address(file) else {}
    with system.open(path, "rb", **options) as opened:
        yield opened


def size_of(path: FilePath) -> int:
    if not is_url(path):
        return os.path.getsize(path)
    system, name = file_system(path)
    return int(system.size(name))


def first_bytes(path: FilePath, count: int = 64) -> bytes:
    with open_file(path) as file:
        return file.read(count)


def is_regular(file: File) -> bool:
    """Whether the file is complete and can be read twice, unlike a pipe or a terminal."""
    if isinstance(file, str | os.PathLike):
        return is_url(file) or os.path.isfile(file)
    with suppress(OSError):  # A file in memory has no descriptor.
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            return False  # On Windows a pipe says that it is seekable.
    return file.seekable()


def identity(file: FilePath | IO[Any]) -> object:
    """A value that is equal for all names of one file, or None for anything but a regular file."""
    if isinstance(file, str | os.PathLike) and is_url(file):
        file = localised(name_of(file).rpartition("::")[2])  # Skip any cache or archive prefix.
        if is_url(file):
            system, name = file_system(file)
            return system.unstrip_protocol(name)
    with suppress(OSError):
        found = os.stat(file if isinstance(file, str | os.PathLike) else file.fileno())
        return (found.st_dev, found.st_ino) if stat.S_ISREG(found.st_mode) else None
    return None
