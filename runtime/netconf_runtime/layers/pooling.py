"""Pooling over windows, or over all of time or space."""

import functools
import math
import operator
from collections import defaultdict
from collections.abc import Callable

from netconf import layers as schema
from netconf.diagnostics import error
from netconf.layers.pooling import BaseSubsampling, PoolingType
from netconf.layers.window import Window
from netconf.plan import Plan
from netconf.shapes import FeedForward
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.formulas.expression import Level, is_zero, where
from netconf_runtime.formulas.powers import power
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.padding import Padder, Padding, masked_pass
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.regions import extent_of, require_whole
from netconf_runtime.layers.registry import implements

Pooled = tuple[Array, Callable[[Array], Array]]

_SHARE = Formula(lambda total, count: where(is_zero(count), 0, total / count), Level.ELEMENT, Level.ROW)
_UNLESS_EMPTY = Formula(lambda y, count: where(is_zero(count), 0, y), Level.ELEMENT, Level.ROW)
_FILLED = Formula(lambda x, mask, fill: where(is_zero(mask), fill, x), Level.ELEMENT, Level.ROW, Level.SCALAR)


class _Pooler:
    """Combines what each window holds. Padding and masked places are left out, and an empty window gives zero."""

    def __init__(self, kind: PoolingType, pnorm: int, counts_padding: bool = False) -> None:
        self._kind = kind
        self._counts_padding = counts_padding
        self._raise = Formula(lambda x: power(abs(x), pnorm))
        self._root = Formula(lambda total: power(total, 1 / pnorm))

    def __call__(self, backend: Backend, x: Array, padding: Padding, has_gaps: bool) -> Pooled:
        match self._kind:
            case "SUM":
                return _sum(backend, x, padding, 1)
            case "PNORM":
                return self._norm(backend, x, padding)
            case "AVG" if self._counts_padding or not has_gaps:
                return _sum(backend, x, padding, 1 / math.prod(padding.windows.kernel))
            case "AVG":
                return _by_count(backend, _SHARE, _sum(backend, x, padding, 1), x, padding)
        pooled = _maximum(backend, x, padding)
        return _by_count(backend, _UNLESS_EMPTY, pooled, x, padding) if has_gaps else pooled

    def _norm(self, backend: Backend, x: Array, padding: Padding) -> Pooled:
        total, to_powers = _sum(backend, backend.apply(self._raise.forward, x)[0], padding, 1)

        def backward(dy: Array) -> Array:
            (d_total,) = backend.apply(self._root.backward, total, dy)
            return backend.apply(self._raise.backward, x, to_powers(d_total))[0]

        return backend.apply(self._root.forward, total)[0], backward


def _sum(backend: Backend, x: Array, padding: Padding, weight: float) -> Pooled:
    sliding, windows = backend.sliding, padding.windows
    weights = backend.xp.full((math.prod(windows.kernel), x.shape[-1]), weight, backend.dtype)
    y = sliding.convolve(windows, padding.place(x, 0), weights)
    return y, lambda dy: padding.unplace(sliding.deconvolve(windows, dy, weights))


def _maximum(backend: Backend, x: Array, padding: Padding) -> Pooled:
    sliding, windows = backend.sliding, padding.windows
    y = sliding.maximum(windows, padding.place(x, -math.inf))
    return y, lambda dy: padding.unplace(sliding.maximum_gradient(windows, padding.place(x, -math.inf), y, dy))


def _by_count(backend: Backend, formula: Formula, pooled: Pooled, x: Array, padding: Padding) -> Pooled:
    """Apply a formula that is linear in the result, and takes the number of real places in each window."""
    y, to_input = pooled
    counts, _ = _sum(backend, backend.xp.ones((*x.shape[:-1], 1), backend.dtype), padding, 1)
    return backend.apply(formula.forward, y, counts)[0], lambda dy: to_input(
        backend.apply(formula.forward, dy, counts)[0]
    )


