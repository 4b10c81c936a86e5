"""Vertices that scale, cut or reshape one input."""

import math
import operator
from collections.abc import Sequence

from netconf import vertices as schema
from netconf.diagnostics import error
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array, Backend
from netconf_runtime.formulas.expression import Level, maximum, row_sum, sqrt
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.layout import outer_axes, to_inner, to_outer
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import unchanged, without_padding
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.vertices.axes import along, rows_over, shown

_PRODUCT = Formula(operator.mul, Level.ELEMENT, Level.SCALAR)
_SUM = Formula(operator.add, Level.ELEMENT, Level.SCALAR)
_UNIT_LENGTH = Formula(lambda x, least: x / maximum(sqrt(row_sum(x * x)), least), Level.ELEMENT, Level.SCALAR)


@implements(schema.ScaleVertex)
class Scale(Layer[schema.ScaleVertex], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        def scaled(values: Array) -> Array:
            return run.backend.apply(_PRODUCT.forward, values, scalars=[self.config.scale_factor])[0]

        return Pass(scaled(x), mask, scaled)


@implements(schema.ShiftVertex)
class Shift(Layer[schema.ShiftVertex], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        return Pass(run.backend.apply(_SUM.forward, x, scalars=[self.config.shift_factor])[0], mask, unchanged)


@implements(schema.L2NormalizeVertex)
class L2Normalize(Layer[schema.L2NormalizeVertex], replayable=True):
    def __init__(self, config: schema.L2NormalizeVertex, site: Site) -> None:
        super().__init__(config, site)
        axes = outer_axes(site.output_type)
        self._axes = sorted({axes[axis] for axis in config.dimension or range(1, len(axes))})

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, least = run.backend, [self.config.eps]
        rows, restore = rows_over(backend, without_padding(backend, x, mask), self._axes)

        def backward(dy: Array) -> Array:
            (dx,) = backend.apply(_UNIT_LENGTH.backward, rows, rows_over(backend, dy, self._axes)[0], scalars=least)
            return without_padding(backend, restore(dx), mask)

        return Pass(restore(backend.apply(_UNIT_LENGTH.forward, rows, scalars=least)[0]), mask, backward)


def _cut(backend: Backend, x: Array, mask: Mask, index: tuple[slice, ...]) -> Pass:
    def backward(dy: Array) -> Array:
        dx = backend.zeros(x.shape)
        backend.assign(dx[index], dy)
        return dx

    if mask is not None and len(index) < x.ndim:
        mask = backend.contiguous(mask[index])
    return Pass(backend.contiguous(x[index]), mask, backward)


@implements(schema.SubsetVertex)
class Subset(Layer[schema.SubsetVertex], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        axis = outer_axes(self.site.output_type)[1]
        return _cut(run.backend, x, mask, along(axis, slice(self.config.from_, self.config.to + 1)))


@implements(schema.UnstackVertex)
class Unstack(Layer[schema.UnstackVertex], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        axis, count = outer_axes(self.site.output_type)[0], self.config.stack_size
        size, left_over = divmod(x.shape[axis], count)
        if left_over:
            message = f"{self.site.label} cannot cut {x.shape[axis]} examples into {count} equal batches"
            raise error("N440", message, help="set `stackSize` to the number of inputs of the StackVertex")
        start = self.config.from_ * size
        return _cut(run.backend, x, mask, along(axis, slice(start, start + size)))


@implements(schema.PoolHelperVertex)
class PoolHelper(Layer[schema.PoolHelperVertex], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        return _cut(run.backend, x, mask, (slice(None), slice(1, None), slice(1, None)))


@implements(schema.ReshapeVertex)
class Reshape(Layer[schema.ReshapeVertex], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, (source,), target = run.backend, self.site.input_types, self.site.output_type
        shape = self.config.new_shape
        stated = abs(math.prod(shape))
        if x.size % stated or (-1 not in shape and x.size != stated):
            message = f"{self.site.label} cannot give an array of {shown(x, source)} the shape {list(shape)}"
            raise error("N440", message, help="write -1 for the batch in `newShape`, so that any batch fits")
        given = to_outer(without_padding(backend, x, mask), source)
        y = backend.contiguous(to_inner(self._reshaped(backend, given, shape), target))

        def backward(dy: Array) -> Array:
            dx = to_inner(self._reshaped(backend, to_outer(dy, target), given.shape), source)
            return without_padding(backend, backend.contiguous(dx), mask)

        return Pass(y, None if mask is None else self._mask_for(backend, y, to_outer(mask, source)), backward)

    def _mask_for(self, backend: Backend, y: Array, mask: Array) -> Mask:
        """The reshaped mask, or None if the output has another number of places than the input."""
        if mask.size != y.size // y.shape[-1]:
            return None
        if isinstance(self.site.output_type, Recurrent):
            return backend.contiguous(self._reshaped(backend, mask, y.shape[1::-1]).T[..., None])
        return backend.contiguous(self._reshaped(backend, mask, (*y.shape[:-1], 1)))

    def _reshaped(self, backend: Backend, x: Array, shape: Sequence[int]) -> Array:
        """NumPy's `reshape` would make a copy that no replay repeats."""
        if self.config.reshape_order == "f":
            return backend.contiguous(x.T).reshape(shape[::-1]).T
        return backend.contiguous(x).reshape(shape)
