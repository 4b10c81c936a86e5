"""How many cores this process may use, and its share of them among several processes."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

THREADS = "NUMBA_NUM_THREADS"
PROCESS = Path("/proc/self")
# For each kind of cgroup file system, the files that hold a quota and then its period. `max` or -1 means no quota.
_QUOTA_FILES = {"cgroup2": ["cpu.max"], "cgroup": ["cpu.cfs_quota_us", "cpu.cfs_period_us"]}


def usable_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def core_count() -> int:
    """A container or a systemd unit may see all the host's cores, yet have the time of only a few."""
    counts = [len(usable_cores())]
    for kind, folder in _cgroups():
        with suppress(OSError):  # only cgroups with the CPU controller have these files
            quota, period = " ".join((folder / name).read_text() for name in _QUOTA_FILES[kind]).split()
            if quota.isdigit():
                counts.append(math.ceil(int(quota) / int(period)))
    return min(counts)


def share_cores(processes: int) -> None:
    """Takes this process's share, unless the user has chosen a number of threads. Call it before the first training."""
    os.environ.setdefault(THREADS, str(max(core_count() // processes, 1)))


def _cgroups() -> Iterator[tuple[str, Path]]:
    """The kind and folder of this process's cgroups and of their ancestors, whose quotas bind it too."""
    try:
        groups, mounts = (os.fsdecode((PROCESS / name).read_bytes()) for name in ("cgroup", "mountinfo"))
    except OSError:  # not Linux
        return
    for controllers, group in re.findall(r"^\d+:([^:]*):(.*)", groups, re.MULTILINE):
        if controllers and "cpu" not in controllers.split(","):
            continue
        kind = "cgroup" if controllers else "cgroup2"
        # A mount shows the tree from `root` down, which in a container is often the container's own cgroup.
        for root, point in re.findall(rf"^(?:\S+ ){{3}}(\S+) (\S+) .* - {kind} ", mounts, re.MULTILINE):
            if Path(group).is_relative_to(top := _unescaped(root)):
                inner = Path(group).relative_to(top)
                yield from ((kind, _unescaped(point) / each) for each in (inner, *inner.parents))


def _unescaped(path: str) -> Path:
    """mountinfo writes spaces and backslashes as octal escapes."""
    return Path(re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), path))
