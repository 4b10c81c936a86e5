"""Times whole `netconf` processes beside PyTorch's, and prints a Markdown table.

    uv run --group peers benchmarks/startup.py [CORPUS]

CORPUS is a text of at most 65 different characters, such as tinyshakespeare.txt. PyTorch runs with one thread and with
all, and is credited with the better.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from timing import ROUNDS

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
CHAR, SENTENCE = EXAMPLES / "char_rnn" / "char_beta2.json", EXAMPLES / "char_rnn" / "sentence.txt"
NETCONF = Path(sys.executable).with_name("netconf")
SCRIPT = Path(__file__).resolve().with_name("contenders") / "text_in_pytorch.py"


class Process(NamedTuple):
    command: tuple[str | Path, ...]
    is_cold: bool = False
    """Whether it starts with an empty cache of kernels."""


def comparisons(corpus: Path | None) -> dict[str, tuple[Process, Process]]:
    """netconf's process and PyTorch's."""
    importing = Process((sys.executable, "-c", "import torch"))
    fit = NETCONF, "fit", CHAR, "--text", SENTENCE, "--epochs", "1001", "-o", "m.zip"
    settings = "--layers 3 --units 100 --window 101 --tbptt 101 --epochs 1001 --updater RMSprop"
    script = Process((sys.executable, SCRIPT, SENTENCE, *settings.split()))
    predict = NETCONF, "predict", "pumps.zip", "--data", EXAMPLES / "table" / "pumps.csv"
    pairs = {
        "The README's `fit`": (Process(fit), script),
        "The same, with no compiled kernels": (Process(fit, is_cold=True), script),
        "`validate`, beside `import torch`": (Process((NETCONF, "validate", CHAR)), importing),
        "`predict` with no compiled kernels, beside `import torch`": (Process(predict, is_cold=True), importing),
    }
    if corpus:
        settings = "--layers 2 --units 200 --window 200 --tbptt 50 --epochs 1 --updater Adam --clip 10"
        pairs["`fit` on the corpus, for one epoch of truncated BPTT"] = (
            Process(
                (NETCONF, "fit", EXAMPLES / "text" / "text.yaml", "--text", corpus, "--epochs", "1", "-o", "m.zip")
            ),
            Process((sys.executable, SCRIPT, corpus, *settings.split())),
        )
    return pairs


def seconds(process: Process, folder: str, **environment: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        environment = {**os.environ, **environment, **({"NUMBA_CACHE_DIR": empty} if process.is_cold else {})}
        start = time.perf_counter()
        subprocess.run(process.command, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - start


def main(corpus: str | None = None) -> None:
    print("| Process | netconf | PyTorch | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        table = EXAMPLES / "table" / "pumps"
        options = "--label", "condition", "--epochs", "1", "-o", "pumps.zip"
        fit = NETCONF, "fit", f"{table}.yaml", "--data", f"{table}.csv", *options
        seconds(Process(fit), folder)
        for name, (own, peer) in comparisons(Path(corpus).resolve() if corpus else None).items():
            turns = (own, {}), (peer, {}), (peer, {"OMP_NUM_THREADS": "1"})
            rounds = [[seconds(process, folder, **settings) for process, settings in turns] for _ in range(ROUNDS)]
            ours, *theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
            print(f"| {name} | {ours:.2f} | {min(theirs):.2f} | {min(theirs) / ours:.2f}x |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
