"""The operations on sliding windows, defined with whole-array calls alone."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from netconf_runtime.backend.epilogue import Epilogue
from netconf_runtime.backend.margins import Array, Memory, cropped, padded
from netconf_runtime.backend.windows import Windows

_PATCH_ELEMENTS = 1 << 22  # how much of the windows is copied out at a time


class _Backend(Memory, Protocol):
    """What sliding windows need of a back end."""

    @property
    def xp(self) -> Any: ...
    def zeros(self, shape: tuple[int, ...]) -> Array: ...
    def derive(self, function: Callable[..., Array], *operands: Any) -> Array: ...
    def finish(self, z: Array, epilogue: Epilogue) -> Array: ...


def _replayable(operation: Callable[..., Array]) -> Callable[..., Array]:
    @functools.wraps(operation)
    def method(self: "Sliding", *operands: Any, **settings: Any) -> Array:
        return self._backend.derive(functools.partial(operation, self, **settings), *operands)

    return method


class Sliding:
    """Convolution and pooling. `x` has the windows' places without their margins, and `y` has one for each window.

    Weights are [tap, channel of x, channel of y], or [tap, channel] to keep each channel to itself.
    `density` is the share of `y` that is expected not to be zero. It bears on speed alone.
    With `keeps_zeros`, a window of zeros gives exactly zero, which decides the slope of a ReLU. Without it, the
    rounding errors of neighbouring windows may show there.

    The private methods take arrays that have been padded, and contiguous weights.
    """

    def __init__(self, backend: _Backend) -> None:
        self._backend = backend

    def padded(self, windows: Windows, x: Array, fill: float = 0) -> Array:
        return padded(self._backend, x, windows.margins, fill)

    def cropped(self, windows: Windows, x: Array) -> Array:
        """The transpose of `padded`."""
        return cropped(self._backend, x, windows.margins)

    def convolve(
        self,
        windows: Windows,
        x: Array,
        weights: Array,
        bias: Array | None = None,
        epilogue: Epilogue = (),
        keeps_zeros: bool = True,
    ) -> Array:
        """The weighted sum of each window, and then the epilogue."""
        y = self._convolve(windows, self.padded(windows, x), self._backend.contiguous(weights), bias)
        return self._backend.finish(y, epilogue)

    def deconvolve(
        self,
        windows: Windows,
        y: Array,
        weights: Array,
        density: float = 1,
        epilogue: Epilogue = (),
        keeps_zeros: bool = False,
    ) -> Array:
        """The transpose of `convolve`, and so its gradient for `x`. The epilogue follows."""
        x = self._deconvolve(windows, y, self._backend.contiguous(weights))
        return self._backend.finish(self.cropped(windows, x), epilogue)

    def correlate(self, windows: Windows, x: Array, y: Array, by_channel: bool, density: float = 1) -> Array:
        """The gradient of `convolve` for its weights, given that of its result."""
        return self._correlate(windows, self.padded(windows, x), y, by_channel)

    def maximum(self, windows: Windows, x: Array) -> Array:
        """The largest value of each window and channel, or NaN if there is one."""
        return self._maximum(windows, self.padded(windows, x, -math.inf))

    def maximum_gradient(self, windows: Windows, x: Array, y: Array, dy: Array) -> Array:
        """Given the result `y` of `maximum`. The first tap that holds it takes the whole gradient."""
        return self.cropped(windows, self._maximum_gradient(windows, self.padded(windows, x, -math.inf), y, dy))

    @_replayable
    def _convolve(self, windows: Windows, x: Array, weights: Array, bias: Array | None) -> Array:
        y = self._backend.empty((*windows.counts, weights.shape[-1]))
        for part, patches in self._patches(windows, x):
            if weights.ndim == 2:
                sums = (patches * weights).sum(axis=1)
            else:
                sums = patches.reshape(len(patches), -1) @ weights.reshape(-1, y.shape[-1])
            y[part] = (sums if bias is None else sums + bias).reshape(y[part].shape)
        return y

    @_replayable
    def _deconvolve(self, windows: Windows, y: Array, weights: Array) -> Array:
        x = self._backend.zeros((*windows.places, weights.shape[1]))
        for part in self._parts(windows, x):
            rows = y[part].reshape(-1, y.shape[-1])
            patches = rows[:, None] * weights if weights.ndim == 2 else rows @ weights.reshape(-1, y.shape[-1]).T
            self._add(windows, x, part, patches)
        return x

    @_replayable
    def _correlate(self, windows: Windows, x: Array, y: Array, by_channel: bool) -> Array:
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
    def _maximum(self, windows: Windows, x: Array) -> Array:
        y = self._backend.empty((*windows.counts, x.shape[-1]))
        for part, patches in self._patches(windows, x):
            y[part] = patches.max(axis=1).reshape(y[part].shape)
        return y

    @_replayable
    def _maximum_gradient(self, windows: Windows, x: Array, y: Array, dy: Array) -> Array:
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
