"""How a Functional model joins its layers: Keras calls each use of a layer a node."""

import graphlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from netconf_runtime.keras.model import Config, Operand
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
    # With an Operand for each of the links. The mask is left as it is stored.
    arguments: tuple[Any, ...]
    keywords: Config


def links_in(value: Any) -> list[TensorRef]:
    """The tensors in any nest of lists and dicts."""
    _with_operands(value, links := list[TensorRef]())
    return links


def _with_operands(value: Any, links: list[TensorRef]) -> Any:
    """Moves each tensor to `links`."""
    match value:
        case {"class_name": "__keras_tensor__"}:
            return _with_operands(value["config"]["keras_history"], links)
        case ["_CONSTANT_VALUE", -1, constant, *_]:
            return constant
        case [str(layer), int(number), int(output), *_]:
            links.append(TensorRef(Use(layer, number), output))
            return Operand(len(links) - 1)
        case list():
            return [_with_operands(item, links) for item in value]
        case dict():
            return {key: _with_operands(item, links) for key, item in value.items()}
    return value


def _node(stored: Any) -> InboundNode:
    if isinstance(stored, dict):
        arguments, keywords = stored["args"], stored["kwargs"]
    else:
        first = stored if isinstance(stored[0], str) else stored[0]  # Keras 2 repeats the keywords for each input
        arguments, keywords = [first if len(stored) == 1 else stored], first[3] if len(first) > 3 else {}
    links: list[TensorRef] = []
    arguments = tuple(_with_operands(arguments, links))
    keywords = {key: value if key == "mask" else _with_operands(value, links) for key, value in keywords.items()}
    return InboundNode(links, arguments, keywords)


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


def call_fault(node: InboundNode, takes_keywords: bool) -> str | None:
    if node.keywords.get("training"):
        return "is called with `training=True`, and so draws noise or uses the batch's statistics as it predicts"
    if takes_keywords:
        return None
    if not all(map(_holds_operand, node.arguments)):
        return "is called with a constant"
    return next((f"is called with `{key}`" for key, value in node.keywords.items() if _holds_operand(value)), None)


def _holds_operand(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, Operand) or any(map(_holds_operand, items))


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
