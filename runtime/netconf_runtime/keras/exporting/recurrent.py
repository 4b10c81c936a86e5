"""Recurrent layers, with the wrappers that in Keras are settings of theirs."""

from typing import Any

import numpy as np

from netconf import activations, layers
from netconf.activations import Activation
from netconf.layers.recurrent import BaseLSTM, BaseRecurrentLayer, GatedLayer
from netconf.layers.wrappers import Wrapper, innermost
from netconf.shapes import InputType
from netconf_runtime.draft.graph import Params
from netconf_runtime.keras.correspondence import activations as functions
from netconf_runtime.keras.correspondence.layers import MERGE_MODE, keras_name, keras_settings
from netconf_runtime.keras.correspondence.weights import gate_columns, peepholes
from netconf_runtime.keras.exporting.elementwise import add_noise
from netconf_runtime.keras.exporting.sketch import KerasLayer, Sketch, layer_data
from netconf_runtime.keras.exporting.trained import arrays_of, training_settings
from netconf_runtime.unsupported import Unsupported


def recurrent(sketch: Sketch, layer: layers.Layer, params: Params, x: KerasLayer, kind: InputType) -> KerasLayer:
    """A cell inside any of MaskZeroLayer, LastTimeStep and Bidirectional."""
    if isinstance(layer, layers.GravesBidirectionalLSTM):
        params, layer = layer.prefixed(params), layer.as_bidirectional()
    cell, wrappers = innermost(layer), _wrappers(layer)
    assert isinstance(cell, BaseRecurrentLayer)
    order = [type(wrapper) for wrapper in wrappers]
    both_ways = next((each for each in wrappers if isinstance(each, layers.Bidirectional)), None)
    masking = next((each for each in wrappers if isinstance(each, layers.MaskZeroLayer)), None)
    # Around Bidirectional, the last step is that of the joined sequence. Inside, each direction gives its own.
    ends_after = layers.LastTimeStep in order[: order.index(layers.Bidirectional)] if both_ways else False
    if ends_after and masking:
        raise Unsupported("takes the last step of a masked bidirectional layer", "put LastTimeStep inside it")
    gives_steps = ends_after or layers.LastTimeStep not in order
    name, settings = _cell(sketch, cell)
    settings |= {"return_sequences": gives_steps, "zero_output_for_mask": gives_steps}
    weights = arrays_of(layer, _adjusted(cell, params))
    x = sketch.add("Masking", x, mask_value=masking.masking_value) if masking else x
    x = add_noise(sketch, cell.dropout, x, 1)
    if both_ways:
        inner = sketch.kept_alive(layer_data(name, settings | {"name": name.lower()}))
        y = sketch.add("Bidirectional", x, weights, layer=inner, merge_mode=MERGE_MODE.to_key(both_ways.mode))
    else:
        y = sketch.add(name, x, weights, **settings)
    size = cell.n_out * (2 if both_ways and both_ways.mode == "CONCAT" else 1)
    if masking and gives_steps and not _is_masked_anew(sketch):
        y = sketch.add("Reshape", y, target_shape=[-1, size])  # drops the mask, which in DL4J serves one layer
    return identity_rnn(sketch, y, size) if ends_after else y


def _wrappers(layer: layers.Layer) -> list[Wrapper]:
    return [layer, *_wrappers(layer.inner)] if isinstance(layer, Wrapper) else []


def _is_masked_anew(sketch: Sketch) -> bool:
    readers = [step.node for step in sketch.plan.steps if sketch.owner in step.inputs]
    return all(any(isinstance(part, layers.MaskZeroLayer) for _, part in node.walk()) for node in readers)


def _cell(sketch: Sketch, cell: BaseRecurrentLayer) -> tuple[str, dict[str, Any]]:
    if isinstance(cell, layers.GravesBidirectionalLSTM):
        raise Unsupported("is a GravesBidirectionalLSTM inside a wrapper", "export to .onnx")
    if getattr(cell, "has_layer_norm", False):
        raise Unsupported("normalizes inside its recurrence")
    name = "LSTM" if isinstance(cell, BaseLSTM) else keras_name(cell, 1)
    if name is None or isinstance(cell.activation, activations.HardSigmoid):
        raise Unsupported("has no counterpart among Keras's recurrent layers")
    settings = keras_settings(name, cell) | {"activation": _function(cell.activation)}
    if isinstance(cell, GatedLayer):
        settings["recurrent_activation"] = _function(cell.gate_activation)
    return name, settings | training_settings(sketch, name, cell)


def _function(function: Activation) -> str:
    if (name := functions.keras_name(function)) is None:
        raise Unsupported(f"uses {function.short_name()} inside its recurrence, in a form that Keras has no name for")
    return name


def _adjusted(cell: BaseRecurrentLayer, params: Params) -> Params:
    copies = {name: array.copy() for name, array in params.items()}
    for name, array in copies.items():
        if isinstance(cell, BaseLSTM) and name.endswith("RW") and peepholes(cell, array).any():
            remedy = "export to .onnx, whose LSTM has them, or train an LSTM in its place"
            raise Unsupported("has peepholes, which Keras's LSTM lacks", remedy)
        if isinstance(cell, GatedLayer) and isinstance(cell.gate_activation, activations.HardSigmoid):
            array[..., gate_columns(cell)] *= functions.HARD_SIGMOID_STRETCH
    return copies


def identity_rnn(sketch: Sketch, x: KerasLayer, size: int | None, sums: bool = False, **settings: Any) -> KerasLayer:
    """A fixed recurrent layer that repeats or sums its input. No other standard layer can end or reverse a sequence."""
    if size is None:
        raise Unsupported("takes sequences of an unknown number of features", "state the input's shape")
    weights = {"cell/kernel": np.eye(size), "cell/recurrent_kernel": np.eye(size) * sums}
    fixed: dict[str, Any] = {"units": size, "activation": "linear", "use_bias": False, "trainable": False}
    return sketch.add("SimpleRNN", x, weights, **fixed, **settings)
