"""Noise in training, as wrappers around any layer: on its input, and on its weights."""

import functools
from abc import abstractmethod
from typing import Any

from netconf import noise as kind
from netconf.layers import RnnOutputLayer
from netconf.layers.params import ParamSpec
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.formulas.expression import Expr, Level, sqrt, where
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.layout import outer_axes
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.random import memory_positions, parameter_positions


def _with_noise(noise: kind.InputNoise, x: Expr, draw: Expr, setting: Expr) -> Expr:
    match noise:
        case kind.AlphaDropout(alpha=alpha, lambda_=scale):
            floor, kept = -alpha * scale, setting
            return (where(draw < kept, x, floor) - (1 - kept) * floor) / sqrt(kept + floor**2 * kept * (1 - kept))
        case kind.KeepingDropout():
            return where(draw < setting, x / setting, 0)
        case kind.GaussianDropout():
            return x * (1 + draw * sqrt(setting / (1 - setting)))
    return x + draw * setting


def _uniform(positions: Array, run: Run) -> Array:
    return run.backend.uniform(run.numbers(lambda run: run.random.take_key(positions.size)), positions)


class Noisy(Layer[Any]):
    def __init__(self, config: Any, site: Site, inner: Layer[Any]) -> None:
        super().__init__(config, site)
        self.inner = inner
        self.output_order = inner.output_order

    def can_replay(self, training: bool) -> bool:
        return not training and self.inner.can_replay(training)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        return (self.noisy if run.training else self.inner.forward)(x, mask, params, state, run)

    @abstractmethod
    def noisy(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass: ...

    def end_epoch(self, params: Params) -> None:
        self.inner.end_epoch(params)


class NoisyInput(Noisy):
    def __init__(self, config: Any, site: Site, inner: Layer[Any]) -> None:
        super().__init__(config, site, inner)
        self._noise: kind.InputNoise = config.dropout
        self._formula = Formula(functools.partial(_with_noise, self._noise), Level.ELEMENT, Level.ELEMENT, Level.SCALAR)
        self._axes = outer_axes(site.input_types[0])[:: 1 if site.input_order == "C" else -1]
        if isinstance(config, RnnOutputLayer):  # DL4J first makes its steps the rows of a column-major matrix
            self._axes = (2, 0, 1)
        self._positions = functools.lru_cache(maxsize=2)(memory_positions)

    def can_replay(self, training: bool) -> bool:
        return (not training or isinstance(self._noise, kind.KeepingDropout)) and self.inner.can_replay(training)

    def noisy(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        draws, scalars = self._draw(x.shape, run), run.numbers(self._setting)
        (noisy,) = run.backend.apply(self._formula.forward, x, draws, scalars=scalars)
        inner = self.inner.forward(noisy, mask, params, state, run)

        def backward(dy: Array) -> Array | None:
            dx = inner.backward(dy)
            return dx if dx is None else run.backend.apply(self._formula.backward, x, draws, dx, scalars=scalars)[0]

        return inner._replace(backward=backward)

    def _setting(self, run: Run) -> list[float]:
        return [self._noise.value_at(run.iteration, run.epoch)]

    def _draw(self, shape: tuple[int, ...], run: Run) -> Array:
        backend = run.backend
        if isinstance(self._noise, kind.SpatialDropout):
            return self._draw_by_channel(shape, run)
        positions = self._positions(backend, shape, self._axes)
        if isinstance(self._noise, kind.KeepingDropout):
            return _uniform(positions, run)
        return run.random.normal(backend, positions)

    def _draw_by_channel(self, shape: tuple[int, ...], run: Run) -> Array:
        backend = run.backend
        batch_axis = 1 if isinstance(self.site.input_types[0], Recurrent) else 0
        channels = tuple(length if axis in (batch_axis, len(shape) - 1) else 1 for axis, length in enumerate(shape))
        draws = backend.empty(shape)
        backend.assign(draws, _uniform(self._positions(backend, channels, range(len(shape))), run))
        return draws


class NoisyWeights(Noisy):
    def __init__(self, config: Any, site: Site, inner: Layer[Any]) -> None:
        super().__init__(config, site, inner)
        self._noise: kind.DropConnect | kind.WeightNoise = config.weight_noise
        biases = self._noise.apply_to_biases if isinstance(self._noise, kind.DropConnect) else self._noise.apply_to_bias
        self._specs = [spec for spec in config.params() if spec.role == "weight" or (biases and spec.role == "bias")]

    def noisy(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        is_added = isinstance(self._noise, kind.WeightNoise) and self._noise.additive
        draws = {spec.name: self._draw(spec, run) for spec in self._specs}
        noisy = dict(params)
        for name, draw in draws.items():
            value, gradient = params[name]
            noisy[name] = Parameter(value + draw if is_added else value * draw, gradient)
        inner = self.inner.forward(x, mask, noisy, state, run)

        def backward(dy: Array) -> Any:
            dx = inner.backward(dy)
            if not is_added:
                for name, draw in draws.items():
                    params[name].gradient[...] *= draw
            return dx

        return inner._replace(backward=backward)

    def _draw(self, spec: ParamSpec, run: Run) -> Array:
        backend = run.backend
        positions = parameter_positions(backend, spec)
        if isinstance(self._noise, kind.WeightNoise):
            return run.random.sample(backend, self._noise.distribution, positions)
        return backend.asarray(run.random.uniform(backend, positions) < self._noise.value_at(run.iteration, run.epoch))
