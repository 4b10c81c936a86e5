"""Layers that carry a state along a sequence: each arranges its parameters for the shared time loop."""

import functools

from netconf import layers as schema
from netconf.layers.recurrent import BaseLSTM
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.formulas import cells
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.pieces import added, affine
from netconf_runtime.layers.recurrence import Recurrence
from netconf_runtime.layers.registry import implements


def _columns(parameter: Parameter, index: int | slice) -> Parameter:
    return Parameter(parameter.value[..., index], parameter.gradient[..., index])


def _each_step_twice(backend: Backend, x: Array) -> Array:
    return backend.contiguous(backend.xp.broadcast_to(x[:, None], (len(x), 2, *x.shape[1:]))).reshape(-1, *x.shape[1:])


@implements(schema.LSTM, schema.GravesLSTM)
class LSTM(Layer[BaseLSTM], replayable=True):
    output_order = "F"

    def __init__(self, config: BaseLSTM, site: Site) -> None:
        super().__init__(config, site)
        self._recur = Recurrence(functools.partial(cells.lstm, config), blocks=4, states=2)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        z, to_input = affine(run.backend, x, params["W"], params["b"], self.site.needs_input_gradient)
        weights, peepholes, gates = params["RW"], [], z.shape[-1]
        if self.config.peepholes:
            weights, peepholes = _columns(weights, slice(gates)), [_columns(weights, gates + i) for i in range(3)]
        return self._recur(z, mask, weights, peepholes, state, to_input, run)


@implements(schema.SimpleRnn)
class SimpleRnn(Layer[schema.SimpleRnn], replayable=True):
    output_order = "F"

    def __init__(self, config: schema.SimpleRnn, site: Site) -> None:
        super().__init__(config, site)
        self._recur = Recurrence(functools.partial(cells.simple, config), blocks=2 if config.has_layer_norm else 1)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, units = run.backend, self.config.n_out
        if not self.config.has_layer_norm:
            z, to_input = affine(backend, x, params["W"], params["b"], self.site.needs_input_gradient)
            return self._recur(z, mask, params["RW"], [], state, to_input, run)
        # The two products are standardized apart, so each has a block of its own.
        z = backend.zeros((*x.shape[:-1], 2 * units))
        fresh, to_input = affine(backend, x, params["W"], None, self.site.needs_input_gradient)
        backend.assign(z[..., units:], fresh)
        vectors = [_columns(params["g"], slice(units)), _columns(params["g"], slice(units, None)), params["b"]]
        return self._recur(z, mask, params["RW"], vectors, state, lambda dz: to_input(dz[..., units:]), run)


@implements(schema.GRU)
class GRU(Layer[schema.GRU], replayable=True):
    output_order = "F"

    def __init__(self, config: schema.GRU, site: Site) -> None:
        super().__init__(config, site)
        self._recur = Recurrence(functools.partial(cells.gru, config), blocks=4)
        self._recur_by_halves = Recurrence(functools.partial(cells.gru_half_step, config), blocks=3, states=4)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        return (self._resetting_after if self.config.reset_after else self._resetting_before)(
            x, mask, params, state, run
        )

    def _resetting_before(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        """Each step is run twice, and the second time gives its output."""
        backend = run.backend
        fresh, to_input = affine(backend, x, params["W"], params["b"], self.site.needs_input_gradient)
        z, doubled = _each_step_twice(backend, fresh), None if mask is None else _each_step_twice(backend, mask)

        def from_halves(dz: Array) -> Array | None:
            pairs = dz.reshape(len(x), 2, -1)
            return to_input(added(backend, pairs[:, 0], pairs[:, 1]).reshape(fresh.shape))

        y, _, backward, last, *_ = self._recur_by_halves(z, doubled, params["RW"], [], state, from_halves, run)

        def from_output(dy: Array) -> Array | None:
            spread = backend.zeros(y.shape)
            backend.assign(spread[1::2], dy)
            dx: Array | None = backward(spread)
            return dx

        return Pass(backend.contiguous(y[1::2]), mask, from_output, last)

    def _resetting_after(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        """The reset gate scales only the recurrent share of the candidate, so the input's gets a fourth block."""
        backend, units = run.backend, self.config.n_out
        gates, recurrent = 2 * units, 3 * units
        fresh, to_input = affine(backend, x, params["W"], params["b"], self.site.needs_input_gradient)
        z = backend.empty((*x.shape[:-1], 4 * units))
        added(backend, as_rows(fresh)[:, :gates], params["rb"].value[:gates], as_rows(z)[:, :gates])
        backend.assign(z[..., gates:recurrent], params["rb"].value[gates:])
        backend.assign(z[..., recurrent:], fresh[..., gates:])

        def backward(dz: Array) -> Array | None:
            backend.sum_rows(as_rows(dz)[:, :recurrent], params["rb"].gradient)
            backend.assign(dz[..., gates:recurrent], dz[..., recurrent:])
            return to_input(dz[..., :recurrent])

        return self._recur(z, mask, params["RW"], [], state, backward, run)
