"""What the pool's threads need of the processor and the system, for use in compiled code."""

import ctypes
import sys
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from netconf_runtime.backend.cpu.jit import intrinsic
from netconf_runtime.backend.cpu.vectors import INT32, INT64, IS_ARM, IS_X86, Value, View, call

FLUSH_DENORMALS = 0x8040

_YIELD = "netconf_yield"
if sys.platform == "win32":
    _system_yield = ctypes.windll.kernel32.SwitchToThread
else:
    _system_yield = ctypes.CDLL(None).sched_yield
binding.add_symbol(_YIELD, ctypes.cast(_system_yield, ctypes.c_void_p).value)


def _slot(context: Any, builder: Any, signature: Any, args: list[Value]) -> Value:
    return builder.bitcast(View(context, builder, signature.args[0], args[0]).address(args[1]), INT64.as_pointer())


@intrinsic
def load(typing: Any, words: Any, index: Any) -> Any:
    """Read a word, and from then on see all that was written before it was stored."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> Value:
        return builder.load_atomic(_slot(context, builder, signature, args), "acquire", 8)

    return types.int64(words, types.int64), generate


@intrinsic
def store(typing: Any, words: Any, index: Any, value: Any) -> Any:
    """Write a word after all earlier writes."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        builder.store_atomic(args[2], _slot(context, builder, signature, args), "release", 8)

    return types.none(words, types.int64, types.int64), generate


@intrinsic
def compare_and_swap(typing: Any, words: Any, index: Any, old: Any, new: Any) -> Any:
    """Atomically change a word if it holds `old`, and say whether it did."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> Value:
        return builder.extract_value(builder.cmpxchg(_slot(context, builder, signature, args), *args[2:], "seq_cst"), 1)

    return types.boolean(words, types.int64, types.int64, types.int64), generate


@intrinsic
def pause(typing: Any) -> Any:
    """Idle for some tens of nanoseconds, in a loop that waits for another thread."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        if IS_X86:
            call(builder, "llvm.x86.sse2.pause", ir.VoidType())
        elif IS_ARM:  # `isb sy`, since `yield` takes no time on most cores
            call(builder, "llvm.aarch64.isb", ir.VoidType(), INT32(15))

    return types.none(), generate


@intrinsic
def yield_core(typing: Any) -> Any:
    """Let another thread have this core, if one is waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: list[Value]) -> None:
        call(builder, _YIELD, INT32)

    return types.none(), generate


@intrinsic
def swap_mode(typing: Any, kept: Any, added: Any) -> Any:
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
