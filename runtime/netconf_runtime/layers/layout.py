"""The order of axes. Inside, sequences are [time, example, feature] and everything else has its channels last."""

from netconf.shapes import InputType, Recurrent
from netconf_runtime.backend import Array


def outer_axes(kind: InputType) -> tuple[int, ...]:
    """For each of DL4J's axes, where it lies inside."""
    rank = len(kind.extent) + 2
    batch, *extent, features = (1, 0, 2) if isinstance(kind, Recurrent) else range(rank)
    return (batch, *extent, features) if kind.channels_last else (batch, features, *extent)


def inner_axes(kind: InputType) -> tuple[int, ...]:
    outer = outer_axes(kind)
    return tuple(map(outer.index, range(len(outer))))


def to_inner(array: Array, kind: InputType) -> Array:
    """A view of an array in DL4J's axes."""
    return array.transpose(inner_axes(kind))


def to_outer(array: Array, kind: InputType) -> Array:
    """A view in DL4J's axes."""
    return array.transpose(outer_axes(kind))
