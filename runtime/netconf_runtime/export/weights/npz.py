"""NumPy's archive of arrays."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.staging import SIGNATURE
from netconf_runtime.export.weights import named_arrays, outputs_with


def write(job: Job, path: Path) -> None:
    with path.open("wb") as file:  # given a name, NumPy would add a suffix to `.NPZ`
        np.savez(file, **named_arrays(job))  # type: ignore[arg-type]
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = SIGNATURE.encode()


def run(job: Job, path: Path, probes: Sequence[Probe]) -> list[list[Array]]:
    with np.load(path) as arrays:
        return outputs_with(job, arrays, probes)
