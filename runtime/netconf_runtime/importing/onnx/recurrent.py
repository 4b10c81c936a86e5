"""LSTM, GRU and RNN."""

from collections.abc import Sequence

import numpy as np

from netconf import activations as kind
from netconf import layers, vertices
from netconf.layers.recurrent import BaseRecurrentLayer
from netconf_runtime.backend import Array
from netconf_runtime.draft.axes import arranged, cut, last_step, reshaped
from netconf_runtime.draft.graph import setting_to
from netconf_runtime.importing.onnx.moving import Concatenation
from netconf_runtime.importing.onnx.nodes import Node, OnnxDraft, Value, imports
from netconf_runtime.unsupported import Unsupported

MOST_STEPS = 50_000  # that the check is to wait for
_FUNCTIONS = {
    "sigmoid": kind.Sigmoid(),
    "tanh": kind.TanH(),
    "relu": kind.ReLU(),
    "hardsigmoid": kind.HardSigmoid(),
    "softsign": kind.SoftSign(),
    "softplus": kind.SoftPlus(),
    "elu": kind.ELU(),
}
_USUAL = {"LSTM": ["sigmoid", "tanh", "tanh"], "GRU": ["sigmoid", "tanh"], "RNN": ["tanh"]}
# ONNX's gates are input, output, forget and candidate, which is DL4J's order in reverse.
_GATES = {"LSTM": [3, 2, 1, 0], "GRU": [0, 1, 2], "RNN": [0]}


@imports(*_GATES)
def _recurrent(draft: OnnxDraft, node: Node) -> list[Value | None]:
    """Gives the outputs, and the last of them in each direction. An LSTM's last cell state cannot be had."""
    x, direction, name = arranged(draft, node.x.transposed([1, 2, 0])), node.get("direction", "forward"), node.name
    require_zero_states(node.inputs[5:7])
    if x.sizes[2] > MOST_STEPS:
        raise Unsupported(f"runs over more than {MOST_STEPS:,} steps", "export with fewer, or with their number open")
    if any(
        not isinstance(each, np.ndarray | None) or np.any(each is not None and each != x.sizes[2])
        for each in node.inputs[4:5]
    ):
        raise Unsupported("takes the length of each sequence", "export without packing; in DL4J, give a feature mask")
    if setting := next((key for key in ("clip", "input_forget", "layout") if node.get(key)), None):
        raise Unsupported(f"has the setting `{setting}`")
    draft.trains(node.constant(1))
    cell, reversal = _cell(draft, node), vertices.ReverseTimeSeriesVertex()
    if node.constant(1).shape[2] != x.kind.features:
        raise Unsupported(f"has weights for {node.constant(1).shape[2]} inputs, but receives {x.kind.features}")
    if direction == "bidirectional":
        weights = {
            prefix + key: array for half, prefix in enumerate("fb") for key, array in _weights(node, half).items()
        }
        y = draft.add(name, layers.Bidirectional(fwd=cell, mode="CONCAT"), x, fill=setting_to(**weights))
        ahead, behind = (
            cut(draft, draft.helper_name(name, "half"), y, 1, start, start + cell.n_out) for start in (0, cell.n_out)
        )
        runs = [ahead, draft.add(draft.helper_name(name, "reversed"), reversal, behind)]
    else:
        x = draft.add(draft.helper_name(name, "reversed"), reversal, x) if direction == "reverse" else x
        runs = [y := draft.add(name, cell, x, fill=setting_to(**_weights(node, 0)))]
        y = draft.add(draft.helper_name(name, "restored"), reversal, y) if direction == "reverse" else y
    ends = [last_step(draft, draft.helper_name(name, "last"), run).transposed([None, 0, 1]) for run in runs]
    outputs = reshaped(draft, y, [x.rows, len(runs), cell.n_out, -1]).transposed([3, 1, 0, 2])
    return [outputs, Concatenation(draft, name, ends, 0), None]


def require_zero_states(states: Sequence[Value | None]) -> None:
    if any(state is not None and (not isinstance(state, np.ndarray) or state.any()) for state in states):
        remedy = "start it from zeros; in DL4J, `rnnTimeStep` keeps the state from call to call"
        raise Unsupported("is given an initial state", remedy)


def _cell(draft: OnnxDraft, node: Node) -> BaseRecurrentLayer:
    names = [name.decode().lower() for name in node.get("activations", ())] or _USUAL[node.op]
    count, units = len(_USUAL[node.op]), node.constant(2).shape[2]
    if names[count:] not in ([], names[:count]) or len(set(names[1:count])) > 1 or set(names) - set(_FUNCTIONS):
        raise Unsupported(f"has the activations {', '.join(names)}, which DL4J cannot give it")
    first, activation = _FUNCTIONS[names[0]], _FUNCTIONS[names[count - 1]]
    if node.op == "RNN":
        return layers.SimpleRnn(n_out=units, activation=activation)
    if node.op == "GRU":
        draft.lacks_gru(resets_after := bool(node.get("linear_before_reset")))
        return layers.GRU(n_out=units, activation=activation, gate_activation=first, reset_after=resets_after)
    layer = layers.LSTM if node.constant(7) is None else layers.GravesLSTM
    return layer(n_out=units, activation=activation, gate_activation=first)


def _weights(node: Node, half: int) -> dict[str, Array]:
    """ONNX has a bias for each of the two products."""

    def ordered(array: Array) -> Array:
        blocks = np.split(array, len(_GATES[node.op]))
        return np.concatenate([blocks[gate] for gate in _GATES[node.op]]).T

    kernel, recurrent, bias, peepholes = (node.constant(place) for place in (1, 2, 3, 7))
    biases = np.zeros((2, kernel.shape[1])) if bias is None else bias[half].reshape(2, -1)
    weights = {"W": ordered(kernel[half]), "RW": ordered(recurrent[half]), "b": ordered(biases.sum(0))}
    if peepholes is not None:
        weights["RW"] = np.c_[weights["RW"], peepholes[half].reshape(3, -1)[::-1].T]
    return weights | {"b": biases[0], "rb": biases[1]} if node.get("linear_before_reset") else weights
