"""The pictures that Keras's users give a model: red first, 8 bits, and scaled once."""

import numpy as np

from netconf.layers import BatchNormalization, Layer
from netconf.layers.wrappers import innermost
from netconf.pipeline.pictures import ChannelOrder, Picture
from netconf.vertices import ScaleVertex
from netconf_runtime.keras.model import KerasModel
from netconf_runtime.layers.parameters import view
from netconf_runtime.network import Network

_ORDERS: dict[int | None, ChannelOrder] = {1: "grey", 3: "rgb", 4: "rgba"}
# Bytes are divided by 255, 127.5 or a deviation near 60. Values between 0 and 1 are not made smaller.
_LARGEST_FACTOR_FOR_BYTES = 0.1


def picture_of(model: KerasModel, net: Network) -> Picture | None:
    """None for a model whose input has not the shape of a picture."""
    (call, *others), kind = model.inputs, net.plan.inputs[0].type
    shape = list(call.config["shape"])
    if len(shape) == 2 and not kind.extent:  # a matrix that is flattened
        shape.append(1)
    if others or len(shape) != 3:
        return None
    channels_last = all(each.config.get("data_format") != "channels_first" for each in model.calls)
    height, width, channels = shape if channels_last else (*shape[1:], shape[0])
    if channels not in _ORDERS:
        return None
    return Picture(
        size=(height, width) if height and width else None,
        channel_order=_ORDERS[channels],
        resizing="antialiased",
        bits=8,
        scale="none" if _first_factor(net) < _LARGEST_FACTOR_FOR_BYTES else None,
        channels_last=channels_last,
    )


def _first_factor(net: Network) -> float:
    """What the network multiplies its input by before any layer that learns."""
    factor = 1.0
    for step in net.plan.steps:
        node = innermost(step.node) if isinstance(step.node, Layer) else step.node
        if isinstance(node, ScaleVertex):
            factor *= abs(node.scale_factor)
        elif isinstance(node, BatchNormalization) and not node.use_log_std:
            values = {param.name: view(net.params, param) for param in step.params}
            gamma = values.get("gamma", 1) if node is not step.node else 1  # only a frozen one is a fixed scaling
            factor *= float(np.max(np.abs(gamma) / np.sqrt(values["var"] + node.eps)))
        elif step.params:
            break
    return factor
