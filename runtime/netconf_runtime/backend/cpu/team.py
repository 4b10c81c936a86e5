"""Worker threads that join a kernel within a microsecond.

A training step has dozens of parallel parts, some of 50 microseconds: waking a thread for each would cost all
the gain. So workers watch a small shared array, the board, without the GIL, and sleep only once work has stopped.
Parts that no worker claims fall to the caller, so a kernel also completes after a fork or on a busy machine.
"""

import os
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu.jit import compile_kernel, compile_subroutine, intrinsic, jitted
from netconf_runtime.backend.cpu.vectors import BYTES, INT32, INT64, IS_X86, Value, View, call

_BUSY, _ENTRY, _ARGUMENTS, _PARTS, _UNCLAIMED, _UNFINISHED = range(6)
_PATIENCE = 40_000  # looks at the board before a worker sleeps: about a millisecond
_ENTRY_TYPE = ir.FunctionType(ir.VoidType(), [BYTES, INT64, INT64])
_FLUSH_DENORMALS = 0x8040


def _slot(context: Any, builder: Any, signature: Any, args: list[Value]) -> Value:
    return builder.bitcast(View(context, builder, signature.args[0], args[0]).address(args[1]), INT64.as_pointer())


@intrinsic
def _read(typing: Any, board: Any, slot: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> Value:
        return builder.load_atomic(_slot(context, builder, signature, args), "acquire", 8)

    return types.int64(board, types.int64), generate


@intrinsic
def _replace(typing: Any, board: Any, slot: Any, old: Any, new: Any) -> Any:
    """Atomically change a slot if it holds `old`, and say whether it did."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> Value:
        return builder.extract_value(builder.cmpxchg(_slot(context, builder, signature, args), *args[2:], "seq_cst"), 1)

    return types.boolean(board, types.int64, types.int64, types.int64), generate


@intrinsic
def _pause(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        if IS_X86:
            call(builder, "llvm.x86.sse2.pause", ir.VoidType())

    return types.none(), generate


@intrinsic
def _run_part(typing: Any, entry: Any, arguments: Any, part: Any, parts: Any) -> Any:
    """Call an entry point with denormal numbers flushed to zero: on x86 they can slow arithmetic a hundredfold."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        if IS_X86:
            before, during = cgutils.alloca_once(builder, INT32), cgutils.alloca_once(builder, INT32)
            call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), before)
            builder.store(builder.or_(builder.load(before), INT32(_FLUSH_DENORMALS)), during)
            call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), during)
        builder.call(builder.inttoptr(args[0], _ENTRY_TYPE.as_pointer()), [builder.inttoptr(args[1], BYTES), *args[2:]])
        if IS_X86:
            call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), before)

    return types.none(*[types.int64] * 4), generate


@jitted
def _count_down(board: Array, slot: int) -> int:
    """Take one from a slot that is above zero, and return what it held."""
    while True:
        count: int = _read(board, slot)
        if count == 0 or _replace(board, slot, count, count - 1):
            return count


@jitted
def _take_part(board: Array) -> bool:
    part = _count_down(board, _UNCLAIMED)
    if part:
        _run_part(board[_ENTRY], board[_ARGUMENTS], part, board[_PARTS])
        _count_down(board, _UNFINISHED)
    return part > 0


@jitted
def run_parts(board: Array, job: tuple[int, int], parts: int) -> None:
    """Run all parts of a job, with the team's help unless another thread has it."""
    entry, arguments = job
    if parts == 1 or not _replace(board, _BUSY, 0, 1):
        _run_part(entry, arguments, 0, 1)
        return
    board[_ENTRY], board[_ARGUMENTS], board[_PARTS], board[_UNFINISHED] = entry, arguments, parts, parts - 1
    _replace(board, _UNCLAIMED, 0, parts - 1)
    _run_part(entry, arguments, 0, parts)
    while _read(board, _UNFINISHED):
        if not _take_part(board):
            _pause()
    _replace(board, _BUSY, 1, 0)


def job(function: Callable[..., None]) -> Callable[..., Any]:
    """Turn `function(part, parts, *args)` into `job(args)`, whose result `run_parts` takes.

    The arguments stay on the stack of the kernel that calls `job`, so that same kernel must run the job.
    """

    @intrinsic
    def bind(typing: Any, arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> Value:
            stored = cgutils.alloca_once_value(builder, args[0])
            entry = ir.Function(builder.module, _ENTRY_TYPE, builder.module.get_unique_name(function.__name__))
            entry.linkage = "internal"
            inner = ir.IRBuilder(entry.append_basic_block())
            values = cgutils.unpack_tuple(inner, inner.load(inner.bitcast(entry.args[0], stored.type)), len(arguments))
            body = compile_subroutine(function, (types.int64, types.int64, *arguments))
            context.add_linking_libs([body.library])
            context.call_internal_no_propagate(inner, body.fndesc, body.signature, [*entry.args[1:], *values])
            inner.ret_void()
            addresses = [builder.ptrtoint(pointer, INT64) for pointer in (entry, stored)]
            return context.make_tuple(builder, signature.return_type, addresses)

        return types.UniTuple(types.int64, 2)(arguments), generate

    return bind


@jitted
def share(part: int, parts: int, count: int, grain: int) -> tuple[int, int]:
    """One part's range of `count` items, cut at multiples of `grain`."""
    grains = (count + grain - 1) // grain
    return min(grains * part // parts * grain, count), min(grains * (part + 1) // parts * grain, count)


def _serve(board: Array) -> None:
    idle = 0
    while idle < _PATIENCE:
        idle = 0 if _take_part(board) else idle + 1
        _pause()


class Team:
    """The calling thread and `size - 1` workers, which start when they are first needed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.board = np.zeros(8, np.int64)
        self._unstarted = list(range(1, self.size))
        self._sleepers: list[threading.Lock] = []
        self._rousing = threading.Lock()

    def wake(self) -> None:
        if self._sleepers or self._unstarted:
            with self._rousing:
                while self._unstarted:
                    serve = compile_kernel(_serve, (self.board,))
                    name = f"netconf-{self._unstarted.pop()}"
                    threading.Thread(target=self._work, args=(serve,), name=name, daemon=True).start()
                while self._sleepers:
                    self._sleepers.pop().release()

    def _work(self, serve: Callable[[Array], None]) -> None:
        alarm = threading.Lock()
        alarm.acquire()
        while True:
            serve(self.board)
            self._sleepers.append(alarm)
            alarm.acquire()
