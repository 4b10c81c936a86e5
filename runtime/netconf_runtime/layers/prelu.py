"""A leaky ReLU whose slopes are trained."""

from netconf import layers as schema
from netconf_runtime.backend import Array
from netconf_runtime.formulas.expression import Level, where
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, State
from netconf_runtime.layers.layout import to_inner
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.registry import implements

_LEAKY = Formula(lambda x, slope: where(x < 0, slope * x, x), Level.ELEMENT, Level.ELEMENT)
_SLOPE_TERMS = Formula(lambda x, dy: where(x < 0, x * dy, 0), Level.ELEMENT, Level.ELEMENT)


@implements(schema.PReLULayer)
class ParametricReLU(Layer[schema.PReLULayer], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend = run.backend
        slopes, gradient = (to_inner(array[None], self.site.output_type) for array in params["W"])
        # Leading axes that share their slopes become rows, and the slopes are spread along the others.
        leading = next((axis for axis, length in enumerate(slopes.shape) if length > 1), x.ndim - 1)
        spread = backend.contiguous(backend.xp.broadcast_to(slopes, (1,) * leading + x.shape[leading:]))
        rows = x.reshape(-1, spread.size)

        def backward(dy: Array) -> Array:
            dy = dy.reshape(rows.shape)
            sums = backend.totals(_SLOPE_TERMS.forward, rows, dy)[0].reshape(spread.shape)
            if shared := tuple(axis for axis in range(x.ndim) if slopes.shape[axis] < spread.shape[axis]):
                sums = backend.derive(sums.sum, shared).reshape(slopes.shape)
            backend.assign(gradient, sums)
            return backend.apply(_LEAKY.backward, rows, spread.ravel(), dy)[0].reshape(x.shape)

        return Pass(backend.apply(_LEAKY.forward, rows, spread.ravel())[0].reshape(x.shape), mask, backward)
