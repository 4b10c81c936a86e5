"""Worker threads that join a kernel within a microsecond.

A training step has dozens of parallel parts, some of 50 microseconds: waking a thread for each would cost all
the gain. So workers watch a small shared array, the board, without the GIL, and sleep only once work has stopped.
Parts that no worker claims fall to the caller, so a kernel also completes after a fork or on a busy machine.
"""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu import jobs
from netconf_runtime.backend.cpu.jit import compile_function, intrinsic, jitted
from netconf_runtime.backend.cpu.vectors import BYTES, INT32, INT64, IS_X86, Value, View, call

_BUSY, _ENTRY, _OPERANDS, _PARTS, _UNCLAIMED, _UNFINISHED = range(6)
_PATIENCE = 40_000  # looks at an idle board before a worker sleeps: about a millisecond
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
def _swap_mode(typing: Any, kept: Any, added: Any) -> Any:
    """Change the bits of x86's floating-point mode, and give the old ones. Denormals can slow it a hundredfold."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> Value:
        if not IS_X86:
            return INT32(0)
        mode = cgutils.alloca_once(builder, INT32)
        call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), mode)
        old = builder.load(mode)
        builder.store(builder.or_(builder.and_(old, args[0]), args[1]), mode)
        call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), mode)
        return old

    return types.int32(types.int32, types.int32), generate


@intrinsic
def _run_part(typing: Any, entry: Any, operands: Any, part: Any, parts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        function = builder.inttoptr(args[0], jobs.ENTRY_TYPE.as_pointer())
        builder.call(function, [builder.inttoptr(args[1], BYTES), *args[2:]])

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
        _run_part(board[_ENTRY], board[_OPERANDS], part, board[_PARTS])
        _count_down(board, _UNFINISHED)
    return part > 0


def _lead(board: Array, tape: Array, wants_help: bool) -> None:
    """Run the jobs in turn, with the team's help unless another thread has it."""
    mode = _swap_mode(-1, _FLUSH_DENORMALS)
    has_help = wants_help and _replace(board, _BUSY, 0, 1)
    while len(tape):
        entry, operands = tape[jobs.ENTRY], tape[jobs.OPERANDS :].ctypes.data
        parts = tape[jobs.PARTS] if has_help else 1
        if parts > 1:
            board[_ENTRY], board[_OPERANDS], board[_PARTS], board[_UNFINISHED] = entry, operands, parts, parts - 1
            _replace(board, _UNCLAIMED, 0, parts - 1)
        _run_part(entry, operands, 0, parts)
        while parts > 1 and _read(board, _UNFINISHED):
            if not _take_part(board):
                _pause()
        tape = tape[tape[jobs.LENGTH] :]
    if has_help:
        _replace(board, _BUSY, 1, 0)
    _swap_mode(0, mode)


def _serve(board: Array) -> None:
    _swap_mode(-1, _FLUSH_DENORMALS)
    idle = 0
    while idle < _PATIENCE:
        idle = 0 if _take_part(board) or _read(board, _BUSY) else idle + 1
        _pause()


class Team:
    """The calling thread and `size - 1` workers, which start when they are first needed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def run(self, tape: Array, wants_help: bool, memory: object) -> None:
        """The tape points into `memory`, which a kept call must therefore hold."""
        if wants_help and (self._sleepers or self._unstarted):
            self._wake()
        self._lead(self._board, tape, wants_help)

    @functools.cached_property
    def _lead(self) -> Any:
        return compile_function(_lead, (jobs.WORDS, jobs.WORDS, types.boolean)).entry_point

    @functools.cached_property
    def _serve(self) -> Any:
        return compile_function(_serve, (jobs.WORDS,)).entry_point

    def _reset(self) -> None:
        self._board = np.zeros(8, np.int64)
        self._unstarted = list(range(1, self.size))
        self._sleepers: list[threading.Lock] = []
        self._rousing = threading.Lock()

    def _wake(self) -> None:
        with self._rousing:
            while self._unstarted:
                name = f"netconf-{self._unstarted.pop()}"
                threading.Thread(target=self._work, args=(self._serve,), name=name, daemon=True).start()
            while self._sleepers:
                self._sleepers.pop().release()

    def _work(self, serve: Callable[[Array], None]) -> None:
        alarm = threading.Lock()
        alarm.acquire()
        while True:
            serve(self._board)
            self._sleepers.append(alarm)
            alarm.acquire()
