"""The geometry of windows that slide over an array."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from netconf_runtime.backend.margins import Margins


@dataclass(frozen=True, eq=False)
class Windows:
    """The windows that fit into a contiguous array whose last axis holds channels.

    Each tuple has an entry for each of the other axes, the examples included. A point of a window is a tap.
    """

    places: tuple[int, ...]
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    margins: Margins = ()
    """What the array lacks of these places, before and after each axis. Operations pad it by so much."""
    _elements: dict[int, tuple[NDArray[np.int64], NDArray[np.int64]]] = field(default_factory=dict, init=False)

    @cached_property
    def before(self) -> tuple[int, ...]:
        return tuple(before for before, _ in self.margins) or (0,) * len(self.places)

    @cached_property
    def unpadded(self) -> tuple[int, ...]:
        """The places of the array itself."""
        return (
            tuple(length - sum(margin) for length, margin in zip(self.places, self.margins, strict=False))
            or self.places
        )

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
