"""The one-class output layer, which learns without labels to score usual examples above a threshold, r."""

from collections import deque
from typing import cast

from netconf import layers as schema
from netconf_runtime.backend import Array
from netconf_runtime.formulas.expression import Level, maximum
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.pieces import Activator, added, affine, without_padding
from netconf_runtime.layers.registry import implements

_SHORTFALL = Formula(lambda y, r, share: share * maximum(r - y, 0), *[Level.ELEMENT] * 3)


@implements(schema.OCNNOutputLayer)
class OneClass(Layer[schema.OCNNOutputLayer]):
    """The loss of a whole batch is (|w|² + |v|²) / 2 + mean(max(r - y, 0)) / nu - r."""

    def __init__(self, config: schema.OCNNOutputLayer, site: Site) -> None:
        super().__init__(config, site)
        self._activate = Activator(config.activation)
        self._recent: deque[tuple[Array, Array]] = deque()

    def can_replay(self, training: bool) -> bool:
        """A GPU that replays runs ahead of its checks, so the scores of steps after a halt would be remembered."""
        return not (training and self.site.backend.is_asynchronous)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, xp, (w, v, r) = run.backend, run.backend.xp, (params[name] for name in "wvr")
        z, to_input = affine(backend, x, v, None, self.site.needs_input_gradient)
        hidden, to_z = self._activate(backend, z)
        y, to_hidden = affine(backend, hidden, Parameter(w.value.T, w.gradient.T), None, needs_input_gradient=True)
        if not (run.scoring or run.training):
            return Pass(y, mask, lambda dy: to_input(to_z(cast(Array, to_hidden(dy)))))
        counted = without_padding(backend, xp.ones_like(y), mask)
        shares = backend.derive(lambda: counted / (self.config.nu * xp.maximum(counted.sum(), 1)))
        (shortfalls,) = backend.apply(_SHORTFALL.forward, y, r.value, shares)
        if run.updating:
            backend.perform(self._remember, y, counted)

        def backward(dy: Array | None) -> Array | None:
            (slopes,) = backend.apply(_SHORTFALL.backward, y, r.value, shares, counted)
            backend.assign(r.gradient, backend.derive(lambda: -slopes.sum(keepdims=True) - 1).reshape(r.value.shape))
            dx = to_input(to_z(cast(Array, to_hidden(slopes if dy is None else added(backend, slopes, dy)))))
            for weights in (w, v):
                added(backend, weights.gradient.T, weights.value.T, out=weights.gradient.T)
            return dx

        def loss() -> Array:
            sizes = (w.value * w.value).sum() + (v.value * v.value).sum()
            return backend.asarray(sizes / 2 + shortfalls.sum() - r.value)

        return Pass(y, mask, backward, loss=backend.derive(loss))

    def _remember(self, scores: Array, counted: Array) -> None:
        self._recent.append((scores.copy(), counted.copy()))
        if (len(self._recent) - 1) * len(scores) > self.config.window_size:
            self._recent.popleft()

    def end_epoch(self, params: Params) -> None:
        """Set the threshold so that a share `nu` of the latest scores lies below it."""
        xp = self.site.backend.xp
        if self._recent:
            scores, counted = map(xp.concatenate, zip(*self._recent, strict=True))
            latest = scores[(counted != 0) & xp.isfinite(scores)][-self.config.window_size :]
            if latest.size:
                params["r"].value[...] = xp.quantile(latest, min(self.config.nu, 1))
            self._recent.clear()
