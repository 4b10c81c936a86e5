"""Kernels with their operands, in a form that machine code can run.

A kernel is a function `(part, parts, *operands)` that does one part of some work. A job is a vector of int64: its own
length, the kernel's address, the number of parts, and the operands. Jobs that are joined end to end make a tape.
"""

import hashlib
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.jit import array_type, compile_function, compile_here, emitter, intrinsic, jitted
from netconf_runtime.backend.cpu.vectors import BYTES, INT64, Value, View
from netconf_runtime.formulas.program import Program

Kernel = Callable[..., None]
LENGTH, ENTRY, PARTS, OPERANDS = range(4)
ENTRY_TYPE = ir.FunctionType(ir.VoidType(), [BYTES, INT64, INT64])
WORDS = types.int64[::1]


class _Constant(types.Dummy):  # type: ignore[misc]
    """A Python value as a numba type, so that a function which takes one is compiled for that very value."""

    def __init__(self, value: object, description: str) -> None:
        self.value = value
        super().__init__(f"constant_{hashlib.sha256(description.encode()).hexdigest()[:32]}")


extending.register_model(_Constant)(extending.models.OpaqueModel)
extending.unbox(_Constant)(lambda _, value, boxing: extending.NativeValue(value))


def _type_of(value: object) -> Any:
    if isinstance(value, Program):
        return _Constant(value, value.text)
    if isinstance(value, np.ndarray):
        return array_type(numba.from_dtype(value.dtype), value.ndim)
    if isinstance(value, tuple):
        return types.Tuple([_type_of(item) for item in value])
    return numba.typeof(value)


def _unbox(context: Any, builder: Any, kind: Any, given: Value, slot: Value, misfit: Any) -> None:
    """Write a Python value to its slot, or go to the block `misfit`. numba's own way takes far longer to compile."""
    api = context.get_python_api(builder)

    def require(actual: Value, expected: int) -> None:
        fits = builder.append_basic_block()
        builder.cbranch(builder.icmp_signed("==", actual, actual.type(expected)), fits, misfit)
        builder.position_at_end(fits)

    if isinstance(kind, types.BaseTuple):
        require(api.tuple_size(given), len(kind))
        for index, item in enumerate(kind):
            place = cgutils.gep_inbounds(builder, slot, 0, index)
            _unbox(context, builder, item, api.tuple_getitem(given, index), place, misfit)
    elif isinstance(kind, types.Array):
        require(api.numba_array_adaptor(given, builder.bitcast(slot, BYTES)), 0)
        require(context.make_array(kind)(context, builder, ref=slot).itemsize, kind.dtype.bitwidth // 8)
    else:
        number = api.to_native_value(kind, given)
        require(number.is_error, 0)
        builder.store(number.value, slot)


@intrinsic
def _store(typing: Any, job: Any, parts: Any, operands: Any) -> Any:
    """Write the words of a job, among them the address of a function that calls the kernel on the operands."""
    kernel, kinds, length = operands.value

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        pointer = context.get_value_type(kinds).as_pointer()
        entry = ir.Function(builder.module, ENTRY_TYPE, "entry")
        inner = ir.IRBuilder(entry.append_basic_block())
        values = cgutils.unpack_tuple(inner, inner.load(inner.bitcast(entry.args[0], pointer)), len(kinds))
        body = compile_here(context, kernel, (types.int64, types.int64, *kinds))
        context.call_internal_no_propagate(inner, body.fndesc, body.signature, [*entry.args[1:], *values])
        inner.ret_void()
        words = View(context, builder, job, args[0])
        for index, word in (LENGTH, INT64(length)), (ENTRY, builder.ptrtoint(entry, INT64)), (PARTS, args[1]):
            builder.store(word, builder.bitcast(words.address(INT64(index)), INT64.as_pointer()))
        with builder.goto_block(misfit := builder.append_basic_block()):
            context.call_conv.return_user_exc(builder, TypeError, ("a kernel was compiled for other operands",))
        _unbox(context, builder, kinds, args[2], builder.bitcast(words.address(INT64(OPERANDS)), pointer), misfit)

    return types.none(job, parts, operands), generate


def _fill(job: Array, parts: int, operands: tuple[Any, ...]) -> None:
    _store(job, parts, operands)


def compile_kernel(kernel: Kernel, example: tuple[Any, ...]) -> Callable[[int, tuple[Any, ...]], Array]:
    """Gives a maker of jobs, for operands of the example's types and ranks. A job does not keep them alive."""
    kinds, context = _type_of(example), cpu_target.target_context
    length = OPERANDS + context.get_abi_sizeof(context.get_value_type(kinds)) // 8
    constant = _Constant((kernel, kinds, length), f"{kernel.__module__}.{kernel.__name__}{kinds}")
    fill = compile_function(_fill, (WORDS, types.int64, constant)).entry_point

    def job_for(parts: int, operands: tuple[Any, ...]) -> Array:
        job = np.empty(length, np.int64)
        fill(job, parts, operands)
        return job

    return job_for


@emitter()
def call_entry(builder: Any, entry: Value, operands: Value, first: Value, second: Value) -> None:
    builder.call(builder.inttoptr(entry, ENTRY_TYPE.as_pointer()), [builder.inttoptr(operands, BYTES), first, second])


@emitter(types.int64)
def _word(builder: Any, address: Value) -> Value:
    return builder.load(builder.inttoptr(address, INT64.as_pointer()))


@jitted
def invoke(job: int, first: int, second: int) -> None:
    """Run the job at this address from within a kernel, with two numbers of its own choice for `part` and `parts`."""
    call_entry(_word(job + 8 * ENTRY), job + 8 * OPERANDS, first, second)


@jitted
def share(part: int, parts: int, count: int, grain: int) -> tuple[int, int]:
    """One part's range of `count` items, cut at multiples of `grain`."""
    grains = (count + grain - 1) // grain
    return min(grains * part // parts * grain, count), min(grains * (part + 1) // parts * grain, count)
