"""Changing one part of a configuration, and refitting the layers after it."""

from collections.abc import Sequence
from typing import Any

from netconf.builder.fitting import fitted
from netconf.checks import validate
from netconf.diagnostics import JsonPath, error, raise_errors
from netconf.layers.base import Layer
from netconf.layers.shape_errors import ShapeError
from netconf.layers.wrappers import Wrapper
from netconf.network import Configuration, Link, Node
from netconf.network.base import Edited
from netconf.network.soundness import has_shapes
from netconf.plan.inference import infer, output_of
from netconf.schema import Schema
from netconf.shapes import InputType


def with_layer(config: Edited, which: int | str, changes: dict[str, Any]) -> Edited:
    """See `Configuration.with_layer`."""
    target = find_layer(config, which)
    assert isinstance(target.node, Layer)
    edited: Edited = replace_at(config, target.path, _changed(target.node, changes))
    stated = None if "n_in" in changes else config.input_types
    known = infer(edited.links(), config.input_names, stated).types
    types = {name: known.get(name) for name in config.input_names}
    for link in edited.links():
        received = [types[name] for name in link.inputs]
        node = link.node
        if _output(node, received) is None and all(received) and has_shapes(node):
            node = fitted(node, *filter(None, received), overrule=True)
            node = _changed(node, changes) if link.name == target.name and isinstance(node, Layer) else node
            edited = replace_at(edited, link.path, node)
        types[link.name] = _output(node, received)
    edited = edited.with_input_types(stated)
    before = {(problem.code, problem.path) for problem in validate(config)}
    raise_errors([problem for problem in validate(edited) if (problem.code, problem.path) not in before])
    return edited


def with_input_size(config: Edited, features: int) -> Edited:
    """A copy whose only input has this many features, with the layers that read it refitted."""
    (name,) = config.input_names
    kind = infer(config.links(), config.input_names, config.input_types).types[name]
    if kind is None or kind.features == features:
        return config
    return with_layer(config.with_input_types([kind.with_features(features)]), 0, {})


def replace_at(whole: Any, path: JsonPath, new: object) -> Any:
    """A copy of a configuration, or of a part of one, with `new` at a JSON path."""
    if not path:
        return new
    key, rest = path[0], path[1:]
    if isinstance(whole, Schema):
        field = whole.field_of(str(key))
        return whole.replace(**{field: replace_at(getattr(whole, field), rest, new)})
    if isinstance(whole, dict):
        return {name: replace_at(item, rest, new) if str(name) == key else item for name, item in whole.items()}
    return tuple(replace_at(item, rest, new) if index == key else item for index, item in enumerate(whole))


def find_layer(config: Configuration, which: int | str) -> Link:
    """A layer by its name, or by its index from either end."""
    links = config.links()
    layers = sorted((link for link in links if isinstance(link.node, Layer)), key=lambda link: link.position)
    for index, link in enumerate(layers):
        if which in (link.name, index, index - len(layers)):
            return link
    names = ", ".join(link.name for link in layers)
    raise error("N208", f"there is no layer {which!r}", help=f"give an index from 0, or one of {names}")


def _changed(layer: Layer, changes: dict[str, Any]) -> Layer:
    """A wrapper passes on the fields that it lacks, and those that only its inner layer acts on."""
    if not isinstance(layer, Wrapper):
        return layer.replace(**changes)
    own = {
        name: changes[name] for name in changes.keys() & layer.__pydantic_fields__.keys() - {"dropout", "constraints"}
    }
    passed_on = {name: value for name, value in changes.items() if name not in own}
    layer = layer.replace(**own)
    return layer.replace(**{field: _changed(inner, passed_on) for field, inner in layer.inner_layers().items()})


def _output(node: Node, received: Sequence[InputType | None]) -> InputType | None:
    try:
        return output_of(node, received) if has_shapes(node) else None
    except ShapeError:
        return None
