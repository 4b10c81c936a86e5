"""A program as a vectorised loop over the rows of its arrays."""

import math
from collections.abc import Callable
from typing import Any

from numba.core import cgutils

from netconf_runtime.backend.cpu.arithmetic import OPERATIONS
from netconf_runtime.backend.cpu.jit import emitter
from netconf_runtime.backend.cpu.vectors import INT32, INT64, Lanes, Range, Value, View, call, loop
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Program

# Each reduction's neutral value, its operation, and LLVM's form of it across the lanes of one vector.
_REDUCTIONS = {"row_sum": (0.0, "add", "fadd"), "row_max": (-math.inf, "maximum", "fmax")}


class RowEmitter:
    """Emits one row: a pass for each reduction, and a last pass that writes the outputs."""

    def __init__(
        self, program: Program, lanes: Lanes, addresses: list[Value], scalars: list[Value], span: Range
    ) -> None:
        self._program = program
        self._lanes = lanes
        self._single = Lanes(lanes.builder, lanes.bits, count=1)
        self._addresses = addresses
        self._scalars = scalars
        self._start, self._stop = span
        self._shared: dict[int, Value] = {}  # values that hold for the whole row, as one lane

    def emit(self) -> None:
        program = self._program
        for index, instruction in enumerate(program.instructions):
            if instruction.level is not Level.ELEMENT:
                self._shared[index] = self._shared_value(index)
        outputs = list(zip(program.outputs, self._addresses[len(program.inputs) :], strict=True))
        for column, mask in self._lanes.across(self._start, self._stop):
            value_of = self._values_at(column, mask)
            # Every load comes before the first store, since an output may be an input.
            results = [(value_of(index), address) for (index, level), address in outputs if level is Level.ELEMENT]
            for result, address in results:
                self._lanes.store(result, self._lanes.advance(address, column), mask)
        for (index, level), address in outputs:
            if level is not Level.ELEMENT:
                self._single.store(self._shared[index], address)

    def _shared_value(self, index: int) -> Value:
        op, args, _, value = self._program.instructions[index]
        single = self._single
        match op:
            case "constant":
                return single.constant(value)
            case "scalar":
                return single.splat(self._scalars[int(value)])
            case "width":
                return single.splat(single.builder.sitofp(self._stop, single.element))
            case "array":
                return single.load(self._addresses[int(value)])
            case "row_sum" | "row_max":
                return single.splat(self._reduce(args[0], *_REDUCTIONS[op]))
        return OPERATIONS[op](single, *(self._shared[arg] for arg in args))

    def _reduce(self, index: int, neutral: float, op: str, across_lanes: str) -> Value:
        lanes, builder = self._lanes, self._lanes.builder
        total = cgutils.alloca_once_value(builder, lanes.constant(neutral))
        for column, mask in lanes.across(self._start, self._stop):
            value = self._values_at(column, mask)(index)
            if mask is not None:
                value = builder.select(mask, value, lanes.constant(neutral))
            builder.store(OPERATIONS[op](lanes, builder.load(total), value), total)
        start = [lanes.element(-0.0)] if op == "add" else []
        # The running maximum never takes a NaN in, which frees LLVM from looking for one.
        freedom = ("reassoc",) if op == "add" else ("nnan",)
        name = f"llvm.vector.reduce.{across_lanes}.{lanes.suffix}"
        return call(builder, name, lanes.element, *start, builder.load(total), fastmath=freedom)

    def _values_at(self, column: Value, mask: Value) -> Callable[[int], Value]:
        lanes = self._lanes
        values: dict[int, Value] = {}

        def value_of(index: int) -> Value:
            if index not in values:
                op, args, level, value = self._program.instructions[index]
                if level is not Level.ELEMENT:
                    values[index] = lanes.splat(lanes.builder.extract_element(self._shared[index], INT32(0)))
                elif op == "array":
                    values[index] = lanes.load(lanes.advance(self._addresses[int(value)], column), mask)
                else:
                    values[index] = OPERATIONS[op](lanes, *map(value_of, args))
            return values[index]

        return value_of


@emitter()
def sweep(
    builder: Any, program: Program, arrays: list[View], scalars: View, step: Value, rows: Range, columns: Range
) -> None:
    """Run a program on these ranges of its input and output arrays; at `step`, if they have steps.

    `scalars` are a vector of float64, or None if the program has none.
    """
    lanes, leading = Lanes(builder, arrays[0].bits), [step] * (len(arrays[0].shape) - 2)
    doubles = [Lanes(builder, 64).load_one(scalars.address(INT64(index))) for index in range(program.scalar_count)]
    numbers = [builder.fptrunc(double, lanes.element) for double in doubles]
    with loop(builder, *rows) as row:
        RowEmitter(program, lanes, [array.address(*leading, row) for array in arrays], numbers, columns).emit()
