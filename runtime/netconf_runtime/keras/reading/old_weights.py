"""Weights that are not laid out as today's Keras has them: those of Keras 1, and those for cuDNN."""

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.keras.model import Call

# Where Keras 1 kept each gate's three arrays, in today's order of the gates.
_GATES = {"LSTM": (0, 2, 1, 3), "GRU": (0, 1, 2)}


def modernized(call: Call, arrays: list[Array], is_keras_1: bool) -> list[Array]:
    if gates := _GATES.get(call.kind):
        if is_keras_1 and len(arrays) % (size := 3 * len(gates)) == 0:
            starts = range(0, len(arrays), size)
            return [
                np.hstack([arrays[start + 3 * gate + part] for gate in gates]) for start in starts for part in range(3)
            ]
        if len(arrays) % 3 == 0 and arrays and arrays[2].shape == (2 * arrays[0].shape[-1],):
            cells = zip(arrays[::3], arrays[1::3], arrays[2::3], strict=True)
            return [array for cell in cells for array in _from_cudnn(len(gates), *cell)]
    if is_keras_1 and call.kind.startswith("Conv") and arrays:
        return [_kernel(call, arrays[0]), *arrays[1:]]
    return arrays


def _from_cudnn(gates: int, kernel: Array, recurrent: Array, bias: Array) -> list[Array]:
    """cuDNN reads each gate's block of a matrix column by column, and has a second bias."""
    matrices = [
        np.hstack([block.ravel().reshape(block.shape, order="F") for block in np.hsplit(matrix, gates)])
        for matrix in (kernel, recurrent)
    ]
    return [*matrices, bias.reshape(2, -1) if gates == 3 else bias.reshape(2, -1).sum(0)]


def _kernel(call: Call, kernel: Array) -> Array:
    """Theano's order is outputs, inputs, window. A Conv1D has an axis of 1 more, and had that order up to Keras 1.0."""
    config, is_1d = call.config, call.kind == "Conv1D"
    is_early = is_1d and (*kernel.shape[:2], kernel.shape[-1]) != (config["kernel_size"], 1, config["filters"])
    if is_early or config.get("data_format") == "channels_first":
        kernel = kernel.transpose(*range(2, kernel.ndim), 1, 0)
    return kernel[:, 0] if is_1d else kernel
