"""The operations that layers are built from, defined with whole-array calls alone."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from netconf_runtime.backend import attention
from netconf_runtime.backend.counter import random_bits
from netconf_runtime.backend.epilogue import Epilogue, fused
from netconf_runtime.backend.sliding import Sliding
from netconf_runtime.backend.weights import Weights
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Program

Array = NDArray[Any]
"""An array of the back end's namespace."""
Scalars = Sequence[float] | NDArray[np.float64]
"""Fixed numbers, or an array from `Backend.numbers`, which a replay reads anew."""
BackendName = Literal["auto", "numpy", "cupy", "reference"]
Call = tuple[Callable[..., object], tuple[Any, ...]]
Result = TypeVar("Result")


def as_rows(x: Array) -> Array:
    """`x` as a matrix whose rows run along its last axis."""
    return x.reshape(-1, x.shape[-1])


def has_rows(x: Array) -> bool:
    """Whether each row is contiguous."""
    return x.strides[-1] == x.itemsize or x.shape[-1] == 1


class Backend:
    """Arrays of one float type on one device.

    This class is the definition, and runs as it stands with nothing to compile. Subclasses change how fast an
    operation is, never what it means. Layers use `xp` for everything that moves data without computing on it.
    """

    name: BackendName = "numpy"
    xp = np
    reuses_memory = False
    """Whether a recording needs no more memory than a single pass."""
    is_asynchronous = False
    """Whether operations are only queued, so that reading a result makes the host wait."""
    most_scores = 1 << 22
    """How many scores of attention are held at once."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.calls: list[Call] | None = None

    @property
    def sliding(self) -> Sliding:
        """The operations on sliding windows. Made anew each time, as a reference cycle would delay freeing memory."""
        return Sliding(self)

    def clone(self) -> Self:
        """Another back end like this one, with memory of its own."""
        return type(self)(self.dtype)

    def for_prediction(self, weights: Weights) -> Self:
        """A back end that may keep what it works out from these weights alone. `refresh` must begin each pass."""
        return self

    def refresh(self) -> None:
        """Bring what has been kept up to date with the weights."""

    def record(self, computation: Callable[[], Result]) -> tuple[Result, list[Call] | None]:
        """Run a computation on a clone that no other thread uses. Making its calls again repeats it, in place."""
        self.calls = []
        try:
            result = computation()
            return result, self.calls and self.condensed(self.calls)
        finally:
            self.calls = None

    def condensed(self, calls: list[Call]) -> list[Call]:
        """Calls that do the same, and are quicker to make."""
        return calls

    @contextmanager
    def shared_memory(self) -> Iterator[None]:
        """For a clone: arrays made in here may overwrite all that were made in here before, even those still in use."""
        yield

    def release(self) -> bool:
        """Give back the memory that is kept for further passes, if it is much, and say whether it was."""
        return False

    def spoil_recording(self) -> None:
        """For code that computes on arrays by other means than this class's: its pass is then never replayed."""
        self.calls = None

    def perform(self, function: Callable[..., object], *operands: Any) -> None:
        """Call a function that writes into its operands. A replay calls it again."""
        if self.calls is not None:
            self.calls.append((function, operands))
        function(*operands)

    def derive(self, function: Callable[..., Array], *operands: Any) -> Array:
        """Call a function that makes a new array. A replay calls it again, and copies the result into that array."""
        if (calls := self.calls) is None:
            return function(*operands)
        self.calls = None
        out, self.calls = function(*operands), calls
        calls.append((_rewrite, (out, function, *operands)))
        return out

    def argument(self, arguments: Sequence[Any], index: int) -> Array:
        """A contiguous copy of an array in a list. A replay copies the array that stands there by then."""
        copy = self.empty(arguments[index].shape)
        self.perform(_copy_argument, copy, arguments, index)
        return copy

    def numbers(self, function: Callable[[], Sequence[float]]) -> Array:
        """A float64 vector that the host works out without reading any array, and works out anew for a replay."""
        out = np.array(function(), np.float64)
        if self.calls is not None:
            self.calls.append((_rewrite, (out, function)))
        return out

    def verify(self, check: Callable[..., object], *operands: Any) -> None:
        """Call a function that reads arrays on the host, and may raise. A replay may put it off until its end."""
        self.perform(check, *operands)

    def screen(self, vectors: Sequence[Array], halted: Array, flags: Array, reports: list[Array]) -> None:
        """Check three float64 vectors. A value that is not finite sets `halted`, which then sets all `flags`.

        It adds their values to `reports`, as one host vector that can be read after `wait`.
        """
        self.perform(_screen, vectors, halted, flags, reports)

    def assign(self, target: Array, values: Array | float) -> None:
        self.perform(operator.setitem, target, ..., values)

    def total(self, arrays: Sequence[Array]) -> Array:
        """The sum of all their values, in float64."""
        out = self.xp.empty((), np.float64)
        self.perform(_total, arrays, out)
        return out

    def holds(self, values: object) -> bool:
        """Whether this is an array of the back end's own, so that results may stay in that form."""
        return isinstance(values, self.xp.ndarray)

    def asarray(self, values: ArrayLike) -> Array:
        return self.xp.asarray(values, self.dtype)

    def to_numpy(self, array: Array) -> Array:
        return array

    def fetch(self, *arrays: Array) -> Sequence[Array]:
        """Several small arrays on the host, for the price of one wait."""
        return arrays

    def prefetch(self, values: Any) -> Any:
        """A caller's array, on its way to the device while it works on what came before. `wait` must follow."""
        return values

    def wait(self) -> None:
        """Until all that has been queued is done."""

    def empty(self, shape: tuple[int, ...]) -> Array:
        return self.xp.empty(shape, self.dtype)

    def zeros(self, shape: tuple[int, ...]) -> Array:
        array = self.empty(shape)
        self.assign(array, 0)
        return array

    def contiguous(self, array: Array) -> Array:
        """`array` in row-major memory, copied only if it is not."""
        if array.flags.c_contiguous:
            return array
        copy = self.empty(array.shape)
        self.assign(copy, array)
        return copy

    def kept(self, weights: Array) -> Array:
        """`contiguous` for a view of the weights, whose copy may serve later predictions too."""
        return self.contiguous(weights)

    def matmul(
        self, a: Array, b: Array, out: Array | None = None, *, bias: Array | None = None, accumulate: bool = False
    ) -> Array:
        """`a @ b + bias` for two matrices, written to `out`, or added to it with `accumulate`."""
        if out is None:
            out = self.empty((len(a), b.shape[1]))
        product = self.empty(out.shape) if accumulate else out
        self._multiply(a, b, product)
        if accumulate:
            self.perform(self.xp.add, out, product, out)
        if bias is not None:
            self.perform(self.xp.add, out, bias, out)
        return out

    def affine(self, x: Array, weights: Array, bias: Array | None, epilogue: Epilogue = ()) -> Array:
        """`x @ weights + bias` for two matrices, and then the epilogue."""
        return self.finish(self.matmul(x, weights, bias=bias), epilogue)

    def finish(self, z: Array, epilogue: Epilogue) -> Array:
        """Apply an epilogue in place."""
        if epilogue:
            program, operands = fused(epilogue)
            self.map(program, [z, *(each.reshape(z.shape) if each.ndim > 1 else each for each in operands)], [z])
        return z

    def matmul_stacks(self, a: Array, b: Array, out: Array) -> Array:
        """`a @ b` for matrices that are stacked along two further axes."""
        self._multiply(a, b, out)
        return out

    def attend(self, heads: int, queries: Array, keys: Array, values: Array, mask: Array | None) -> attention.Attended:
        """For each query, the mean of the values weighted by how well their keys match it. The mask is the keys'."""
        return attention.attend(self, heads, queries, keys, values, mask)

    def take_rows(self, matrix: Array, indices: Array) -> Array:
        """`matrix[indices]`, for a vector of int64 that are all in range."""
        return self.contiguous(self.derive(operator.getitem, matrix, indices))

    def sum_by_index(self, rows: Array, indices: Array, out: Array) -> None:
        """The transpose of `take_rows`: each row of `out` becomes the sum of the rows that have its index."""
        self.assign(out, 0)
        self.perform(self.xp.add.at, out, indices, rows)

    def sum_rows(self, matrix: Array, out: Array) -> None:
        """Write the sum of a matrix's rows to the vector `out`."""
        self.perform(matrix.sum, 0, None, out)

    def norms(self, vector: Array, bounds: NDArray[np.int64]) -> Array:
        """For each `(start, stop)` of the host array `bounds`: the sum of magnitudes and of squares, in float64."""
        out = self.xp.empty((len(bounds), 2))
        self.perform(_norms, vector, bounds.tolist(), out)
        return out

    def uniform(self, key: Scalars, positions: Array) -> Array:
        """DL4J's draws from [0, 1) at these uint32 positions of the stream that `key` selects."""
        return self.derive(lambda: self.asarray(random_bits(positions, *map(int, key))) * 2.0**-23)

    def apply(self, program: Program, *arrays: Array, scalars: Scalars = ()) -> list[Array]:
        """Run a program into new arrays, which are shaped after its first input."""
        shape = arrays[0].shape
        outputs = [self.empty(shape if level is Level.ELEMENT else (*shape[:-1], 1)) for _, level in program.outputs]
        self.map(program, arrays, outputs, scalars)
        return outputs

    def totals(self, program: Program, *arrays: Array) -> list[Array]:
        """Run a program, and give the sum of each output's rows."""
        outputs = map(as_rows, self.apply(program, *arrays))
        return [self.derive(lambda y: self.asarray(y.sum(axis=0, dtype=np.float64)), y) for y in outputs]

    def map(self, program: Program, inputs: Sequence[Array], outputs: Sequence[Array], scalars: Scalars = ()) -> None:
        """Run a program. The first input sets the shape; a vector serves every row; an output may be an input."""
        self.perform(self._interpret, program, inputs, outputs, scalars)

    def scan(
        self,
        program: Program,
        inputs: Sequence[Array],
        outputs: Sequence[Array],
        sources: Array,
        matrix: Array,
        targets: Array,
    ) -> None:
        """A recurrence: for each step `t`, run the program, and then `targets[t] += sources[t] @ matrix`.

        Arrays are [step, example, unit], and one with a single step serves every step. `sources` has one step
        fewer than the first input, since no step is left to use the last product.
        """
        for t in range(len(inputs[0])):
            self.map(program, [x[t % len(x)] for x in inputs], [y[t % len(y)] for y in outputs])
            if t < len(sources):
                self.matmul(sources[t], matrix, targets[t % len(targets)], accumulate=True)

    def with_rows(self, x: Array) -> Array:
        return x if has_rows(x) else self.contiguous(x)

    def as_operands(self, program: Program, inputs: Sequence[Array], outputs: Sequence[Array]) -> list[Array] | None:
        """The arrays of `map` as a kernel takes them: matrices of contiguous rows, where a single row serves all.

        Kernels check no bounds, so this gives None for any other way of broadcasting.
        """
        arrays = [*inputs, *outputs]
        if program.is_elementwise and all(x.shape == inputs[0].shape and x.flags.c_contiguous for x in arrays):
            return [x.reshape(1, -1) for x in arrays]
        if not all(y.flags.c_contiguous or (y.ndim <= 2 and has_rows(y)) for y in outputs):
            return None
        arrays = [as_rows(self.with_rows(x) if x.ndim <= 2 else self.contiguous(x)) for x in arrays]
        rows, columns = arrays[0].shape
        widths = [columns if level is Level.ELEMENT else 1 for level in program.levels]
        fits = all(len(x) in (1, rows) and x.shape[1] == width for x, width in zip(arrays, widths, strict=True))
        return arrays if fits else None

    def _multiply(self, a: Array, b: Array, out: Array) -> None:
        self.perform(functools.partial(self.xp.matmul, out=out), a, b)  # CuPy takes `out` only by keyword

    def _interpret(self, program: Program, arrays: Sequence[Array], outputs: Sequence[Array], scalars: Scalars) -> None:
        number = self.dtype.type
        values: list[Any] = []
        # As in a compiled kernel, overflow gives infinity in silence; training looks for it afterwards.
        with np.errstate(all="ignore"):
            for op, args, _, value in program.instructions:
                match op:
                    case "array":
                        values.append(arrays[int(value)])
                    case "scalar":
                        values.append(number(scalars[int(value)]))
                    case "constant":
                        values.append(number(value))
                    case "width":
                        values.append(number(arrays[0].shape[-1]))
                    case "row_sum":
                        values.append(values[args[0]].sum(axis=-1, keepdims=True))
                    case "row_max":
                        values.append(values[args[0]].max(axis=-1, keepdims=True))
                    case _:
                        values.append(getattr(self.xp, op)(*(values[arg] for arg in args)))
        # An input that is passed through could be overwritten before it is written out.
        results = [values[i].copy() if program.instructions[i].op == "array" else values[i] for i, _ in program.outputs]
        for output, result in zip(outputs, results, strict=True):
            output[...] = result


def _rewrite(out: Array, function: Callable[..., ArrayLike], *operands: Any) -> None:
    out[...] = function(*operands)


def _copy_argument(copy: Array, arguments: Sequence[Any], index: int) -> None:
    copy[...] = arguments[index]


def _screen(vectors: Sequence[Array], halted: Array, flags: Array, reports: list[Array]) -> None:
    reports.append(np.concatenate(vectors))
    if halted[0] or not all(map(math.isfinite, reports[-1].tolist())):
        flags[...] = halted[0] = 1


def _total(arrays: Sequence[Array], out: Array) -> None:
    arrays[0].sum(None, np.float64, out)
    for array in arrays[1:]:
        out += array.sum(dtype=np.float64)


def _norms(vector: Array, bounds: list[list[int]], out: Array) -> None:
    for index, (start, stop) in enumerate(bounds):
        part = vector[start:stop].astype(np.float64)
        out[index, 0], out[index, 1] = abs(part).sum(), (part * part).sum()
