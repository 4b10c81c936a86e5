"""From the short form's data to a configuration."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ConfigDict, ValidationError
from pydantic_core import PydanticCustomError

from netconf.builder.assembly import Assembly, Entry
from netconf.builder.graphs import assemble_graph
from netconf.builder.settings import Settings
from netconf.diagnostics import Diagnostic, JsonPath, NetconfError, error, raise_errors
from netconf.diagnostics.spelling import loose
from netconf.formats.binding import MAX_REPORTED, UNREADABLE, explain
from netconf.layers.base import Layer
from netconf.layers.configuration import NeuralNetConfiguration
from netconf.network import Configuration
from netconf.network.soundness import has_shapes
from netconf.pipeline.columns import Ignore
from netconf.pipeline.recipe import DataSection, Recipe
from netconf.plan.inference import infer
from netconf.preprocessors import Preprocessor
from netconf.schema import Schema, setting
from netconf.schema.field_names import read_fields
from netconf.schema.tagged import problem
from netconf.shapes import FeedForward, InputType, Recurrent
from netconf.vertices.base import Vertex

Result = TypeVar("Result")
MAX_ENTRIES = 2000
# These name a class, but beside another class's name they are fields.
_FIELDS_TOO = ("activation", "dropout", "loss", "l2")


class ShortForm(Settings, Recipe):
    model_config = ConfigDict(title="the short form")

    initialized: bool = setting(False, "Record what DL4J's init() does: the parameters' names, and a graph's order.")
    exact: dict[str, Any] = setting({}, "Fields of DL4J's configuration that differ from what the builder gives.")


class ShortChain(ShortForm):
    input: InputType | None = setting(None, "The shape of one example, from which the layers' inputs follow.")
    layers: tuple[Any, ...] = setting(..., "The layers, in order.")


class ShortGraph(ShortForm):
    inputs: dict[str, InputType | None] = setting(..., "The shape of one example of each input, by name.")
    vertices: dict[str, Any] = setting(..., "The layers and other vertices, by name.")
    outputs: tuple[str, ...] | None = setting(None, "The outputs: by default, the vertices that nothing reads.")

    @classmethod
    def prepare(cls, data: dict[str, Any]) -> dict[str, Any]:
        data = super().prepare(data)
        return data | {"outputs": [data["outputs"]]} if isinstance(data.get("outputs"), str) else data


class Surroundings(Schema):
    """The keys of an entry that stand beside its layer or vertex."""

    inputs: tuple[str, ...] | None = setting(None, "What a vertex reads: by default, the one before it.")
    preprocessor: Preprocessor | None = setting(None, "Replaces the inferred preprocessor; null for none.")
    conf: NeuralNetConfiguration | None = setting(None, "Settings in which this layer differs from the network.")

    @classmethod
    def prepare(cls, data: dict[str, Any]) -> dict[str, Any]:
        return data | {"inputs": [data["inputs"]]} if isinstance(data.get("inputs"), str) else data


def from_short(data: dict[str, Any]) -> Configuration:
    """The network as written, sound or not. NetconfError, with paths in `data`, is for what cannot be read."""
    config, problems = read_partly(data)
    raise_errors(problems)
    return config


def read_partly(data: dict[str, Any]) -> tuple[Configuration, list[Diagnostic]]:
    """A layer of a chain that cannot be read is reported, and stands as an unknown one, so that the rest is checked."""
    reader = _Reader()
    form, config = _chain(data, reader) if "layers" in map(loose, data) else _graph(data, reader)
    config = config.with_recipe(Recipe(data=form.data, training=form.training))
    if reader.problems or not form.exact:
        return config, reader.problems[:MAX_REPORTED]
    exact = reader.sound(reader.attempt(("exact",), lambda: config.replace(**form.exact)))
    return exact.with_input_types(config.input_types if exact.input_names == config.input_names else None), []


def _chain(data: dict[str, Any], reader: "_Reader") -> tuple[ShortForm, Configuration]:
    form = reader.attempt((), lambda: read_fields(ShortChain, data))
    entries = [reader.entry(item, path, in_graph=False) for path, item in _items(data, "layers", list)]
    form = form or reader.sound(form)
    unreadable = Entry(Layer.parse({Layer.tag_key: UNREADABLE}))
    assembly, known = Assembly(form, form.initialized), [entry or unreadable for entry in entries]
    config = assembly.chain(known, form.input)
    if form.data and not form.input and known and (guess := _input_for_now(config, form.data)):
        config = assembly.chain(known, guess)
    return form, config


def _input_for_now(config: Configuration, data: DataSection) -> InputType | None:
    """An input for a network that leaves its size to the data: one value for each column, until they are fitted."""
    (kind,) = (infer(config.links(), config.input_names).types.get(name) for name in config.input_names)
    if kind and kind.features:
        return None
    size = sum(column.width or not isinstance(column, Ignore) for column in data.columns.values())
    wanted = config.layers[0].required_input(None) if has_shapes(config.layers[0]) else None
    return (wanted if isinstance(wanted, Recurrent) else FeedForward()).with_features(size or 1)


def _graph(data: dict[str, Any], reader: "_Reader") -> tuple[ShortForm, Configuration]:
    form = reader.attempt((), lambda: read_fields(ShortGraph, data))
    entries = {str(path[1]): reader.entry(item, path, in_graph=True) for path, item in _items(data, "vertices", dict)}
    form = reader.sound(form)
    vertices = {name: entry for name, entry in entries.items() if entry}
    return form, assemble_graph(Assembly(form, form.initialized), form.inputs, vertices, form.outputs)


def _items(data: dict[str, Any], name: str, kind: type[list[Any] | dict[str, Any]]) -> Iterator[tuple[JsonPath, Any]]:
    """The entries are read apart from the settings, so that a fault in one hides none in the other."""
    for key, written in data.items():
        if loose(key) == name and isinstance(written, kind):
            if len(written) > MAX_ENTRIES:
                remedy = f"check that this is the right file: the limit is {MAX_ENTRIES:,}"
                raise error("N107", f"the network has {len(written):,} {name}", help=remedy, path=(key,))
            pairs = written.items() if isinstance(written, dict) else enumerate(written)
            yield from (((key, place), item) for place, item in pairs)


def class_key(entry: dict[str, Any]) -> str | None:
    """The key of an entry that names its layer or vertex."""
    keys = [key for key in entry if loose(key) not in Surroundings.__pydantic_fields__]
    if not keys:
        return next((key for key in entry if loose(key) == "preprocessor"), None)
    likeliest = sorted(keys, key=lambda key: loose(key) in _FIELDS_TOO)
    return (
        keys[0] if len(keys) == 1 else next((key for key in likeliest if Layer.find(key) or Vertex.find(key)), keys[0])
    )


@dataclass
class _Reader:
    problems: list[Diagnostic] = field(default_factory=list)

    def attempt(self, path: JsonPath, read: Callable[[], Result]) -> Result | None:
        if len(self.problems) >= MAX_REPORTED:
            return None
        try:
            return read()
        except PydanticCustomError as fault:
            self.problems.append(_explained({"type": fault.type, "msg": fault.message(), "input": None}, path))
        except ValidationError as failure:
            self.problems += [_explained(dict(fault), path + fault["loc"]) for fault in failure.errors()]
        return None

    def sound(self, result: Result | None) -> Result:
        if self.problems or result is None:
            raise NetconfError(*self.problems[:MAX_REPORTED])
        return result

    def entry(self, written: Any, path: JsonPath, in_graph: bool) -> Entry | None:
        fields = dict(written) if isinstance(written, dict) else {str(written): None}
        key = None if Layer.tag_key in fields else class_key(fields)
        beside = {
            loose(name): fields.pop(name)
            for name in list(fields)
            if name != key and loose(name) in Surroundings.__pydantic_fields__
        }
        around = self.attempt(path, lambda: read_fields(Surroundings, beside))
        node = self.attempt(path, lambda: _node(fields, key, in_graph))
        if around and around.inputs and not in_graph:
            remedy = "remove it, or write a graph, with `inputs` and `vertices` in place of `input` and `layers`"
            self.problems.append(
                Diagnostic("N104", "error", "a layer in a chain has no `inputs`", (*path, "inputs"), help=remedy)
            )
        if around is None or node is None:
            return None
        conf = {name: getattr(around.conf, name) for name in around.conf.model_fields_set} if around.conf else {}
        return Entry(node, around.inputs, around.preprocessor if "preprocessor" in beside else "auto", conf)


def _node(fields: dict[str, Any], key: str | None, in_graph: bool) -> Layer | Vertex:
    if Layer.tag_key in fields:
        tag = str(fields[Layer.tag_key])
        is_vertex = in_graph and tag not in Layer.members and (tag in Vertex.members or "vertex" in tag.lower())
        return Vertex.parse(fields) if is_vertex else Layer.parse(fields)
    if key is None:
        raise problem("unknown_name", "the entry names no layer; write one such as `dense: 10`")
    member = Layer.find(key) or (Vertex.find(key) if in_graph else None) or Layer.named(key, *[Vertex] * in_graph)
    return member.from_entry(key, fields.pop(key), fields)


def _explained(fault: Any, path: JsonPath) -> Diagnostic:
    return explain(fault | {"loc": path})
