"""Batch normalization and local response normalization."""

import functools
import math
import operator
from collections.abc import Callable

from netconf import layers as schema
from netconf.activations import Activation, Identity, ReLU
from netconf_runtime.backend import Array, Backend, Epilogue, Pointwise, as_rows
from netconf_runtime.backend.epilogue import fused
from netconf_runtime.formulas.activations import activate
from netconf_runtime.formulas.derivatives import gradients
from netconf_runtime.formulas.expression import Expr, Level, exp, is_zero, log, maximum, sqrt, where
from netconf_runtime.formulas.powers import power
from netconf_runtime.formulas.program import Formula, Program, Recorder
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.registry import implements


class _ByChannel:
    """A function of an array and then of others or of vectors, whose results are zero at masked places."""

    def __init__(self, function: Callable[..., list[Expr]]) -> None:
        self.plain, self._masked = _record(function, is_masked=False), _record(function, is_masked=True)

    def __call__(self, run: Callable[..., list[Array]], mask: Mask, *arrays: Array) -> list[Array]:
        return run(self.plain, *arrays) if mask is None else run(self._masked, *arrays, mask)


def _record(function: Callable[..., list[Expr]], is_masked: bool) -> Program:
    recorder = Recorder()
    results = function(*recorder.arrays(function.__code__.co_argcount))
    if is_masked:
        mask = recorder.array(Level.ROW)
        results = [where(is_zero(mask), 0, result) for result in results]
    return recorder.program(results)


_LEAST_VARIANCE = 1e-30  # that of a constant channel would otherwise decay to zero, which has no logarithm
_LOG_100 = math.log(100)  # the logarithm of a variance is this many times the log10 of the deviation
_MEAN = Formula(operator.truediv, Level.ELEMENT, Level.ROW)
_PRODUCT = Formula(operator.mul, Level.ELEMENT, Level.ELEMENT)
_VALUES = _ByChannel(lambda x: [x])
_SQUARES = _ByChannel(lambda x, mean: [(x - mean) * (x - mean)])


class _Passes:
    """The passes over the whole batch, for a normalization that an activation follows. Gradients are of its result."""

    def __init__(self, activation: Activation) -> None:
        def normalized(x: Expr, mean: Expr, scale: Expr, shift: Expr) -> Expr:
            return (x - mean) * scale + shift

        def slope(x: Expr, dy: Expr, *vectors: Expr) -> Expr:
            z = normalized(x, *vectors)  # working it out again is quicker than reading it
            return gradients([activate(activation, z)], [dy], [z])[0]

        def sums(x: Expr, dy: Expr, mean: Expr, scale: Expr, shift: Expr) -> list[Expr]:
            return [dz := slope(x, dy, mean, scale, shift), dz * (x - mean)]

        def to_input(x: Expr, dy: Expr, mean: Expr, scale: Expr, shift: Expr, offset: Expr, tilt: Expr) -> list[Expr]:
            return [(slope(x, dy, mean, scale, shift) - offset - (x - mean) * tilt) * scale]

        self.forward = _ByChannel(
            lambda x, mean, scale, shift: [activate(activation, normalized(x, mean, scale, shift))]
        )
        self.sums, self.to_input = _ByChannel(sums), _ByChannel(to_input)


_PLAIN, _RECTIFIED = _Passes(Identity()), _Passes(ReLU())


def _places(backend: Backend, mask: Array) -> Array:
    return backend.asarray(backend.xp.maximum((mask != 0).sum(dtype=backend.dtype), 1)).reshape(1)


