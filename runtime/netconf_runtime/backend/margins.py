"""Adding margins to an array whose last axis holds channels, and cutting them off."""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Margins = Sequence[Sequence[int]]
"""What is added before and after each axis, if anything. A negative number cuts."""


class Memory(Protocol):
    """What this needs of a back end."""

    def empty(self, shape: tuple[int, ...]) -> Array: ...
    def assign(self, target: Array, values: Array | float) -> None: ...
    def contiguous(self, array: Array) -> Array: ...


def padded(backend: Memory, x: Array, margins: Margins, fill: float = 0) -> Array:
    if not any(map(any, margins)):
        return x
    x = x[tuple(slice(max(-before, 0), length + min(after, 0)) for length, (before, after) in _axes(x, margins))]
    margins = [(max(before, 0), max(after, 0)) for before, after in margins]
    inside = y = backend.empty((*(length + sum(margin) for length, margin in _axes(x, margins)), x.shape[-1]))
    for axis, (before, after) in enumerate(margins):
        lines, stop = inside.swapaxes(0, axis), y.shape[axis] - after
        for edge in (lines[:before], lines[stop:]):
            if edge.size:
                backend.assign(edge, fill)
        inside = lines[before:stop].swapaxes(0, axis)
    backend.assign(inside, x)
    return y


def cropped(backend: Memory, x: Array, margins: Margins) -> Array:
    """The transpose of `padded`."""
    return padded(backend, x, [(-before, -after) for before, after in margins])


def _axes(x: Array, margins: Margins) -> "zip[tuple[int, Sequence[int]]]":
    return zip(x.shape[:-1], margins, strict=True)
