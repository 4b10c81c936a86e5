"""Flatten, Reshape and merges. Keras lays out values with the channels last, and DL4J with the channels first."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from netconf.shapes import KINDS, FeedForward, InputType, Length, product
from netconf.vertices import MergeVertex, ReshapeVertex
from netconf_runtime.keras.correspondence.layers import MERGES, from_keras
from netconf_runtime.keras.importing.draft import Draft, DraftTensor
from netconf_runtime.keras.importing.padding import unmasked
from netconf_runtime.keras.model import Call
from netconf_runtime.unsupported import Unsupported


def kind_of(draft: Draft, shape: Sequence[Length]) -> InputType:
    """DL4J's input type for the shape of one example in Keras."""
    if len(shape) not in KINDS:
        raise Unsupported(f"has examples of {len(shape)} axes, where DL4J takes 1 to {len(KINDS)}")
    kind = KINDS[len(shape)]()
    return kind.with_shape(shape if draft.keeps_order(kind) else [shape[-1], *shape[:-1]])


def flatten(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    x = unmasked(draft, x)
    if isinstance(x.kind, FeedForward) or x.is_flat:
        return x
    _size(x.kind)
    moves_channels = call.config.get("data_format") == "channels_first"
    if moves_channels and not draft.keeps_order(x.kind):
        raise Unsupported("moves channels that are last already", "leave out `data_format`")
    if draft.keeps_order(x.kind) and not moves_channels:
        return _reshaped(draft, call.name, x, "c", _size(x.kind))
    return replace(x, is_flat=True)


def reshape(draft: Draft, call: Call, x: DraftTensor) -> DraftTensor:
    target = list(call.config["target_shape"])
    if len(target) == 1:
        return flatten(draft, call, x)
    target = [_size(x.kind) // -_product(target) if length == -1 else length for length in target]
    x, kind = materialized(draft, flatten(draft, call, x)), kind_of(draft, target)
    if _size(kind) != _size(x.kind):
        raise Unsupported(f"makes {_size(kind)} values of {_size(x.kind)}")
    if not draft.keeps_order(kind) and _interleaves(kind):
        x = _reshaped(draft, call.name, x, "f", kind.features, product(kind.extent))
    return x if x.kind == kind else _reshaped(draft, call.name, x, "c", *kind.shape)


def join(draft: Draft, call: Call, *inputs: DraftTensor) -> DraftTensor:
    inputs = tuple(materialized(draft, x) for x in inputs)
    if len(inputs) == 1:
        return inputs[0]
    axis = draft.axis(call.config.get("axis", -1), inputs[0].kind) if call.kind == "Concatenate" else 1
    vertex = from_keras(call.kind, {}) if call.kind in MERGES else MergeVertex(merge_axis=axis, modified=axis != 1)
    y = draft.add(call.name, vertex, *inputs)
    paddings = list(dict.fromkeys(x.padding for x in inputs))
    padding = next(filter(None, paddings), None)
    return replace(y, padding=padding and replace(padding, is_mixed=padding.is_mixed or len(paddings) > 1 or axis != 1))


def materialized(draft: Draft, x: DraftTensor) -> DraftTensor:
    """Carries out a Flatten that was put off. Read column by column, [batch, channels, places] is in Keras's order."""
    if not x.is_flat:
        return x
    name, kind, x = draft.helper_name(x.name, "flat"), x.kind, replace(x, is_flat=False)
    if not _interleaves(kind):
        return _reshaped(draft, name, x, "c", _size(kind))
    if len(kind.extent) > 1:
        x = _reshaped(draft, name, x, "c", kind.features, product(kind.extent))
    return _reshaped(draft, name, x, "f", _size(kind))


def _interleaves(kind: InputType) -> bool:
    return kind.features != 1 and product(kind.extent) != 1


def _reshaped(draft: Draft, name: str, x: DraftTensor, order: Literal["c", "f"], *shape: Length) -> DraftTensor:
    return draft.add(name, ReshapeVertex.model_validate({"new_shape": (-1, *shape), "reshape_order": order}), x)


def _product(lengths: Sequence[Length]) -> int:
    if (size := product(lengths)) is None:
        raise Unsupported("reshapes an input whose lengths are not all fixed", "give the model's input a full shape")
    return size


def _size(kind: InputType) -> int:
    return _product(kind.shape)
