"""Tables of which places each window reads, or of which windows read each place. They leave the margins out."""

import functools

import numpy as np

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.windows import Windows

Links = tuple[Array, Array, Array]
"""`(ends, taps, places)`: the links of item `i` lie from `ends[i]` to `ends[i + 1]` in the other two."""


def links_of(windows: Windows, transposed: bool = False) -> tuple[Links, Links]:
    """For all axes but the last, and for the last, which keeps them small. An item sums a link from each."""
    settings = windows.unpadded, windows.counts, windows.kernel, windows.stride, windows.dilation, windows.before
    *rows, column = zip(*settings, strict=True)
    places, count, kernel, *_ = column
    return _links(tuple(rows), kernel, count if transposed else places, transposed), _links((column,), 1, 1, transposed)


@functools.lru_cache(maxsize=256)
def _links(axes: tuple[tuple[int, ...], ...], tap_step: int, place_step: int, transposed: bool) -> Links:
    windows = taps = places = np.zeros(1, np.int64)
    items = 1
    for length, count, kernel, stride, dilation, before in axes:
        window, tap = np.divmod(np.arange(count * kernel), kernel)
        place = window * stride + tap * dilation - before
        inside = (place >= 0) & (place < length)
        joined = (windows, count, window), (taps, kernel, tap), (places, length, place)
        windows, taps, places = (np.add.outer(outer * size, inner[inside]).ravel() for outer, size, inner in joined)
        items *= length if transposed else count
    own, read = (places, windows) if transposed else (windows, places)
    order = np.argsort(own, kind="stable")
    return np.searchsorted(own[order], np.arange(items + 1)), taps[order] * tap_step, read[order] * place_step
