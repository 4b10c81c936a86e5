"""Recurrent layers: ONNX's own operators where the cell is theirs, and otherwise a loop over the cell's formula."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto

from netconf.layers.recurrent import GRU, BaseLSTM, SimpleRnn
from netconf_runtime.backend import Array
from netconf_runtime.export.lowering.machine import Recurrence
from netconf_runtime.export.onnx.formulas import evaluated, native
from netconf_runtime.export.onnx.graph import Tensor
from netconf_runtime.export.onnx.signals import Signal, packed_places, present, put_steps, take_steps

_CELL_FUNCTIONS = "Sigmoid", "Tanh", "Relu", "Softsign", "HardSigmoid"


def recur(x: Signal, recurrence: Recurrence, states: Sequence[Tensor] | None) -> tuple[Tensor, list[Tensor]]:
    """The outputs, whatever they are at masked steps, and the last states. States are [example, unit]."""
    functions = _functions(recurrence)
    return _scanned(x, recurrence, states) if functions is None else _native(x, recurrence, states, functions)


def _functions(recurrence: Recurrence) -> list[str] | None:
    """The operator's `activations`, if it can run this cell."""
    match layer := recurrence.layer:
        case BaseLSTM():
            activations = [layer.gate_activation, layer.activation, layer.activation]
        case GRU():
            activations = [layer.gate_activation, layer.activation]
        case SimpleRnn(has_layer_norm=False):
            activations = [layer.activation]
        case _:
            return None
    names = [(native(activation, -1) or ("", {}))[0] for activation in activations]
    return names if all(name in _CELL_FUNCTIONS for name in names) else None


def _native(
    x: Signal, recurrence: Recurrence, states: Sequence[Tensor] | None, functions: list[str]
) -> tuple[Tensor, list[Tensor]]:
    """The operators know of padding only at the end, so any other is moved there and back."""
    graph, units = x.values.graph, recurrence.layer.n_out
    op, arrays, attributes = _operator(recurrence)
    weights, recurrent, bias, *peepholes = (graph.tensor(array[None]) for array in arrays)
    if hard := functions.count("HardSigmoid"):
        attributes |= {"activation_alpha": [0.2] * hard, "activation_beta": [0.5] * hard}
    values, lengths = x.values, None
    if x.mask:
        places, counts = packed_places(x.mask), present(x.mask).reduce("Sum", [0], keep=False)
        values, lengths = put_steps(values, places), counts.squeeze(1).op("Cast", to=TensorProto.INT32)
    initial = [state.unsqueeze(0) for state in states] if states else [None] * len(recurrence.states)
    outputs, *ends = graph.variable(op, 4), *(graph.variable(op, 3) for _ in recurrence.states)
    inputs = [values, weights, recurrent, bias, lengths, *initial, *peepholes]
    graph.node(op, inputs, [outputs, *ends], hidden_size=units, activations=functions, **attributes)
    y, last = outputs.squeeze(1), [end.squeeze(0) for end in ends]
    if x.mask:
        y = take_steps(y, places)
        # For a sequence of no steps, ONNX Runtime gives zeros in place of the state that it was given.
        last = [counts.op("Equal", 0).where(old, new) for old, new in zip(states or (), last, strict=False)]
    return y, last


def _operator(recurrence: Recurrence) -> tuple[str, list[Array], dict[str, Any]]:
    """Its name, the arrays W, R, B and perhaps P, and its attributes."""
    layer, _, weights, recurrent, bias, peepholes, _ = recurrence

    def blocks(array: Array, *order: int) -> Array:
        return np.concatenate([array.T[index * layer.n_out : (index + 1) * layer.n_out] for index in order])

    if isinstance(layer, GRU):
        biases = np.concatenate([blocks(bias, 0, 1, 3), np.zeros(2 * layer.n_out), blocks(bias, 2)])
        return "GRU", [blocks(weights, 0, 1, 3), recurrent.T, biases], {"linear_before_reset": 1}
    order = (3, 2, 1, 0) if isinstance(layer, BaseLSTM) else (0,)  # ONNX has input, output, forget, candidate
    biases = np.concatenate([blocks(bias, *order), np.zeros_like(bias)])
    arrays = [blocks(weights, *order), blocks(recurrent, *order), biases]
    if peepholes:
        arrays.append(np.concatenate(peepholes[::-1]))
    return "LSTM" if isinstance(layer, BaseLSTM) else "RNN", arrays, {}


def _scanned(x: Signal, recurrence: Recurrence, states: Sequence[Tensor] | None) -> tuple[Tensor, list[Tensor]]:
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

    states = states or [graph.tensor(0.0).expand(x.values.length(1), units)] * count
    fresh = x.values @ recurrence.weights + recurrence.bias
    return graph.scan(step, states, [fresh, x.mask] if x.mask else [fresh])
