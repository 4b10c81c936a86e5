"""Faults that leave a layer without shapes, whatever its input: an unknown class, or an impossible size."""

from collections.abc import Iterator
from typing import Any

from netconf.diagnostics import Diagnostic, JsonPath, wording
from netconf.diagnostics.spelling import nearest
from netconf.layers.base import Layer
from netconf.network.links import Link, Node
from netconf.preprocessors import Preprocessor
from netconf.schema import Schema
from netconf.schema.tagged import Tagged, Unknown
from netconf.shapes import MAX_SIZE

_DL4J = "org.deeplearning4j.nn.", "org.nd4j.linalg."
# The least value of each size, by the name of its field.
_LEAST = dict.fromkeys(("padding", "cropping"), 0) | dict.fromkeys(
    (
        *("kernel_size", "stride", "dilation", "size", "block_size", "blocks", "depth_multiplier", "input_shape"),
        *("input_height", "input_width", "input_depth", "num_channels", "n", "n_heads", "n_queries", "hidden_size"),
        *("capsules", "capsule_dimensions", "channels", "routings", "encoder_layer_sizes", "decoder_layer_sizes"),
        "num_samples",
    ),
    1,
)
# Sizes that matter only where they shape parameters, since DL4J leaves them at 0 elsewhere.
_SHAPING = (
    *("n_in", "n_out", "head_size", "n_in_queries", "n_in_keys", "n_in_values", "input_channels", "input_capsules"),
    *("input_capsule_dimensions", "feature_dim", "output_size"),
)
_UNSET_OR_LEAST = _LEAST | dict.fromkeys(_SHAPING, 0)


def unsound(link: Link) -> Iterator[Diagnostic]:
    for path, part in link.node.walk(link.path):
        if isinstance(part, Node):
            if isinstance(part, Unknown):
                yield unknown_class("N210", part, path)
            else:
                yield from _impossible_sizes(part, path, link.label)


def has_shapes(node: Node) -> bool:
    """Whether it is safe to work out shapes. Sizes that the builder infers may still be missing."""
    parts = [part for _, part in node.walk() if isinstance(part, Node)]
    return not any(isinstance(part, Unknown) or any(_outside(part, _UNSET_OR_LEAST, (), "")) for part in parts)


def unknown_class(code: str, part: Unknown, path: JsonPath) -> Diagnostic:
    assert isinstance(part, Tagged)
    known = {name.rpartition(".")[2]: name for name in part.members}
    guess = nearest(part.class_name.rpartition(".")[2], known, strictly=not part.class_name.startswith(_DL4J))
    loading = wording(python="imported first", command="which --plugin loads")
    custom = f"a class of your own needs a schema and an implementation, {loading}; see `netconf explain N210`"
    remedy = f"did you mean `{known[guess]}`?" if guess else custom
    message = f"`{part.class_name[:200]}` is no {part.family_name()} that netconf knows"
    return Diagnostic(code, "error", message, (*path, part.tag_key), help=remedy)


def _impossible_sizes(node: Node, path: JsonPath, label: str) -> list[Diagnostic]:
    faults = list(_outside(node, _UNSET_OR_LEAST, path, label))
    if faults or isinstance(node, Preprocessor) or (isinstance(node, Layer) and node.inner_layers()):
        return faults
    shaping = list(_outside(node, dict.fromkeys(_SHAPING, 1), path, label))
    if shaping and any(0 in param.shape for param in node.params()):
        return shaping
    return []


def _outside(node: Schema, least: dict[str, int], path: JsonPath, label: str) -> Iterator[Diagnostic]:
    for field in node.__pydantic_fields__:
        is_open = field == "capsules" and vars(node).get("channels") and not vars(node)[field]  # the builder infers it
        if field not in least or is_open:
            continue
        key = node.key_of(field)
        for value in _numbers(getattr(node, field)):
            if not least[field] <= value <= MAX_SIZE:
                remedy = f"it must be from {_LEAST.get(field, 1)} to {MAX_SIZE:,}"
                if value == 0 and field == "n_out":
                    remedy = "set it to the number of the layer's outputs"
                elif value == 0 and field in _SHAPING:
                    remedy = "set it; the builder and the short form infer a layer's inputs when given the `input`"
                yield Diagnostic("N212", "error", f"`{key}` of {label} is {value}", (*path, key), help=remedy)
                break


def _numbers(value: Any) -> list[float]:
    if isinstance(value, tuple):
        return [number for item in value for number in _numbers(item)]
    return [value] if isinstance(value, int | float) else []


def too_large(link: Link, size: int) -> Diagnostic:
    message = f"with {link.label} the network has {size:,} parameters"
    key = ("nout",) if "n_out" in link.node.__pydantic_fields__ else ()
    return Diagnostic("N213", "error", message, link.path + key, help=f"use smaller layers: the limit is {MAX_SIZE:,}")
