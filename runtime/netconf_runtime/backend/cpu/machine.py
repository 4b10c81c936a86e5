"""What the pool's threads need of the processor and the system, for use in compiled code."""

import ctypes
import sys
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from netconf_runtime.backend.cpu.jit import emitter
from netconf_runtime.backend.cpu.vectors import INT32, INT64, IS_ARM, IS_X86, Value, View, call

FLUSH_DENORMALS = 0x8040

_YIELD = "netconf_yield"
if sys.platform == "win32":
    _system_yield = ctypes.windll.kernel32.SwitchToThread
else:
    _system_yield = ctypes.CDLL(None).sched_yield
binding.add_symbol(_YIELD, ctypes.cast(_system_yield, ctypes.c_void_p).value)


def _slot(builder: Any, words: View, index: Value) -> Value:
    return builder.bitcast(words.address(index), INT64.as_pointer())


@emitter(types.int64)
def load(builder: Any, words: View, index: Value) -> Value:
    """Read a word, and from then on see all that was written before it was stored."""
    return builder.load_atomic(_slot(builder, words, index), "acquire", 8)


@emitter()
def store(builder: Any, words: View, index: Value, value: Value) -> None:
    """Write a word after all earlier writes."""
    builder.store_atomic(value, _slot(builder, words, index), "release", 8)


@emitter(types.boolean)
def compare_and_swap(builder: Any, words: View, index: Value, old: Value, new: Value) -> Value:
    """Atomically change a word if it holds `old`, and say whether it did."""
    return builder.extract_value(builder.cmpxchg(_slot(builder, words, index), old, new, "seq_cst"), 1)


@emitter()
def pause(builder: Any) -> None:
    """Idle for some tens of nanoseconds, in a loop that waits for another thread."""
    if IS_X86:
        call(builder, "llvm.x86.sse2.pause", ir.VoidType())
    elif IS_ARM:  # `isb sy`, since `yield` takes no time on most cores
        call(builder, "llvm.aarch64.isb", ir.VoidType(), INT32(15))


@emitter()
def yield_core(builder: Any) -> None:
    """Let another thread have this core, if one is waiting for it."""
    call(builder, _YIELD, INT32)


@emitter(types.int32)
def swap_mode(builder: Any, kept: Value, added: Value) -> Value:
    """Change the bits of x86's floating-point mode, and give the old ones. Denormals can slow it a hundredfold."""
    if not IS_X86:
        return INT32(0)
    mode = cgutils.alloca_once(builder, INT32)
    call(builder, "llvm.x86.sse.stmxcsr", ir.VoidType(), mode)
    old = builder.load(mode)
    builder.store(builder.or_(builder.and_(old, builder.trunc(kept, INT32)), builder.trunc(added, INT32)), mode)
    call(builder, "llvm.x86.sse.ldmxcsr", ir.VoidType(), mode)
    return old
