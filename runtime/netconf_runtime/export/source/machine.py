"""The operations of a lowered network, as loops over one example."""

import functools
import math
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

import numpy as np

from netconf.layers.window import Window
from netconf.plan import Step
from netconf.shapes import InputType
from netconf_runtime.backend import Array
from netconf_runtime.export.lowering.geometry import window_count
from netconf_runtime.export.lowering.machine import FEATURES, RULES, LoweredCell, Machine, Margins, Reduction, Rule
from netconf_runtime.export.source import loops
from netconf_runtime.export.source.code import Allocation, Body
from netconf_runtime.export.source.formulas import write_row
from netconf_runtime.export.source.limits import OWN_RULES, USE_ONNX
from netconf_runtime.export.source.procedure import Buffer, Procedure, new_buffer
from netconf_runtime.export.source.sizes import STEPS, Size, product
from netconf_runtime.formulas.program import Program
from netconf_runtime.unsupported import Unsupported

_BROADCASTS = "joins arrays of different shapes"


class LoopMachine(Machine):
    rules: ClassVar[ChainMap[type, Rule]] = ChainMap(OWN_RULES, RULES)

    def __init__(self, name: str, procedure: Procedure, streaming: bool) -> None:
        self.name, self.procedure, self.streaming = name, procedure, streaming

    def begin(self, step: Step) -> None:
        self.procedure.remark = type(step.node).__name__

    def placeholder(self, kind: InputType) -> Buffer:
        return new_buffer(1, tuple(length or STEPS for length in kind.extent), kind.features or 1)

    @contextmanager
    def _writing(self, y: Buffer, *xs: Buffer) -> Iterator[Body]:
        """A function that writes `y` and reads `x`, `x1`, `x2`..."""
        for length in y.extent:
            self.procedure.require_positive(length)
        with self.procedure.call({"y": y.storage}, {_name(index): x.storage for index, x in enumerate(xs)}) as body:
            yield body

    def _require_alike(self, x: Buffer, others: Sequence[Buffer]) -> None:
        for other in others:
            for a, b in zip((x.frames, *x.extent), (other.frames, *other.extent), strict=True):
                if a != b and 1 in (a, b):
                    raise Unsupported(_BROADCASTS, USE_ONNX)
                if a != b:
                    self.procedure.faults[f"{a} != {b}"] = None

    def evaluate(self, program: Program, x: Buffer, *others: Buffer | Array) -> Buffer:
        buffers = [other for other in others if isinstance(other, Buffer)]
        self._require_alike(x, buffers)
        y = x._replace(features=max(each.features for each in (x, *buffers))).blank()
        if any(each.features not in (1, y.features) for each in (x, *buffers)):
            raise Unsupported(_BROADCASTS, USE_ONNX)
        names = map(_name, range(len(buffers) + 1))
        with self._writing(y, x, *buffers) as body, body.loop("row", x.places):
            arrays = [next(names) + _here(a) if isinstance(a, Buffer) else _spread(body, a, y) for a in (x, *others)]
            write_row(body, program, y.features, arrays, ["y" + _here(y)])
        return y

    def linear(self, x: Buffer, weights: Array, bias: Array | None = None) -> Buffer:
        y = new_buffer(x.frames, x.extent, weights.shape[1])
        with self._writing(y, x) as body, body.loop("row", x.places):
            target, source = f"y[row * {y.features} + o]", f"x[row * {x.features} + i + {{}}]"
            loops.write_product(body, weights, _bias(body, bias), target, source)
        return y

    def lookup(self, x: Buffer, table: Array, is_one_hot: bool) -> Buffer:
        y = new_buffer(x.frames, x.extent, table.shape[1])
        if not is_one_hot:
            with self.procedure.call({}, {"x": x.storage}, is_test=True) as body:
                is_index = f"x[row] >= 0.0f && x[row] < {len(table)}.0f && x[row] == (float) (int) x[row]"
                body.each("row", x.places, f"if (!({is_index})) return 1;")
                body.line("return 0;")
        with self._writing(y, x) as body, body.loop("row", x.places):
            body.line(f"int index = {0 if is_one_hot else '(int) x[row]'};")
            if is_one_hot:
                body.each("i", x.features, f"if (x[row * {x.features} + i] > x[row * {x.features} + index]) index = i;")
            body.each("j", y.features, f"y[row * {y.features} + j] = {body.constant(table)}[index * {y.features} + j];")
        return y

    def recur(self, x: Buffer, recurrence: LoweredCell) -> Buffer:
        units, width = recurrence.layer.n_out, recurrence.bias.size
        y, states = new_buffer(x.frames, x.extent, units), {letter: self._state(units) for letter in recurrence.states}
        writes = {"y": y.storage, "z": Allocation("work", width), **states}
        with self.procedure.call(writes, _masked(x)) as body, body.loop("row", x.places):
            if x.mask:
                body.each("j", units, f"y[row * {units} + j] = 0.0f;")
                body.line("if (mask[row] == 0.0f) continue;")
            source = f"x[row * {x.features} + i + {{}}]"
            loops.write_product(body, recurrence.weights, _bias(body, recurrence.bias), "z[o]", source)
            loops.write_product(body, recurrence.recurrent, "z[o]", "z[o]", "h[i + {}]")
            blocks, targets = [f"z[{start} + j]" for start in range(0, width, units)], [f"{s}[j]" for s in states]
            vectors = [f"{body.constant(vector)}[j]" for vector in recurrence.vectors]
            write_row(body, recurrence.cell, units, [*blocks, *targets, *vectors], targets)
            body.each("j", units, f"y[row * {units} + j] = h[j];")
        return y._replace(mask=x.mask)

    def _state(self, size: int) -> Allocation:
        """An array for recurrent state, which is zero at the start of a sequence."""
        if self.streaming:
            self.procedure.states.append(Allocation("state", size, f"state{len(self.procedure.states)}"))
            return self.procedure.states[-1]
        with self._writing(zeros := new_buffer(1, (), size)) as body:
            body.each("j", size, "y[j] = 0.0f;")
        return zeros.storage

    def with_history(self, x: Buffer, steps: int, features: int) -> Buffer:
        y, size = new_buffer(1, (x.extent[0] + steps,), features), steps * features
        with self.procedure.call({"y": y.storage, "history": self._state(size)}, {"x": x.storage}) as body:
            body.each("j", size, "y[j] = history[j];")
            body.each("j", x.size, f"y[{size} + j] = x[j];")
            body.each("j", size, f"history[j] = y[{x.size} + j];")
        return y

    def _gather(self, x: Buffer, extent: Sequence[Size], coordinates: Sequence[str]) -> Buffer:
        """Each place is the input's at `coordinates`, which are expressions of its own; or zero, if there is none."""
        y = new_buffer(x.frames, tuple(extent), x.features)
        with self._writing(y, x) as body, loops.places(body, y.frames, y.extent):
            value = f"x[from * {x.features} + j]"
            if is_inside := loops.find_source(body, coordinates, x.extent):
                value = f"{is_inside} ? {value} : 0.0f"
            body.each("j", x.features, f"y[to * {x.features} + j] = {value};")
        return y

    def reverse(self, x: Buffer) -> Buffer:
        y = self._gather(x, x.extent, [f"{x.extent[0]} - 1 - p0"])
        return y._replace(mask=x.mask and self.reverse(x.mask))

    def last_step(self, x: Buffer) -> Buffer:
        if x.mask is None:
            return self._gather(x, (), [f"{x.extent[0]} - 1"])
        y = new_buffer(1, (), x.features)
        with self.procedure.call({"y": y.storage, "last": self._state(x.features)}, _masked(x)) as body:
            with body.loop("row", x.places):
                body.each("j", x.features, f"if (mask[row] != 0.0f) last[j] = x[row * {x.features} + j];")
            body.each("j", x.features, "y[j] = last[j];")
        return y

    def repeat(self, x: Buffer, steps: int | Buffer) -> Buffer:
        if x.frames != 1:
            raise Unsupported("makes a sequence of each step", USE_ONNX)
        return self._gather(x, (steps,) if isinstance(steps, int) else steps.extent, [])

    def resize(self, x: Buffer, margins: Margins) -> Buffer:
        extent = [length + sum(margin) for length, margin in zip(x.extent, margins, strict=True)]
        return self._gather(x, extent, [f"p{axis} + {-before}" for axis, (before, _) in enumerate(margins)])

    def upsample(self, x: Buffer, factors: Sequence[int]) -> Buffer:
        extent = [length * factor for length, factor in zip(x.extent, factors, strict=True)]
        return self._gather(x, extent, [f"p{axis} / {factor}" for axis, factor in enumerate(factors)])

    def to_rows(self, x: Buffer) -> Buffer:
        return Buffer(x.storage, x.places, (), x.features)

    def to_steps(self, x: Buffer, like: Buffer | None = None) -> Buffer:
        return Buffer(x.storage, 1, (x.frames,), x.features)

    def flatten(self, x: Buffer, image: InputType) -> Buffer:
        flat = Buffer(x.storage, x.frames, (), math.prod(_fixed(image.shape)))
        return flat if image.channels_last else self.transposed(flat, flat.features // x.features, x.features)

    def unflatten(self, x: Buffer, image: InputType) -> Buffer:
        channels, *extent = _fixed((image.features, *image.extent))
        shaped = Buffer(x.storage, x.frames, tuple(extent), channels)
        return shaped if image.channels_last else self.transposed(shaped, channels, math.prod(extent))

    def transposed(self, x: Buffer, rows: Size, columns: Size, into: Allocation | None = None) -> Buffer:
        """With each frame's matrix of this shape transposed."""
        if into is None and 1 in (rows, columns):
            return x
        y = x.blank() if into is None else x._replace(storage=into)
        with self._writing(y, x) as body, body.loop("frame", x.frames), body.loop("i", rows):
            target, source = f"(frame * {columns} + j) * {rows} + i", f"(frame * {rows} + i) * {columns} + j"
            body.each("j", columns, f"y[{target}] = x[{source}];")
        return y

    def _slid(self, x: Buffer, window: Window, features: int) -> Buffer:
        return new_buffer(x.frames, tuple(window_count(window, *axis) for axis in enumerate(x.extent)), features)

    def convolve(
        self, x: Buffer, window: Window, kernel: Array, bias: Array | None, by_channel: bool = False
    ) -> Buffer:
        if not by_channel:
            return self._convolved(x, self._slid(x, window, kernel.shape[-1]), window, kernel, bias)
        multiplier = kernel.shape[-1]
        y = self._slid(x, window, x.features * multiplier)
        with self._writing(y, x) as body, loops.places(body, y.frames, y.extent):
            target = f"y[to * {y.features} + o]"
            body.each("o", y.features, f"{target} = {_bias(body, bias)};")
            with loops.weighted_taps(body, window, x.extent):
                weight = f"{body.constant(kernel)}[tap * {y.features} + o]"
                body.each("o", y.features, f"{target} += x[from * {x.features} + o / {multiplier}] * {weight};")
        return y

    def deconvolve(self, x: Buffer, window: Window, kernel: Array, bias: Array | None) -> Buffer:
        extent = _fixed(window.transposed_output([n if isinstance(n, int) else None for n in x.extent]))
        y = new_buffer(x.frames, tuple(extent), kernel.shape[-2])
        return self._convolved(x, y, window, kernel.swapaxes(-1, -2), bias, transposed=True)

    def _convolved(
        self, x: Buffer, y: Buffer, window: Window, kernel: Array, bias: Array | None, transposed: bool = False
    ) -> Buffer:
        with self._writing(y, x) as body, loops.places(body, y.frames, y.extent):
            taps = functools.partial(loops.weighted_taps, body, window, x.extent, transposed)
            target, source = f"y[to * {y.features} + o]", f"x[from * {x.features} + i + {{}}]"
            loops.write_product(body, kernel.reshape(-1, *kernel.shape[-2:]), _bias(body, bias), target, source, taps)
        return y

    def pool(self, x: Buffer, window: Window, reduction: Reduction) -> Buffer:
        y = self._slid(x, window, x.features)
        with self._writing(y, x) as body, loops.places(body, y.frames, y.extent):
            loops.write_pooling(body, reduction, x.features, lambda: loops.window_taps(body, window, x.extent))
        return y

    def pool_all(self, x: Buffer, reduction: Reduction, collapse: bool) -> Buffer:
        y, count = new_buffer(x.frames, () if collapse else (1,) * len(x.extent), x.features), product(*x.extent)
        with self.procedure.call({"y": y.storage}, _masked(x)) as body, body.loop("to", x.frames):
            head = f"for (int from = to * {count}; from < (to + 1) * {count}; from++)"
            head += " if (mask[from] != 0.0f)" if x.mask else ""
            loops.write_pooling(body, reduction, x.features, lambda: body.block(head))
        return y

    def concatenate(self, xs: Sequence[Buffer], axis: int) -> Buffer:
        if axis != FEATURES:
            raise Unsupported("joins along time or space", USE_ONNX)
        self._require_alike(xs[0], xs[1:])
        y, start = new_buffer(xs[0].frames, xs[0].extent, sum(x.features for x in xs)), 0
        with self._writing(y, *xs) as body, body.loop("row", y.places):
            for index, x in enumerate(xs):
                source = f"{_name(index)}[row * {x.features} + j]"
                body.each("j", x.features, f"y[row * {y.features} + {start} + j] = {source};")
                start += x.features
        return y._replace(mask=xs[0].mask)

    def cut(self, x: Buffer, axis: int, start: int, stop: int) -> Buffer:
        if axis != FEATURES:
            raise Unsupported("cuts along time or space", USE_ONNX)
        y = new_buffer(x.frames, x.extent, stop - start)
        with self._writing(y, x) as body, body.loop("row", y.places):
            body.each("j", y.features, f"y[row * {y.features} + j] = x[row * {x.features} + {start} + j];")
        return y


def _name(index: int) -> str:
    return f"x{index or ''}"


def _here(x: Buffer) -> str:
    """The index of feature `j` at place `row`. A single feature stands for all."""
    return "[row]" if x.features == 1 else f"[row * {x.features} + j]"


def _masked(x: Buffer) -> dict[str, Allocation]:
    """The parameters of a function that skips padding."""
    return {"x": x.storage, "mask": x.mask.storage} if x.mask else {"x": x.storage}


def _fixed(lengths: Sequence[int | None]) -> list[int]:
    """The lengths, with 1 for an unknown one. That occurs only after a refused step, when no code is written."""
    return [length or 1 for length in lengths]


def _bias(body: Body, bias: Array | None) -> str:
    return "0.0f" if bias is None else f"{body.constant(bias)}[o]"


def _spread(body: Body, constant: Array, x: Buffer) -> str:
    """The constant's value for feature `j` of place `row`."""
    if constant.size == constant.shape[-1]:
        return f"{body.constant(np.broadcast_to(constant.ravel(), x.features))}[j]"
    extent = [length for length in x.extent if isinstance(length, int)]
    if len(extent) < len(x.extent):
        raise Unsupported("has weights for each step of a sequence of unknown length", "state the input's shape")
    spread = np.broadcast_to(constant, (*extent, x.features))
    return f"{body.constant(spread)}[row % {math.prod(extent)} * {x.features} + j]"
