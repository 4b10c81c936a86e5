"""Layers that make one tensor of several."""

from collections.abc import Callable
from dataclasses import replace

from netconf.vertices import MergeVertex
from netconf_runtime.keras.correspondence.layers import MERGES, from_keras
from netconf_runtime.keras.importing.draft import Draft, DraftTensor
from netconf_runtime.keras.importing.reshaping import settled
from netconf_runtime.keras.model import Call


def join(draft: Draft, call: Call, *inputs: DraftTensor) -> DraftTensor:
    inputs = tuple(settled(draft, x) for x in inputs)
    if len(inputs) == 1:
        return inputs[0]
    axis = draft.axis(call.config.get("axis", -1), inputs[0].kind) if call.kind == "Concatenate" else 1
    vertex = (
        MergeVertex(merge_axis=axis, modified=axis != 1) if call.kind == "Concatenate" else from_keras(call.kind, {})
    )
    y = draft.add(call.name, vertex, *inputs)
    paddings = list(dict.fromkeys(x.padding for x in inputs))
    padding = next(filter(None, paddings), None)
    return replace(y, padding=padding and replace(padding, is_mixed=padding.is_mixed or len(paddings) > 1 or axis != 1))


CONVERTERS: dict[str, Callable[..., DraftTensor]] = dict.fromkeys([*MERGES, "Concatenate"], join)
