"""Measures how memory and time grow, and prints Markdown tables. It reads Linux's /proc.

uv run --group peers benchmarks/scaling.py
"""

import importlib
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

import workloads
from speed import WORKLOADS
from timing import in_turns


def mebibytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def in_a_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def peak(library: str, name: str) -> tuple[float, float]:
    """Of the process, and how much of that came after the library had loaded its code by training a tiny network."""
    training_step = importlib.import_module(f"contenders.with_{library}").training_step
    training_step(workloads.load("uci"))()
    workload = workloads.load(name)
    before = mebibytes("VmRSS")
    step = training_step(workload)
    for _ in range(20):
        step()
    return mebibytes("VmHWM"), mebibytes("VmHWM") - before


def along_a_run(steps: int, shapes_change: bool) -> list[float]:
    """The memory after a tenth of the steps, and after all."""
    workload, rng, sizes = workloads.load("uci", examples=64), np.random.default_rng(0), []
    for done in range(1, steps + 1):
        examples, length = rng.integers(1, (64, 60), endpoint=True) if shapes_change else (10, 60)
        workload.net.step(workload.x[:examples, :, :length], workload.y[:examples, :, :length])
        if done in (steps // 10, steps):
            sizes.append(mebibytes("VmRSS"))
    return sizes


def time_by_length(lengths: tuple[int, ...]) -> list[float]:
    """Microseconds for each time step."""
    loaded = [workloads.load(f"lstm 1x64, 16 inputs, batch 8, {length} steps") for length in lengths]
    times = in_turns(*(partial(each.net.step, each.x, each.y) for each in loaded))
    return [1000 * ms / length for ms, length in zip(times, lengths, strict=True)]


def denormal_slowdown() -> float:
    normal, tiny = workloads.load("mlp"), workloads.load("mlp")
    tiny.x *= 1e-40
    times = in_turns(*(partial(each.net.step, each.x, each.y) for each in (normal, tiny)))
    return times[1] / times[0]


def main() -> None:
    print("| Workload | netconf's peak, MiB | PyTorch's | Training's part of it: netconf | PyTorch |")
    print("|---|---|---|---|---|")
    for name in WORKLOADS:
        in_a_process(peak, "netconf", name)  # so that the compiler's memory does not count
        (own, own_part), (peer, peer_part) = (in_a_process(peak, each, name) for each in ("netconf", "pytorch"))
        print(f"| `{name}` | {own:.0f} | {peer:.0f} | {own_part:.0f} | {peer_part:.0f} |", flush=True)
    print("\n| Measure | Result |\n|---|---|")
    for name, shapes_change in {"one shape": False, "changing shapes": True}.items():
        early, late = in_a_process(along_a_run, 100_000, shapes_change)
        print(f"| Memory after 10,000 and 100,000 steps, with {name} | {early:.0f} and {late:.0f} MiB |", flush=True)
    times = ", ".join(f"{each:.1f}" for each in time_by_length((100, 1000, 10_000)))
    print(f"| Training time for each step of sequences of 100, 1,000 and 10,000 | {times} µs |")
    print(f"| A step of `mlp` on denormal features, against normal ones | {denormal_slowdown():.2f} times as long |")


if __name__ == "__main__":
    main()
