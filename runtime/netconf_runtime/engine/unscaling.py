"""A network's outputs in the labels' own units."""

from collections.abc import Sequence

from netconf_runtime.backend import Array
from netconf_runtime.engine.executor import Executor
from netconf_runtime.engine.stages import Signal
from netconf_runtime.layers.base import Run
from netconf_runtime.layers.layout import to_inner, to_outer
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.normalizers import Normalizer


def raw_outputs(executor: Executor, normalizer: Normalizer, inputs: Sequence[Signal], run: Run) -> list[Array]:
    """Run a pass and undo the labels' scaling, in the inner layout. Padded steps stay zero."""
    names, backend = executor.plan.outputs, run.backend
    scalings, outputs = dict(zip(names, normalizer.labels, strict=False)), {}
    for stage, result in executor.passes(inputs, {}, run):
        name, kind = stage.step.name, stage.step.output_type
        if scaling := scalings.get(name):
            raw = backend.xp.ascontiguousarray(to_inner(scaling.revert(to_outer(result.y, kind)), kind))
            outputs[name] = without_padding(backend, raw, result.mask)
        elif name in names:
            outputs[name] = result.y
    return [outputs[name] for name in names]
