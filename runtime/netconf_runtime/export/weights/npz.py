"""NumPy's archive of arrays."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.weights import named_arrays, outputs_with


def write(job: Job, path: Path) -> None:
    with path.open("wb") as file:  # given a name, NumPy would add a suffix to `.NPZ`
        np.savez(file, **named_arrays(job))  # type: ignore[arg-type]


def run(job: Job, path: Path, probes: Sequence[Probe]) -> list[list[Array]]:
    with np.load(path) as arrays:
        return outputs_with(job, arrays, probes)
