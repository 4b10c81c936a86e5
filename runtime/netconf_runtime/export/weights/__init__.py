"""Weights by name, for the formats that hold arrays and no computation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from netconf.plan import Param
from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe, linear_map
from netconf_runtime.export.probes import reference
from netconf_runtime.layers.parameters import view


def named_arrays(job: Job) -> dict[str, Array]:
    """Each parameter as `LAYER/NAME`, row-major, and then the normalizer."""
    arrays = {_name(param): view(job.params, param) for param in job.plan.params}
    return {name: np.ascontiguousarray(array) for name, array in (*arrays.items(), *_normalizer(job))}


def outputs_with(job: Job, arrays: Mapping[str, Array], probes: Sequence[Probe]) -> list[list[Array]]:
    """What the network gives with the parameters that were read back."""
    params = np.full_like(job.params, np.nan)
    for param in job.plan.params:
        view(params, param)[...] = arrays[_name(param)]
    return [reference(replace(job, params=params), probe) for probe in probes]


def _name(param: Param) -> str:
    """With control characters as escapes, since a zip would cut a name short at a zero byte."""
    return f"{param.step if param.step.isprintable() else repr(param.step)[1:-1]}/{param.name}"


def _normalizer(job: Job) -> Iterator[tuple[str, Array]]:
    """Whatever its kind, each scaling as `scaled = (raw - origin) * factor + shift`."""
    sides = {"features": job.normalizer.features, "labels": job.normalizer.labels}
    for side, scalings in sides.items():
        for index, scaling in enumerate(scalings):
            if scaling is not None:
                for part, values in zip(("origin", "factor", "shift"), linear_map(scaling), strict=True):
                    yield f"normalizer/{side}{index}/{part}", values.astype(job.params.dtype)
