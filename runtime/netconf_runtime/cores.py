"""Sharing a machine's cores among processes. The kernels' threads spin, so there must be no more of them than cores."""

import os

THREADS = "NUMBA_NUM_THREADS"


def usable_cores() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def share_cores(processes: int) -> None:
    """Takes this process's share, unless the user has chosen a number of threads. Call it before the first training."""
    os.environ.setdefault(THREADS, str(max(len(usable_cores()) // processes, 1)))
