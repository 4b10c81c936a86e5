"""Inputs to check an export on, and what netconf itself makes of them."""

from collections.abc import Sequence

import numpy as np

from netconf.diagnostics import NetconfError, error
from netconf.layers import MaskZeroLayer
from netconf.plan import Input, Plan
from netconf.plan.probing import BATCHES, vocabulary_size, with_lengths_near
from netconf.shapes import InputType
from netconf_runtime.backend import Array, Backend
from netconf_runtime.engine.batch import Intake
from netconf_runtime.engine.executor import Executor
from netconf_runtime.engine.unscaling import raw_outputs
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.streams import time_axis
from netconf_runtime.layers.base import Run
from netconf_runtime.layers.layout import to_outer
from netconf_runtime.layers.random import Generator

_LENGTHS = 7, 10


class Unchecked(Exception):
    """Why an export could not be checked, in words that follow "not checked: "."""


def failure(runtime: str, output: object) -> NetconfError:
    """For a compiler or runtime that is installed, but rejects the export."""
    remedy = "this is a fault of netconf unless the note says otherwise: please report it with the configuration"
    return error("N325", f"{runtime} cannot run the export", notes=[str(output).strip()[:2000]], help=remedy)


def probes_for(job: Job) -> list[Probe]:
    """Batches of different lengths where the network takes such, so that a length fixed by mistake shows."""
    random, probes = np.random.default_rng(0), []
    for turn, length in enumerate(_LENGTHS):
        if (types := with_lengths_near(job.plan, job.input_types, length)) is None:
            continue
        for examples in BATCHES[turn:] + BATCHES[:turn]:
            probe = _probe(job, types, examples, random)
            try:
                reference(job, probe)
            except NetconfError:
                continue
            probes.append(probe)
            break
    if not probes:
        raise Unchecked("found no size of input that the network takes; state the input's shape")
    return probes


def reference(job: Job, probe: Probe, dtype: str = "float32") -> list[Array]:
    """The job's outputs in DL4J's axes, as `Network.predict` works them out."""
    backend, plan = Backend(dtype), job.plan
    values = backend.asarray(job.params)
    scaled = job.normalizer.transform(probe.inputs if probe.rows else [backend.asarray(x) for x in probe.inputs])
    batch = Intake(job.config, plan)(backend, scaled, probe.masks)
    run = Run(backend, batch.examples, Generator.seeded(0))
    outputs = raw_outputs(
        Executor(plan, backend, values, np.zeros(plan.size, values.dtype)), job.normalizer, batch.inputs, run
    )
    return [to_outer(y, plan.step(name).output_type) for name, y in zip(plan.outputs, outputs, strict=True)]


def _probe(job: Job, types: Sequence[InputType], examples: int, random: np.random.Generator) -> Probe:
    probe = Probe([], [])
    for source, kind in zip(job.plan.inputs, types, strict=True):
        shape = (examples, *(length or 1 for length in kind.shape))
        if vocabulary := vocabulary_size(job.plan, source):
            x = random.integers(0, vocabulary, shape).astype(np.float64)
        else:
            x = random.standard_normal(shape)
            x = scaling.revert(x) if (scaling := job.feature_scaling(source.name)) else x
        steps = shape[time_axis(kind)]
        can_pad = job.is_sequence(source) and not job.feature_scaling(source.name)  # scaling would move a marker
        if can_pad and (marker := _marker(job.plan, source, is_index=bool(vocabulary))) is not None:
            np.moveaxis(x, time_axis(kind), 1)[padding_mask(examples, steps) == 0] = marker
        probe.inputs.append(x.astype(np.float32))
        probe.masks.append(padding_mask(examples, steps) if job.masks and job.is_sequence(source) else None)
    return probe


def padding_mask(examples: int, steps: int) -> Array:
    """The first example is padded at its end and the second at its start."""
    mask, padding = np.ones((examples, steps), np.float32), steps // 3
    mask[:1, steps - padding :] = mask[1:2, :padding] = 0
    return mask


def _marker(plan: Plan, source: Input, is_index: bool) -> float | None:
    """The value that the first MaskZeroLayer after this input takes for padding. Among indices, that is zero."""
    reached = {source.name}
    for step in plan.steps:
        if reached.isdisjoint(step.inputs):
            continue
        reached.add(step.name)
        for _, part in step.node.walk():
            if isinstance(part, MaskZeroLayer):
                return 0 if is_index else part.masking_value
    return None
