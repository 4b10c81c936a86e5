"""Times loading beside DuckDB alone, the memory of streamed training, and the time that `fit` spends outside its steps.

    uv run benchmarks/loading.py [table] [row] [sequences] [overhead] [memory]

The two sides of a ratio take turns, and each is credited with its best of several rounds.
"""

import argparse
import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import duckdb
import numpy as np

import netconf
from netconf_cli.main import app
from netconf_runtime import Model, Network
from netconf_runtime.data import read_data

ROUNDS = 5
UCI = Path(__file__).resolve().parents[1] / "examples" / "control_charts" / "uci.json"
PUMPS = UCI.parents[1] / "table" / "pumps.csv"
DENSE = json.dumps({"input": {"feed_forward": {"size": 8}}, "layers": [{"output": {"n_out": 3}}]})


def write_table(name: str, rows: int) -> None:
    numbers = ", ".join(f"round(random() * 100, 4) as x{index}" for index in range(8))
    duckdb.sql(
        f"copy (select {numbers}, ['ash', 'birch', 'cedar'][1 + i % 3] as tree from range({rows}) t(i)) to '{name}'"
    )


def write_sequences(folder: str, count: int) -> None:
    random = np.random.default_rng(0)
    for kind in ("features", "labels"):
        Path(folder, kind).mkdir(parents=True)
    for number in range(count):
        np.savetxt(f"{folder}/features/{number}.csv", random.normal(30, 5, 60), "%.4f")
        Path(folder, "labels", f"{number}.csv").write_text(f"{number % 6}\n")


def compare(name: str, ours: Callable[[], object], *queries: str) -> None:
    def theirs() -> None:
        with duckdb.connect() as connection:
            for query in queries:
                connection.execute(query).fetchnumpy()

    def seconds(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    netconf_time, duckdb_time = np.min([(seconds(ours), seconds(theirs)) for _ in range(ROUNDS)], axis=0)
    print(f"{name}: {netconf_time:.2f} s, DuckDB alone {duckdb_time:.2f} s, ratio {netconf_time / duckdb_time:.2f}")


def table() -> None:
    write_table("table.csv", 10**6)
    net = Network(netconf.loads(DENSE))
    compare("a million rows", lambda: read_data(net, "table.csv", label="tree"), "from read_csv('table.csv')")


def row() -> None:
    """A loaded model's first rows run on plain NumPy, and later ones on the kernels."""
    Model().fit(PUMPS, label="condition", epochs=1).save("pumps.zip")
    model, cells = Model.load("pumps.zip"), {"fluid": "water", "temperature": 45.8, "vibration": None, "speed": 1906}
    rounds = np.array(timeit.repeat(lambda: model.predict(cells), number=100, repeat=300)) * 1e4
    print(f"one raw row: {rounds[:3].min():.0f} us at first, {np.median(rounds[-100:]):.0f} us once compiled")


def sequences() -> None:
    write_sequences("many", 10_000)
    net = Network(netconf.load(UCI))
    queries = (f"from read_csv('many/{kind}/*.csv', filename=true)" for kind in ("features", "labels"))
    compare("10,000 sequences", lambda: read_data(net, "many/features/*.csv", "many/labels/*.csv"), *queries)


def overhead() -> None:
    """The whole command, from reading the files to writing the model, once its modules and kernels are loaded."""
    write_sequences("uci", 450)
    options = "--data uci/features --labels uci/labels --normalize standardize --batch-size 10 -o uci.zip"
    step, inside = Network.step, 0.0

    def timed_step(*arguments: Any) -> list[float]:
        nonlocal inside
        start = time.perf_counter()
        scores = step(*arguments)
        inside += time.perf_counter() - start
        return scores

    def fit(more: str) -> float:
        start = time.perf_counter()
        with contextlib.redirect_stderr(io.StringIO()):
            app(["fit", str(UCI), *options.split(), *more.split()], standalone_mode=False)
        return time.perf_counter() - start

    fit("--epochs 1 --run warm")
    with mock.patch.object(Network, "step", timed_step):
        for more in ("--epochs 400", "--epochs 400 --run run"):
            inside = 0.0
            total = fit(more)
            print(f"fit on uci {more}: {total:.2f} s, of which {1 - inside / total:.1%} outside the step")


def memory() -> None:
    Path("dense.json").write_text(DENSE)
    options = "--label tree --stream --epochs 1 --normalize standardize --validation 0.1 --batch-size 1024 -o m.zip"
    for rows in (10**6, 10**7):
        write_table("streamed.csv", rows)
        command = [Path(sys.executable).with_name("netconf"), "fit", "dense.json", "--data", "streamed.csv"]
        child = subprocess.Popen([*command, *options.split()], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit("the command failed")
        size = Path("streamed.csv").stat().st_size
        print(f"streamed fit on {rows:,} rows ({size / 2**20:.0f} MiB): peak memory {usage.ru_maxrss / 1024:.0f} MiB")


def main() -> None:
    parts = {part.__name__: part for part in (table, row, sequences, overhead, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    names = parser.parse_args().parts
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in names:
            parts[name]()


if __name__ == "__main__":
    main()
