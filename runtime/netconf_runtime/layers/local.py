"""Locally connected layers: convolutions with separate weights at each position."""

import itertools
from collections.abc import Iterator

from netconf import layers as schema
from netconf.layers.local import LocallyConnected
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.backend.windows import Windows
from netconf_runtime.formulas.expression import row_max
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.padding import Padder
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import Activator, added, without_padding
from netconf_runtime.layers.regions import require_whole
from netconf_runtime.layers.registry import implements

_LARGEST = Formula(row_max)


@implements(schema.LocallyConnected1D, schema.LocallyConnected2D)
class UnsharedConvolution(Layer[LocallyConnected], replayable=True):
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
        backend, bias = run.backend, params.get("b")
        sliding, windows = backend.sliding, self._padder(backend, x.shape[:-1]).windows
        padded = sliding.padded(windows, without_padding(backend, x, mask))
        patches = _patches(backend, windows, padded)
        # As [position, tap, channel, output].
        kernel, d_kernel = (
            each.reshape(len(each), x.shape[-1], -1, each.shape[2]).swapaxes(1, 2) for each in params["W"]
        )
        matrices = backend.kept(kernel).reshape(1, *params["W"].value.shape)
        z = backend.empty((*windows.counts, self.config.n_out))
        backend.matmul_stacks(patches, matrices, _by_position(z))
        if bias is not None:
            added(backend, z, bias.value, out=z)
        y, to_z = self._activate(backend, z)
        seen = None
        if mask is not None:
            seen = backend.empty((*windows.counts, 1))
            (largest,) = backend.apply(_LARGEST.forward, _patches(backend, windows, sliding.padded(windows, mask)))
            backend.assign(_by_position(seen), largest)

        def backward(dy: Array) -> Array | None:
            dz = to_z(without_padding(backend, dy, seen))
            slopes = backend.matmul_stacks(patches.swapaxes(2, 3), _by_position(dz), backend.empty(matrices.shape))
            backend.assign(d_kernel, slopes.reshape(kernel.shape))
            if bias is not None:
                backend.sum_rows(as_rows(dz), bias.gradient)
            if not self.site.needs_input_gradient:
                return None
            d_patches = backend.matmul_stacks(_by_position(dz), matrices.swapaxes(2, 3), backend.empty(patches.shape))
            dx = backend.zeros(padded.shape)
            for covered, share in _taps(windows, dx, d_patches):
                backend.perform(backend.xp.add, covered, share, covered)
            return without_padding(backend, sliding.cropped(windows, dx), mask)

        return Pass(without_padding(backend, y, seen), mask if windows.counts == x.shape[:-1] else seen, backward)


def _by_position(y: Array) -> Array:
    """A view as [1, position, example, channel]."""
    return (y if y.ndim == 3 else y.reshape(len(y), -1, y.shape[-1]).swapaxes(0, 1))[None]


def _patches(backend: Backend, windows: Windows, x: Array) -> Array:
    """What the windows cover, as [1, position, example, taps times channels]."""
    examples = x.shape[1 if x.ndim == 3 else 0]
    patches = backend.empty((1, len(windows.starts) // examples, examples, len(windows.taps) * x.shape[-1]))
    for covered, share in _taps(windows, x, patches):
        backend.assign(share, covered)
    return patches


def _taps(windows: Windows, x: Array, patches: Array) -> Iterator[tuple[Array, Array]]:
    """For each tap, two views of one shape: its places in `x`, and its part of the patches."""
    for index, tap in enumerate(itertools.product(*map(range, windows.kernel))):
        axes = zip(tap, windows.counts, windows.stride, strict=True)
        covered = x[tuple(slice(first, first + count * stride, stride) for first, count, stride in axes)]
        covered = covered if x.ndim == 3 else covered.swapaxes(0, 2)
        yield covered, patches.reshape(*covered.shape[:-1], -1, x.shape[-1])[..., index, :]
