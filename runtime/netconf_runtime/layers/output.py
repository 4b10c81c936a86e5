"""Layers with a loss. Given a target they score; otherwise they are ordinary layers."""

from collections.abc import Callable

from netconf import layers as schema
from netconf.layers.output import BaseLossLayer, BaseOutputLayer
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State, Target
from netconf_runtime.layers.objectives import objective
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import Activator, added, affine, unchanged, without_padding
from netconf_runtime.layers.registry import implements
from netconf_runtime.layers.targets import aligned, target_of
from netconf_runtime.layers.wrappers import last_step


class Head:
    """The activation and the loss that end an output layer."""

    def __init__(self, config: BaseOutputLayer | BaseLossLayer, site: Site) -> None:
        self._site = site
        self._loss = config.loss
        self._activate = Activator(config.activation)
        self._objective = objective(config.loss, config.activation, site.backend)

    def __call__(self, z: Array, mask: Mask, to_input: Callable[[Array], Array | None], run: Run) -> Pass:
        backend, target = run.backend, target_of(self._site, run)
        if target is None:
            y, to_z = self._output(backend, z, mask)
            return Pass(y, mask, lambda dy: to_input(to_z(dy)))
        loss, dz = self._score(backend, z, mask, target)
        if not self._site.is_read:
            return Pass(z, mask, lambda _: to_input(dz), loss=loss)
        y, to_z = self._output(backend, z, mask)
        return Pass(y, mask, lambda dy: to_input(dz if dy is None else added(backend, dz, to_z(dy))), loss=loss)

    def _score(self, backend: Backend, z: Array, mask: Mask, target: Target) -> tuple[Array, Array]:
        """The loss, and its gradient for `z`."""
        if target.labels.ndim == 2 < z.ndim:
            last, spread = last_step(backend, z, mask)
            loss, dz = self._score(backend, last, None if mask is None else last_step(backend, mask, mask)[0], target)
            return loss, spread(dz)
        loss, dz = self._objective(backend, as_rows(z), *aligned(target, z, mask, self._loss, self._site))
        return loss, dz.reshape(z.shape)

    def _output(self, backend: Backend, z: Array, mask: Mask) -> tuple[Array, Callable[[Array], Array]]:
        y, to_z = self._activate(backend, z)
        return without_padding(backend, y, mask), lambda dy: to_z(without_padding(backend, dy, mask))


@implements(schema.OutputLayer, schema.RnnOutputLayer)
class DenseOutput(Layer[BaseOutputLayer], replayable=True):
    def __init__(self, config: BaseOutputLayer, site: Site) -> None:
        super().__init__(config, site)
        self._head = Head(config, site)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        z, to_input = affine(run.backend, x, params["W"], params.get("b"), self.site.needs_input_gradient)
        return self._head(z, mask, to_input, run)


@implements(schema.LossLayer, schema.RnnLossLayer)
class LossOnly(Layer[BaseLossLayer], replayable=True):
    def __init__(self, config: BaseLossLayer, site: Site) -> None:
        super().__init__(config, site)
        self._head = Head(config, site)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        return self._head(x, mask, unchanged, run)
