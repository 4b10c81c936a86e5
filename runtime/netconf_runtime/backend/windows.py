"""Windows that slide over an array, and the operations on them, defined with whole-array calls alone."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_PATCH_ELEMENTS = 1 << 22  # how much of the windows is copied out at a time


@dataclass(frozen=True, eq=False)
class Windows:
    """The windows that fit into a contiguous array whose last axis holds channels.

    Each tuple has an entry for each of the other axes, the examples included. A point of a window is a tap.
    """

    places: tuple[int, ...]
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    _elements: dict[int, tuple[NDArray[np.int64], NDArray[np.int64]]] = field(default_factory=dict, init=False)

    @cached_property
    def span(self) -> tuple[int, ...]:
        return tuple((kernel - 1) * dilation + 1 for kernel, dilation in zip(self.kernel, self.dilation, strict=True))

    @cached_property
    def counts(self) -> tuple[int, ...]:
        """The number of windows along each axis."""
        axes = zip(self.places, self.span, self.stride, strict=True)
        return tuple((length - span) // stride + 1 for length, span, stride in axes)

    @cached_property
    def overlap(self) -> bool:
        axes = zip(self.counts, self.span, self.stride, strict=True)
        return any(count > 1 and span > stride for count, span, stride in axes)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Where each window starts, with the places numbered in a row. They ascend."""
        return self._numbered(self.counts, self.stride)

    @cached_property
    def taps(self) -> NDArray[np.int64]:
        """How far each tap lies from its window's start. They ascend."""
        return self._numbered(self.kernel, self.dilation)

    @cached_property
    def adjacent(self) -> int:
        """The taps come in runs of this many that lie side by side."""
        return self.kernel[-1] if self.dilation[-1] == 1 else 1

    def elements(self, channels: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """`starts` and `taps` counted in elements, with a tap for each channel."""
        if channels not in self._elements:
            taps = np.add.outer(self.taps * channels, np.arange(channels)).ravel()
            self._elements[channels] = self.starts * channels, taps
        return self._elements[channels]

    def _numbered(self, counts: tuple[int, ...], steps: tuple[int, ...]) -> NDArray[np.int64]:
        numbers = np.zeros(1, np.int64)
        for length, count, step in zip(self.places, counts, steps, strict=True):
            numbers = np.add.outer(numbers * length, np.arange(count) * step).ravel()
        return numbers


class _Backend(Protocol):
    """What sliding windows need of a back end."""

    @property
    def xp(self) -> Any: ...
    def empty(self, shape: tuple[int, ...]) -> Array: ...
    def zeros(self, shape: tuple[int, ...]) -> Array: ...
    def derive(self, function: Callable[..., Array], *operands: Any) -> Array: ...


def _replayable(operation: Callable[..., Array]) -> Callable[..., Array]:
    @functools.wraps(operation)
    def method(self: "Sliding", *operands: Any, **settings: Any) -> Array:
        return self._backend.derive(functools.partial(operation, self, **settings), *operands)

    return method


class Sliding:
    """Convolution and pooling. `x` has the windows' places, and `y` has one place for each window.

    Weights are [tap, channel of x, channel of y], or [tap, channel] to keep each channel to itself.
    `density` is the share of `y` that is expected not to be zero. It bears on speed alone.
    """

    def __init__(self, backend: _Backend) -> None:
        self._backend = backend

    @_replayable
    def convolve(self, windows: Windows, x: Array, weights: Array, bias: Array | None = None) -> Array:
        """The weighted sum of each window."""
        y = self._backend.empty((*windows.counts, weights.shape[-1]))
        for part, patches in self._patches(windows, x):
            if weights.ndim == 2:
                sums = (patches * weights).sum(axis=1)
            else:
                sums = patches.reshape(len(patches), -1) @ weights.reshape(-1, y.shape[-1])
            y[part] = (sums if bias is None else sums + bias).reshape(y[part].shape)
        return y

    @_replayable
    def deconvolve(self, windows: Windows, y: Array, weights: Array, density: float = 1) -> Array:
        """The transpose of `convolve`, and so its gradient for `x`."""
        x = self._backend.zeros((*windows.places, weights.shape[1]))
        for part in self._parts(windows, x):
            rows = y[part].reshape(-1, y.shape[-1])
            patches = rows[:, None] * weights if weights.ndim == 2 else rows @ weights.reshape(-1, y.shape[-1]).T
            self._add(windows, x, part, patches)
        return x

    @_replayable
    def correlate(self, windows: Windows, x: Array, y: Array, by_channel: bool, density: float = 1) -> Array:
        """The gradient of `convolve` for its weights, given that of its result."""
        shape = math.prod(windows.kernel), x.shape[-1]
        weights = self._backend.zeros(shape if by_channel else (*shape, y.shape[-1]))
        for part, patches in self._patches(windows, x):
            rows = y[part].reshape(-1, y.shape[-1])
            if by_channel:
                weights += (patches * rows[:, None]).sum(axis=0)
            else:
                weights += (patches.reshape(len(rows), -1).T @ rows).reshape(weights.shape)
        return weights

    @_replayable
    def maximum(self, windows: Windows, x: Array) -> Array:
        """The largest value of each window and channel, or NaN if there is one."""
        y = self._backend.empty((*windows.counts, x.shape[-1]))
        for part, patches in self._patches(windows, x):
            y[part] = patches.max(axis=1).reshape(y[part].shape)
        return y

    @_replayable
    def maximum_gradient(self, windows: Windows, x: Array, y: Array, dy: Array) -> Array:
        """Given the result `y` of `maximum`. The first tap that holds it takes the whole gradient."""
        xp, dx = self._backend.xp, self._backend.zeros(x.shape)
        for part, patches in self._patches(windows, x):
            peaks, slopes = (array[part].reshape(len(patches), 1, -1) for array in (y, dy))
            hits = patches == peaks
            is_first = hits.argmax(axis=1)[:, None] == xp.arange(patches.shape[1])[:, None]
            self._add(windows, dx, part, xp.where(hits & is_first, slopes, 0))
        return dx

    def _view(self, windows: Windows, x: Array) -> Array:
        """`x` as [*counts, *kernel, channel]."""
        steps = zip(x.strides[:-1] * 2, windows.stride + windows.dilation, strict=True)
        strides = *(stride * step for stride, step in steps), x.strides[-1]
        shape = *windows.counts, *windows.kernel, x.shape[-1]
        view: Array = self._backend.xp.lib.stride_tricks.as_strided(x, shape, strides)
        return view

    def _parts(self, windows: Windows, x: Array) -> Iterator[slice]:
        """Ranges of the first axis of the windows, which bound the memory that their copies take."""
        count, *others = windows.counts
        step = max(_PATCH_ELEMENTS // math.prod((*others, *windows.kernel, x.shape[-1])), 1)
        return (slice(start, start + step) for start in range(0, count, step))

    def _patches(self, windows: Windows, x: Array) -> Iterator[tuple[slice, Array]]:
        """Each part of the windows as [window, tap, channel]."""
        view = self._view(windows, x)
        for part in self._parts(windows, x):
            yield part, view[part].reshape(-1, math.prod(windows.kernel), x.shape[-1])

    def _add(self, windows: Windows, x: Array, part: slice, patches: Array) -> None:
        view = self._view(windows, x)[part]
        patches = patches.reshape(view.shape)
        if not windows.overlap:
            view += patches
            return
        for tap in itertools.product(*map(range, windows.kernel)):
            index: Any = ..., *tap, slice(None)
            view[index] += patches[index]
