"""Times a training step on more and more cores, beside PyTorch on as many, and prints a Markdown table.

uv run --group peers benchmarks/cores.py [WORKLOAD ...]
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

SECONDS = 0.12


def row(cores: list[int], names: list[str]) -> str:
    """In a process of its own, since both libraries count their cores as they start."""
    os.sched_setaffinity(0, cores)
    import workloads
    from contenders import with_netconf, with_pytorch
    from timing import in_turns

    cells = []
    for workload in map(workloads.load, names):
        steps = with_netconf.training_step(workload), with_pytorch.training_step(workload)
        ours, theirs = in_turns(*steps, seconds=SECONDS)
        cells.append(f"{ours:.3g} ms, {theirs / ours:.1f}x")
    return f"| {len(cores)} | {' | '.join(cells)} |"


def main() -> None:
    names, cores = sys.argv[1:] or ["char", "uci", "text", "big", "mlp", "lenet"], sorted(os.sched_getaffinity(0))
    print(f"| Cores | {' | '.join(f'`{name}`' for name in names)} |\n{'|---' * (len(names) + 1)}|")
    for power in range(len(cores).bit_length()):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(process.submit(row, cores[: 2**power], names).result(), flush=True)


if __name__ == "__main__":
    main()
