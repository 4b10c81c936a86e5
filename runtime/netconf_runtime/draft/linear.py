"""Arithmetic on tensors, and linear maps along an axis."""

import math
from collections.abc import Collection, Sequence
from typing import Any, Literal

import numpy as np

from netconf import layers, vertices
from netconf.layers.pooling import PoolingType
from netconf.shapes import Convolutional, Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.draft.axes import along, arranged, at_each_place, cut, distinct, layout_for, reshaped
from netconf_runtime.draft.graph import IDENTITY, Draft, Params, at_each_step, frozen, setting_to
from netconf_runtime.draft.tensors import T
from netconf_runtime.unsupported import Unsupported

Operator = Literal["Add", "Subtract", "Product", "Average", "Max"]

LONGEST_MIXED_AXIS = 4096
# With a larger shift, values far from zero would lose their digits unless they are centred first.
FAR = 100


def combined(draft: Draft[T], name: str, op: Operator, *xs: T) -> T:
    """Combines the tensors value by value. They broadcast as NumPy's do."""
    rank, vertex = max(len(x.axes) for x in xs), vertices.ElementWiseVertex(op=op)
    xs = tuple(x.transposed([*[None] * (rank - len(x.axes)), *range(len(x.axes))]) for x in xs)
    if len({(x.lengths, x.view) for x in xs}) == 1:
        return draft.add(name, vertex, *distinct(draft, xs))
    stretched = [axis for axis in range(rank) if len({x.shape[axis] for x in xs}) > 1]
    layout = layout_for(draft, max(xs, key=lambda x: sum(map(bool, x.axes))), stretched)
    parts = distinct(draft, [arranged(draft, x.transposed(layout)) for x in xs])
    return draft.add(name, vertex, *parts).restored(layout, rank)


def minimum(draft: Draft[T], name: str, *xs: T) -> T:
    part = draft.helper_name(name, "negated")
    return linear_map(draft, name, combined(draft, part, "Max", *(linear_map(draft, part, x, -1) for x in xs)), -1)


def linear_map(draft: Draft[T], name: str, x: T, scale: Any = 1, shift: Any = 0) -> T:
    """x * scale + shift, for constants that broadcast over `x`."""
    scale, shift = np.broadcast_arrays(*(np.array(each, float, ndmin=len(x.axes)) for each in (scale, shift)))
    if not np.isfinite([scale, shift]).all():
        raise Unsupported("computes with a constant that is not finite")
    x = x.transposed([*[None] * (scale.ndim - len(x.axes)), *range(len(x.axes))])
    for axis, length in enumerate(scale.shape):
        x = repeated(draft, name, x, axis, length) if x.shape[axis] == 1 else x
        if not np.ptp(scale, axis).any() and not np.ptp(shift, axis).any():
            scale, shift = scale.take([0], axis), shift.take([0], axis)
    varying = [axis for axis, length in enumerate(scale.shape) if length > 1]
    if not varying:
        x = x if scale == 1 else draft.add(name, vertices.ScaleVertex(scale_factor=scale.item()), x)
        return x if shift == 0 else draft.add(name, vertices.ShiftVertex(shift_factor=shift.item()), x)
    if any(x.shape[axis] != scale.shape[axis] for axis in varying):
        raise Unsupported("has a constant of another shape than its input")
    if len(varying) == 1:
        return along(draft, x, varying[0], lambda y: scaled_features(draft, name, y, scale.ravel(), shift.ravel()))
    order = [*(axis for axis in range(scale.ndim) if axis not in varying), *varying]
    y = x.transposed(order)
    flat = linear_map(draft, name, reshaped(draft, y, [-1, scale.size]), scale.ravel(), shift.ravel())
    return reshaped(draft, flat, y.sizes).restored(order, scale.ndim)


def scaled_features(draft: Draft[T], name: str, x: T, scale: Array, shift: Array) -> T:
    """A fixed scale and shift for each feature. DL4J could not train through a frozen batch normalization."""
    if np.abs(shift).max() > FAR and scale.all() and (scale != 1).any():
        x, shift = scaled_features(draft, draft.helper_name(name, "centred"), x, np.ones(1), shift / scale), np.zeros(1)
    if isinstance(x.kind, Convolutional):
        depthwise = layers.DepthwiseConvolution2D(kernel_size=(1, 1), activation=IDENTITY)
        return draft.add(name, frozen(depthwise), x, fill=setting_to(W=scale[:, None], b=shift))
    layer, fill = layers.ElementWiseMultiplicationLayer(activation=IDENTITY), setting_to(W=scale, b=shift)
    return at_each_place(draft, x, lambda y: draft.add(name, frozen(at_each_step(layer, y)), y, fill=fill))


