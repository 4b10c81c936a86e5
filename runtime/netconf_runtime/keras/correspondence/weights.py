"""Where each of Keras's weight arrays lies among DL4J's parameters."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from netconf import layers
from netconf.layers.convolution import BaseConvolution
from netconf.layers.embedding import BaseEmbedding
from netconf.layers.recurrent import BaseLSTM, BaseRecurrentLayer
from netconf.layers.wrappers import Wrapper
from netconf.shapes import InputType
from netconf_runtime.backend import Array
from netconf_runtime.draft.graph import Params

DIRECTIONS = {"f": "forward_layer", "b": "backward_layer"}

# DL4J's gates are candidate, forget, output, input. Keras's are input, forget, candidate, output.
_LSTM_GATES = 3, 1, 0, 2
_KERNELS = {"kernel": "W", "pointwise_kernel": "pW"}


class Weight(NamedTuple):
    """Views of DL4J's parameters that, joined along `axis`, are one array of Keras's."""

    pieces: Sequence[Array]
    axis: int = -1

    @property
    def shape(self) -> tuple[int, ...]:
        shape = list(self.pieces[0].shape)
        shape[self.axis] *= len(self.pieces)
        return tuple(shape)

    def read(self) -> Array:
        return np.concatenate(self.pieces, self.axis)

    def write(self, array: Array) -> None:
        for piece, values in zip(self.pieces, np.split(array, len(self.pieces), self.axis), strict=True):
            piece[...] = values


def keras_weights(layer: layers.Layer, params: Params) -> dict[str, Weight]:
    """In Keras's order. What comes before a slash is the group that holds the array in a .keras file."""
    match layer:
        case layers.Bidirectional():
            return {
                f"{group}/{name}": weight
                for prefix, group in DIRECTIONS.items()
                for name, weight in keras_weights(layer.fwd, layer.direction(params, prefix)).items()
            }
        case Wrapper():
            return keras_weights(layer.inner, params)
        case BaseRecurrentLayer():
            return _recurrent(layer, params)
        case BaseConvolution():
            axes = layer.kernel_axes
            arrays = {theirs: params[ours].transpose(axes) for theirs, ours in _KERNELS.items() if ours in params}
            arrays |= {"bias": params["b"]} if layer.has_bias else {}
        case BaseEmbedding():
            arrays = {"embeddings": params["W"]}
        case layers.BatchNormalization():
            arrays = {name: params[name] for name in ("gamma", "beta", "mean", "var")}
        case layers.ElementWiseMultiplicationLayer():
            arrays = {"gamma": params["W"], "beta": params["b"]}
        case layers.PReLULayer():
            arrays = {"alpha": np.moveaxis(params["W"], 0, -1)}
        case _:
            arrays = {theirs: params[ours] for theirs, ours in {"kernel": "W", "bias": "b"}.items() if ours in params}
    return {name: Weight([array]) for name, array in arrays.items()}


def _recurrent(layer: BaseRecurrentLayer, params: Params) -> dict[str, Weight]:
    def blocks(array: Array) -> Weight:
        if not isinstance(layer, BaseLSTM):
            return Weight([array])
        return Weight([array[..., gate * layer.n_out : (gate + 1) * layer.n_out] for gate in _LSTM_GATES])

    bias = Weight([params["b"][None], params["rb"][None]], 0) if "rb" in params else blocks(params["b"])
    return {"cell/kernel": blocks(params["W"]), "cell/recurrent_kernel": blocks(params["RW"]), "cell/bias": bias}


def gate_columns(cell: BaseRecurrentLayer) -> slice:
    """The columns of a cell's parameters that feed its gates, and not its candidate."""
    return slice(cell.n_out, 4 * cell.n_out) if isinstance(cell, BaseLSTM) else slice(2 * cell.n_out)


def peepholes(cell: BaseLSTM, recurrent_weights: Array) -> Array:
    return recurrent_weights[:, 4 * cell.n_out :]


def flatten_order(image: InputType) -> Array:
    """For each value of an image as DL4J flattens it, channel by channel: its place where channels come last."""
    shape = [length or 1 for length in (*image.extent, image.features)]
    return np.moveaxis(np.arange(np.prod(shape)).reshape(shape), -1, 0).ravel()
