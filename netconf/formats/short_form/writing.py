"""From a configuration to the short form: the network's settings, and the defaults that its layers share."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from netconf.builder.assembly import Assembly
from netconf.builder.settings import LayerDefaults, Settings, inheritable
from netconf.diagnostics import NetconfError
from netconf.formats.short_form.condensing import condensed, condensed_fields, stated
from netconf.formats.short_form.entries import chain_entries, differing_fields, graph_entries
from netconf.formats.short_form.reading import from_short
from netconf.layers.base import Layer
from netconf.layers.configuration import LayerConfiguration, Method
from netconf.network import Configuration, MultiLayerConfiguration
from netconf.network.base import NetworkSettings
from netconf.plan.inference import infer
from netconf.preprocessors import FeedForwardToCnnPreProcessor
from netconf.schema import plain, same
from netconf.shapes import ConvolutionalFlat, InputType
from netconf.vertices.base import Vertex


def to_short(config: Configuration) -> dict[str, Any]:
    """Data that `from_short` turns into an equal configuration."""
    settings = _settings(config)
    confs = [part for _, part in config.walk() if isinstance(part, LayerConfiguration)]
    assembly = Assembly(settings, initialized=any(conf.variables and "var" not in conf.variables for conf in confs))
    inputs = input_types(config)
    head = _condensed_settings(settings) | ({"initialized": True} if assembly.initialized else {})
    if isinstance(config, MultiLayerConfiguration):
        (input,) = inputs.values()
        data = {
            **({"input": condensed(input)} if input else {}),
            **head,
            "layers": chain_entries(config, assembly, input),
        }
    else:
        data = {"inputs": condensed(inputs), **head, **graph_entries(config, assembly, inputs)}
    exact = differing_fields(config, from_short(data))
    return (condensed(config.recipe) if config.recipe else {}) | data | ({"exact": exact} if exact else {})


def _settings(config: Configuration) -> Settings:
    fields = {name: getattr(config, name) for name in NetworkSettings.__pydantic_fields__}
    fields |= {name: getattr(config.settings, name) for name in Method.__pydantic_fields__}
    return Settings.model_validate(stated(Settings.model_validate(fields)) | dict(_defaults(config)))


def _defaults(config: Configuration) -> Iterator[tuple[str, Any]]:
    """The values that most layers share."""
    parts = [part for _, part in config.walk() if isinstance(part, Layer | Vertex)]
    for name in LayerDefaults.__pydantic_fields__:
        heirs = [part for part in parts if name in inheritable(part)]
        values = [getattr(part, name) for part in heirs]
        counts = Counter(json.dumps(plain(value)) for value in values)
        if not values or name == "constraints":
            continue
        commonest = max(values, key=lambda value: counts[json.dumps(plain(value))])
        saved = sum(same(value, commonest) for value in values)
        spent = sum(same(getattr(part, name), part.__pydantic_fields__[name].default) for part in heirs)
        # A layer with penalties of its own would inherit the other kinds as well.
        mixes = name.startswith("regularization") and any(value and not same(value, commonest) for value in values)
        if saved > spent + 1 and not mixes:
            yield name, commonest


def _condensed_settings(settings: Settings) -> dict[str, Any]:
    first = ("seed", "data_type", "activation", "weight_init", "updater")
    names = dict.fromkeys((*first, *settings.__pydantic_fields__))
    fields = {name: getattr(settings, name) for name in names if name in settings.model_fields_set or name == "seed"}
    if settings.backprop_type == "TruncatedBPTT" and settings.tbptt_fwd_length == settings.tbptt_back_length:
        fields = {name: value for name, value in fields.items() if not name.startswith(("tbptt", "backprop"))}
        fields["tbptt"] = settings.tbptt_fwd_length
    return condensed_fields(fields)


def input_types(config: Configuration) -> dict[str, InputType | None]:
    if config.input_types:
        return dict(zip(config.input_names, config.input_types, strict=True))
    try:
        links = config.links()
    except NetconfError:
        return dict.fromkeys(config.input_names)
    types: dict[str, InputType | None] = dict(infer(links, config.input_names).types)
    for link in links:
        if isinstance(image := link.node, FeedForwardToCnnPreProcessor) and link.inputs[:1] == config.input_names:
            flat = ConvolutionalFlat(height=image.input_height, width=image.input_width, channels=image.num_channels)
            types[link.inputs[0]] = flat if flat.size > 0 else None
    return {name: kind if (kind := types.get(name)) and kind.features else None for name in config.input_names}
