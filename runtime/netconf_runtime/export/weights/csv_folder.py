"""A folder with a CSV file for each array, and an index of them."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.staging import INDEX
from netconf_runtime.export.weights import named_arrays, outputs_with

_DIGITS = {4: "%.9g", 8: "%.17g"}  # by the bytes of a value: enough to give it back exactly


def write(job: Job, path: Path) -> None:
    path.mkdir()
    with (path / INDEX).open("w", encoding="utf-8", errors="backslashreplace", newline="") as index:
        rows = csv.writer(index)
        rows.writerow(["file", "name", "shape"])
        for number, (name, array) in enumerate(named_arrays(job).items()):
            file = f"{number:03}_{re.sub(r'[^A-Za-z0-9]+', '_', name)[-80:]}.csv"
            np.savetxt(path / file, array.reshape(-1, array.shape[-1]), _DIGITS[array.itemsize], ",")
            rows.writerow([file, _as_text(name), " x ".join(map(str, array.shape))])


def run(job: Job, path: Path, probes: Sequence[Probe]) -> list[list[Array]]:
    arrays = {}
    with (path / INDEX).open(encoding="utf-8", newline="") as index:
        for name, row in zip(named_arrays(job), csv.DictReader(index), strict=True):
            shape = [int(length) for length in row["shape"].split("x")]
            arrays[name] = np.loadtxt(path / row["file"], delimiter=",").reshape(shape)
    return outputs_with(job, arrays, probes)


def _as_text(name: str) -> str:
    """The name, with an apostrophe in front if a spreadsheet might run it as a formula."""
    return name if name[0].isalnum() or name[0] == "_" else f"'{name}"
