"""The loops of products and of sliding windows. Arrays have their features last."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext

import numpy as np

from netconf.layers.window import Window
from netconf_runtime.backend import Array
from netconf_runtime.export.lowering.geometry import has_fixed_padding, transposed_pads
from netconf_runtime.export.lowering.machine import Reduction
from netconf_runtime.export.source.code import Body
from netconf_runtime.export.source.sizes import Size

# Sums for this many outputs stay in vector registers while their weights stream past.
_PANELS = range(32, 65, 8)
_LANES = 8
# Where a compiler leaves the sums in memory, this many inputs share each visit to them.
_GROUP = 4

Taps = Callable[[], AbstractContextManager[object]]
"""Opens loops in which `from` runs over places of the input."""


def write_product(body: Body, weights: Array, start: str, target: str, source: str, taps: Taps = nullcontext) -> None:
    """`target = start + source @ weights`, with expressions of the output `o`, and one of the input `i + {}`.

    The weights are [input, output], or [tap, input, output] to sum over `taps` as well.
    """
    *_, inputs, outputs = weights.shape
    width = _panel_width(outputs)
    matrix = np.pad(weights.reshape(-1, outputs), [(0, 0), (0, -outputs % width)])
    packed = body.constant(matrix.reshape(len(matrix), -1, width).swapaxes(0, 1))
    row = f"panel * {len(matrix)} + " + (f"tap * {inputs} + i" if weights.ndim == 3 else "i")
    sums = f"sums{len(body.lines)}"
    body.local(sums, width)
    with body.loop("panel", matrix.shape[1] // width):
        body.each("j", width, f"{sums}[j] = 0.0f;")
        with taps():
            grouped = inputs - inputs % _GROUP
            for span in filter(None, (range(0, grouped, _GROUP), range(grouped, inputs))):
                with body.block(f"for (int i = {span.start}; i < {span.stop}; i += {span.step})"):
                    body.line(f"int at = ({row}) * {width};")
                    body.line(f"float {', '.join(f'a{n} = {source.format(n)}' for n in range(span.step))};")
                    terms = (f"a{n} * {packed}[at + {n * width} + j]" for n in range(span.step))
                    body.each("j", width, f"{sums}[j] += {' + '.join(terms)};")
        beyond = f" && o < {outputs}" if outputs % width else ""
        with body.block(f"for (int j = 0, o = panel * {width}; j < {width}{beyond}; j++, o++)"):
            body.line(f"{target} = {start} + {sums}[j];")


def _panel_width(outputs: int) -> int:
    """How many outputs are summed at a time: the widest of the panels that need the least padding."""
    if outputs <= _PANELS[-1]:
        return outputs + -outputs % _LANES if outputs > _LANES // 2 else outputs
    return min(reversed(_PANELS), key=lambda width: -outputs % width)


@contextmanager
def places(body: Body, frames: Size, extent: Sequence[Size]) -> Iterator[None]:
    """Loops over `frame` and the coordinates `p0`, `p1`..., in which `to` is the place's number."""
    with ExitStack() as loops:
        loops.enter_context(body.loop("frame", frames))
        for axis, length in enumerate(extent):
            loops.enter_context(body.loop(f"p{axis}", length))
        body.line(f"int to = {_place('frame', 'p', extent)};")
        yield


def find_source(body: Body, coordinates: Sequence[str], extent: Sequence[Size]) -> str:
    """Sets `from` to the input's place at these coordinates, and gives the test of whether there is such a place."""
    for axis, coordinate in enumerate(coordinates):
        body.line(f"int q{axis} = {coordinate};")
    body.line(f"int from = {_place('frame', 'q', extent)};")
    return " && ".join(f"q{axis} >= 0 && q{axis} < {length}" for axis, length in enumerate(extent))


@contextmanager
def window_taps(body: Body, window: Window, extent: Sequence[Size], transposed: bool = False) -> Iterator[None]:
    """Within `places`: loops over the window's taps that fall on the input, whose lengths are `extent`."""
    with ExitStack() as loops:
        coordinates, tests = [], []
        for axis, (stride, dilation) in enumerate(zip(window.stride, window.dilation, strict=True)):
            loops.enter_context(body.loop(f"k{axis}", window.kernel[axis]))
            if transposed:
                spread = f"(p{axis} + {transposed_pads(window)[axis][0]} - k{axis} * {dilation})"
                coordinates.append(f"{spread} / {stride}")
                tests.append(f"{spread} % {stride} == 0")
            else:
                coordinates.append(f"p{axis} * {stride} + k{axis} * {dilation} - {_before(window, axis, extent[axis])}")
        with body.block(f"if ({' && '.join([find_source(body, coordinates, extent), *tests])})"):
            yield


@contextmanager
def weighted_taps(body: Body, window: Window, extent: Sequence[Size], transposed: bool = False) -> Iterator[None]:
    """`window_taps`, which also sets `tap` to the tap's number."""
    with window_taps(body, window, extent, transposed):
        body.line(f"int tap = {_place('0', 'k', window.kernel)};")
        yield


def write_pooling(body: Body, reduction: Reduction, features: int, taps: Taps) -> None:
    """Combines the places of `x` that `taps` visits, at the place `to` of `y`."""
    target, value = f"y[to * {features} + j]", f"x[from * {features} + j]"
    body.line("int count = 0;")
    body.each("j", features, f"{target} = {'-INFINITY' if reduction == 'MAX' else '0.0f'};")
    with taps():
        body.line("count++;")
        combined = f"nc_maximum({value}, {target})" if reduction == "MAX" else f"{value} + {target}"
        body.each("j", features, f"{target} = {combined};")
    result = f"{target} / (float) count" if reduction == "AVG" else target
    body.each("j", features, f"{target} = count > 0 ? {result} : 0.0f;")


def _before(window: Window, axis: int, length: Size) -> int | str:
    if isinstance(length, int) or has_fixed_padding(window):
        return window.pads([length if isinstance(length, int) else 1] * len(window.kernel))[axis][0]
    return f"({window.span[axis] - 1} - ({length} - 1) % {window.stride[axis]}) / 2"  # rounds to zero, as DL4J does


def _place(first: str, letter: str, extent: Sequence[Size]) -> str:
    text = first
    for axis, length in enumerate(extent):
        outer = f"({text})" if " " in text else text
        text = f"{letter}{axis}" if text == "0" else f"{outer} * {length} + {letter}{axis}"
    return text
