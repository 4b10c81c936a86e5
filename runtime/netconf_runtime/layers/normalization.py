"""Batch normalization and local response normalization."""

import operator
from collections.abc import Callable

from netconf import layers as schema
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.formulas.expression import Expr, Level, is_zero, where
from netconf_runtime.formulas.powers import power
from netconf_runtime.formulas.program import Formula, Program, Recorder
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.registry import implements
from netconf_runtime.parameters import Params


class _ByChannel:
    """A function of an array and then of others or of vectors, whose results are zero at masked places."""

    def __init__(self, function: Callable[..., list[Expr]]) -> None:
        self._plain, self._masked = _record(function, is_masked=False), _record(function, is_masked=True)

    def __call__(self, run: Callable[..., list[Array]], mask: Mask, *arrays: Array) -> list[Array]:
        return run(self._plain, *arrays) if mask is None else run(self._masked, *arrays, mask)


def _record(function: Callable[..., list[Expr]], is_masked: bool) -> Program:
    recorder = Recorder()
    results = function(*recorder.arrays(function.__code__.co_argcount))
    if is_masked:
        mask = recorder.array(Level.ROW)
        results = [where(is_zero(mask), 0, result) for result in results]
    return recorder.program(results)


_LEAST_VARIANCE = 1e-30  # that of a constant channel would otherwise decay to zero, which has no logarithm
_PRODUCT = Formula(operator.mul, Level.ELEMENT, Level.ELEMENT)
_VALUES = _ByChannel(lambda x: [x])
_SQUARES = _ByChannel(lambda x, mean: [(x - mean) * (x - mean)])
_NORMALIZED = _ByChannel(lambda x, mean, scale, shift: [(x - mean) * scale + shift])
_SLOPES = _ByChannel(lambda x, dy, mean: [dy, dy * (x - mean)])
_INPUT_SLOPE = _ByChannel(lambda x, dy, mean, scale, offset, tilt: [(dy - offset - (x - mean) * tilt) * scale])


def _places(backend: Backend, mask: Array) -> Array:
    return backend.asarray(backend.xp.maximum((mask != 0).sum(dtype=backend.dtype), 1))


@implements(schema.BatchNormalization)
class BatchNormalization(Layer[schema.BatchNormalization]):
    """The statistics are those of the places that are not masked.

    As in DL4J, the gradient slots of the running statistics hold what the update is to subtract from them.
    """

    def can_replay(self, training: bool) -> bool:
        return True

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, xp, derive = run.backend, run.backend.xp, run.backend.derive
        count = x.size // x.shape[-1] if mask is None else derive(_places, backend, mask)
        if run.training:
            mean = derive(operator.truediv, *_VALUES(backend.totals, mask, x), count)
            variance = derive(operator.truediv, *_SQUARES(backend.totals, mask, x, mean), count)
        else:
            mean, variance = params["mean"].value, derive(self._running_variance, params)
        gamma, beta = self._scale_and_shift(backend, params)
        precision = derive(lambda: 1 / xp.sqrt(variance + self.config.eps))
        scale, is_own = derive(operator.mul, gamma, precision), run.training

        def backward(dy: Array) -> Array | None:
            d_beta, d_centred = _SLOPES(backend.totals, mask, x, dy, mean)
            if not self.config.lock_gamma_beta:
                backend.perform(xp.multiply, d_centred, precision, params["gamma"].gradient)
                backend.assign(params["beta"].gradient, d_beta)
            backend.perform(self._move_statistics, backend, params, mean, variance)
            if not self.site.needs_input_gradient:
                return None
            # Each place has a share in the batch's own statistics, and none in the running ones.
            offset, tilt = derive(lambda: xp.stack([d_beta, d_centred * precision * precision]) * (is_own / count))
            return _INPUT_SLOPE(backend.apply, mask, x, dy, mean, scale, offset, tilt)[0]

        return Pass(_NORMALIZED(backend.apply, mask, x, mean, scale, beta)[0], mask, backward)

    def _scale_and_shift(self, backend: Backend, params: Params) -> tuple[Array, Array]:
        config = self.config
        if not config.lock_gamma_beta:
            return params["gamma"].value, params["beta"].value
        # DL4J applies neither unless both differ from their defaults, and its trained weights rely on that.
        gamma, beta = (config.gamma, config.beta) if config.gamma != 1 and config.beta != 0 else (1, 0)
        return backend.xp.full(config.n_out, gamma, backend.dtype), backend.xp.full(config.n_out, beta, backend.dtype)

    def _running_variance(self, params: Params) -> Array:
        return 100 ** params["log10stdev"].value if self.config.use_log_std else params["var"].value

    def _move_statistics(self, backend: Backend, params: Params, mean: Array, variance: Array) -> None:
        rate, running = 1 - self.config.decay, self._running_variance(params)
        params["mean"].gradient[...] = rate * (params["mean"].value - mean)
        if self.config.use_log_std:
            moved = backend.xp.maximum(self.config.decay * running + rate * variance, _LEAST_VARIANCE)
            params["log10stdev"].gradient[...] = backend.xp.log10(running / moved) / 2
        else:
            params["var"].gradient[...] = rate * (running - variance)


@implements(schema.LocalResponseNormalization)
class LocalResponseNormalization(Layer[schema.LocalResponseNormalization]):
    """The gradient is DL4J's, which takes a channel's own divisor for its neighbours' and so errs by alpha squared."""

    def __init__(self, config: schema.LocalResponseNormalization, site: Site) -> None:
        super().__init__(config, site)

        def damped(x: Expr, squares: Expr) -> Expr:
            return x * power(config.k + config.alpha * squares, -config.beta)

        def slope(x: Expr, squares: Expr, dy: Expr, pull: Expr) -> Expr:
            return damped(dy, squares) - 2 * config.alpha * config.beta * x * pull / (config.k + config.alpha * squares)

        self._damped, self._slope = Formula(damped, *[Level.ELEMENT] * 2), Formula(slope, *[Level.ELEMENT] * 4)

    def can_replay(self, training: bool) -> bool:
        return True

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, channels = run.backend, run.backend.xp.arange(x.shape[-1])
        neighbours = backend.asarray(abs(channels[:, None] - channels) <= int(self.config.n) // 2)

        def nearby_products(a: Array, b: Array) -> Array:
            return backend.matmul(as_rows(backend.apply(_PRODUCT.forward, a, b)[0]), neighbours).reshape(x.shape)

        squares = nearby_products(x, x)
        (y,) = backend.apply(self._damped.forward, x, squares)
        return Pass(y, mask, lambda dy: backend.apply(self._slope.forward, x, squares, dy, nearby_products(y, dy))[0])
