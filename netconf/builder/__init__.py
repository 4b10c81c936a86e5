"""DL4J's builder in Python: network-wide defaults that layers inherit, and sizes that follow from the input."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from netconf.builder.assembly import Assembly, Entry
from netconf.builder.graphs import assemble_graph
from netconf.builder.settings import Settings
from netconf.checks import validate
from netconf.diagnostics import error, raise_errors
from netconf.layers.base import Layer, NamedLayer
from netconf.network import ComputationGraphConfiguration, Configuration, MultiLayerConfiguration
from netconf.preprocessors import ComposableInputPreProcessor, Preprocessor
from netconf.shapes import InputType
from netconf.vertices.base import Vertex

Built = TypeVar("Built", bound=Configuration)


class Builder(Settings):
    """The settings of a network. Each layer takes from here what it does not set for itself."""

    if TYPE_CHECKING:
        tbptt: int | None = None

    def chain(self, *parts: Layer | Preprocessor, input: InputType | None = None) -> MultiLayerConfiguration:
        """Layers in a row. A preprocessor among them replaces the one that would be inferred there."""
        entries: list[Entry] = []
        waiting: list[Preprocessor] = []
        for part in parts:
            if isinstance(part, Preprocessor):
                waiting.append(part)
                continue
            if len(waiting) > 1:
                waiting = [ComposableInputPreProcessor(preprocessors=tuple(waiting))]
            entries.append(Entry(Layer.parse(part), preprocessor=waiting.pop() if waiting else "auto"))
        if waiting:
            raise error("N215", "the chain ends in a preprocessor", help="put a layer after it, or remove it")
        return _checked(Assembly(self).chain(entries, input))

    def graph(
        self,
        inputs: Mapping[str, InputType | None],
        vertices: Mapping[str, Layer | Vertex | Entry],
        outputs: Sequence[str] | None = None,
    ) -> ComputationGraphConfiguration:
        """A vertex reads the one before it, unless `connect` says otherwise. Those that nothing reads are outputs."""
        entries = {name: given if isinstance(given, Entry) else Entry(given) for name, given in vertices.items()}
        entries = {name: replace(entry, node=renamed(entry.node, name)) for name, entry in entries.items()}
        return _checked(assemble_graph(Assembly(self), inputs, entries, outputs))


def connect(node: Layer | Vertex, *inputs: str, preprocessor: Preprocessor | None = None) -> Entry:
    """A vertex of a graph with the names of its inputs. A layer with several inputs gets them merged."""
    return Entry(node, inputs or None, preprocessor or "auto")


def renamed(node: Layer | Vertex, name: str) -> Layer | Vertex:
    """In a graph, DL4J needs each layer to have its vertex's name."""
    if not isinstance(node, NamedLayer):
        return node
    return node.replace(name=name, **{field: renamed(inner, name) for field, inner in node.inner_layers().items()})


def _checked(config: Built) -> Built:
    raise_errors(validate(config))
    return config
