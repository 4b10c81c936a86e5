"""Recurrent layers: ONNX's own operators where runtimes agree on them, and otherwise a loop over the cell's formula.

OpenVINO ignores peepholes and takes `sequence_lens` otherwise than ONNX Runtime does. It and OpenCV have few
activations, and OpenCV needs the first state.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from netconf.activations import ReLU, Sigmoid, TanH
from netconf.layers.recurrent import GRU, BaseLSTM, SimpleRnn
from netconf_runtime.backend import Array
from netconf_runtime.export.lowering.machine import LoweredCell
from netconf_runtime.export.onnx.formulas import evaluated
from netconf_runtime.export.onnx.graph import Tensor
from netconf_runtime.export.onnx.tensors import Masked, packed_places, put_steps, take_steps


def recur(x: Masked, recurrence: LoweredCell, states: Sequence[Tensor] | None) -> tuple[Tensor, list[Tensor]]:
    """The outputs, whatever they are at masked steps, and the last states. States are [example, unit]."""
    # Without `sequence_lens`, an operator's last state would be the one after the padding.
    run = _native if _has_operator(recurrence) and not (states and x.mask) else _scanned
    zeros = x.values.graph.tensor(0.0).expand(x.values.length(1), recurrence.layer.n_out)
    return run(x, recurrence, states or [zeros] * len(recurrence.states))


def _has_operator(recurrence: LoweredCell) -> bool:
    match layer := recurrence.layer:
        case BaseLSTM() if np.any(recurrence.vectors):  # peepholes
            return False
        case BaseLSTM() | GRU():
            return (layer.gate_activation, layer.activation) == (Sigmoid(), TanH())
        case SimpleRnn(has_layer_norm=False):
            return layer.activation in (TanH(), ReLU())
    return False


def _native(x: Masked, recurrence: LoweredCell, states: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """Padding is moved to the end, where it affects no step that counts, and back."""
    graph, units = x.values.graph, recurrence.layer.n_out
    op, arrays, attributes = _operator(recurrence)
    weights, recurrent, bias = (graph.tensor(array[None]) for array in arrays)
    places = x.mask and packed_places(x.mask)
    values = put_steps(x.values, places) if places else x.values
    outputs, *ends = graph.variable(op, 4), *(graph.variable(op, 3) for _ in recurrence.states)
    inputs = [values, weights, recurrent, bias, None, *(state.unsqueeze(0) for state in states)]
    graph.node(op, inputs, [outputs, *ends], hidden_size=units, **attributes)
    y = outputs.squeeze(1)
    return take_steps(y, places) if places else y, [end.squeeze(0) for end in ends]


def _operator(recurrence: LoweredCell) -> tuple[str, list[Array], dict[str, Any]]:
    """Its name, the arrays W, R and B, and its attributes."""
    layer, _, weights, recurrent, bias, *_ = recurrence

    def blocks(array: Array, *order: int) -> Array:
        return np.concatenate([array.T[index * layer.n_out : (index + 1) * layer.n_out] for index in order])

    if isinstance(layer, GRU):
        biases = np.concatenate([blocks(bias, 0, 1, 3), np.zeros(2 * layer.n_out), blocks(bias, 2)])
        return "GRU", [blocks(weights, 0, 1, 3), recurrent.T, biases], {"linear_before_reset": 1}
    order = (3, 2, 1, 0) if isinstance(layer, BaseLSTM) else (0,)  # ONNX has input, output, forget, candidate
    biases = np.concatenate([blocks(bias, *order), np.zeros_like(bias)])
    arrays = [blocks(weights, *order), blocks(recurrent, *order), biases]
    if isinstance(layer, BaseLSTM):
        return "LSTM", arrays, {}
    return "RNN", arrays, {"activations": ["Relu" if layer.activation == ReLU() else "Tanh"]}


def _scanned(x: Masked, recurrence: LoweredCell, states: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
    graph, units, count = x.values.graph, recurrence.layer.n_out, len(recurrence.states)
    width = recurrence.bias.size
    recurrent = np.pad(recurrence.recurrent, [(0, 0), (0, width - recurrence.recurrent.shape[1])])

    def step(*inputs: Tensor) -> list[Tensor]:
        previous, (fresh, *mask) = inputs[:count], inputs[count:]
        z = fresh + previous[0] @ recurrent
        blocks = [z.cut(1, start, start + units) for start in range(0, width, units)]
        following = evaluated(recurrence.cell, 1, [*blocks, *previous, *map(graph.tensor, recurrence.vectors)])
        if not mask:
            return following
        return [mask[0].op("Equal", 0).where(old, new) for old, new in zip(previous, following, strict=True)]

    fresh = x.values @ recurrence.weights + recurrence.bias
    return graph.scan(step, states, [fresh, x.mask] if x.mask else [fresh])
