"""Times whole commands on large inputs, each in a process of its own, and prints a Markdown table.

    uv run benchmarks/commands.py [table] [wide] [pictures] [weights] [--rows N] [--photographs N] [--parameters N]

Run it twice if the kernels have never been compiled. A peer does the same job with other libraries.
"""

import argparse
import contextlib
import inspect
import json
import multiprocessing
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path


def measure(job: str | Callable[[], None], written: str = "") -> None:
    """A command line of netconf's, or a peer, which is a function with its own imports."""
    if isinstance(job, str):
        name, command = f"`{job}`", [str(Path(sys.executable).with_name("netconf")), *shlex.split(job)]
    else:
        name, command = job.__doc__, [sys.executable, "-c", f"{inspect.getsource(job)}\n{job.__name__}()"]
    start = time.perf_counter()
    with Path("log").open("w") as log:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log).pid, 0)
    if status:
        sys.exit(Path("log").read_text())
    times = f"{time.perf_counter() - start:.1f} | {usage.ru_utime + usage.ru_stime:.1f}"
    size = f"{Path(written).stat().st_size / 2**20:,.0f}" if written else ""
    print(f"| {name} | {times} | {usage.ru_maxrss / 1024:,.0f} | {size} |", flush=True)


def prepare(write: Callable[..., None], *arguments: object) -> None:
    """In another process, since a child's peak memory starts at its parent's."""
    (process := multiprocessing.Process(target=write, args=arguments)).start()
    process.join()


def write_table(name: str, rows: int, columns: int) -> None:
    import duckdb

    numbers = ", ".join(f"round(random() * 100, 4) as x{index}" for index in range(columns))
    tree = "['ash', 'birch', 'cedar'][1 + floor(x0 / 34)::int]"
    duckdb.sql(f"copy (select *, {tree} as tree from (select {numbers} from range({rows}))) to '{name}'")


def write_pictures(count: int) -> None:
    """JPEG files of 500 x 375 and about 50 kB, with detail at every scale, as photographs have."""
    import numpy as np
    from PIL import Image

    random = np.random.default_rng(0)
    noise = [Image.fromarray(random.integers(0, 256, (side, side, 3), np.uint8)) for side in (8, 32, 128, 512)]
    scene = Image.fromarray(np.mean([each.resize((1000, 1000)) for each in noise], 0).astype(np.uint8))
    for number, (left, top) in enumerate(random.integers(0, 500, (count, 2))):
        (folder := Path("photos", "abc"[number % 3])).mkdir(parents=True, exist_ok=True)
        scene.crop((left, top, left + 500, top + 375)).save(folder / f"{number}.jpg", quality=85)


def write_weights() -> None:
    """Drawing the initial weights, and `save`"""
    import netconf
    from netconf_runtime import Network

    Network(netconf.load("large.json")).save("large.zip")


def with_onnx_runtime() -> None:
    """Peer: DuckDB, ONNX Runtime, DuckDB"""
    import duckdb
    import numpy as np
    import onnxruntime

    session, columns = onnxruntime.InferenceSession("table.onnx"), duckdb.read_csv("table.csv").fetchnumpy()
    starts, names = range(0, len(columns["x0"]), 4096), [port.name for port in session.get_inputs()]
    y = np.vstack(
        [session.run(None, {name: columns[name][at : at + 4096, None] for name in names})[0] for at in starts]
    )
    result = {"class": y.argmax(1) + 1} | {f"p{index}": column.copy() for index, column in enumerate(y.T)}  # noqa: F841
    duckdb.sql("copy (select ['ash', 'birch', 'cedar'][class], p0, p1, p2 from result) to 'peer.csv'")


def with_pillow() -> None:
    """Peer: Pillow in threads, only decoding and resizing"""
    import os
    from concurrent.futures import ThreadPoolExecutor
    from pathlib import Path

    from PIL import Image

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        files = Path("photos").glob("*/*")
        list(pool.map(lambda path: Image.open(path).resize((64, 64), Image.Resampling.BILINEAR), files))


def table(sizes: argparse.Namespace) -> None:
    prepare(write_table, "table.csv", sizes.rows, 8)
    measure("init --data table.csv --label tree", "table.csv")
    measure("fit --data table.csv --label tree --epochs 1 --batch-size 256 -o table.zip")
    measure("evaluate table.zip --data table.csv")
    measure("export table.zip -o table.onnx")
    measure("predict table.zip --data table.csv -o out.csv", "out.csv")
    measure(with_onnx_runtime, "peer.csv")


def wide(sizes: argparse.Namespace) -> None:
    prepare(write_table, "wide.csv", 200, sizes.columns)
    measure("fit --data wide.csv --label tree --epochs 1 -o wide.zip", "wide.csv")
    measure("predict wide.zip --data wide.csv")


def pictures(sizes: argparse.Namespace) -> None:
    prepare(write_pictures, sizes.photographs)
    measure("fit --data photos --picture-size 64 --epochs 1 -o photos.zip")
    measure("predict photos.zip --data photos")
    measure(with_pillow)
    measure("fit photos.zip --data photos --freeze -2 --outputs 3 --epochs 5 -o tuned.zip")


def weights(sizes: argparse.Namespace) -> None:
    width = round((sizes.parameters / 4) ** 0.5)
    layers = [{"dense": width}] * 4 + [{"output": 3}]
    config = {"updater": {"adam": 0.001}, "input": {"feed_forward": {"size": width}}, "layers": layers}
    Path("large.json").write_text(json.dumps(config))
    prepare(write_table, "large.csv", 64, width)
    measure(write_weights, "large.zip")
    measure("summary large.zip")
    measure(
        "fit large.zip --data large.csv --label tree --freeze 3 --epochs 3 --validation 0.2 -o head.zip", "head.zip"
    )
    for name in ("large.safetensors", "large.onnx", "large.keras"):
        measure(f"export large.zip -o {name}", name)
    for name in ("large.onnx", "large.keras"):
        measure(f"import {name} -o {name}.zip", f"{name}.zip")


def main() -> None:
    parts = {part.__name__: part for part in (table, wide, pictures, weights)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    for name, size in {"rows": 10**6, "columns": 5000, "photographs": 10_000, "parameters": 10**8}.items():
        parser.add_argument(f"--{name}", type=int, default=size, help=f"by default {size:,}")
    parser.add_argument("--folder", help="keep the files here")
    sizes = parser.parse_args()
    print("| Job | Seconds | CPU seconds | Peak MiB | File MiB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(sizes.folder or folder):
        for name in sizes.parts:
            parts[name](sizes)


if __name__ == "__main__":
    main()
