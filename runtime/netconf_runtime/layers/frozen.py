"""Layers that are not trained. They run as in inference: without noise, and on stored statistics."""

from dataclasses import replace

from netconf import layers as schema
from netconf.layers import Wrapper
from netconf_runtime.backend import Array
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.wrappers import wrapped


@implements(schema.FrozenLayer, schema.FrozenLayerWithBackprop)
class Frozen(Layer[Wrapper]):
    def __init__(self, config: Wrapper, site: Site) -> None:
        super().__init__(config, site)
        self.inner = wrapped(config.inner, site)
        self.output_order = self.inner.output_order

    def can_replay(self, training: bool) -> bool:
        return self.inner.can_replay(training)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        inner = self.inner.forward(x, mask, params, state, replace(run, training=False))
        return inner._replace(backward=lambda dy: None) if isinstance(self.config, schema.FrozenLayer) else inner
