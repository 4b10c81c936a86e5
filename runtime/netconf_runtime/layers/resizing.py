"""Layers that only move values about: padding, cropping, upsampling and folding space."""

from netconf import layers as schema
from netconf.layers.resizing import BaseCropping, BasePadding, BaseUpsampling
from netconf.layers.window import Window
from netconf_runtime.backend import Array, Backend
from netconf_runtime.layers.base import Layer, Mask, Pass, Run, Site, State
from netconf_runtime.layers.padding import Padder, crop, masked_pass, pad
from netconf_runtime.layers.parameters import Params
from netconf_runtime.layers.pieces import without_padding
from netconf_runtime.layers.regions import Region, extent_of, mask_of, output_places, regions_of, require_whole
from netconf_runtime.layers.registry import implements


def _resized(backend: Backend, mask: Mask, y: Array) -> Mask:
    """The mask for `y`: each example's unmasked region grows or shrinks by as much as the array did."""
    return None if mask is None else backend.derive(_with_resized_regions, backend, mask, y.shape[:-1])


def _with_resized_regions(backend: Backend, mask: Array, places: tuple[int, ...]) -> Array:
    regions = [
        Region(axis, first, (length + places[axis] - mask.shape[axis]) * (length > 0))
        for axis, first, length in regions_of(backend, mask)
    ]
    return mask_of(backend, regions, places)


@implements(schema.ZeroPadding1DLayer, schema.ZeroPaddingLayer, schema.ZeroPadding3DLayer)
class ZeroPadding(Layer[BasePadding], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        require_whole(x, self.site, run)
        backend, margins = run.backend, self.config.margins
        y = pad(backend, without_padding(backend, x, mask), margins)
        return Pass(
            y, _resized(backend, mask, y), lambda dy: without_padding(backend, crop(backend, dy, margins), mask)
        )


@implements(schema.Cropping1D, schema.Cropping2D, schema.Cropping3D)
class Cropping(Layer[BaseCropping], replayable=True):
    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        require_whole(x, self.site, run)
        backend, margins = run.backend, self.config.margins
        self.config.output_extent(extent_of(x))  # raises ShapeError if nothing is left
        y = crop(backend, x, margins)
        return masked_pass(backend, y, _resized(backend, mask, y), lambda dy: pad(backend, dy, margins))


def _blocks(block: tuple[int, ...]) -> Padder:
    return Padder(Window(block, block, (0,) * len(block), (1,) * len(block), "Truncate"))


@implements(schema.Upsampling1D, schema.Upsampling2D, schema.Upsampling3D)
class Upsampling(Layer[BaseUpsampling], replayable=True):
    """The transpose of summing each block."""

    def __init__(self, config: BaseUpsampling, site: Site) -> None:
        super().__init__(config, site)
        self._padder = _blocks(config.size[: config.rank])

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, sliding = run.backend, run.backend.sliding
        windows = self._padder(backend, output_places(self.config, x)).windows
        ones = backend.xp.ones((len(windows.taps), x.shape[-1]), backend.dtype)
        mask = None if mask is None else sliding.deconvolve(windows, mask, ones[:, :1].copy())
        return Pass(sliding.deconvolve(windows, x, ones), mask, lambda dy: sliding.convolve(windows, dy, ones))


@implements(schema.SpaceToDepthLayer)
class SpaceToDepth(Layer[schema.SpaceToDepthLayer], replayable=True):
    def __init__(self, config: schema.SpaceToDepthLayer, site: Site) -> None:
        super().__init__(config, site)
        self._padder = _blocks((config.block_size,) * 2)

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, side = run.backend, self.config.block_size
        padding = self._padder(backend, x.shape[:-1], mask)
        examples, rows, columns = padding.windows.counts
        blocks = backend.contiguous(padding.place(x, 0).reshape(examples, rows, side, columns, -1).swapaxes(2, 3))

        def backward(dy: Array) -> Array:
            return padding.unplace(backend.contiguous(dy.reshape(blocks.shape).swapaxes(2, 3)).reshape(x.shape))

        return masked_pass(backend, blocks.reshape(examples, rows, columns, -1), padding.mask, backward)


@implements(schema.SpaceToBatchLayer)
class SpaceToBatch(Layer[schema.SpaceToBatchLayer], replayable=True):
    """The new examples are ordered by their place in the block, and then by the example that they came from."""

    def forward(self, x: Array, mask: Mask, params: Params, state: State, run: Run) -> Pass:
        backend, margins = run.backend, self.config.padding
        y = self._to_batch(backend, pad(backend, without_padding(backend, x, mask), margins))

        def backward(dy: Array) -> Array:
            _, rows, columns, channels = dy.shape
            blocks = dy.reshape(*self.config.blocks, len(x), rows, columns, channels).transpose(2, 3, 0, 4, 1, 5)
            dx = backend.contiguous(blocks).reshape(len(x), rows * self.config.blocks[0], -1, channels)
            return without_padding(backend, crop(backend, dx, margins), mask)

        grown = None if mask is None else _resized(backend, mask, pad(backend, mask, margins))
        return Pass(y, None if grown is None else self._to_batch(backend, grown), backward)

    def _to_batch(self, backend: Backend, x: Array) -> Array:
        (examples, height, width, channels), (down, across) = x.shape, self.config.blocks
        blocks = x.reshape(examples, height // down, down, width // across, across, channels)
        return backend.contiguous(blocks.transpose(2, 4, 0, 1, 3, 5)).reshape(-1, *blocks.shape[1::2])
