"""Compiling kernels with numba, and keeping them on disk."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import extending, types

from netconf_runtime.formulas.program import Program

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts, which threads would otherwise fight over.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def jitted(function: Function) -> Function:
    """Let kernels call this function."""
    return cast(Function, extending.register_jitable(**_OPTIONS)(function))


def jitted_sum(function: Function) -> Function:
    """Like `jitted`, but sums may be reordered, so that they vectorise."""
    return cast(Function, extending.register_jitable(fastmath={"reassoc", "contract"}, **_OPTIONS)(function))


def intrinsic(define: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call a piece of LLVM code. `define` maps argument types to a signature and a code generator."""
    return cast(Callable[..., Any], extending.intrinsic(define))


def compile_subroutine(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    """numba's compilation result, for an intrinsic that calls `function`."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function).get_compile_result(types.none(*signature))


class ProgramType(types.Dummy):  # type: ignore[misc]
    """A program as a numba type, so that a kernel which takes one is compiled for that very program."""

    def __init__(self, program: Program) -> None:
        self.program = program
        super().__init__(f"program_{hashlib.sha256(program.text.encode()).hexdigest()[:32]}")


extending.register_model(ProgramType)(extending.models.OpaqueModel)
extending.unbox(ProgramType)(lambda _, value, boxing: extending.NativeValue(value))


def _type_of(value: object) -> Any:
    """One type for all matrices, so that no layout causes a second compilation. Vectors must be contiguous."""
    if isinstance(value, Program):
        return ProgramType(value)
    if isinstance(value, np.ndarray):
        return types.Array(numba.from_dtype(value.dtype), value.ndim, "C" if value.ndim == 1 else "A")
    if isinstance(value, tuple):
        return types.Tuple([_type_of(item) for item in value])
    return numba.typeof(value)


@functools.cache
def _source_digest() -> str:
    """numba notices edits to a kernel's own file only, and kernels draw on several."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def compile_kernel(function: Callable[..., Any], arguments: tuple[object, ...]) -> Callable[..., Any]:
    """Machine code for arguments of these types and ranks. Later calls are not checked against them."""
    signature = tuple(map(_type_of, arguments))
    # A cache file for each signature: processes that share one index can overwrite each other's entries.
    digest = hashlib.sha256(f"{_source_digest()}{signature}".encode()).hexdigest()[:24]
    named = FunctionType(function.__code__, function.__globals__, function.__name__)
    named.__qualname__ = f"{function.__name__}_{digest}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(named)
    with contextlib.suppress(RuntimeError):  # nowhere to write: compile again in each process
        dispatcher.enable_caching()
    _keep_alive.append(dispatcher)
    return cast(Callable[..., Any], dispatcher.compile(signature))


_keep_alive: list[object] = []
