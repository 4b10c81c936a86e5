"""Convolution and pooling. In a masked batch, the windows fall on each sequence as they would if it were alone."""

import math
from typing import Any, NamedTuple

import numpy as np

from netconf.layers.window import Window
from netconf_runtime.backend import Array
from netconf_runtime.export.lowering.geometry import has_fixed_padding, transposed_pads, window_count
from netconf_runtime.export.lowering.machine import Margins, Reduction
from netconf_runtime.export.onnx import tensors
from netconf_runtime.export.onnx.graph import Tensor
from netconf_runtime.export.onnx.tensors import SEQUENCE_RANK, Masked, extent_axes, feature_axis

LOWEST = float(np.finfo(np.float32).min)


class _Frame(NamedTuple):
    values: Tensor
    pads: Margins
    """What the operator is still to add."""
    mask: Tensor | None
    """Of the output."""


def convolve(x: Masked, window: Window, kernel: Array, bias: Array | None, by_channel: bool = False) -> Masked:
    weights, groups = kernel.transpose(-1, -2, *range(kernel.ndim - 2)), 1
    if by_channel:
        weights, groups = weights.swapaxes(0, 1).reshape(-1, 1, *window.kernel), kernel.shape[-2]
    frame = _framed(x, window, 0.0, by_operator=True)
    return Masked(_slide("Conv", frame, window, weights, bias, group=groups), frame.mask)


def deconvolve(x: Masked, window: Window, kernel: Array, bias: Array | None) -> Masked:
    weights, pads = kernel.transpose(-1, -2, *range(kernel.ndim - 2)), transposed_pads(window)
    axes = zip(window.stride, window.span, pads, strict=True)
    gaps = [stride - span + sum(pad) if window.pads_itself else 0 for stride, span, pad in axes]
    if min(map(min, pads)) >= 0:
        frame = _Frame(x.values, pads, None)
        return x.holding(_slide("ConvTranspose", frame, window, weights, bias, output_padding=gaps))
    # The operator takes no negative padding, so the places that DL4J skips are added afterwards.
    frame = _Frame(x.values, [(max(before, 0), after) for before, after in pads], None)
    y = _slide("ConvTranspose", frame, window, weights, output_padding=gaps)
    y = y.pad(extent_axes(y), [(max(-before, 0), 0) for before, _ in pads])
    return x.holding(y if bias is None else y + bias.reshape(-1, *[1] * len(pads)))


def pool(x: Masked, window: Window, reduction: Reduction) -> Masked:
    def mean(source: Masked) -> Tensor:
        return _slide("AveragePool", _framed(source, window, 0.0, is_simple), window, count_include_pad=1)

    # Runtimes refuse padding that is as long as the kernel.
    pads = zip(window.pads(window.kernel), window.kernel, strict=True)
    fits = max(window.dilation) == 1 and all(max(pad) < length for pad, length in pads)
    is_simple = fits and has_fixed_padding(window) and x.mask is None
    frame = _framed(x, window, LOWEST if reduction == "MAX" else 0.0, is_simple)
    if reduction == "SUM":
        return Masked(mean(x) * math.prod(window.kernel), frame.mask)
    y = _slide("MaxPool" if reduction == "MAX" else "AveragePool", frame, window)
    if not is_simple:
        share = mean(x.holding(_ones(x.values.cut(feature_axis(x.values), 0, 1))))  # of each window that is real
        y = share.op("Equal", 0).where(0.0, y if reduction == "MAX" else y / share)
    return Masked(y, frame.mask)


def _ones(like: Tensor) -> Tensor:
    return like.graph.tensor(1.0).expand(*map(like.length, range(like.rank)))


def _slide(op: str, frame: _Frame, window: Window, *inputs: Array | None, **attributes: Any) -> Tensor:
    attributes |= {"kernel_shape": window.kernel, "strides": window.stride}
    attributes |= {"pads": [pad[side] for side in (0, 1) for pad in frame.pads]}
    if max(window.dilation) > 1:
        attributes["dilations"] = window.dilation
    x = frame.values
    if x.rank == SEQUENCE_RANK:
        return x.transpose(1, 2, 0).op(op, *inputs, **attributes).transpose(2, 0, 1)
    return x.op(op, *inputs, **attributes)


def _framed(x: Masked, window: Window, fill: float, by_operator: bool) -> _Frame:
    values, nothing = x.filled(fill), [(0, 0)] * len(window.kernel)
    if x.mask and values.rank == SEQUENCE_RANK and not (window.pads_itself and window.stride == (1,)):
        moved, mask = _around_each(values, x.mask, window, fill)
        return _Frame(moved, nothing, mask)
    if by_operator and has_fixed_padding(window):
        return _Frame(values, window.pads(window.kernel), x.mask)
    return _Frame(padded(values, window, fill), nothing, x.mask)


def padded(x: Tensor, window: Window, fill: float) -> Tensor:
    axes = extent_axes(x)
    return x.pad(axes, [_margin(window, index, x.length(axis)) for index, axis in enumerate(axes)], fill)


def _margin(window: Window, axis: int, length: Tensor) -> tuple[Any, Any]:
    if has_fixed_padding(window):
        return window.pads(window.kernel)[axis]
    overhang = window.span[axis] - 1 - (length - 1) % window.stride[axis]  # negative if the windows fall short
    total = overhang.op("Max", 0)
    before, after = total // 2, total - total // 2
    if window.can_skip:  # a negative margin crops
        before -= (total - overhang) // 2
    return before, after


def _around_each(values: Tensor, mask: Tensor, window: Window, fill: float) -> tuple[Tensor, Tensor]:
    """Padded sequences, each moved to begin at a window, and the output's mask. Even the shortest gets a window."""
    (stride,), steps = window.stride, values.length(0)
    first, length = tensors.region(mask)
    stretched = length.op("Max", 1 if window.pads_itself else window.span[0] - 2 * window.padding[0])
    count, all_windows = window_count(window, 0, stretched) * length.op("Min", 1), window_count(window, 0, steps)
    start = (first // stride).op("Min", all_windows - count)
    before, after = _margin(window, 0, steps)
    places = values.graph.count(steps + before + after) + (first - start * stride - _margin(window, 0, stretched)[0])
    fenced = values.pad([0], [(1, 1)], fill)
    return tensors.take_steps(fenced, (places + 1).op("Max", 0).op("Min", steps + 1)), tensors.mask_of(
        start, count, all_windows
    )
