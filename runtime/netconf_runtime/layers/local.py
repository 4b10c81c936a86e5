"""Locally connected layers: convolutions with separate weights at each position."""

from dataclasses import replace

from netconf import layers as schema
from netconf.layers.local import LocallyConnected
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.backend.windows import Windows
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.padding import Padder
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import Activator, without_padding
from netconf_runtime.layers.regions import extent_axes, require_whole
from netconf_runtime.layers.registry import implements


@implements(schema.LocallyConnected1D, schema.LocallyConnected2D)
class UnsharedConvolution(Layer[LocallyConnected]):
    """Two oddities of DL4J decide what its trained weights mean, and so are kept.

    Dilation shrinks the output but leaves the taps adjacent. And the windows of an image are taken column by column
    while the outputs are filled row by row.
    """

    def __init__(self, config: LocallyConnected, site: Site) -> None:
        super().__init__(config, site)
        self._padder = Padder(config.window)
        self._activate = Activator(config.activation)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        require_whole(x, self.site, run)
        backend, weights, bias = run.backend, params["W"], params.get("b")
        padding = self._padder(backend, x.shape[:-1])
        rows = backend.xp.asarray(_rows(padding.windows))
        padded = backend.sliding.padded(padding.windows, without_padding(backend, x, mask))
        patches = as_rows(padded)[rows].swapaxes(2, 3).reshape(*rows.shape[:2], -1)
        products = backend.empty((*rows.shape[:2], self.config.n_out))
        for patch, matrix, product in zip(patches, weights.value, products, strict=True):
            backend.matmul(patch, matrix, product, bias=None if bias is None else bias.value)
        y, to_products = self._activate(backend, products)
        seen = (
            None
            if mask is None
            else backend.sliding.padded(padding.windows, mask).ravel()[rows].max(axis=2, keepdims=True)
        )
        places = padding.windows.counts

        def backward(dy: Array) -> Array | None:
            dy = dy if x.ndim == products.ndim else dy.reshape(len(x), len(rows), -1).swapaxes(0, 1)
            dz = to_products(without_padding(backend, backend.contiguous(dy), seen))
            for patch, slopes, gradient in zip(patches, dz, weights.gradient, strict=True):
                backend.matmul(patch.T, slopes, gradient)
            if bias is not None:
                backend.sum_rows(as_rows(dz), bias.gradient)
            if not self.site.needs_input_gradient:
                return None
            dx = backend.zeros(padded.shape)
            for place, slopes, matrix in zip(rows, dz, weights.value, strict=True):
                patch = backend.matmul(slopes, matrix.T)
                as_rows(dx)[place] += patch.reshape(len(patch), x.shape[-1], -1).swapaxes(1, 2)
            return without_padding(backend, backend.sliding.cropped(padding.windows, dx), mask)

        mask_after = mask if seen is None or places == x.shape[:-1] else _in_place(backend, seen, places)
        return Pass(_in_place(backend, without_padding(backend, y, seen), places), mask_after, backward)


def _rows(windows: Windows) -> Array:
    """The places that the windows cover, as [position, example, tap]."""
    axes = extent_axes(len(windows.places) + 1)
    (examples,) = set(range(len(windows.places))).difference(axes)
    starts = windows.starts.reshape(windows.counts).transpose(*reversed(axes), examples)
    adjacent = replace(windows, dilation=(1,) * len(windows.places))
    return starts.reshape(-1, windows.places[examples], 1) + adjacent.taps


def _in_place(backend: Backend, values: Array, places: tuple[int, ...]) -> Array:
    """Turn [position, example, channel] into the inner layout, which for a sequence it is already."""
    return values if len(places) == 2 else backend.contiguous(values.swapaxes(0, 1)).reshape(*places, -1)
