"""The .keras file: a zip of JSON and HDF5."""

import io
import json
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from netconf_runtime.keras.exporting.sketch import KerasLayer, layer_data
from netconf_runtime.keras.model import CONFIG_ENTRY, METADATA_ENTRY, WEIGHTS_ENTRY, Config, serialized, weight_groups

# The oldest release whose files look like these.
_VERSION = "3.0.0"


def write_archive(
    path: Path, inputs: Sequence[KerasLayer], outputs: Sequence[KerasLayer], training: Config | None, comment: str
) -> None:
    layers = _in_keras_order(inputs, outputs)
    is_chain = len(inputs) == len(outputs) == 1 and all(len(layer.inputs) <= 1 for layer in layers)
    model = _sequential(layers) if is_chain else _functional(layers, inputs, outputs)
    model |= {"compile_config": training} if training else {}
    with zipfile.ZipFile(path, "w") as file:
        file.comment = comment.encode()
        file.writestr(zipfile.ZipInfo(METADATA_ENTRY), json.dumps({"keras_version": _VERSION}))
        file.writestr(zipfile.ZipInfo(CONFIG_ENTRY), json.dumps(model))
        file.writestr(zipfile.ZipInfo(WEIGHTS_ENTRY), _weights(layers))


def _in_keras_order(inputs: Sequence[KerasLayer], outputs: Sequence[KerasLayer]) -> list[KerasLayer]:
    """Keras finds a layer's weights by its place among those of its class, in an order that it works out anew.

    The layers furthest from the outputs come first, and of those the ones that a search from the outputs meets first.
    """
    met: dict[str, KerasLayer] = {}
    finished: list[KerasLayer] = []
    stack = [(layer, False) for layer in reversed(outputs)]
    while stack:
        layer, is_done = stack.pop()
        if is_done:
            finished.append(layer)
        elif layer.name not in met:
            met[layer.name] = layer
            stack += [(layer, True), *((source, False) for source in reversed(layer.inputs))]
    depths = dict.fromkeys(met, 0)
    for layer in reversed(finished):
        for source in layer.inputs:
            depths[source.name] = max(depths[source.name], depths[layer.name] + 1)
    unused = [layer for layer in inputs if layer.name not in met]
    return [*unused, *sorted(met.values(), key=lambda layer: -depths[layer.name])]


def _sequential(layers: Sequence[KerasLayer]) -> dict[str, Any]:
    config = {"name": "model", "layers": [layer_data(layer.kind, layer.config) for layer in layers]}
    return serialized("keras", "Sequential", config) | {
        "build_config": {"input_shape": layers[0].config["batch_shape"]}
    }


def _functional(
    layers: Sequence[KerasLayer], inputs: Sequence[KerasLayer], outputs: Sequence[KerasLayer]
) -> dict[str, Any]:
    def node(layer: KerasLayer) -> Config:
        # Keras follows the history, and works out the shape again.
        configs = [{"shape": [None], "dtype": "float32", "keras_history": [x.name, 0, 0]} for x in layer.inputs]
        tensors = [{"class_name": "__keras_tensor__", "config": config} for config in configs]
        return {"args": [tensors] if len(tensors) > 1 else tensors, "kwargs": {}}

    def ends(ending: Sequence[KerasLayer]) -> list[Any]:
        return [[layer.name, 0, 0] for layer in ending] if len(ending) > 1 else [ending[0].name, 0, 0]

    listed = [
        layer_data(layer.kind, layer.config)
        | {"name": layer.name, "inbound_nodes": [node(layer)] if layer.inputs else []}
        for layer in layers
    ]
    config = {"name": "model", "layers": listed, "input_layers": ends(inputs), "output_layers": ends(outputs)}
    return serialized("keras.src.models.functional", "Functional", config) | {"registered_name": "Functional"}


def _weights(layers: Sequence[KerasLayer]) -> bytes:
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        file.create_group("layers")
        for layer, home in zip(layers, weight_groups(layer.kind for layer in layers), strict=True):
            for name, array in layer.weights.items():
                variables = file.require_group(f"{home}/{name}".rpartition("/")[0] + "/vars")
                variables[str(len(variables))] = np.asarray(array, np.float32)
    return buffer.getvalue()
