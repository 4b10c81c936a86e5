"""A safetensors file, with the configuration in its metadata."""

from collections.abc import Sequence
from pathlib import Path

from safetensors.numpy import load_file, save_file

from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.weights import named_arrays, outputs_with


def write(job: Job, path: Path) -> None:
    save_file(named_arrays(job), path, metadata={"netconf.version": "1", "netconf.configuration": job.config.to_json()})


def run(job: Job, path: Path, probes: Sequence[Probe]) -> list[list[Array]]:
    return outputs_with(job, load_file(path), probes)
