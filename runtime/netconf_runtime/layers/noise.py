"""Noise in training, as wrappers around any layer: on its input, and on its weights."""

import functools
import operator
from abc import abstractmethod
from typing import Any

from netconf import noise as kind
from netconf.distributions import OrthogonalDistribution
from netconf.layers import RnnOutputLayer
from netconf.layers.params import ParamSpec
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array
from netconf_runtime.formulas.expression import Expr, Level, sqrt, where
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.draws import NORMAL, sample, uniform
from netconf_runtime.layers.layout import outer_axes
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.random import memory_positions, parameter_positions

_ADDED, _MULTIPLIED = (Formula(function, Level.ELEMENT, Level.ELEMENT) for function in (operator.add, operator.mul))
_KEPT = Formula(lambda weight, draw, kept: where(draw < kept, weight, 0), Level.ELEMENT, Level.ELEMENT, Level.SCALAR)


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


def _setting(noise: kind.InputNoise | kind.DropConnect, run: Run) -> list[float]:
    return [noise.value_at(run.iteration, run.epoch)]


class Noisy(Layer[Any]):
    def __init__(self, config: Any, site: Site, inner: Layer[Any]) -> None:
        super().__init__(config, site)
        self.inner = inner
        self.output_order = inner.output_order

    def can_replay(self, training: bool) -> bool:
        return self.inner.can_replay(training)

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

    def noisy(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        draws, scalars = self._draw(x.shape, run), run.numbers(functools.partial(_setting, self._noise))
        (noisy,) = run.backend.apply(self._formula.forward, x, draws, scalars=scalars)
        inner = self.inner.forward(noisy, mask, params, state, run)

        def backward(dy: Array) -> Array | None:
            dx = inner.backward(dy)
            return dx if dx is None else run.backend.apply(self._formula.backward, x, draws, dx, scalars=scalars)[0]

        return inner._replace(backward=backward)

    def _draw(self, shape: tuple[int, ...], run: Run) -> Array:
        if isinstance(self._noise, kind.SpatialDropout):
            return self._draw_by_channel(shape, run)
        positions = self._positions(run.backend, shape, self._axes)
        return (
            uniform(run, positions) if isinstance(self._noise, kind.KeepingDropout) else sample(run, NORMAL, positions)
        )

    def _draw_by_channel(self, shape: tuple[int, ...], run: Run) -> Array:
        backend = run.backend
        batch_axis = 1 if isinstance(self.site.input_types[0], Recurrent) else 0
        channels = tuple(length if axis in (batch_axis, len(shape) - 1) else 1 for axis, length in enumerate(shape))
        draws = backend.empty(shape)
        backend.assign(draws, uniform(run, self._positions(backend, channels, range(len(shape)))))
        return draws


class NoisyWeights(Noisy):
    def __init__(self, config: Any, site: Site, inner: Layer[Any]) -> None:
        super().__init__(config, site, inner)
        self._noise: kind.DropConnect | kind.WeightNoise = config.weight_noise
        biases = self._noise.apply_to_biases if isinstance(self._noise, kind.DropConnect) else self._noise.apply_to_bias
        self._specs = [spec for spec in config.params() if spec.role == "weight" or (biases and spec.role == "bias")]
        self._formula = (
            _KEPT if isinstance(self._noise, kind.DropConnect) else _ADDED if self._noise.additive else _MULTIPLIED
        )
        self._is_orthogonal = isinstance(getattr(self._noise, "distribution", None), OrthogonalDistribution)
        self._positions = functools.cache(lambda size: memory_positions(site.backend, (size,), (0,)))

    def can_replay(self, training: bool) -> bool:
        """An orthogonal matrix takes a singular value decomposition, for which a GPU waits for the host."""
        return not (training and self._is_orthogonal) and super().can_replay(training)

    def noisy(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, noise, noisy, tape = run.backend, self._noise, dict(params), []
        scalars = run.numbers(functools.partial(_setting, noise)) if isinstance(noise, kind.DropConnect) else ()
        for spec in self._specs:
            value, gradient = (array.ravel(spec.order) for array in params[spec.name])  # views
            draws = self._draw(spec, run)
            (changed,) = backend.apply(self._formula.forward, value, draws, scalars=scalars)
            noisy[spec.name] = Parameter(changed.reshape(spec.shape, order=spec.order), params[spec.name].gradient)
            tape.append((value, draws, gradient))
        inner = self.inner.forward(x, mask, noisy, state, run)

        def backward(dy: Array) -> Any:
            dx = inner.backward(dy)
            if self._formula is not _ADDED:
                for value, draws, gradient in tape:
                    backend.map(self._formula.backward, [value, draws, gradient], [gradient], scalars)
            return dx

        return inner._replace(backward=backward)

    def _draw(self, spec: ParamSpec, run: Run) -> Array:
        """A value for each weight, in the order of memory."""
        if isinstance(self._noise, kind.DropConnect):
            return uniform(run, self._positions(spec.size))
        positions = parameter_positions(run.backend, spec) if self._is_orthogonal else self._positions(spec.size)
        return sample(run, self._noise.distribution, positions).ravel(spec.order)
