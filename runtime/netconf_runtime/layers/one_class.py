"""The one-class output layer, which learns without labels to score usual examples above a threshold, r."""

from collections import deque

from netconf import layers as schema
from netconf_runtime.backend import Array
from netconf_runtime.formulas.expression import Level, maximum
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.parameters import Parameter, Params
from netconf_runtime.layers.pieces import Activator, affine, without_padding
from netconf_runtime.layers.registry import implements

_SHORTFALL = Formula(lambda y, r, share: share * maximum(r - y, 0), *[Level.ELEMENT] * 3)


@implements(schema.OCNNOutputLayer)
class OneClass(Layer[schema.OCNNOutputLayer]):
    """The loss of a whole batch is (|w|² + |v|²) / 2 + mean(max(r - y, 0)) / nu - r."""

    def __init__(self, config: schema.OCNNOutputLayer, site: Site) -> None:
        super().__init__(config, site)
        self._activate = Activator(config.activation)
        self._recent: deque[tuple[Array, Array]] = deque()

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, (w, v, r) = run.backend, (params[name] for name in "wvr")
        z, to_input = affine(backend, x, v, None, self.site.needs_input_gradient)
        hidden, to_z = self._activate(backend, z)
        y, to_hidden = affine(backend, hidden, Parameter(w.value.T, w.gradient.T), None, needs_input_gradient=True)
        counted = without_padding(backend, backend.xp.ones_like(y), mask)
        shares = counted / (self.config.nu * backend.xp.maximum(counted.sum(), 1))
        (shortfalls,) = backend.apply(_SHORTFALL.forward, y, r.value, shares)
        if run.updating:
            self._remember(y, counted)

        def backward(dy: Array | None) -> Array | None:
            (slopes,) = backend.apply(_SHORTFALL.backward, y, r.value, shares, counted)
            r.gradient[...] = -slopes.sum() - 1
            d_hidden = to_hidden(slopes if dy is None else slopes + dy)
            assert d_hidden is not None
            dx = to_input(to_z(d_hidden))
            for weights in (w, v):
                weights.gradient[...] += weights.value
            return dx

        sizes = (w.value * w.value).sum() + (v.value * v.value).sum()
        return Pass(y, mask, backward, loss=sizes / 2 + shortfalls.sum() - r.value)

    def _remember(self, scores: Array, counted: Array) -> None:
        self._recent.append((scores, counted))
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
