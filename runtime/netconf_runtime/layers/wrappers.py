"""Layers that wrap another layer."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from netconf import layers as schema
from netconf.diagnostics import error
from netconf.shapes import Recurrent
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import added
from netconf_runtime.layers.registry import build_layer, implements

_JOINS = {
    mode: Formula(function, Level.ELEMENT, Level.ELEMENT, differentiated=2)
    for mode, function in {"ADD": operator.add, "MUL": operator.mul, "AVERAGE": lambda a, b: (a + b) / 2}.items()
}


def wrapped(config: schema.Layer, site: Site) -> Layer[Any]:
    """An inner layer that receives the wrapper's own input."""
    return build_layer(config, replace(site, output_type=config.output_type(site.input_types[0])))


def refuse_streaming(site: Site, run: Run, reason: str) -> None:
    if run.streaming:
        raise error(
            "N406",
            f"{site.label} {reason}, so each output depends on steps that have not come yet",
            help="give the whole sequence to `output` or `predict`",
        )


def last_steps(backend: Backend, mask: Array) -> Array:
    """For each example, the last step that is not masked."""
    from_end: Array = (mask[::-1, :, 0] != 0).argmax(axis=0)
    return len(mask) - 1 - from_end


def last_step(backend: Backend, x: Array, mask: Mask) -> tuple[Array, Callable[[Array], Array]]:
    """Each sequence's last step that is not masked, and the backward pass."""
    index = -1 if mask is None else (backend.derive(last_steps, backend, mask), backend.xp.arange(x.shape[1]))

    def backward(dy: Array) -> Array:
        dx = backend.zeros(x.shape)
        backend.perform(operator.setitem, dx, index, dy)
        return dx

    return x[-1] if mask is None else backend.derive(operator.getitem, x, index), backward


@implements(schema.LastTimeStep)
class LastTimeStep(Layer[schema.LastTimeStep]):
    output_order = "F"

    def __init__(self, config: schema.LastTimeStep, site: Site) -> None:
        super().__init__(config, site)
        self._inner = wrapped(config.underlying, replace(site, ends_at_last_step=True))

    def can_replay(self, training: bool) -> bool:
        return self._inner.can_replay(training)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        inner = self._inner.forward(x, mask, params, state, run)
        y, spread = last_step(run.backend, inner.y, inner.mask)
        return Pass(y, None, lambda dy: inner.backward(spread(dy)), inner.state, inner.loss)


@implements(schema.Bidirectional)
class Bidirectional(Layer[schema.Bidirectional]):
    """Padding leaves a state as it is, so the backward direction may simply run over the whole reversed array."""

    output_order = "F"

    def __init__(self, config: schema.Bidirectional, site: Site) -> None:
        super().__init__(config, site)
        self._forward, self._backward = wrapped(config.fwd, site), wrapped(config.bwd, site)

    def can_replay(self, training: bool) -> bool:
        return self._forward.can_replay(training) and self._backward.can_replay(training)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        refuse_streaming(self.site, run, "is bidirectional")
        backend = run.backend
        ahead, behind = (self.config.direction(params, prefix) for prefix in "fb")
        order = slice(None, None, -1 if isinstance(self.site.output_type, Recurrent) else 1)
        there = self._forward.forward(x, mask, ahead, state, run)
        reversed_mask = None if mask is None else backend.contiguous(mask[::-1])
        back = self._backward.forward(backend.contiguous(x[::-1]), reversed_mask, behind, None, run)
        y, split = self._join(backend, there.y, back.y[order])

        def backward(dy: Array) -> Array | None:
            d_there, d_back = split(dy)
            dx = there.backward(backend.contiguous(d_there))
            reversed_dx = back.backward(backend.contiguous(d_back[order]))
            return None if dx is None else added(backend, dx, reversed_dx[::-1])

        return Pass(y, there.mask, backward, there.state)

    def _join(self, backend: Backend, a: Array, b: Array) -> tuple[Array, Callable[[Array], list[Array]]]:
        if self.config.mode == "CONCAT":
            width = a.shape[-1]
            y = backend.empty((*a.shape[:-1], 2 * width))
            backend.assign(y[..., :width], a)
            backend.assign(y[..., width:], b)
            return y, lambda dy: [dy[..., :width], dy[..., width:]]
        formula, b = _JOINS[self.config.mode], backend.contiguous(b)
        return backend.apply(formula.forward, a, b)[0], lambda dy: backend.apply(formula.backward, a, b, dy)


@implements(schema.GravesBidirectionalLSTM)
class GravesBidirectional(Bidirectional):
    """The forerunner of Bidirectional, which names its parameters by a suffix and takes no noise."""

    def __init__(self, config: schema.GravesBidirectionalLSTM, site: Site) -> None:
        super().__init__(config.as_bidirectional(), site)

    def can_replay(self, training: bool) -> bool:
        return super().can_replay(training)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        return super().forward(x, mask, schema.GravesBidirectionalLSTM.prefixed(params), state, run)


@implements(schema.TimeDistributed)
class TimeDistributed(Layer[schema.TimeDistributed]):
    def __init__(self, config: schema.TimeDistributed, site: Site) -> None:
        super().__init__(config, site)
        step = config.inner_input(site.input_types[0])
        self._inner = wrapped(config.underlying, replace(site, input_types=(step,), input_order="C"))

    def can_replay(self, training: bool) -> bool:
        return self._inner.can_replay(training)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        inner = self._inner.forward(as_rows(x), None if mask is None else as_rows(mask), params, state, run)

        def backward(dy: Array | None) -> Array | None:
            dx = inner.backward(dy if dy is None else as_rows(dy))
            return dx if dx is None else dx.reshape(x.shape)

        return inner._replace(y=inner.y.reshape(*x.shape[:-1], -1), mask=mask, backward=backward)
