"""Pieces for vertices, whose settings count axes as DL4J does."""

import math
from collections.abc import Callable, Sequence

from netconf.shapes import InputType
from netconf_runtime.backend import Array, Backend
from netconf_runtime.layers.layout import outer_axes


def along(axis: int, part: slice) -> tuple[slice, ...]:
    """The index of a part of one axis."""
    return (*[slice(None)] * axis, part)


def shown(x: Array, kind: InputType) -> str:
    """An array's shape as its user knows it."""
    return str([x.shape[axis] for axis in outer_axes(kind)])


def rows_over(backend: Backend, x: Array, axes: Sequence[int]) -> tuple[Array, Callable[[Array], Array]]:
    """`x` as a matrix whose rows run over these axes, and the way back for any matrix of that shape."""
    order = [*(axis for axis in range(x.ndim) if axis not in axes), *sorted(axes)]
    moved = backend.contiguous(x.transpose(order))
    shape, inverse = moved.shape, [order.index(axis) for axis in range(x.ndim)]
    rows = moved.reshape(-1, math.prod(x.shape[axis] for axis in axes))
    return rows, lambda matrix: backend.contiguous(matrix.reshape(shape).transpose(inverse))
