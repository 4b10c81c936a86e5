"""Times netconf's public API beside its peers, and prints a Markdown table.

    uv run --group peers --group dl4j --extra onnx benchmarks/speed.py [CASE...] [--only WORKLOAD...] [--without dl4j]
        [--seed N] [--avx2]

Each library runs in a process of its own, on one core and on all, and is credited with the better. They take turns
in several rounds, so that a slow spell of the machine hits all alike.
"""

import argparse
import importlib
import itertools
import math
import os
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple

import kinds
import shapes
from instructions import narrow_to_avx2
from timing import ROUNDS, SECONDS_PER_ROUND, milliseconds

LIBRARIES = {"netconf": "netconf", "pytorch": "PyTorch", "jax": "JAX", "onnx": "ONNX Runtime", "dl4j": "DL4J"}
PEERS = ("pytorch", "jax", "onnx")
WORKLOADS = ("char", "uci", "text", "big", "mlp", "lenet")
VARIETY = ("graves", "gru", "simple", "bidirectional", "masked", "dropout", "embedding", "conv1d", "batchnorm")
VARIETY += ("residual", "attention", "float64")
ZOO = tuple(f"zoo_{name}" for name in ("ResNet50", "TinyYOLO", "SqueezeNet", "Xception", "VGG16", "UNet"))


class Case(NamedTuple):
    function: str
    """Its name in each contender's module."""
    workloads: tuple[str, ...] = WORKLOADS
    examples: int | None = None
    without: tuple[str, ...] = ()
    seconds: float = SECONDS_PER_ROUND
    seed: int | None = None


CASES = {
    "training": Case("training_step"),
    "prediction": Case("prediction"),
    "single": Case("prediction", ("mlp",), examples=1),
    "stream": Case("streamed_step", ("char",)),
    "variety": Case("training_step", VARIETY, without=("dl4j",)),
    "shapes": Case("training_step", shapes.names(20), without=("dl4j",)),
    "kinds-training": Case("training_step", tuple(kinds.KINDS), without=("dl4j",), seconds=0.25),
    "kinds-prediction": Case("prediction", tuple(kinds.KINDS), without=("dl4j",), seconds=0.25),
    "zoo": Case("prediction", ZOO, without=("pytorch", "jax", "dl4j")),
}

Processes = dict[tuple[str, int], ProcessPoolExecutor]
_call: Callable[[], object]


def _prepare(library: str, case: Case, workload: str) -> float | None:
    """Build the call in this process, and give a checksum of its first result; None if the library has no such call."""
    import numpy as np  # only now, when the process has its cores

    global _call
    build = getattr(importlib.import_module(f"contenders.with_{library}"), case.function, None)
    if build is None:
        return None
    _call = build(_load(case, workload))
    return float(np.square(np.asarray(_call()), dtype=float).sum())


def _load(case: Case, workload: str) -> Any:
    return importlib.import_module("workloads").load(workload, examples=case.examples, seed=case.seed)


def _operations(case: Case, workload: str) -> int:
    loaded = _load(case, workload)
    steps = loaded.x.shape[-1] if case.function == "streamed_step" else 1
    return loaded.operations(training=case.function == "training_step") // steps


def _round(seconds: float) -> float:
    return milliseconds(_call, seconds)


def measure(processes: Processes, case: Case, workload: str) -> dict[str, float]:
    processes = {key: process for key, process in processes.items() if key[0] not in case.without}
    sums = {key: process.submit(_prepare, key[0], case, workload).result() for key, process in processes.items()}
    sums = {key: checksum for key, checksum in sums.items() if checksum is not None}
    tolerance = 0.2 if workload == "dropout" else 2e-4  # each has its own draws
    if not all(math.isclose(*pair, rel_tol=tolerance) for pair in itertools.combinations(sums.values(), 2)):
        raise SystemExit(f"the libraries do not run the same network on {workload}: {sums}")
    rounds = [{key: processes[key].submit(_round, case.seconds).result() for key in sums} for _ in range(ROUNDS)]
    medians = {key: statistics.median(times[key] for times in rounds) for key in sums}
    return {library: min(ms for (name, _), ms in medians.items() if name == library) for library, _ in sums}


def _product_rate(library: str) -> float:
    """Of a library's float32 product of large matrices, in GFLOP/s."""
    import numpy as np

    product = getattr(importlib.import_module(f"contenders.with_{library}"), "product", None)
    squares = [np.random.default_rng(0).random((side, side), np.float32) for side in (1024, 2048) if product]
    return max((2 * len(square) ** 3 / milliseconds(product(square)) / 1e6 for square in squares), default=0)


def _label(workload: str, seed: int | None) -> str:
    drawn = kinds.sizes(workload, seed) if workload in kinds.KINDS and seed is not None else {}
    return ", ".join([f"`{workload}`", *(f"{name} {size}" for name, size in drawn.items())])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--only", nargs="*", help="workloads")
    parser.add_argument("--without", nargs="*", default=[], choices=list(LIBRARIES)[1:])
    parser.add_argument("--seed", type=int, help="draw other sizes for the kinds")
    parser.add_argument("--avx2", action="store_true", help="hide AVX-512; needs Linux, `cc` and `cpuid_fault`")
    args = parser.parse_args()
    left_out = set.intersection(*(set(CASES[name].without) for name in args.cases)).union(args.without)
    if args.avx2:
        narrow_to_avx2()
        left_out.add("dl4j")  # the JVM would take CPUID's faults for its own
    libraries = [library for library in LIBRARIES if library not in left_out]
    cores = sorted(os.sched_getaffinity(0))
    processes = {
        (library, count): ProcessPoolExecutor(1, get_context("spawn"), os.sched_setaffinity, (0, cores[:count]))
        for library in libraries
        for count in {1, len(cores)}
    }
    own = processes["netconf", len(cores)]
    rates = {library: processes[library, len(cores)].submit(_product_rate, library).result() for library in libraries}
    rate, each = max(rates.values()), ", ".join(f"{LIBRARIES[name]} {own:.0f}" for name, own in rates.items() if own)
    print(f"Milliseconds, on {len(cores)} cores. Matrix products, in GFLOP/s: {each}.\n")
    print(
        "| Case | Workload |", " | ".join(map(LIBRARIES.get, libraries)), "| Against the fastest peer | Of the rate |"
    )
    print("|---" * (len(libraries) + 4) + "|")
    for name in args.cases:
        case, ratios = CASES[name]._replace(seed=args.seed), []
        for workload in (each for each in case.workloads if not args.only or each in args.only):
            times = measure(processes, case, workload)
            ratios.append(min((times[peer] for peer in PEERS if peer in times), default=math.nan) / times["netconf"])
            share = own.submit(_operations, case, workload).result() / times["netconf"] / 1e6 / rate
            cells = " | ".join(f"{times[library]:.3g}" if library in times else "" for library in libraries)
            print(f"| {name} | {_label(workload, args.seed)} | {cells} | {ratios[-1]:.2f}x | {share:.0%} |", flush=True)
        if len(ratios) > len(WORKLOADS):
            print(f"| {name} | Geometric mean {'| ' * len(libraries)}| {statistics.geometric_mean(ratios):.2f}x | |")


if __name__ == "__main__":
    main()
