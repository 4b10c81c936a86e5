"""A target of numba's for the kernels alone, which spares them most of what its CPU target does for any function.

That one imports all that numba supports, SciPy's BLAS included. It optimises each function three times, makes machine
code of it, and then does the same with its copy in every caller. The user's own functions still go that way.
"""

import functools
import gc
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from llvmlite import binding
from numba.core import codegen, compiler, config, cpu, dispatcher, fastmathpass, registry, target_extension
from numba.core.compiler_lock import global_compiler_lock

_NAME = "netconf"
# numba's passes for closures, `with`, and expressions on whole arrays, none of which kernels have.
_NEEDLESS = "inline_closure_likes", "make_function_op_code_to_jit_function", "with_lifting", "nopython_rewrites"
_VECTOR_INTRINSIC = re.compile(r"llvm\..*\.v\d+f")  # such as a masked load


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("alwaysinline")  # llvmlite 0.45 cannot add it once the module is parsed
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        pass


class _Helper(_Library):
    """LLVM code that is only ever linked into a caller's, and so is left as it was written."""

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Whole(_Library):
    """A function with its helpers, which are optimised together and once."""

    def names(self) -> list[str]:
        """Of the functions that it defines or calls."""
        return [function.name for function in self._final_module.functions]

    def _optimize_final_module(self) -> None:
        """Code that is written on vectors is only simplified. Any other code has its loops vectorised."""
        module = self._final_module
        for function in self.get_defined_functions():
            if self.name not in function.name:
                function.linkage = binding.Linkage.internal
        if not any(map(_VECTOR_INTRINSIC.match, self.names())):
            passes = self._passes(2)
            passes.getModulePassManager().run(module, passes)
            return
        inliner = binding.create_new_module_pass_manager()
        inliner.add_always_inliner_pass()
        inliner.run(module, self._passes(1))
        for function in self.get_defined_functions():
            passes = self._passes(1)
            passes.getFunctionPassManager().run(function, passes)

    def _passes(self, level: int) -> Any:
        """A builder serves for one run only."""
        return self.codegen._pass_builder(opt=level, loop_vectorize=True, slp_vectorize=False)  # noqa: SLF001


class _HelperCodegen(codegen.JITCPUCodegen):  # type: ignore[misc]
    _library_class = _Helper

    def set_env(self, name: str, environment: Any) -> None:
        """Only functions that Python calls have a use for one."""


class _Context(cpu.CPUContext):  # type: ignore[misc]
    def init(self) -> None:
        super().init()
        self._internal_codegen = _HelperCodegen(_NAME)

    def load_additional_registries(self) -> None:
        """Modules register what they implement of Python and NumPy when they are imported."""
        from numba.cpython import builtins, iterators, mathimpl, numbers, rangeobj, slicing, tupleobj  # noqa: F401
        from numba.np import arrayobj  # noqa: F401

        self.install_registry(mathimpl.registry)

    def post_lowering(self, module: Any, library: Any) -> None:
        """Kernels allocate nothing, so numba's runtime is neither compiled nor linked in."""
        if self.fastmath:
            fastmathpass.rewrite_module(module, self.fastmath)


class _Descriptor(registry.CPUTarget):  # type: ignore[misc]
    @functools.cached_property
    def _toplevel_target_context(self) -> _Context:
        return _Context(self.typing_context, _NAME)


class _Dispatcher(dispatcher.Dispatcher):
    targetdescr = _Descriptor(_NAME)


class _Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [(each, text) for each, text in manager.passes if each.name() not in _NEEDLESS]
        manager.finalize()
        return [manager]


class _Target(target_extension.CPU):  # type: ignore[misc]
    pass


target_extension.target_registry[_NAME] = _Target
target_extension.dispatcher_registry[_Target] = _Dispatcher
target_extension.jit_registry[_Target] = functools.partial(numba.jit, _target=_NAME, pipeline_class=_Pipeline)


def build(function: Callable[..., Any], signature: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """numba's compilation result, for options as `numba.njit` takes them."""
    with global_compiler_lock, target_extension.target_override(_NAME), _without_collection(), _without_debugging():
        target = _Dispatcher.targetdescr
        flags = target.options.parse_as_flags(compiler.Flags(), {"nopython": True, **options})
        library = _Whole(registry.cpu_target.target_context.codegen(), function.__qualname__)
        library.enable_object_caching()
        contexts = target.typing_context, target.target_context
        return compiler.compile_extra(*contexts, function, signature, None, flags, {}, library, _Pipeline)


@contextmanager
def _without_collection() -> Iterator[None]:
    """The compiler makes objects by the million, and all live until it ends: looking for garbage is in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _without_debugging() -> Iterator[None]:
    """NUMBA_DISABLE_JIT and NUMBA_DEBUGINFO are for the user's functions. Kernels must be compiled, and inlined."""
    chosen = config.DISABLE_JIT, config.DEBUGINFO_DEFAULT
    config.DISABLE_JIT = config.DEBUGINFO_DEFAULT = 0
    try:
        yield
    finally:
        config.DISABLE_JIT, config.DEBUGINFO_DEFAULT = chosen
