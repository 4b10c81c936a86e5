"""Times whole `netconf` processes beside `import torch`, and prints a Markdown table.

uv run --group peers benchmarks/startup.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import ROUNDS

EXAMPLE = Path(__file__).parents[1] / "examples" / "char_rnn"
NETCONF = Path(sys.executable).with_name("netconf")
FIT = [
    NETCONF,
    "fit",
    EXAMPLE / "char_beta2.json",
    "--text",
    EXAMPLE / "sentence.txt",
    "--epochs",
    "1001",
    "-o",
    "m.zip",
]
GENERATE = [NETCONF, "generate", "m.zip", "--prime", "*", "--length", "100"]
IN_PYTORCH = """
import workloads
from contenders import with_pytorch
step = with_pytorch.training_step(workloads.load("char"))
for _ in range(1001):
    step()
"""
# Each command, and whether it starts with an empty cache of kernels.
COMMANDS = {
    "`import torch`": ([sys.executable, "-c", "import torch"], False),
    "`netconf validate`": ([NETCONF, "validate", EXAMPLE / "char_beta2.json"], False),
    "The README's `netconf fit`": (FIT, False),
    "The same, with no compiled kernels": (FIT, True),
    "The same 1001 steps in PyTorch": ([sys.executable, "-c", IN_PYTORCH], False),
    "`netconf generate`, with no compiled kernels": (GENERATE, True),
}


def seconds(command: list[str | Path], is_cold: bool, folder: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
        environment |= {"NUMBA_CACHE_DIR": empty} if is_cold else {}
        start = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rounds = [[seconds(*each, folder) for each in COMMANDS.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print("| Process | Seconds | As a share of `import torch` |\n|---|---|---|")
    for name, median in zip(COMMANDS, medians, strict=True):
        print(f"| {name} | {median:.2f} | {median / medians[0]:.2f} |")


if __name__ == "__main__":
    main()
