"""Cuts a probe into pieces of time, and joins what a stream makes of them into the outputs for the whole."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from netconf.shapes import InputType, Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe


def time_axis(kind: InputType) -> int:
    """The axis of time in DL4J's arrays of sequences, or in rows of indices."""
    return 1 if kind.channels_last else -1


def steps_of(job: Job, probe: Probe) -> int:
    sources = zip(job.plan.inputs, probe.inputs, strict=True)
    return next((x.shape[time_axis(source.type)] for source, x in sources if job.is_sequence(source)), 1)


def pieces(job: Job, probe: Probe, cuts: Iterable[int]) -> Iterator[Probe]:
    steps = steps_of(job, probe)
    for start, stop in itertools.pairwise([0, *(cut for cut in cuts if 0 < cut < steps), steps]):
        inputs = [
            x.take(range(start, stop), time_axis(source.type)) if job.is_sequence(source) else x
            for source, x in zip(job.plan.inputs, probe.inputs, strict=True)
        ]
        rows = probe.rows and {name: cells[:, start:stop] for name, cells in probe.rows.items()}
        yield Probe(inputs, [None if mask is None else mask[:, start:stop] for mask in probe.masks], rows)


def joined(job: Job, results: Sequence[Sequence[Array]]) -> list[Array]:
    """Joins the outputs for the pieces of a stream. An output without steps is taken from the last piece."""
    outputs = []
    for name, parts in zip(job.plan.outputs, zip(*results, strict=True), strict=True):
        kind = job.plan.step(name).output_type
        if isinstance(kind, Recurrent):
            outputs.append(np.concatenate(parts, time_axis(kind)))
        else:
            outputs.append(np.concatenate(parts) if job.has_steps_as_rows(name) else parts[-1])
    return outputs
