"""Recurrent layers that are written as loops: by netconf for unusual activations, and by tf2onnx for SimpleRNN.

The loop's body is run on random numbers, and the layer is the one whose step gives the same.
"""

import functools
import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from netconf import layers
from netconf.layers.recurrent import BaseRecurrentLayer
from netconf_runtime.backend import Array, Backend
from netconf_runtime.draft.axes import arranged
from netconf_runtime.draft.graph import setting_to
from netconf_runtime.draft.tensors import Tensor
from netconf_runtime.formulas import cells
from netconf_runtime.importing.onnx.files import inputs_of
from netconf_runtime.importing.onnx.formulas import OPERATORS, candidates
from netconf_runtime.importing.onnx.nodes import Node, OnnxDraft, Value, as_tensor, constants_of, imports, run
from netconf_runtime.importing.onnx.recurrent import require_zero_states
from netconf_runtime.unsupported import Unsupported

_IN_A_CELL = *OPERATORS, "MatMul", "Slice", "Gather", "Cast", "Identity"
_UNKNOWN = "is a loop, and not that of an LSTM, a GRU or a simple recurrent layer"
_STEPS: dict[type, Any] = {layers.SimpleRnn: cells.simple, layers.GRU: cells.gru}
_ROWS = 64


class _Body:
    def __init__(self, node: Node) -> None:
        self._graph, self._opsets = node.get("body"), dict(node.opsets)
        if any(each.op_type not in _IN_A_CELL for each in self._graph.node):
            raise Unsupported(_UNKNOWN)
        self.ports = [port.name for port in self._graph.input]
        self.values = {name: node.scope[name] for name in inputs_of(node.proto) if name in node.scope}
        self.values |= constants_of(self._graph)

    def arrays(self, rank: int) -> list[Array]:
        """The constants with so many axes that its nodes read, in order."""
        values = map(self.values.get, dict.fromkeys(name for each in self._graph.node for name in each.input))
        return [
            each for each in values if isinstance(each, np.ndarray) and each.ndim == rank and each.dtype.kind == "f"
        ]

    def run(self, feeds: dict[str, Array]) -> list[Array]:
        return run(self._graph, self._opsets, self.values | feeds)

    def cell(
        self, kind: Any, z: Array, states: Sequence[Array], peepholes: Sequence[Array], y: Array
    ) -> BaseRecurrentLayer:
        """The layer that makes `y` of these pre-activations."""
        step, units = _STEPS.get(kind, cells.lstm), y.shape[1]
        blocks, backend = np.split(z, z.shape[1] // units, 1), Backend("float32")
        settings = (each.f for node in self._graph.node for each in node.attribute)
        functions = list(candidates(frozenset(float(f"{each:.7g}") for each in (*self.arrays(0), *settings))))
        for gate, activation in itertools.product(functions[: len(functions) if blocks[1:] else 1], functions):
            layer: BaseRecurrentLayer = kind(
                n_out=units, activation=activation, **({"gate_activation": gate} if blocks[1:] else {})
            )
            program = cells.Cell(
                functools.partial(step, layer), len(blocks), len(states), len(peepholes), False
            ).forward
            if np.allclose(
                backend.apply(program, *blocks, *states, *(each[None] for each in peepholes))[0], y, 1e-4, 1e-5
            ):
                return layer
        raise Unsupported(_UNKNOWN)


def _samples(*shape: int) -> Array:
    return np.random.default_rng(shape).normal(0, 3, shape).astype(np.float32)


def _added(draft: OnnxDraft, node: Node, layer: BaseRecurrentLayer, x: Tensor, **weights: Array) -> Tensor:
    if isinstance(layer, layers.GRU):
        draft.lacks_gru(resets_after=True)
    return draft.add(node.name, layer, arranged(draft, x.transposed([1, 2, 0])), fill=setting_to(**weights)).transposed(
        [2, 0, 1]
    )


@imports("Scan")
def _scan(draft: OnnxDraft, node: Node) -> list[Value | None]:
    """Its input is the product with W, and the bias."""
    body, (*states, fresh) = _Body(node), node.inputs
    biased = as_tensor(fresh).name
    product = biased in draft.biases and draft.products.get((draft.entries[biased].inputs or ())[0])
    if not product or node.get("num_scan_inputs") != 1 or len(body.arrays(2)) != 1 or len(body.arrays(1)) > 3:
        raise Unsupported(_UNKNOWN)
    require_zero_states(states)
    (x, kernel), bias, (recurrent,), vectors = product, draft.biases[biased], body.arrays(2), body.arrays(1)
    units, width = recurrent.shape
    arrays = [*_samples(len(states), _ROWS, units), _samples(_ROWS, width)]
    y = body.run(dict(zip(body.ports, arrays, strict=True)))[0]
    z, weights = arrays[-1] + arrays[0] @ recurrent, {"W": kernel, "RW": recurrent, "b": bias}
    kind: type = layers.SimpleRnn
    if vectors:  # the cell reads the output gate's peephole last, and zeros are stored once
        kind, vectors = layers.GravesLSTM, [vectors[place % len(vectors)] for place in (0, 2, 1)]
        weights["RW"] = np.column_stack([recurrent, *vectors])
    elif states[1:]:
        kind = layers.LSTM
    elif width > units:  # the third block is the candidate's recurrent share, and the fourth the input's
        kind, third = layers.GRU, slice(2 * units, 3 * units)
        weights = {"W": np.delete(kernel, third, 1), "RW": recurrent[:, : 3 * units], "b": np.delete(bias, third)}
        weights["rb"] = np.r_[np.zeros(2 * units), bias[third]]
    return [*[None] * len(states), _added(draft, node, body.cell(kind, z, arrays[:-1], vectors, y), x, **weights)]


@imports("Loop")
def _loop(draft: OnnxDraft, node: Node) -> list[Value | None]:
    """It carries the weights and the state, and picks each step from the whole sequence."""
    body = _Body(node)
    sequences = [name for name, value in body.values.items() if not isinstance(value, np.ndarray)]
    body.values |= {name: node.constant(place) for place, name in enumerate(body.ports) if place} | {
        body.ports[0]: np.array(0)
    }
    states = [name for name in body.ports if np.ndim(state := np.asarray(body.values[name])) == 2 and not state.any()]
    if len(sequences) != 1 or len(states) != 1:
        raise Unsupported(_UNKNOWN)
    x, units = as_tensor(body.values[sequences[0]]), np.asarray(body.values.pop(states[0])).shape[1]
    step, h = _samples(1, _ROWS, x.sizes[2]), _samples(_ROWS, units)
    y, (bias, *_) = body.run({sequences[0]: step, states[0]: h})[-1], [*body.arrays(1), np.zeros(units, np.float32)]
    for kernel, recurrent in itertools.permutations(body.arrays(2)[:2]):
        with suppress(Unsupported, ValueError):  # the matrices may be the other way round
            layer = body.cell(layers.SimpleRnn, step[0] @ kernel + h @ recurrent + bias, [h], [], y)
            return [
                *[None] * (len(node.proto.output) - 1),
                _added(draft, node, layer, x, W=kernel, RW=recurrent, b=bias),
            ]
    raise Unsupported(_UNKNOWN)
