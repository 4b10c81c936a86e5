"""Layers that move values between axes, and those that merge tensors."""

from dataclasses import replace

import numpy as np

from netconf import vertices
from netconf_runtime.draft.axes import arranged, cut, joined, reshaped
from netconf_runtime.draft.linear import combined, identity_for, minimum, projected, reduced
from netconf_runtime.keras.correspondence.layers import MERGES
from netconf_runtime.keras.importing.draft import KerasDraft, KerasTensor, after_batch
from netconf_runtime.keras.importing.padding import unmasked
from netconf_runtime.keras.model import Call
from netconf_runtime.unsupported import Unsupported


def flatten(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    x = draft.in_keras_order(unmasked(draft, x))
    if len(x.axes) == 2:
        return x
    x = x.moved(1, -1) if call.config.get("data_format") == "channels_first" else x
    return reshaped(draft, x, [x.sizes[0], -1])


def reshape(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    x = draft.in_keras_order(unmasked(draft, x))
    return draft.in_dl4j_order(reshaped(draft, x, [x.sizes[0], *call.config["target_shape"]]))


def permute(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    order = [0, *call.config["dims"]]
    if sorted(order) != list(range(len(x.axes))):
        raise ValueError(order)
    return draft.in_dl4j_order(draft.in_keras_order(unmasked(draft, x)).transposed(order))


def fold_steps(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    """Makes each step an example of its own, for what TimeDistributed wraps."""
    if x.padding or x.shape[0] != 1:
        raise Unsupported("is applied to each step of a sequence that is masked, or is itself a step")
    x = draft.in_keras_order(x)
    return draft.in_dl4j_order(reshaped(draft, x, x.sizes[1:]))


def unfold_steps(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    x = draft.in_keras_order(unmasked(draft, x))
    return draft.in_dl4j_order(x.transposed([None, *range(len(x.axes))]))


def join(draft: KerasDraft, call: Call, *inputs: KerasTensor) -> KerasTensor:
    if len(inputs) == 1:
        return inputs[0]
    rank = max(len(x.axes) for x in inputs)
    # Keras adds the axes that an input lacks after the batch.
    views = (
        x.transposed([0, *[None] * (rank - len(x.axes)), *range(1, len(x.axes))])
        for x in map(draft.in_keras_order, inputs)
    )
    inputs, axis = tuple(map(draft.in_dl4j_order, views)), 1
    if call.kind == "Concatenate":
        axis = draft.axis(call.config.get("axis", -1), inputs[0])
        y = joined(draft, call.name, [arranged(draft, x) for x in inputs], axis)
    elif call.kind == "Minimum":
        y = minimum(draft, call.name, *inputs)
    else:
        y = combined(draft, call.name, MERGES[call.kind].fixed["op"], *inputs)
    paddings = list(dict.fromkeys(x.padding for x in inputs))
    padding = next(filter(None, paddings), None)
    return replace(y, padding=padding and replace(padding, is_mixed=padding.is_mixed or len(paddings) > 1 or axis != 1))


def dot(draft: KerasDraft, call: Call, *inputs: KerasTensor) -> KerasTensor:
    """The sum over one axis of the product of [batch, i, 1, k] and [batch, 1, j, k]."""
    factors = []
    for x, given in zip(inputs, np.broadcast_to(call.config["axes"], 2), strict=True):
        x = draft.in_keras_order(unmasked(draft, x))
        x = x.moved(after_batch(given, len(x.axes)), -1)
        if call.config.get("normalize"):
            unit = vertices.L2NormalizeVertex(dimension=(1,), eps=1e-6)
            x = draft.add(draft.helper_name(call.name, "unit"), unit, arranged(draft, x.moved(-1, 1))).moved(1, -1)
        factors.append(x)
    a, b = factors
    left, right = len(a.axes) - 2, len(b.axes) - 2
    a = a.transposed([*range(left + 1), *[None] * right, -1])
    b = b.transposed([0, *[None] * left, *range(1, right + 2)])
    products = combined(draft, draft.helper_name(call.name, "products"), "Product", a, b)
    return draft.in_dl4j_order(reduced(draft, call.name, products, [-1], "SUM", keep=not left + right))


def resizing(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    """Resizing, and UpSampling2D where it interpolates. Each axis is multiplied by a fixed matrix."""
    config, (_, _, *extent) = call.config, x.sizes
    wanted = np.multiply(extent, config["size"]) if "size" in config else [config["height"], config["width"]]
    if extent == list(wanted):
        return x
    if config.get("antialias") or config.get("interpolation", "bilinear") not in ("bilinear", "nearest"):
        raise Unsupported("interpolates otherwise than by `bilinear` or `nearest`, without `antialias`")
    if (config.get("crop_to_aspect_ratio") or config.get("pad_to_aspect_ratio")) and np.ptp(np.divide(wanted, extent)):
        raise Unsupported("crops or pads to keep the aspect ratio", "give the model's input that ratio")
    if draft.model.version < (2, 3) or (draft.model.version < (2, 4) and call.kind != "Resizing"):
        raise Unsupported("interpolates, and the early releases of Keras did so in different ways")
    for axis, (old, new) in enumerate(zip(extent, wanted, strict=True), 2):
        rows, centres = identity_for(old, new), (np.arange(new) + 0.5) * old / new
        if config.get("interpolation") == "nearest":
            matrix = rows[:, centres.astype(int)]
        else:
            matrix = np.array([np.interp(centres - 0.5, np.arange(old), row) for row in rows])
        x = x if old == new else projected(draft, call.name, x, axis, matrix)
    return x


def center_crop(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    for axis, key in enumerate(("height", "width"), 2):
        if (spare := x.sizes[axis] - call.config[key]) < 0:
            raise Unsupported("enlarges its input", "use Resizing")
        x = cut(draft, call.name, x, axis, spare // 2, spare // 2 + call.config[key])
    return x
