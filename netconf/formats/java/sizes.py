"""The unknown sizes that follow from the data: those of the input, and the number of outputs."""

import math
from collections.abc import Iterator
from typing import Any

from netconf.formats.java.values import Call, Made, Unknown, parts
from netconf.formats.java.wiring import Network
from netconf.shapes import Convolutional, InputType, Recurrent

# The data's lengths that each kind of input takes as arguments.
_ARGUMENTS = {
    "InputTypeFeedForward": ("size",),
    "InputTypeRecurrent": ("size", "length"),
    **dict.fromkeys(("InputTypeConvolutional", "InputTypeConvolutionalFlat"), ("height", "width", "channels")),
}


def open_sizes(network: Network) -> Iterator[tuple[Unknown, str]]:
    """Each unknown value that stands where the data decides, with the name of its length in `lengths_of`."""
    keys = network.keys
    if not keys or len(network.inputs) > 1 or len(network.outputs) > 1:
        return
    places: list[tuple[Any, str]] = []
    for added in network.input_types:
        if isinstance(added.made, Made):
            places += zip(added.made.calls[0].args, _ARGUMENTS.get(added.made.kind, ()), strict=False)
    first = network.entries[keys[0]].made
    if isinstance(first, Made) and not first.kind.startswith("Embedding"):
        places += [
            (size, "channels" if first.kind in ("ConvolutionLayer", "Convolution2D") else "size")
            for size in _given(first, "nIn")
        ]
    if network.outputs and network.outputs[0] in keys:
        keys = keys[: keys.index(network.outputs[0]) + 1]
    widths = [size for key in keys for size in _given(network.entries[key].made, "nOut")]
    places += [(size, "outputs") for size in widths[-1:]]
    yield from ((value, name) for value, name in places if isinstance(value, Unknown))


def _given(layer: object, method: str) -> list[Any]:
    return [each.args[0] for each in parts(layer) if isinstance(each, Call) and each.name == method and each.args][-1:]


def lengths_of(input: InputType | None, outputs: int | None) -> dict[str, int | None]:
    lengths: dict[str, int | None] = {"outputs": outputs} | (vars(input) if input else {})
    if isinstance(input, Convolutional) and not isinstance(input, Recurrent):
        lengths["size"] = math.prod(length or 0 for length in input.shape)
    return lengths
