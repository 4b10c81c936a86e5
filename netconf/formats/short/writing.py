"""From a configuration to the short form. Each layer is rebuilt on the way, and what would differ is written out."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from netconf.builder.assembly import Assembly, Entry, Flow, Placed
from netconf.builder.settings import LayerDefaults, Settings, inheritable
from netconf.diagnostics import NetconfError
from netconf.formats.short.condensing import condensed, condensed_fields, stated, tagged
from netconf.formats.short.reading import from_short
from netconf.layers.base import Layer
from netconf.layers.wrappers import Bidirectional
from netconf.network import Configuration, LayerConfiguration, Method, MultiLayerConfiguration, NetworkSettings
from netconf.plan.inference import infer
from netconf.preprocessors import FeedForwardToCnnPreProcessor, Preprocessor
from netconf.schema import Schema, plain, same
from netconf.schema.tagged import Unknown
from netconf.shapes import ConvolutionalFlat, InputType
from netconf.vertices.base import Vertex

Part = TypeVar("Part", bound=Layer | Vertex)


def to_short(config: Configuration) -> dict[str, Any]:
    """Data that `from_short` turns into an equal configuration."""
    settings = _settings(config)
    confs = [part for _, part in config.walk() if isinstance(part, LayerConfiguration)]
    assembly = Assembly(settings, initialized=any(conf.variables and "var" not in conf.variables for conf in confs))
    inputs = _input_types(config)
    head = _condensed_settings(settings) | ({"initialized": True} if assembly.initialized else {})
    if isinstance(config, MultiLayerConfiguration):
        (input,) = inputs.values()
        data = {**({"input": condensed(input)} if input else {}), **head, "layers": _layers(config, assembly, input)}
    else:
        from netconf.formats.short.graphs import graph_entries

        data = {"inputs": condensed(inputs), **head, **graph_entries(config, assembly, inputs)}
    exact = _differences(config, from_short(data))
    return data | {"exact": exact} if exact else data


def _layers(config: MultiLayerConfiguration, assembly: Assembly, input: InputType | None) -> list[Any]:
    flow, entries = Flow(input), []
    for index, conf in enumerate(config.confs):
        entry, flow = layer_entry(assembly, conf, config.preprocessors.get(index), f"layer{index}", flow)
        entries.append(entry)
    return entries


def layer_entry(
    assembly: Assembly, conf: LayerConfiguration, preprocessor: Preprocessor | None, name: str, flow: Flow
) -> tuple[Any, Flow]:
    beside: dict[str, Any] = {}

    def placed(layer: Layer) -> Placed:
        return assembly.layer(Entry(layer, preprocessor=preprocessor), name, flow)

    layer = least(conf.layer, lambda trial: placed(trial).conf.layer)
    if not same(assembly.layer(Entry(layer), name, flow)[:2], placed(layer)[:2]):
        beside["preprocessor"] = condensed(preprocessor)
    built = placed(layer)
    if differences := _differences(conf, built.conf):
        beside["conf"] = differences
    return with_keys(written(layer), beside), built.flow


def _differences(wanted: Schema, built: Schema) -> dict[str, Any]:
    return {field: plain(value) for field, value in vars(wanted).items() if not same(value, getattr(built, field))}


def with_keys(entry: Any, beside: dict[str, Any]) -> Any:
    return entry if not beside else ({entry: {}} if isinstance(entry, str) else entry) | beside


def bare(part: Part) -> Part:
    """The layer or vertex with only what must be given."""
    if isinstance(part, Unknown):
        return part
    required = {name: getattr(part, name) for name, field in part.__pydantic_fields__.items() if field.is_required()}
    inner = part.inner_layers() if isinstance(part, Layer) else {}
    return cast(Part, part.model_validate(required | {field: bare(layer) for field, layer in inner.items()}))


def least(target: Part, build: Callable[[Part], Part]) -> Part:
    """The part with as few fields set as `build` needs to make `target` of it."""
    trial = bare(target)
    for _ in range(len(target.__pydantic_fields__) + 1):
        if (built := build(trial)) == target:
            break
        trial = _corrected(trial, built, target)
    return trial


def _corrected(trial: Part, built: Part, target: Part) -> Part:
    if isinstance(target, Unknown):
        return trial
    inner = target.inner_layers() if isinstance(target, Layer) else {}
    wrong = [
        name for name, value in vars(target).items() if name not in inner and not same(value, getattr(built, name))
    ]
    # What the builder infers can depend on the other fields, so those go first.
    untouched = [name for name in wrong if name not in built.model_fields_set]
    changes = {name: getattr(target, name) for name in untouched or wrong}
    for field, layer in inner.items():
        changes[field] = _corrected(getattr(trial, field), getattr(built, field), layer)
    return cast(Part, trial.replace(**changes))


def written(part: Layer | Vertex) -> Any:
    """The fields that are set, and only those."""
    if isinstance(part, Unknown):
        return part.to_data()
    inner = part.inner_layers() if isinstance(part, Layer) else {}
    names = sorted(
        (name for name in part.__pydantic_fields__ if name in part.model_fields_set),
        key=lambda name: name != part.main(),
    )
    fields = {name: written(inner[name]) if name in inner else getattr(part, name) for name in names}
    if isinstance(part, Bidirectional) and fields["bwd"] == fields["fwd"]:
        del fields["bwd"]
    return tagged(type(part), fields)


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


def _input_types(config: Configuration) -> dict[str, InputType | None]:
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
