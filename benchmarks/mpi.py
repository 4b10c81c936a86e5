"""Times training on one single-threaded MPI rank and on two, and estimates from that where more machines stop paying.

    uv run --group mpi benchmarks/mpi.py [WORKLOAD]

One job takes both times, in turns. While rank 0 trains alone, rank 1 sleeps.
"""

import math
import os
import statistics
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

import workloads
from netconf_runtime import Network, mpi
from netconf_runtime.data import read_data
from netconf_runtime.training.session import Training
from timing import in_turns

Result = TypeVar("Result")

BATCHES, ROUNDS = 20, 7
# Bytes a second, and seconds for one message. These are nominal figures, not measured ones.
NETWORKS = {"1 Gbit/s Ethernet": (125e6, 50e-6), "10 Gbit/s Ethernet": (1.25e9, 20e-6), "100 Gbit/s": (12.5e9, 2e-6)}


def sleep_until_all_are_here(_: object = None) -> None:
    from mpi4py import MPI

    arrival = MPI.COMM_WORLD.Ibarrier()
    while not arrival.Test():
        time.sleep(0.01)


def undisturbed(ranks: mpi.Ranks, call: Callable[[], Result]) -> Result:
    """A rank that waited in MPI would spin, and slow a core that shares its resources."""
    with ranks._world.meanwhile(sleep_until_all_are_here):
        result = call()
        sleep_until_all_are_here()
    return result


def step_time(training: Training) -> float:
    """Milliseconds, with the reading of batches and all else that an epoch of `fit` does."""
    start = time.perf_counter()
    training.fit()
    return 1000 * (time.perf_counter() - start) / BATCHES


def estimate(compute: dict[int, float], message: int) -> None:
    """A ring all-reduce sends each byte about twice; a step's few small messages each cross a tree."""
    batch = max(compute)
    counts = [batch // share for share in sorted(compute, reverse=True)][1:]
    print(f"\nAn estimate of the speed-up at a batch of {batch}:\n")
    print("| Machines |", " | ".join(map(str, counts)), "|\n" + "|---" * (len(counts) + 1) + "|")
    for name, (rate, latency) in NETWORKS.items():
        seconds = [2 * (n - 1) * (message / n / rate + latency) + 5 * math.log2(n) * latency for n in counts]
        gains = [compute[batch] / (compute[batch // n] + 1000 * s) for n, s in zip(counts, seconds, strict=True)]
        print(f"| {name} |", " | ".join(f"{gain:.1f}" for gain in gains), "|")


def main(name: str) -> None:
    ranks = mpi.join()
    batch = workloads.BATCHES[name][0]
    whole = workloads.load(name, examples=batch * BATCHES)
    arrays, config = {"features": whole.x, "labels": whole.y}, whole.net.config
    options = {"batch_size": batch, "normalize": "none"}
    alone = Training(net=Network(config), data=read_data(whole.net, arrays), **options)
    shared = Training(net=Network(config), data=ranks.read_data(whole.net, arrays), ranks=ranks, **options)

    # The first round also compiles.
    rounds = [(undisturbed(ranks, partial(step_time, alone)), step_time(shared)) for _ in range(1 + ROUNDS)][1:]
    np.testing.assert_allclose(shared.net.params, alone.net.params, atol=1e-2)
    one, two = map(statistics.median, zip(*rounds, strict=True))
    gains = [first / second for first, second in rounds]
    print(f"`{name}`, a step: {one:.3g} ms on one rank, and {two:.3g} ms on {ranks.size}")
    print(f"Speed-up: {statistics.median(gains):.2f}x ({min(gains):.2f} to {max(gains):.2f})")

    shares = [batch >> halvings for halvings in range(batch.bit_length())]
    steps = [partial(whole.net.step, whole.x[:share], whole.y[:share]) for share in shares]
    compute = dict(zip(shares, undisturbed(ranks, partial(in_turns, *steps)), strict=True))
    print("One rank's step, by its examples:", ", ".join(f"{share}: {ms:.3g} ms" for share, ms in compute.items()))
    print(f"The gradient: {whole.net.params.nbytes / 1e6:.3g} MB")
    estimate(compute, whole.net.params.nbytes)


if __name__ == "__main__":
    if mpi.launched_processes() > 1:
        main(sys.argv[1] if sys.argv[1:] else "text")
    else:
        mpiexec = Path(sysconfig.get_path("scripts"), "mpiexec")
        threads = {"NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([mpiexec, "-n", "2", sys.executable, *sys.argv], env=os.environ | threads, check=True)
