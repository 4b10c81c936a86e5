"""Where each example lies within its padding. Layers that work along time or space treat that region as the whole."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar, cast

from netconf.layers.window import SpatialLayer
from netconf_runtime.backend import Array, Backend
from netconf_runtime.layers.base import Run, Site
from netconf_runtime.layers.wrappers import refuse_streaming

Item = TypeVar("Item")

_SEQUENCE_RANK = 3


class Region(NamedTuple):
    """A range of one axis for each example. Its arrays broadcast against the mask."""

    axis: int
    first: Array
    length: Array


def extent_axes(rank: int) -> range:
    """The axes of time or space in an array of this rank."""
    return range(1) if rank == _SEQUENCE_RANK else range(1, rank - 1)


def extent_of(x: Array) -> tuple[int, ...]:
    return tuple(x.shape[axis] for axis in extent_axes(x.ndim))


def with_extent(values: Sequence[Item], extent: Sequence[Item]) -> tuple[Item, ...]:
    """`values` has an entry for each axis but the channels. Replace those for time or space."""
    return (*extent, values[1]) if len(values) == _SEQUENCE_RANK - 1 else (values[0], *extent)


def output_places(config: SpatialLayer, x: Array) -> tuple[int, ...]:
    return with_extent(x.shape[:-1], cast(Sequence[int], config.output_extent(extent_of(x))))


def numbers_along(backend: Backend, shape: Sequence[int], axis: int) -> Array:
    """0, 1, 2... along one axis, to broadcast against an array of this shape."""
    numbers: Array = backend.xp.arange(shape[axis])
    return numbers.reshape(-1, *[1] * (len(shape) - axis - 1))


def regions_of(backend: Backend, mask: Array) -> list[Region]:
    """From the first place that is not masked to the last, on each axis of time or space.

    What is made of them can be replayed only if this is called inside `Backend.derive`.
    """
    xp, axes, regions = backend.xp, extent_axes(mask.ndim), []
    for axis in axes:
        seen = (mask != 0).any(axis=tuple(other for other in axes if other != axis), keepdims=True)
        stop = (seen * (numbers_along(backend, mask.shape, axis) + 1)).max(axis=axis, keepdims=True)
        first = xp.argmax(seen, axis=axis, keepdims=True)
        regions.append(Region(axis, first, stop - first))
    return regions


def mask_of(backend: Backend, regions: Sequence[Region], places: Sequence[int]) -> Array:
    mask: Array = backend.xp.ones((*places, 1), backend.dtype)
    for axis, first, length in regions:
        numbers = numbers_along(backend, mask.shape, axis)
        mask *= (first <= numbers) & (numbers < first + length)
    return mask


def require_whole(x: Array, site: Site, run: Run) -> None:
    """Refuse to stream a sequence through a layer that needs all of its steps at once."""
    if x.ndim == _SEQUENCE_RANK:
        refuse_streaming(site, run, "works across steps")
