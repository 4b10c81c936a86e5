"""How a Functional model joins its layers: Keras calls each use of a layer a node."""

import graphlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from netconf_runtime.keras.model import Config
from netconf_runtime.keras.reading.recognition import is_operation


class Use(NamedTuple):
    """One call of a Keras layer, by the layer's name and the call's number."""

    layer: str
    number: int


class TensorRef(NamedTuple):
    use: Use
    output: int


class InboundNode(NamedTuple):
    links: list[TensorRef]
    keywords: Config
    has_constants: bool = False


def links_in(value: Any) -> Iterator[TensorRef]:
    """The tensors in any nest of lists and dicts."""
    match value:
        case {"class_name": "__keras_tensor__"}:
            yield from links_in(value["config"]["keras_history"])
        case [str(layer), int(number), int(output), *_]:
            yield TensorRef(Use(layer, number), output)
        case list() | dict():
            for item in value.values() if isinstance(value, dict) else value:
                yield from links_in(item)


def _node(stored: Any) -> InboundNode:
    if isinstance(stored, dict):
        has_constants = any(not any(links_in(argument)) for argument in stored["args"])
        return InboundNode(list(links_in(stored["args"])), stored["kwargs"], has_constants)
    first = stored if isinstance(stored[0], str) else stored[0]  # Keras 2 repeats the keywords for each input
    return InboundNode(list(links_in(stored)), first[3] if len(first) > 3 else {})


def nodes_of(layers: dict[str, Any], ends: Sequence[TensorRef]) -> dict[Use, InboundNode]:
    stored = {name: [*map(_node, layer.get("inbound_nodes", ()))] for name, layer in layers.items()}
    last: dict[str, int] = {}
    for link in [*ends, *(link for nodes in stored.values() for node in nodes for link in node.links)]:
        last[link.use.layer] = max(link.use.number, last.get(link.use.layer, 0))
    # Some releases count the calls of a nested model from 1.
    return {
        Use(name, number): node
        for name, nodes in stored.items()
        for number, node in enumerate(nodes, int(last.get(name, 0) >= len(nodes)))
    }


def in_order(nodes: dict[Use, InboundNode], ends: Sequence[TensorRef], known: dict[Use, Any]) -> list[Use]:
    """The calls that the outputs need, which leaves out those that only make a mask."""
    sources: dict[Use, list[Use]] = {}
    waiting = [link.use for link in ends]
    while waiting:
        if (use := waiting.pop()) not in sources and use not in known:
            sources[use] = [link.use for link in nodes[use].links]
            waiting += sources[use]
    listed = {use: sources[use] for use in nodes if use in sources}
    return [use for use in graphlib.TopologicalSorter(listed).static_order() if use not in known]


def call_fault(node: InboundNode) -> str | None:
    if node.has_constants:
        return "is called with a constant"
    if node.keywords.get("training"):
        return "is called with `training=True`, and so draws noise or uses the batch's statistics as it predicts"
    tensors = (key for key, value in node.keywords.items() if key != "mask" and any(links_in(value)))
    return next((f"is called with `{key}`" for key in tensors), None)


def state_fault(links: Sequence[TensorRef], results: dict[Use, list[str]]) -> str | None:
    further = (link for link in links if link.output >= len(results[link.use]))
    return next((f"takes the state or a second output of `{link.use.layer}`" for link in further), None)


def mask_origin(mask: Any, nodes: dict[Use, InboundNode], layers: dict[str, Any]) -> Use | None:
    """Some releases record how a mask is made: by operations on the input of the layer that masks."""
    use = next((link.use for link in links_in(mask)), None)
    for _ in range(len(nodes)):
        if use is None or use not in nodes or not is_operation(layers[use.layer]):
            break
        use = nodes[use].links[0].use
    return use
