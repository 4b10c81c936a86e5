"""The network that `init` writes for a forecast. It corrects a first forecast at each step ahead."""

from collections.abc import Mapping
from typing import Any

from netconf.diagnostics import JsonPath
from netconf.formats.short_form.condensing import condensed
from netconf.formats.short_form.text import short_yaml
from netconf.pipeline.recipe import DataSection, Recipe, TrainingSection

_MANY = 500  # origins, from which a hidden layer stands beside the linear path
_CAUTION = 100  # the penalty on corrections, for data that is one horizon long


def for_forecast(inputs: int, outputs: int, origins: int, data: DataSection, comments: Mapping[JsonPath, str]) -> str:
    """A recipe and a network in the short form. Its last layer starts at zero, and so from the first forecast."""
    penalty = float(f"{_CAUTION * (data.ahead or 1) / origins:.2g}")
    head = {"n_out": outputs, "activation": "identity", "loss": "mae", "weight_init": "zero"}
    last = {"rnn_output": head | {"l2": penalty, "l2_bias": penalty}}
    settings = {"seed": 123, "updater": {"adam": 0.002}}
    network: dict[str, Any] = {"input": {"recurrent": inputs}, **settings, "layers": [last]}
    if origins >= _MANY:
        hidden = {"conv1d": {"n_out": 32, "kernel_size": 1, "activation": "relu", "weight_init": "relu"}}
        vertices = {"hidden": hidden, "both": {"merge": {}, "inputs": ["steps", "hidden"]}, "correction": last}
        network = {"inputs": {"steps": network["input"]}, **settings, "vertices": vertices, "outputs": ["correction"]}
    recipe = Recipe(data=data, training=TrainingSection(batch_size=32, normalize="none"))
    places: list[JsonPath] = [("input",), ("inputs",)]
    size = dict.fromkeys(places, "for each step ahead; `fit` sets the size from the columns")
    return short_yaml(condensed(recipe) | network, {**size, **comments})
