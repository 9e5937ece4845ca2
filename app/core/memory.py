"""How much memory this process's children may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

# The files of a limit and of its use, and the statistic of the cache that can be dropped.
_VERSION_2 = ("memory.max", "memory.current", "inactive_file")
_VERSION_1 = ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")


def available_bytes(root: Path = Path("/")) -> int:
    """Return the free memory of the machine, or of a control group around this process if less."""
    return min([psutil.virtual_memory().available, *_left_in_control_groups(root)])


def resident_bytes(pid: int) -> int:
    """Return the memory that a process and its descendants hold, or 0 if it has ended."""
    total = 0
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total


def _left_in_control_groups(root: Path) -> Iterator[int]:
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        limit, used, cache = _VERSION_1 if controllers else _VERSION_2
        top, group = root / "sys/fs/cgroup" / controllers, Path(name.lstrip("/"))
        for folder in (top / each for each in (group, *group.parents)):
            # A group without a limit has no such file, or one that says "max".
            with suppress(OSError, ValueError, KeyError):
                left = int((folder / limit).read_text()) - int((folder / used).read_text())
                lines = (folder / "memory.stat").read_text().splitlines()
                yield left + int(dict(each.split() for each in lines)[cache])
