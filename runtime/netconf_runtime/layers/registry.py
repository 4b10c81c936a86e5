"""Which class runs which configuration."""

from collections.abc import Callable
from typing import Any, TypeVar

from netconf.diagnostics import error
from netconf.layers.base import ALL_NOISE
from netconf_runtime.layers.base import Layer, Node, Site
from netconf_runtime.layers.noise import NoisyInput, NoisyWeights

NodeClass = TypeVar("NodeClass", bound=type[Node[Any]])

IMPLEMENTATIONS: dict[type, type[Node[Any]]] = {}


def implements(*schemas: type) -> Callable[[NodeClass], NodeClass]:
    """Make the decorated class the one that runs these configuration classes."""

    def register(implementation: NodeClass) -> NodeClass:
        IMPLEMENTATIONS.update(dict.fromkeys(schemas, implementation))
        return implementation

    return register


def build(config: Any, site: Site) -> Node[Any]:
    """The node for a layer, vertex or preprocessor, with its noise around it."""
    if type(config) not in IMPLEMENTATIONS:
        raise error(
            "N402",
            f"{site.label} is a {type(config).__name__}, which has no implementation",
            help="register one with `netconf_runtime.layers.implements`",
        )
    node = IMPLEMENTATIONS[type(config)](config, site)
    if isinstance(node, Layer):
        noise = ALL_NOISE if node.takes_noise else getattr(config, "applied_noise", ())
        if "weight_noise" in noise and getattr(config, "weight_noise", None):
            node = NoisyWeights(config, site, node)
        if "dropout" in noise and config.dropout:
            node = NoisyInput(config, site, node)
    return node


def build_layer(config: Any, site: Site) -> Layer[Any]:
    """`build`, for a node with one input, such as a wrapper's inner layer."""
    layer = build(config, site)
    assert isinstance(layer, Layer)
    return layer
