"""ComputationGraphConfiguration: named vertices, each with any number of inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

from netconf.diagnostics import JsonPath, NetconfError
from netconf.layers.base import Layer
from netconf.layers.configuration import NeuralNetConfiguration
from netconf.network.base import Configuration
from netconf.network.links import Link, Node, preprocessor_name
from netconf.network.topology import miswirings, topological_order
from netconf.schema import setting
from netconf.vertices.base import Vertex
from netconf.vertices.wrappers import FrozenVertex, LayerVertex, PreprocessorVertex


class ComputationGraphConfiguration(Configuration):
    """A network whose layers and other vertices form a graph without cycles."""

    network_inputs: tuple[str, ...] = setting(..., "The names of the inputs, in order.")
    network_outputs: tuple[str, ...] = setting(..., "The vertices that give the outputs, in order.")
    vertices: dict[str, Vertex] = setting(..., "The vertices, by name.")
    vertex_inputs: dict[str, tuple[str, ...]] = setting(..., "What each vertex reads, in order.")
    default_configuration: NeuralNetConfiguration = setting(
        NeuralNetConfiguration.model_construct(), "The seed and the method of training."
    )
    topological_order: tuple[int, ...] | None = setting(None, "The order of the parameters, which DL4J fills in.")
    topological_order_str: tuple[str, ...] | None = setting(None, "The same order, by name.")

    def __eq__(self, other: object) -> bool:
        """The order of the vertices counts: it decides their initial weights and the layout of the parameters."""
        return super().__eq__(other) and list(self.vertices) == list(vars(other)["vertices"])

    __hash__ = Configuration.__hash__

    @property
    def layers(self) -> tuple[Layer, ...]:
        return tuple(vertex.layer_conf.layer for vertex in self.vertices.values() if isinstance(vertex, LayerVertex))

    @property
    def settings(self) -> NeuralNetConfiguration:
        return self.default_configuration

    def _with_each_conf(self, **changes: Any) -> dict[str, Any]:
        vertices = {
            name: vertex.replace(layer_conf=vertex.layer_conf.replace(**changes))
            if isinstance(vertex, LayerVertex)
            else vertex
            for name, vertex in self.vertices.items()
        }
        return {"vertices": vertices, "default_configuration": self.default_configuration.replace(**changes)}

    @property
    def input_names(self) -> tuple[str, ...]:
        return self.network_inputs

    @property
    def output_names(self) -> tuple[str, ...]:
        return self.network_outputs

    def in_order(self, vertices: Sequence[str]) -> Self:
        """A copy that states this order of its vertices, in which DL4J then lays out the parameters."""
        order = [*self.network_inputs, *vertices]
        index = {name: place for place, name in enumerate([*self.network_inputs, *self.vertices])}
        return self.replace(topological_order=[index[name] for name in order], topological_order_str=order)

    def links(self) -> list[Link]:
        sources = {name: self.vertex_inputs.get(name, ()) for name in self.vertices}
        if problems := list(miswirings(self.network_inputs, sources, self.network_outputs)):
            raise NetconfError(*problems)
        positions = {name: position for position, name in enumerate(self.vertices)}
        return [
            link
            for name in topological_order(self.network_inputs, sources, self.topological_order_str)
            for link in _links(name, self.vertices[name], ("vertices", name), sources[name], positions[name])
        ]


def unwrapped(vertex: Vertex) -> Node:
    """The layer, preprocessor or plain vertex that computes this vertex's output."""
    return list(_links("", vertex, (), (), 0))[-1].node


def _links(name: str, vertex: Vertex, path: JsonPath, inputs: tuple[str, ...], position: int) -> Iterator[Link]:
    if isinstance(vertex, FrozenVertex):
        for link in _links(name, vertex.underlying, (*path, "underlying"), inputs, position):
            yield replace(link, frozen=True)
    elif isinstance(vertex, PreprocessorVertex):
        yield Link(name, f"vertex `{name}`", (*path, "preProcessor"), vertex.preprocessor, inputs, position)
    elif isinstance(vertex, LayerVertex):
        if vertex.preprocessor:
            label = f"the preprocessor of layer `{name}`"
            yield Link(preprocessor_name(name), label, (*path, "preProcessor"), vertex.preprocessor, inputs, position)
            inputs = (preprocessor_name(name),)
        yield Link(name, f"layer `{name}`", (*path, "layerConf", "layer"), vertex.layer_conf.layer, inputs, position)
    else:
        yield Link(name, f"vertex `{name}`", path, vertex, inputs, position)
