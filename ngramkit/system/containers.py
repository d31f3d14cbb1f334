"""The limits that a Linux container sets on this process, read from cgroups version 1 or 2."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_ROOT = Path("/")


def free_memory() -> Iterator[int]:
    """The bytes left under each limit. The file cache counts as free, as the kernel reclaims it."""
    for folder, version in _groups("memory"):
        limit_file = "memory.limit_in_bytes" if version == 1 else "memory.max"
        usage_key = "total_rss" if version == 1 else "anon"
        with suppress(OSError, ValueError):  # No such file, or a limit of "max".
            usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            yield int((folder / limit_file).read_text()) - int(usage.get(usage_key, 0))


def cpu_quotas() -> Iterator[int]:
    """The cores that each quota allows, rounded up."""
    for folder, version in _groups("cpu"):
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if version == 1 else ["cpu.max"]
        with suppress(OSError, ValueError):  # No such file, or a quota of "max".
            quota, period = map(int, " ".join((folder / f).read_text() for f in files).split())
            if quota > 0:  # Version 1 has -1 for no quota.
                yield math.ceil(quota / period)


def _groups(controller: str) -> Iterator[tuple[Path, int]]:
    """The folder and version of this process's group, and of each group that encloses it."""
    with suppress(OSError):
        for line in (_ROOT / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and controller not in controllers.split(","):
                continue
            mount, version = (controller, 1) if controllers else ("", 2)
            own_group = Path(name.lstrip("/"))
            for group in own_group, *own_group.parents:
                yield _ROOT / "sys/fs/cgroup" / mount / group, version
