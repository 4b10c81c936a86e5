"""Times a training step of each workload in netconf, PyTorch, JAX and DL4J, and prints a Markdown table.

    uv run --group peers --group dl4j benchmarks/training.py [WORKLOAD...] [--without dl4j]

Each library runs in a process of its own, on one core and on all, and is credited with the better. They take turns
in several rounds, so that a slow spell of the machine hits all alike.
"""

import argparse
import importlib
import math
import os
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from timing import ROUNDS, milliseconds

LIBRARIES = {"netconf": "netconf", "pytorch": "PyTorch", "jax": "JAX", "dl4j": "DL4J"}
WORKLOADS = ("char", "uci", "text", "big", "mlp", "lenet")

_step: Callable[[], float]


def _prepare(library: str, workload: str) -> float:
    """Build the step in this process, and give its first score."""
    global _step
    contender = importlib.import_module(f"contenders.with_{library}")
    _step = contender.training_step(importlib.import_module("workloads").load(workload))
    return _step()


def _round() -> float:
    return milliseconds(_step)


def measure(processes: dict[tuple[str, int], ProcessPoolExecutor], workload: str) -> dict[str, float]:
    scores = {key: process.submit(_prepare, key[0], workload).result() for key, process in processes.items()}
    if not math.isclose(min(scores.values()), max(scores.values()), rel_tol=1e-4):
        raise SystemExit(f"the libraries do not run the same network on {workload}: {scores}")
    rounds = [{key: process.submit(_round).result() for key, process in processes.items()} for _ in range(ROUNDS)]
    medians = {key: statistics.median(times[key] for times in rounds) for key in processes}
    return {library: min(ms for (name, _), ms in medians.items() if name == library) for library, _ in processes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS)
    parser.add_argument("--without", nargs="*", default=[], choices=list(LIBRARIES)[1:])
    args = parser.parse_args()
    libraries = [library for library in LIBRARIES if library not in args.without]
    cores = sorted(os.sched_getaffinity(0))
    processes = {
        (library, count): ProcessPoolExecutor(1, get_context("spawn"), os.sched_setaffinity, (0, cores[:count]))
        for library in libraries
        for count in {1, len(cores)}
    }
    print(
        "| Workload |", " | ".join(f"{LIBRARIES[library]}, ms" for library in libraries), "| Against the faster peer |"
    )
    print("|---" * (len(libraries) + 2) + "|")
    for workload in args.workloads:
        times = measure(processes, workload)
        peer = min(times.get("pytorch", math.inf), times.get("jax", math.inf))
        cells = " | ".join(f"{times[library]:.3g}" for library in libraries)
        print(f"| `{workload}` | {cells} | {peer / times['netconf']:.2f}x |", flush=True)


if __name__ == "__main__":
    main()
