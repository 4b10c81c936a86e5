"""Times netconf's public API beside its peers, and prints a Markdown table.

    uv run --group peers --group dl4j --extra onnx benchmarks/speed.py [CASE...] [--only WORKLOAD...] [--without dl4j]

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
from typing import NamedTuple

import shapes
from timing import ROUNDS, milliseconds

LIBRARIES = {"netconf": "netconf", "pytorch": "PyTorch", "jax": "JAX", "onnx": "ONNX Runtime", "dl4j": "DL4J"}
PEERS = ("pytorch", "jax", "onnx")
WORKLOADS = ("char", "uci", "text", "big", "mlp", "lenet")
VARIETY = ("graves", "gru", "simple", "bidirectional", "masked", "dropout", "embedding", "conv1d", "batchnorm")
VARIETY += ("residual", "attention", "float64")


class Case(NamedTuple):
    function: str
    """Its name in each contender's module."""
    workloads: tuple[str, ...] = WORKLOADS
    examples: int | None = None
    without: tuple[str, ...] = ()


CASES = {
    "training": Case("training_step"),
    "prediction": Case("prediction"),
    "single": Case("prediction", ("mlp",), examples=1),
    "stream": Case("streamed_step", ("char",)),
    "variety": Case("training_step", VARIETY, without=("dl4j",)),
    "shapes": Case("training_step", shapes.names(20), without=("dl4j",)),
}

Processes = dict[tuple[str, int], ProcessPoolExecutor]
_call: Callable[[], object]


def _prepare(library: str, case: Case, workload: str) -> float | None:
    """Build the call in this process, and give a checksum of its first result; None if the library has no such call."""
    import numpy as np  # only now, when the process has its cores

    global _call
    build = getattr(importlib.import_module(f"contenders.with_{library}"), case.function, None)
    if build is None or library in case.without:
        return None
    _call = build(importlib.import_module("workloads").load(workload, examples=case.examples))
    return float(np.square(np.asarray(_call())).sum())


def _operations(case: Case, workload: str) -> int:
    loaded = importlib.import_module("workloads").load(workload, examples=case.examples)
    steps = loaded.x.shape[-1] if case.function == "streamed_step" else 1
    return loaded.operations(training=case.function == "training_step") // steps


def _round() -> float:
    return milliseconds(_call)


def measure(processes: Processes, case: Case, workload: str) -> dict[str, float]:
    sums = {key: process.submit(_prepare, key[0], case, workload).result() for key, process in processes.items()}
    sums = {key: checksum for key, checksum in sums.items() if checksum is not None}
    if max(sums.values()) > min(sums.values()) * (1.2 if workload == "dropout" else 1.0002):  # each has its own draws
        raise SystemExit(f"the libraries do not run the same network on {workload}: {sums}")
    rounds = [{key: processes[key].submit(_round).result() for key in sums} for _ in range(ROUNDS)]
    medians = {key: statistics.median(times[key] for times in rounds) for key in sums}
    return {library: min(ms for (name, _), ms in medians.items() if name == library) for library, _ in sums}


def _product_rate(library: str) -> float:
    """Of a library's float32 product of large matrices, in GFLOP/s."""
    import numpy as np

    product = getattr(importlib.import_module(f"contenders.with_{library}"), "product", None)
    squares = [np.random.default_rng(0).random((side, side), np.float32) for side in (1024, 2048) if product]
    return max((2 * len(square) ** 3 / milliseconds(product(square)) / 1e6 for square in squares), default=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--only", nargs="*", help="workloads")
    parser.add_argument("--without", nargs="*", default=[], choices=list(LIBRARIES)[1:])
    args = parser.parse_args()
    libraries = [library for library in LIBRARIES if library not in args.without]
    cores = sorted(os.sched_getaffinity(0))
    processes = {
        (library, count): ProcessPoolExecutor(1, get_context("spawn"), os.sched_setaffinity, (0, cores[:count]))
        for library in libraries
        for count in {1, len(cores)}
    }
    own = processes["netconf", len(cores)]
    rate = max(processes[library, len(cores)].submit(_product_rate, library).result() for library in libraries)
    print(f"Milliseconds, on {len(cores)} cores whose fastest matrix product reaches {rate:.0f} GFLOP/s.\n")
    print(
        "| Case | Workload |", " | ".join(map(LIBRARIES.get, libraries)), "| Against the fastest peer | Of the rate |"
    )
    print("|---" * (len(libraries) + 4) + "|")
    for name in args.cases:
        case, ratios = CASES[name], []
        for workload in (each for each in case.workloads if not args.only or each in args.only):
            times = measure(processes, case, workload)
            ratios.append(min((times[peer] for peer in PEERS if peer in times), default=math.nan) / times["netconf"])
            share = own.submit(_operations, case, workload).result() / times["netconf"] / 1e6 / rate
            cells = " | ".join(f"{times[library]:.3g}" if library in times else "" for library in libraries)
            print(f"| {name} | `{workload}` | {cells} | {ratios[-1]:.2f}x | {share:.0%} |", flush=True)
        if len(ratios) > len(WORKLOADS):
            print(f"| {name} | Geometric mean {'| ' * len(libraries)}| {statistics.geometric_mean(ratios):.2f}x | |")


if __name__ == "__main__":
    main()
