"""Layers in terms of a few operations, which ONNX and generated source each carry out in their own way."""

from collections.abc import Mapping

import numpy as np

from netconf.shapes import InputType, Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, linear_map, scales_features
from netconf_runtime.export.lowering import joining, sequences, spatial, vectors  # noqa: F401
from netconf_runtime.export.lowering.machine import Context, Machine, Value, by_place
from netconf_runtime.export.refusals import Refusals
from netconf_runtime.normalizers import Scaling

__all__ = ["Machine", "lower_network"]


def lower_network(job: Job, machine: Machine, inputs: Mapping[str, Value]) -> list[Value]:
    """From raw inputs to raw outputs. Raises NetconfError with every step that the machine cannot express."""
    plan, refusals = job.plan, Refusals(machine.name)
    sources = {}
    for source in plan.inputs:
        x = inputs[source.name]
        if scaling := job.feature_scaling(source.name):
            kind = Recurrent(size=1) if job.is_sequence(source) and not source.type.extent else source.type
            with refusals.at_normalizer(source.name):
                terms = _map(machine, scaling, kind)
                x = machine.apply(lambda x, origin, factor, shift: (x - origin) * factor + shift, x, *terms)
        sources[source.name] = machine.cleared(x)
    values = dict(sources)
    timed = {source.name for source in plan.inputs if job.is_sequence(source)}
    for step in plan.steps:
        if not timed.isdisjoint(step.inputs):
            timed.add(step.name)
        machine.begin(step)
        ctx = Context(job.weights(step), step.input_types, sources, follows_sequence=step.name in timed)
        with refusals.at(step):
            values[step.name] = machine.lower(step.node, ctx, *(values[name] for name in step.inputs))
        if step.name not in values:
            values[step.name] = machine.placeholder(step.output_type)
    refusals.raise_any()
    outputs = []
    for name in plan.outputs:
        y = values[name]
        if scaling := job.label_scaling(name):
            with refusals.at_normalizer(name):
                terms = _map(machine, scaling, plan.step(name).output_type)
                y = machine.apply(lambda y, origin, factor, shift: (y - shift) / factor + origin, y, *terms)
                y = machine.cleared(y)
        outputs.append(y)
    refusals.raise_any()
    return outputs


def _map(machine: Machine, scaling: Scaling, kind: InputType) -> list[Array]:
    """The scaling's vectors, each laid along its axis of an example."""
    if not scales_features(scaling, kind):
        machine.require_whole(kind, "scales each step differently")
    no_examples = np.zeros((0, *(length or scaling.first.size for length in kind.shape)))
    scaling.apply(no_examples)  # fails as a prediction would, if the normalizer does not fit
    shape = [1] * len(kind.shape)
    shape[scaling.axis - 1 if scaling.axis > 0 else scaling.axis] = -1
    return [by_place(vector.reshape(shape), kind) for vector in linear_map(scaling)]
