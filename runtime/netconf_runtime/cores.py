"""Sharing a machine's cores among processes. The kernels' threads spin, so there must be no more of them than cores."""

import math
import os
from pathlib import Path

THREADS = "NUMBA_NUM_THREADS"
QUOTA = Path("/sys/fs/cgroup/cpu.max")  # a container's: its microseconds, or `max`, and those of the period


def usable_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def core_count() -> int:
    """A container may see all the host's cores, yet have the time of only a few."""
    time, period = QUOTA.read_text().split() if os.access(QUOTA, os.R_OK) else ("max", "")
    return len(usable_cores()) if time == "max" else min(len(usable_cores()), math.ceil(int(time) / int(period)))


def share_cores(processes: int) -> None:
    """Takes this process's share, unless the user has chosen a number of threads. Call it before the first training."""
    os.environ.setdefault(THREADS, str(max(core_count() // processes, 1)))
