"""A first network for a data set, sized by its inputs, outputs and number of examples."""

from collections.abc import Mapping
from typing import Any, Literal

from netconf.diagnostics import JsonPath
from netconf.formats.short_form.condensing import condensed
from netconf.formats.short_form.text import short_yaml
from netconf.pipeline.recipe import DataSection, Recipe, TrainingSection
from netconf.shapes import InputType, Recurrent

Task = Literal["classes", "multilabel", "values"]
_HEADS = {"classes": ("softmax", "mcxent"), "multilabel": ("sigmoid", "xent"), "values": ("identity", "mse")}
# From this many examples on, a network is made larger and trained in smaller steps.
_MANY = 5000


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
    is_text = bool(data and data.text)
    activation, loss = _HEADS[task]
    head = {"rnn_output" if label_per_step else "output": {"n_out": outputs, "activation": activation, "loss": loss}}
    is_large = examples >= _MANY
    if isinstance(input, Recurrent):
        settings, body = _recurrent(128 if is_large or is_text else 32, label_per_step, is_text)
    else:
        rate = 0.001 if is_large or input.extent else 0.01
        settings = {"activation": "relu", "weight_init": "relu", "updater": {"adam": rate}}
        body = (
            _convolutional(input) if input.extent else [{"dense": 128}, {"dense": 64}] if is_large else [{"dense": 32}]
        )
    scales = not is_text and len(input.extent) < 2
    recipe = Recipe(data=data, training=TrainingSection(batch_size=32, normalize="standardize" if scales else None))
    network = {"input": condensed(input), "seed": 123, **settings, "layers": [*body, head]}
    size: dict[JsonPath, str] = {("input",): "`fit` sets the size from the columns"} if data and data.columns else {}
    return short_yaml(condensed(recipe) | network, {**size, **(comments or {})})


def _recurrent(size: int, label_per_step: bool, is_text: bool) -> tuple[dict[str, Any], list[Any]]:
    settings: dict[str, Any] = {"activation": "tanh", "updater": {"adam": 0.005}}
    if is_text:
        return settings | {"tbptt": 50}, [{"lstm": size}] * 2
    layer = {"lstm": size} if label_per_step else {"last_time_step": {"lstm": size}}
    return settings | {"gradient_normalization": "ClipL2PerLayer"}, [layer]


def _convolutional(image: InputType) -> list[Any]:
    """Blocks that halve each side and double the channels, until little space is left."""
    rank, side, channels = len(image.extent), min(filter(None, image.extent), default=1), 16
    layers: list[Any] = []
    while not layers or (side > 7 and channels <= 128):
        layers.append({f"conv{rank}d": {"n_out": channels, "kernel_size": 3, "convolution_mode": "Same"}})
        layers += [{f"pool{rank}d": 2}] * (side > 1)
        side, channels = side // 2, 2 * channels
    is_small = side <= 7 and all(length and length <= 4 * min(filter(None, image.extent)) for length in image.extent)
    return [*layers, {"dense": 64} if is_small else {"global_pooling": "AVG"}]
