"""Memory sizes: parsing and printing them, and finding how much is available."""

import re
from numbers import Real

lazy import psutil

from ngramkit.errors import NgramError
from ngramkit.system import containers

MEGABYTE = 1 << 20
_UNIT_BYTES = {"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}


def parse_size(size: float | str) -> float:
    """Bytes, from a number of them or from text such as 500M or 1.5G."""
    if isinstance(size, Real):
        return float(size)
    if match := re.fullmatch(r"(\d*\.?\d+) ?([kmgt])(i?b)?", str(size).strip().lower()):
        return float(match[1]) * _UNIT_BYTES[match[2]]
    raise NgramError(f"write the memory with its unit, like 500M or 2G, not {size!r}")


def format_size(size: float) -> str:
    """Bytes as whole megabytes, rounded up, such as 500M."""
    return f"{-(-size // MEGABYTE):.0f}M"


def available_memory() -> int:
    """The bytes that this process could still allocate, on the machine and within its container."""
    return min([int(psutil.virtual_memory().available), *containers.free_memory()])
