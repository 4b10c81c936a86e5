"""A first recipe for a data set: one of the files in `recipes`, sized by its inputs, outputs and examples."""

from collections.abc import Mapping
from importlib import resources
from string import Template
from typing import Any, Literal

import yaml

from netconf.diagnostics import JsonPath
from netconf.formats.short_form.condensing import condensed
from netconf.formats.short_form.text import short_yaml
from netconf.pipeline.columns import Ignore, Number, Words
from netconf.pipeline.recipe import DataSection, Recipe
from netconf.shapes import InputType, Recurrent

Task = Literal["classes", "multilabel", "values"]
_HEADS = {"classes": ("softmax", "mcxent"), "multilabel": ("sigmoid", "xent"), "values": ("identity", "mse")}
_MANY = 5000  # examples, from which batches and recurrent layers are larger
_LEAST_FOR_BINS = 500  # examples
_MOST_BINS, _MOST_BINS_IN_ALL = 16, 1024


def for_data(
    input: InputType,
    outputs: int,
    task: Task,
    examples: int,
    *,
    label_per_step: bool = False,
    data: DataSection | None = None,
    comments: Mapping[JsonPath, str] | None = None,
) -> str:
    """A recipe and a network for such data, in the short form."""
    activation, loss = _HEADS[task]
    name = _recipe_name(input, task, label_per_step, data or DataSection())
    template = Template((resources.files(__package__) / "recipes" / f"{name}.yaml").read_text(encoding="utf-8"))
    filled = template.substitute(
        head=f"n_out: {outputs}, activation: {activation}, loss: {loss}",
        batch_size=32 if examples < 500 else 64 if examples < _MANY else 128,
        cells=32 if examples < _MANY else 128,
        l1=f"{1 / max(examples, 500):.1e}",  # a fixed prior, against a loss that is a mean over the examples
    )
    network = yaml.safe_load(filled)
    if name == "pictures":
        network["layers"] = [*_convolutional(input), *network["layers"]]
    source = {"inputs": {"features": condensed(input)}} if "vertices" in network else {"input": condensed(input)}
    whole = condensed(Recipe(data=data)) | {"training": network.pop("training"), **source, "seed": 123, **network}
    size: dict[JsonPath, str] = {}
    if data and data.columns:
        size = {(key,): "`fit` sets the size from the columns" for key in source}
    return short_yaml(whole, {**size, **(comments or {})})


def number_for(examples: int, numbers: int) -> Number:
    """How a table with so many rows, and columns of numbers, gives each to the network.

    The pipeline scales a number only where it also adds bins. So a network that is exactly as wide as its raw numbers
    needs nothing but DL4J's normalizer, and any other refuses them by their shape.
    """
    bins = min(_MOST_BINS, _MOST_BINS_IN_ALL // max(numbers, 1))
    return Number(scale="robust", bins=bins) if examples >= _LEAST_FOR_BINS and bins >= 4 else Number()


def _recipe_name(input: InputType, task: Task, label_per_step: bool, data: DataSection) -> str:
    if isinstance(input, Recurrent):
        return "characters" if data.text else "steps" if label_per_step else "sequences"
    if input.extent:
        return "pictures"
    are_words = [isinstance(column, Words) for column in data.columns.values() if not isinstance(column, Ignore)]
    if 2 * sum(are_words) >= len(are_words) > 0:
        return "words"
    return "values" if task == "values" else "classes"


def _convolutional(image: InputType) -> list[Any]:
    """Blocks that halve each side and double the channels, until little space is left."""
    rank, side, channels = len(image.extent), min(filter(None, image.extent), default=1), 16
    layers: list[Any] = []
    while not layers or (side > 4 and channels <= 128):
        layers.append({f"conv{rank}d": {"n_out": channels, "kernel_size": 3, "convolution_mode": "Same"}})
        layers += [{f"pool{rank}d": 2}] * (side > 1)
        side, channels = side // 2, 2 * channels
    is_small = side <= 7 and all(length and length <= 4 * min(filter(None, image.extent)) for length in image.extent)
    return layers if is_small else [*layers, {"global_pooling": "AVG"}]