def projected(
    draft: Draft[T], name: str, x: T, axis: int, matrix: Array, bias: Array | None = None, trained: bool = False
) -> T:
    """Multiplies one axis by a matrix, which has a row for each of its positions."""
    if x.shape[axis] != len(matrix):
        raise Unsupported(f"has weights for {len(matrix)} inputs, but receives {x.shape[axis]}")

    def multiply(y: T) -> T:
        layer = at_each_step(
            layers.DenseLayer(n_out=matrix.shape[1], has_bias=bias is not None, activation=IDENTITY), y
        )
        return draft.add(
            name,
            layer if trained else frozen(layer),
            y,
            fill=setting_to(W=matrix) if bias is None else setting_to(W=matrix, b=bias),
        )

    if x.is_flat and axis in (1, -1):
        return multiply(x)
    return along(draft, x, axis, lambda y: at_each_place(draft, y, multiply))


def identity_for(*lengths: int) -> Array:
    """The start of a matrix that takes an axis from the first of these lengths to the others."""
    if max(lengths) > LONGEST_MIXED_AXIS:
        raise Unsupported(f"resamples an axis of more than {LONGEST_MIXED_AXIS:,} positions")
    return np.eye(lengths[0], dtype=np.float32)


def taken(draft: Draft[T], name: str, x: T, axis: int, indices: Sequence[int]) -> T:
    """As NumPy's take."""
    if indices == range(indices[0], indices[0] + len(indices)):
        return cut(draft, name, x, axis, indices[0], indices[-1] + 1)
    is_time = isinstance(x.kind, Recurrent) and x.axes[axis] == x.stored.axes[2]
    if is_time and indices == range(x.sizes[axis])[::-1]:
        return draft.add(name, vertices.ReverseTimeSeriesVertex(), x)
    return projected(draft, name, x, axis, identity_for(x.sizes[axis], len(indices))[:, indices])


def repeated(draft: Draft[T], name: str, x: T, axis: int, count: int) -> T:
    """Stretches an axis of length 1."""
    if count == 1:
        return x
    if x.kind.extent:
        return taken(draft, name, x, axis, [0] * len(identity_for(count)))
    y = draft.add(name, layers.RepeatVector(n=count, activation=IDENTITY), x.stored)
    return y.viewed(y.axes[2] if each == axis else factors for each, factors in enumerate(x.axes))


def reduced(draft: Draft[T], name: str, x: T, axes: Collection[int], pooling: PoolingType, keep: bool) -> T:
    """Pools over these axes, and may keep them with length 1."""
    rank = len(x.axes)
    axes = [axis % rank for axis in axes]
    if long := [axis for axis in axes if x.axes[axis]]:
        batch, *layout = layout_for(draft, x, long)
        kept = [axis for axis in layout if axis is not None and axis not in long]
        layer = layers.GlobalPoolingLayer(pooling_type=pooling)
        if layout[0] not in long and kept in ([], layout[:1]):
            x = draft.add(name, layer, arranged(draft, x.transposed([batch, *layout])))
            x = x.restored([batch, layout[0]], rank)
        else:
            y = x.transposed([batch, *kept, *(axis for axis in layout if axis in long)])
            shape = y.sizes[: len(kept) + 1]
            y = draft.add(name, layer, arranged(draft, reshaped(draft, y, [shape[0], math.prod(shape[1:]), -1])))
            x = reshaped(draft, y, shape).restored([batch, *kept], rank)
    return x if keep else x.transposed([axis for axis in range(rank) if axis not in axes])


def standardized(draft: Draft[T], name: str, x: T, epsilon: float) -> T:
    """The core of layer normalization, for vectors or sequences.

    DL4J's has no epsilon, so two constant features are added whose share of the variance is just that.
    """
    size = x.kind.features or 1
    spare = math.sqrt(size * epsilon / 2)

    def centre(params: Params) -> None:
        params["W"][...] = np.eye(size, size + 2) - np.r_[np.full(size, 1 / size), 0, 0]
        params["b"][...] = np.r_[np.zeros(size), spare, -spare]

    def copy(params: Params) -> None:
        params["W"][...] = np.eye(*params["W"].shape)
        if "g" in params:
            params["g"][...] = math.sqrt(size / (size + 2))

    stages = {
        "centred": (layers.DenseLayer(n_out=size + 2), centre),
        "standardized": (layers.DenseLayer(n_out=size + 2, has_bias=False, has_layer_norm=True), copy),
        "cut": (layers.DenseLayer(n_out=size, has_bias=False), copy),
    }
    for purpose, (dense, fill) in stages.items():
        layer = frozen(at_each_step(dense.replace(activation=IDENTITY), x))
        x = draft.add(draft.helper_name(name, purpose), layer, x, fill=fill)
    return x
