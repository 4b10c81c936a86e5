"""Tunes the tutorial's network for control charts in 30 trials, and tests the best on series that the search never saw.

    uv run benchmarks/tuning.py synthetic_control.data [SEED...]

The file is that of the UCI Machine Learning Repository. As in the example, 150 of its series are set aside for the
test. The search trains on 360 of the others, and compares trials on 90.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import netconf
from netconf_runtime import Network
from netconf_runtime.data import DataSet, read_data
from netconf_runtime.evaluation import evaluate
from netconf_runtime.tuning import Tuning

EXAMPLE = Path(__file__).parents[1] / "examples/control_charts"
SPACE = ["updater=nesterovs,adam", "learning_rate=1e-3..0.1", "momentum=0..0.99", "n_out=10..64", "batch_size=8..32"]
TRIALS, EPOCHS = 30, 150


def charts(net: Network, folder: Path) -> DataSet:
    return read_data(net, str(folder / "features"), str(folder / "labels"))


def measure(folder: Path, seed: int) -> None:
    net, began = Network(netconf.load(EXAMPLE / "uci.json")), time.perf_counter()
    options = {"trials": TRIALS, "epochs": EPOCHS, "batch_size": 10, "normalize": "standardize", "seed": seed}
    tuning = Tuning(net=net, data=charts(net, folder / "train"), space=SPACE, folder=folder / f"{seed}", **options)
    tuning.search()
    best, seconds = tuning.best(), time.perf_counter() - began
    (test,) = evaluate(best.net, charts(best.net, folder / "test")).values()
    figures = f"{test.report()['accuracy']:.3f} | {seconds:.0f}"
    print(f"| {seed} | {figures} | {' '.join(best.result.settings)} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([sys.executable, EXAMPLE / "prepare.py", Path(sys.argv[1]).resolve()], cwd=scratch, check=True)
        print("| Seed | Test accuracy | Seconds | Best settings |\n|---|---|---|---|")
        for each in sys.argv[2:] or "123":
            measure(Path(scratch), int(each))
