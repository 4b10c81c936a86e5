"""Compiling with numba."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import binding
from numba import extending, types
from numba.core import cgutils, compiler

from netconf_runtime.backend.cpu.cache import cached
from netconf_runtime.backend.cpu.target import build
from netconf_runtime.backend.cpu.vectors import Value, View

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


def emitter(result: Any = types.none) -> Callable[[Callable[..., Value]], Callable[..., Any]]:
    """Let kernels call `emit(builder, *arguments)`, which writes LLVM code in place of the call.

    It is given arrays as views, tuples as lists, integers as int64, and constants such as programs as themselves.
    """

    def decorate(emit: Callable[..., Value]) -> Callable[..., Any]:
        @intrinsic
        def call(typing: Any, *arguments: Any) -> Any:
            given = types.StarArgTuple.from_types(arguments)
            return result(given), lambda context, ir, _, args: emit(ir, *_open(context, ir, given, *args))

        return call

    return decorate


def _open(context: Any, builder: Any, kind: Any, value: Value) -> Any:
    if isinstance(kind, types.BaseTuple):
        return [_open(context, builder, *item) for item in zip(kind, cgutils.unpack_tuple(builder, value), strict=True)]
    if isinstance(kind, types.Array):
        return View(context, builder, kind, value)
    if isinstance(kind, types.Integer):
        return context.cast(builder, value, kind, types.int64)
    return None if kind == types.none else kind.value


def shared(*ranks: int) -> Callable[[Function], Function]:
    """Like `jitted`, for a long function: all kernels call one copy. `ranks` are its arrays', and 0 for an integer."""

    def decorate(function: Function) -> Function:
        prefix = f"{function.__module__}.{function.__name__}"
        for real in types.float32, types.float64:
            _shared[f"{prefix}.{real}"] = function, tuple(array_type(real, n) if n else types.int64 for n in ranks)

        @intrinsic
        def stand_in(typing: Any, *arguments: Any) -> Any:
            given = types.StarArgTuple.from_types(arguments)
            _, signature = _shared[name := f"{prefix}.{given[0].dtype}"]
            _load_shared(name)

            def generate(context: Any, builder: Any, _: Any, args: list[Value]) -> None:
                values = zip(cgutils.unpack_tuple(builder, args[0]), given, signature, strict=True)
                declared = context.call_conv.get_function_type(types.none, signature)
                callee = cgutils.get_or_insert_function(builder.module, declared, name)
                operands = [context.cast(builder, *value) for value in values]
                context.call_conv.call_function(builder, callee, types.none, signature, operands)

            return types.none(given), generate

        return cast(Function, stand_in)

    return decorate


@functools.cache
def _load_shared(name: str) -> None:
    result = compile_function(*_shared[name], no_cpython_wrapper=True)
    binding.add_symbol(name, result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


def array_type(element: Any, rank: int) -> Any:
    """One type for all matrices, so that no layout causes a second compilation. Vectors must be contiguous."""
    return types.Array(element, rank, "C" if rank == 1 else "A")


def compile_here(context: Any, function: Callable[..., None], signature: tuple[Any, ...]) -> Any:
    """Compile into the code that an intrinsic is writing. That saves a library of its own."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.error_model = "numpy"
    library = context.active_code_library
    return compiler.compile_internal(
        context.typing_context, context, library, function, signature, types.none, flags, {}
    )


def compile_function(function: Callable[..., Any], signature: tuple[Any, ...], **options: bool) -> Any:
    """numba's compilation result. Calls of its `entry_point` are not checked against the signature."""

    def anew(named: Callable[..., Any]) -> Any:
        result = build(named, signature, _OPTIONS | options)
        # numba makes these calls before it takes the result from the disk.
        called = [name for name in result.library.names() if name in _shared]
        return result._replace(reload_init=[functools.partial(_load_shared, name) for name in called])

    _keep_alive.append(result := cached(function, signature, anew))
    return result


_shared: dict[str, tuple[Callable[..., Any], tuple[Any, ...]]] = {}
_keep_alive: list[object] = []
