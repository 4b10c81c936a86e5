"""The network that `init` writes for a forecast. It corrects a first forecast at each step ahead."""

from collections.abc import Mapping

from netconf.diagnostics import JsonPath
from netconf.formats.short_form.condensing import condensed
from netconf.formats.short_form.text import short_yaml
from netconf.pipeline.recipe import DataSection, Recipe, TrainingSection


def for_forecast(inputs: int, outputs: int, examples: int, data: DataSection, comments: Mapping[JsonPath, str]) -> str:
    """A recipe and a network in the short form. Its last layer starts at zero, and so from the first forecast."""
    head = {"n_out": outputs, "activation": "identity", "loss": "mae", "weight_init": "zero"}
    recipe = Recipe(data=data, training=TrainingSection(batch_size=32, normalize="none"))
    network = {
        "input": {"recurrent": inputs},
        "seed": 123,
        "updater": {"adam": 0.002},
        "layers": [{"rnn_output": head}],
    }
    return short_yaml(condensed(recipe) | network, {("input",): "`fit` sets the size from the columns", **comments})
