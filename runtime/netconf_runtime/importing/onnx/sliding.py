"""Convolution and pooling. ONNX pads each end as it likes, and DL4J both alike or as its mode Same does."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netconf import layers
from netconf.layers.window import Window
from netconf_runtime.backend import Array
from netconf_runtime.draft.axes import arranged, as_image, cut, joined, padded
from netconf_runtime.draft.graph import IDENTITY, Params
from netconf_runtime.draft.linear import reduced
from netconf_runtime.draft.tensors import Tensor
from netconf_runtime.importing.onnx.moving import LOWEST
from netconf_runtime.importing.onnx.nodes import Node, OnnxDraft, Value, imports
from netconf_runtime.unsupported import Unsupported

_CONVOLUTIONS = layers.Convolution1DLayer, layers.ConvolutionLayer, layers.Convolution3D
_TRANSPOSED = layers.Deconvolution2D, layers.Deconvolution2D, layers.Deconvolution3D
_POOLS = layers.Subsampling1DLayer, layers.SubsamplingLayer, layers.Subsampling3DLayer


class _Frame:
    """A node's input, stored as a layer needs it, and its window. `pads` has a row for each axis."""

    def __init__(self, draft: OnnxDraft, node: Node, kernel: Sequence[int]) -> None:
        x, rank = node.x, len(kernel)
        stride, dilation = (node.get(key, [1] * rank) for key in ("strides", "dilations"))
        pads = np.reshape(node.get("pads", [0] * 2 * rank), (2, rank)).T
        if len(x.axes) != rank + 2 or min(*kernel, *stride, *dilation) < 1:
            raise ValueError(kernel)
        # Exporters add an axis of length 1 to use the operator for images on a sequence.
        self.axes = [axis for axis in range(rank) if x.axes[axis + 2] or kernel[axis] > 1 or pads[axis].any()]
        if len(self.axes) != 1 or len(x.lengths) != 3 or node.op == "ConvTranspose":
            self.axes = list(range(rank))
        self._layout, self._rank = [0, 1, *(axis + 2 for axis in self.axes)], rank + 2
        kept = [tuple(values[axis] for axis in self.axes) for values in (kernel, stride, [0] * rank, dilation)]
        self.window = Window(kept[0], kept[1], kept[2], kept[3], "Truncate")
        self.x, self.pads = arranged(draft, x.transposed(self._layout)), pads[self.axes]
        # Whether the padding follows the input's lengths.
        self.adapts = node.get("auto_pad", "").startswith("SAME")
        if self.adapts and node.op != "ConvTranspose":
            self.pads = np.maximum(self.same_pads(), 0)[:, :: -1 if node.get("auto_pad") == "SAME_LOWER" else 1]

    def same_pads(self) -> Array:
        return np.array(replace(self.window, mode="Same").pads(self.x.sizes[2:]))

    def take_over_padding(self, draft: OnnxDraft, is_lowest: bool) -> None:
        if (padding := draft.paddings.get(self.x.name)) and (padding.fill < LOWEST) == is_lowest:
            self.x, self.pads = padding.source, self.pads + padding.margins
            self.adapts = padding.follows_shape

    def counts(self, pads: Array) -> Array:
        """The number of windows on each axis."""
        return np.array((self.x.sizes[2:] + pads.sum(1) - self.window.span) // self.window.stride + 1)

    def equals(self, draft: OnnxDraft, pads: Array) -> bool:
        """Whether this padding gives the same windows."""
        if draft.is_open and not self.adapts:
            return np.array_equal(pads, self.pads)
        return np.array_equal(pads[:, 0], self.pads[:, 0]) and np.array_equal(self.counts(pads), self.counts(self.pads))

    def is_same(self, draft: OnnxDraft) -> bool:
        holds_always = self.adapts or not draft.is_open or max(self.window.stride) == 1
        return holds_always and bool(self.pads.any() or self.adapts) and self.equals(draft, self.same_pads())

    def fields(self, padding: Sequence[int] | None, rank: int = 0) -> dict[str, Any]:
        """For the layer, with axes of 1 added up to `rank`. No padding stands for the mode Same."""
        window, spare = self.window, max(rank, 2) - len(self.axes)
        return {
            "kernel_size": (*window.kernel, *[1] * spare),
            "stride": (*window.stride, *[1] * spare),
            "dilation": (*window.dilation, *[1] * spare),
            "padding": (*map(int, window.padding if padding is None else padding), *[0] * spare),
            "convolution_mode": "Same" if padding is None else "Truncate",
        }

    def restored(self, y: Tensor) -> Tensor:
        return y.restored(self._layout, self._rank)


def _weighted(
    draft: OnnxDraft, node: Node, layer: Any, kernel: Array, bias: Array | None
) -> Callable[[Tensor], Tensor]:
    """`kernel` has the window's axes last, after the other channels and those that it covers."""

    def fill(params: Params) -> None:
        target = params["W"].transpose(layer.kernel_axes)
        target[...] = kernel.transpose(*range(2, kernel.ndim), 1, 0).reshape(target.shape)
        if bias is not None:
            params["b"][...] = bias

    return lambda x: draft.add(node.name, layer.replace(has_bias=bias is not None, activation=IDENTITY), x, fill=fill)


@imports("Conv")
def _convolution(draft: OnnxDraft, node: Node) -> Value:
    kernel, bias, groups = node.constant(1), node.constant(2), node.get("group", 1)
    frame = _Frame(draft, node, kernel.shape[2:])
    frame.take_over_padding(draft, is_lowest=False)
    draft.trains(kernel)
    x, rank, (outputs, covered, *_) = frame.x, len(frame.axes), kernel.shape
    if x.kind.features != covered * groups:
        raise Unsupported(f"has weights for {covered * groups} channels, but receives {x.kind.features}")
    if frame.equals(draft, frame.pads[:, [0, 0]]) and not frame.adapts:
        fields = frame.fields(frame.pads[:, 0].tolist())
    elif frame.is_same(draft):
        fields = frame.fields(None)
    else:
        x, fields = (
            padded(draft, draft.helper_name(node.name, "padded"), x, frame.pads.tolist()),
            frame.fields([0] * rank),
        )
    if groups > 1 and covered == 1 and rank < 3 and (rank == 2 or not draft.is_open):
        depthwise = layers.DepthwiseConvolution2D(depth_multiplier=outputs // groups, **fields)
        add = _weighted(draft, node, depthwise, kernel.reshape(groups, -1, *kernel.shape[2:]).swapaxes(0, 1), bias)
        return frame.restored(add(x) if rank == 2 else as_image(draft, x, add))
    layer, parts = _CONVOLUTIONS[rank - 1](n_out=outputs // groups, **fields), []
    for group, rows in enumerate(np.split(np.arange(outputs), groups)):
        channels = cut(draft, draft.helper_name(node.name, "group"), x, 1, group * covered, (group + 1) * covered)
        parts.append(
            _weighted(draft, node, layer, kernel[rows] if groups > 1 else kernel, None if bias is None else bias[rows])(
                channels
            )
        )
    return frame.restored(joined(draft, node.name, parts, 1) if groups > 1 else parts[0])


@imports("ConvTranspose")
def _transposed(draft: OnnxDraft, node: Node) -> Value:
    kernel, bias = node.constant(1), node.constant(2)
    frame = _Frame(draft, node, kernel.shape[2:])
    x, window, rank, pads = frame.x, frame.window, len(frame.axes), frame.pads
    if node.get("group", 1) != 1 or max(window.dilation) > 1:
        raise Unsupported("has groups or a dilation")
    draft.trains(kernel)
    extra = np.array(node.get("output_padding", [0] * rank))
    wanted = np.multiply(x.sizes[2:], window.stride) if frame.adapts else None
    if (wanted := node.get("output_shape", wanted)) is not None:
        total = window.transposed_output(x.sizes[2:]) + extra - wanted[-rank:]
        pads = np.stack([total // 2, total - total // 2], 1)[:, :: 1 if node.get("auto_pad") == "SAME_UPPER" else -1]
    cuts = np.stack([pads[:, 0], pads[:, 1] - extra], 1)
    # A further input of zeros lengthens the output by a stride, in places that hold only the bias.
    added = -(cuts.clip(max=0) // np.c_[window.stride,])
    cuts += added * np.c_[window.stride,]
    both = cuts.min(1)
    layer = _TRANSPOSED[rank - 1](n_out=kernel.shape[1], **frame.fields(both.tolist(), rank))
    add = _weighted(draft, node, layer, kernel, bias)
    x = padded(draft, draft.helper_name(node.name, "padded"), x, added.tolist())
    y = arranged(draft, as_image(draft, x, add)) if rank == 1 else add(x)
    return padded(draft, draft.helper_name(node.name, "cropped"), y, (both[:, None] - cuts).tolist())


@imports("MaxPool", "AveragePool")
def _pool(draft: OnnxDraft, node: Node) -> Value:
    frame, name = _Frame(draft, node, node.get("kernel_shape")), node.name
    pooling: Any = "MAX" if node.op == "MaxPool" else "AVG"
    window, rank = frame.window, len(frame.axes)
    if pooling == "MAX":
        frame.take_over_padding(draft, is_lowest=True)
    elif node.get("count_include_pad"):
        frame.x = padded(draft, draft.helper_name(name, "padded"), frame.x, frame.pads.tolist())
        frame.pads, frame.adapts = frame.pads * 0, False
    x, before = frame.x, frame.pads[:, 0]
    if list(window.kernel) == x.sizes[2:] and not frame.pads.any() and not draft.is_open:
        return frame.restored(reduced(draft, name, x, range(2, rank + 2), pooling, keep=True))
    if node.get("ceil_mode") and not frame.adapts:  # a last window may overhang, if it begins inside the input
        frame.pads[:, 1] = np.maximum(frame.pads[:, 1], np.minimum(frame.pads[:, 1] + window.stride, window.span) - 1)
    is_even = frame.equals(draft, frame.pads[:, [0, 0]]) and not frame.adapts
    if frame.is_same(draft) and (rank == 1 or not is_even):
        return frame.restored(draft.add(name, _POOLS[rank - 1](pooling_type=pooling, **frame.fields(None)), x))
    # Whole strides are added before the input until both ends can be padded alike. Their windows are then cut off.
    skipped = 0 * before if is_even else -((before - frame.pads[:, 1]).clip(max=0) // window.stride)
    padding = before + skipped * window.stride
    spare = frame.counts(np.c_[padding, padding]) - frame.counts(frame.pads) - skipped
    if rank == 1 and padding.any():  # DL4J fails to pad a sequence as it pools
        layer = layers.SubsamplingLayer(pooling_type=pooling, **frame.fields(padding.tolist()))
        y = arranged(draft, as_image(draft, x, lambda image: draft.add(name, layer, image)))
    else:
        y = draft.add(name, _POOLS[rank - 1](pooling_type=pooling, **frame.fields(padding.tolist())), x)
    return frame.restored(padded(draft, draft.helper_name(name, "cropped"), y, (-np.c_[skipped, spare]).tolist()))
