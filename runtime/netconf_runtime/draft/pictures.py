"""The pictures that users of Keras and PyTorch give a model: red first, 8 bits, and scaled once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netconf.layers import BatchNormalization, DepthwiseConvolution2D, ElementWiseMultiplicationLayer, Layer
from netconf.layers.convolution import BaseConvolution
from netconf.layers.wrappers import innermost
from netconf.pipeline.pictures import ChannelOrder, Picture
from netconf.shapes import Length
from netconf.vertices import ScaleVertex
from netconf_runtime.layers.parameters import view
from netconf_runtime.network import Network

_ORDERS: dict[int | None, ChannelOrder] = {1: "grey", 3: "rgb", 4: "rgba"}
# Bytes are divided by 255, 127.5 or a deviation near 60. Values between 0 and 1 are not made smaller.
_LARGEST_FACTOR_FOR_BYTES = 0.1
# A shift far past this, such as by the mean of ImageNet, shows bytes as well.
_LARGEST_SHIFT = 5


def record_picture(net: Network, shape: Sequence[Length], channels_last: bool) -> None:
    """If the only input has the shape of a picture. `shape` is that of one example in the source model."""
    if len(shape) == 2 and not net.plan.inputs[0].type.extent:  # a matrix that is flattened
        shape = [*shape, 1]
    if len(net.plan.inputs) > 1 or len(shape) != 3:
        return
    height, width, channels = shape if channels_last else (*shape[1:], shape[0])
    if channels not in _ORDERS:
        return
    picture = Picture(
        size=(height, width) if height and width else None,
        channel_order=_ORDERS[channels],
        resizing="antialiased",
        bits=8,
        scale="none" if _first_factor(net) < _LARGEST_FACTOR_FOR_BYTES else None,
        channels_last=channels_last,
    )
    net.metadata = replace(net.metadata, picture=picture)


def _first_factor(net: Network) -> float:
    """What the network multiplies its input by before any layer that learns."""
    factor = 1.0
    for step in net.plan.steps:
        node = innermost(step.node) if isinstance(step.node, Layer) else step.node
        values = {param.name: view(net.params, param) for param in step.params}
        learns = any(param.trained for param in step.params)
        if isinstance(node, ScaleVertex):
            factor *= abs(node.scale_factor)
        elif isinstance(node, BatchNormalization) and not node.use_log_std:
            gamma = 1 if learns else values.get("gamma", 1)  # only a frozen one is a fixed scaling
            factor *= float(np.max(np.abs(gamma) / np.sqrt(values["var"] + node.eps)))
        elif isinstance(node, DepthwiseConvolution2D | ElementWiseMultiplicationLayer) and not learns and "b" in values:
            factor *= float(np.abs(values["W"]).max() / max(1, np.abs(values["b"]).max() / _LARGEST_SHIFT))
        elif learns or isinstance(node, BaseConvolution):
            break
    return factor
