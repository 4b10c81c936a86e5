"""LSTM, GRU and SimpleRNN, alone or in both directions."""

from dataclasses import replace

from netconf import activations, layers, noise
from netconf.layers.recurrent import BaseRecurrentLayer, GatedLayer
from netconf.vertices import ReverseTimeSeriesVertex
from netconf_runtime.draft.graph import Params
from netconf_runtime.keras.correspondence import activations as functions
from netconf_runtime.keras.correspondence.layers import CELLS, MERGE_MODE, PAIRS, fields_of
from netconf_runtime.keras.correspondence.weights import DIRECTIONS, gate_columns, peepholes
from netconf_runtime.keras.importing.draft import KerasDraft, KerasTensor
from netconf_runtime.keras.importing.elementwise import is_stretched
from netconf_runtime.keras.importing.padding import marked, passed_on, repeating, skipping
from netconf_runtime.keras.importing.reshaping import join
from netconf_runtime.keras.importing.trained import add_trained, training_fields
from netconf_runtime.keras.model import Call
from netconf_runtime.keras.reading.architecture import wrapped_call
from netconf_runtime.unsupported import Unsupported

_JOINS = {"concat": "Concatenate", "sum": "Add", "mul": "Multiply", "ave": "Average"}
_MUST_MATCH = "units", "activation", "recurrent_activation", "use_bias", "reset_after"


def recurrent(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    x = marked(draft, call, x)
    if call.config.get("go_backwards"):
        if x.padding and call.config.get("return_sequences"):
            raise Unsupported("returns a masked sequence backwards, which Keras's mask no longer fits")
        x = replace(draft.add(draft.helper_name(call.name, "reversed"), ReverseTimeSeriesVertex(), x), marker=x.marker)
    cell = _cell(draft, call, x)
    layer = cell if call.config.get("return_sequences") else layers.LastTimeStep(underlying=cell)
    y = _add(draft, call, cell, layer, x)
    return passed_on(draft, call, y if call.config.get("zero_output_for_mask") else repeating(draft, call, y))


def bidirectional(draft: KerasDraft, call: Call, x: KerasTensor) -> KerasTensor:
    forward = wrapped_call(call)
    backward = wrapped_call(call, "backward_layer") if call.config.get("backward_layer") else forward
    mode = call.config.get("merge_mode", "concat")
    if forward.kind not in CELLS or forward.config.get("go_backwards"):
        raise Unsupported(f"wraps a {forward.kind}, where DL4J takes a forward {', '.join(CELLS)}")
    if backward.kind != forward.kind or any(backward.config.get(key) != forward.config.get(key) for key in _MUST_MATCH):
        raise Unsupported("has directions of different kinds or sizes")
    if not mode:
        raise Unsupported("does not join its two outputs", "give it a `merge_mode`")
    x = marked(draft, call, x)
    if not forward.config.get("return_sequences"):
        # DL4J can neither train LastTimeStep inside Bidirectional nor load its updater, so each is a layer of a graph.
        ends = [recurrent(draft, _direction(draft, forward, half), x) for half in range(len(DIRECTIONS))]
        return join(draft, replace(call, kind=_JOINS[mode], config={}), *ends)
    cell = _cell(draft, forward, x)
    y = _add(draft, forward, cell, layers.Bidirectional(fwd=cell, mode=MERGE_MODE.to_field(mode)), x)
    return passed_on(draft, call, y)


def _direction(draft: KerasDraft, call: Call, half: int) -> Call:
    group = list(DIRECTIONS.values())[half]
    name = draft.helper_name(call.name, group.removesuffix("_layer"))
    return replace(call.within(group, half), name=name, config={**call.config, "go_backwards": bool(half)})


def _cell(draft: KerasDraft, call: Call, x: KerasTensor) -> BaseRecurrentLayer:
    config = call.config
    if config.get("time_major"):
        raise Unsupported("has time as its first axis")
    fields = fields_of(call.kind, config) | training_fields(draft, call)
    fields["activation"] = functions.from_keras(config["activation"], draft.model.version)
    if is_stretched(draft, fields["activation"]):
        raise Unsupported("gives its output through Keras 3's hard sigmoid, whose slope is not DL4J's")
    if "recurrent_activation" in config:
        fields["gate_activation"] = functions.from_keras(config["recurrent_activation"], draft.model.version)
    if config.get("dropout"):
        fields["dropout"] = noise.Dropout(**fields_of("Dropout", {"rate": config["dropout"]}))
    if config.get("recurrent_dropout"):
        draft.trains_differently(f"DL4J has no `recurrent_dropout` for {call.label}")
    if config.get("stateful"):
        message = f"{call.label} is stateful, but in DL4J each call of `output` starts from zero"
        draft.remark("N813", "warning", message, "call `rnn_time_step` (in Java, `rnnTimeStep`) to keep the state")
    kind = PAIRS[call.kind].kind
    if kind is layers.GRU:
        fields["reset_after"] = bool(config.get("reset_after"))
        draft.lacks_gru(fields["reset_after"])
    elif kind is layers.LSTM:
        fields["forget_gate_bias_init"] = float(config.get("unit_forget_bias", True))
        # DL4J's LSTM ignores a mask. Its GravesLSTM heeds one, and with peepholes of zero is otherwise the same.
        kind = layers.LSTM if x.marker is None else layers.GravesLSTM
    cell = kind(**fields)
    assert isinstance(cell, BaseRecurrentLayer)
    return cell


def _add(draft: KerasDraft, call: Call, cell: BaseRecurrentLayer, layer: layers.Layer, x: KerasTensor) -> KerasTensor:
    y = add_trained(draft, call, skipping(layer, x), x, () if call.config.get("use_bias", True) else ["bias"])
    gate = cell.gate_activation if isinstance(cell, GatedLayer) else activations.Sigmoid()

    def adjust(params: Params) -> None:
        for name, array in params.items():
            if is_stretched(draft, gate):
                array[..., gate_columns(cell)] /= functions.HARD_SIGMOID_STRETCH
            if isinstance(cell, layers.GravesLSTM) and name.endswith("RW"):
                peepholes(cell, array).fill(0)

    draft.fillings[y.name].append(adjust)
    if isinstance(cell, layers.GravesLSTM):
        draft.trains_differently("a masked LSTM becomes a GravesLSTM, whose peepholes start at zero and then learn")
    # DL4J gives zeros at padded steps. They mark those only if the functions cannot give all zeros for data.
    never_zero = cell.activation == activations.TanH() and gate == activations.Sigmoid()
    return replace(y, marker=0.0 if y.padding and never_zero else None, spoilt_by=frozenset())