@implements(schema.Subsampling1DLayer, schema.SubsamplingLayer, schema.Subsampling3DLayer)
@implements(schema.Pooling1D, schema.Pooling2D)
class Subsampling(Layer[BaseSubsampling], replayable=True):
    def __init__(self, config: BaseSubsampling, site: Site) -> None:
        super().__init__(config, site)
        window = config.window
        self._padder = Padder(window)
        never_empty = max(window.dilation) == 1 and all(map(operator.lt, window.padding, window.kernel))
        self._ignores_padding = config.pooling_type == "MAX" and never_empty
        self._pool = _Pooler(config.reduction, getattr(config, "pnorm", 0), config.counts_padding)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        require_whole(x, self.site, run)
        backend, padding = run.backend, self._padder(run.backend, x.shape[:-1], mask)
        is_padded = padding.windows.places != x.shape[:-1] and not self._ignores_padding
        y, to_input = self._pool(backend, x, padding, has_gaps=mask is not None or is_padded)
        return masked_pass(backend, y, padding.mask, to_input)


@implements(schema.GlobalPoolingLayer)
class GlobalPooling(Layer[schema.GlobalPoolingLayer], replayable=True):
    def __init__(self, config: schema.GlobalPoolingLayer, site: Site) -> None:
        super().__init__(config, site)
        _require_whole_extent(config, site)
        self._pool = _Pooler(config.pooling_type, config.pnorm)
        self._padder = functools.lru_cache(maxsize=4)(_whole)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        require_whole(x, self.site, run)
        backend = run.backend
        padding = self._padder(extent_of(x))(backend, x.shape[:-1])
        mask_after = None
        if mask is not None:
            padding = padding._replace(
                place=lambda values, fill: backend.apply(_FILLED.forward, values, mask, scalars=[fill])[0],
                unplace=lambda dx: backend.apply(_FILLED.forward, dx, mask, scalars=[0])[0],
            )
            if x.ndim > 3:  # images may be the steps of sequences, and wholly masked
                mask_after = backend.sliding.maximum(padding.windows, mask)
        y, to_input = self._pool(backend, x, padding, mask is not None)
        if not isinstance(self.site.output_type, FeedForward):
            return Pass(y, mask_after, to_input)
        return Pass(
            as_rows(y), None if mask_after is None else as_rows(mask_after), lambda dy: to_input(dy.reshape(y.shape))
        )


def gradient_densities(plan: Plan) -> dict[str, float]:
    """For each step, the share of its result's gradient that is not zero: max pooling leaves one value in a window."""
    densities: dict[str, float] = defaultdict(float, dict.fromkeys(plan.outputs, 1))
    for step in reversed(plan.steps):
        match step.node:
            case schema.ActivationLayer() | schema.DropoutLayer():
                density = densities[step.name]
            case BaseSubsampling(pooling_type="MAX") as pooling:
                density = 1 / math.prod(pooling.window.stride)
            case schema.GlobalPoolingLayer(pooling_type="MAX"):
                density = 0
            case _:
                density = 1
        for name in step.inputs:
            densities[name] += density
    return densities


def _whole(extent: tuple[int, ...]) -> Padder:
    ones = (1,) * len(extent)
    return Padder(Window(extent, ones, (0,) * len(extent), ones, "Truncate"))


def _require_whole_extent(config: schema.GlobalPoolingLayer, site: Site) -> None:
    """DL4J's default is the axes after the second, which it writes even where the channels are last."""
    (kind,) = site.input_types
    default = list(range(2, len(kind.extent) + 2))
    extent = [axis - kind.channels_last for axis in default]
    if config.pooling_dimensions is not None and sorted(config.pooling_dimensions) not in (default, extent):
        raise error(
            "N420",
            f"{site.label} pools the axes {list(config.pooling_dimensions)}, which are not those of time or space",
            help=f"set `poolingDimensions` to {extent}, or use a subsampling layer to pool along one axis",
        )
