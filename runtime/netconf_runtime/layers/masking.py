"""Layers that apply a mask, or make one."""

import functools

from netconf import layers as schema
from netconf_runtime.backend import Array
from netconf_runtime.formulas.expression import Expr, Level, is_zero, row_sum, where
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.wrappers import wrapped


def is_data(x: Expr, marker: Expr | float) -> Expr:
    """0 for a row in which every value is the marker, and else 1."""
    return where(is_zero(row_sum(where(is_zero(x - marker), 0, 1))), 0, 1)


_IS_DATA = Formula(is_data, Level.ELEMENT, Level.SCALAR)


@implements(schema.MaskLayer)
class Masking(Layer[schema.MaskLayer], replayable=True):
    def __init__(self, config: schema.MaskLayer, site: Site) -> None:
        super().__init__(config, site)
        self.output_order = site.input_order

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        clear = functools.partial(without_padding, run.backend, mask=mask)
        return Pass(clear(x), mask, clear)


@implements(schema.MaskZeroLayer)
class MaskZero(Layer[schema.MaskZeroLayer]):
    """As in DL4J, the mask that it makes serves this layer and the wrappers around it, but no later layer."""

    def __init__(self, config: schema.MaskZeroLayer, site: Site) -> None:
        super().__init__(config, site)
        self._inner = wrapped(config.underlying, site)
        self.output_order = self._inner.output_order

    def can_replay(self, training: bool) -> bool:
        return self._inner.can_replay(training)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        (present,) = run.backend.apply(_IS_DATA.forward, x, scalars=[self.config.masking_value])
        inner = self._inner.forward(x, without_padding(run.backend, present, mask), params, state, run)
        keeps_steps = inner.mask is not None and inner.mask.shape == present.shape
        return inner._replace(mask=mask) if keeps_steps and not self.site.ends_at_last_step else inner
