"""The parameters of a network's form for padded batches, which `netconf.padding` makes."""

import numpy as np

from netconf.plan import Plan, Step
from netconf_runtime.backend import Array
from netconf_runtime.layers.parameters import view

_SHUT = -50.0  # a gate with this bias lets nothing through, and has no slope by which it could learn to


def moved_into(form: Plan, plan: Plan, params: Array) -> Array:
    """The `params` of `plan`, laid out for `form`. A cell that has become two-way gets them in its forward half."""
    moved = np.zeros(form.size, params.dtype)
    for old, new in zip(_with_params(plan), _with_params(form), strict=True):
        values = {param.name: view(params, param) for param in old.params}
        for param in new.params:
            target = view(moved, param)
            if param.name in values:
                target[...] = values[param.name]
            elif param.name.endswith("F"):
                source = values[param.name[:-1]]
                target[..., : source.shape[-1]] = source
            elif param.role == "bias":
                _, _, output_gate, _ = np.split(target, 4, axis=-1)
                output_gate[...] = _SHUT
    return moved


def _with_params(plan: Plan) -> list[Step]:
    return sorted((step for step in plan.steps if step.params), key=lambda step: step.position)
