"""Sliding windows over lengths that are known only when the export runs. A length is whatever has arithmetic."""

from typing import Any

from netconf.layers.window import Window


def window_count(window: Window, axis: int, length: Any) -> Any:
    """Less than 1 where the length is too short."""
    stride = window.stride[axis]
    slack = -1 if window.pads_itself else 2 * window.padding[axis] - window.span[axis]
    return (length + (stride + slack)) // stride


def has_fixed_padding(window: Window) -> bool:
    """Whether `Window.pads` gives the same for every length."""
    return window.mode != "Same" or max(window.stride) == 1


def transposed_pads(window: Window) -> tuple[tuple[int, int], ...]:
    """What a transposed convolution cuts from each end. Its output is whole strides long, so this is fixed."""
    return window.pads(window.stride)