@implements(schema.BatchNormalization)
class BatchNormalization(Layer[schema.BatchNormalization], replayable=True):
    """The statistics are those of the places that are not masked.

    As in DL4J, the gradient slots of the running statistics hold what the update is to subtract from them.
    """

    _passes = _PLAIN

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, config = run.backend, self.config
        running = params["mean"], params[config.variance_name]
        if mask is None:
            count = backend.xp.full(1, x.size // x.shape[-1], backend.dtype)
        else:
            count = backend.derive(_places, backend, mask)
        mean, spread = (each.value for each in running)
        if run.training:
            (mean,) = backend.apply(_MEAN.forward, *_VALUES(backend.totals, mask, x), count)
            (spread,) = _SQUARES(backend.totals, mask, x, mean)
        gamma, beta = self._scale_and_shift(backend, params)
        scaling = _scaling(run.training, config.use_log_std)
        variance, precision, scale = backend.apply(scaling, spread, gamma.value, count, scalars=[config.eps])
        is_own, vectors = run.training, (mean, scale, beta.value)

        def backward(dy: Array) -> Array | None:
            sums = self._passes.sums(backend.totals, mask, x, dy, *vectors)
            inputs = [*sums, precision, mean, variance, *(each.value for each in running), count]
            offset, slope = backend.empty(mean.shape), backend.empty(mean.shape)
            outputs = [offset, slope, *(each.gradient for each in (gamma, beta, *running))]
            backend.map(_vector_slopes(config.use_log_std), inputs, outputs, [is_own, config.decay, 1 - config.decay])
            if not self.site.needs_input_gradient:
                return None
            return self._passes.to_input(backend.apply, mask, x, dy, *vectors, offset, slope)[0]

        if run.epilogue:
            program, operands = fused((Pointwise(_PLAIN.forward.plain, vectors), *run.epilogue))
            return Pass(backend.apply(program, x, *operands)[0], None, backward)
        return Pass(self._passes.forward(backend.apply, mask, x, *vectors)[0], mask, backward)

    def as_epilogue(self, backend: Backend, params: Params) -> Epilogue:
        config, (gamma, beta) = self.config, self._scale_and_shift(backend, params)
        inputs = params[config.variance_name].value, gamma.value, backend.xp.ones(1, backend.dtype)
        *_, scale = backend.apply(_scaling(False, config.use_log_std), *inputs, scalars=[config.eps])
        return (Pointwise(_PLAIN.forward.plain, (params["mean"].value, scale, beta.value)),)

    def _scale_and_shift(self, backend: Backend, params: Params) -> tuple[Parameter, ...]:
        if (locked := self.config.locked_gamma_beta) is None:
            return params["gamma"], params["beta"]
        return tuple(Parameter(*backend.xp.full((2, self.config.n_out), value, backend.dtype)) for value in locked)


class RectifiedBatchNormalization(BatchNormalization):
    """Does the work of a ReLU that follows it too, forward and backward."""

    _passes = _RECTIFIED


def _variance(stored: Expr, is_logarithm: bool) -> Expr:
    return exp(stored * _LOG_100) if is_logarithm else stored


@functools.cache
def _scaling(training: bool, is_logarithm: bool) -> Program:
    """Gives the variance, the precision and the scale, from the batch's sum of squares or the running statistic."""
    recorder = Recorder()
    (spread, gamma), count, epsilon = recorder.arrays(2), recorder.array(Level.ROW), recorder.scalar()
    variance = spread / count if training else _variance(spread, is_logarithm)
    precision = 1 / sqrt(variance + epsilon)
    return recorder.program([variance, precision, gamma * precision])


@functools.cache
def _vector_slopes(is_logarithm: bool) -> Program:
    """Gives the two vectors that the input's gradient needs, and the gradients of the four parameters."""
    recorder = Recorder()
    d_beta, d_centred, precision, mean, variance, running_mean, stored = recorder.arrays(7)
    count, (is_own, decay, rate) = recorder.array(Level.ROW), (recorder.scalar() for _ in range(3))
    # Each place has a share in the batch's own statistics, and none in the running ones.
    share, d_gamma, running = is_own / count, d_centred * precision, _variance(stored, is_logarithm)
    if is_logarithm:
        d_stored = log(running / maximum(decay * running + rate * variance, _LEAST_VARIANCE)) / _LOG_100
    else:
        d_stored = rate * (running - variance)
    slopes = d_gamma, d_beta, rate * (running_mean - mean), d_stored
    return recorder.program([d_beta * share, d_gamma * precision * share, *slopes])


@implements(schema.LocalResponseNormalization)
class LocalResponseNormalization(Layer[schema.LocalResponseNormalization], replayable=True):
    """The gradient is DL4J's, which takes a channel's own divisor for its neighbours' and so errs by alpha squared."""

    def __init__(self, config: schema.LocalResponseNormalization, site: Site) -> None:
        super().__init__(config, site)

        def damped(x: Expr, squares: Expr) -> Expr:
            return x * power(config.k + config.alpha * squares, -config.beta)

        def slope(x: Expr, squares: Expr, dy: Expr, pull: Expr) -> Expr:
            return damped(dy, squares) - 2 * config.alpha * config.beta * x * pull / (config.k + config.alpha * squares)

        self._damped, self._slope = Formula(damped, *[Level.ELEMENT] * 2), Formula(slope, *[Level.ELEMENT] * 4)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, channels = run.backend, run.backend.xp.arange(x.shape[-1])
        neighbours = backend.asarray(abs(channels[:, None] - channels) <= self.config.reach)

        def nearby_products(a: Array, b: Array) -> Array:
            return backend.matmul(as_rows(backend.apply(_PRODUCT.forward, a, b)[0]), neighbours).reshape(x.shape)

        squares = nearby_products(x, x)
        (y,) = backend.apply(self._damped.forward, x, squares)
        return Pass(y, mask, lambda dy: backend.apply(self._slope.forward, x, squares, dy, nearby_products(y, dy))[0])
