"""The parts of a network that compute, in one form for chains and graphs."""

from dataclasses import dataclass, field

from netconf.diagnostics import JsonPath
from netconf.layers.base import Layer
from netconf.layers.params import ParamSpec, freeze
from netconf.preprocessors import Preprocessor
from netconf.vertices.base import Vertex

Node = Layer | Vertex | Preprocessor


@dataclass(frozen=True)
class Link:
    """A layer, vertex or preprocessor, with its place in the network and in the file."""

    name: str
    # What messages call it, such as "layer 2".
    label: str
    path: JsonPath
    node: Node
    inputs: tuple[str, ...]
    # Its place in the order of declaration, in which initial weights are drawn.
    position: int
    # Set inside a FrozenVertex.
    frozen: bool = field(default=False, kw_only=True)

    def specs(self) -> tuple[ParamSpec, ...]:
        specs = () if isinstance(self.node, Preprocessor) else self.node.params()
        return freeze(specs) if self.frozen else specs


def preprocessor_name(layer_name: str) -> str:
    return f"{layer_name}/preprocessor"
