"""Compiled functions on disk. An entry that is missing, damaged or cannot be written only costs a compilation."""

import functools
import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
from numba.core import caching, serialize
from numba.core.registry import cpu_target


class _Checksummed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """numba hands whatever it reads to LLVM, which aborts or crashes on damaged code."""

    def reduce(self, result: Any) -> tuple[bytes, bytes]:
        payload = serialize.dumps(super().reduce(result))
        return self._checksum(payload), payload

    def rebuild(self, context: Any, entry: tuple[bytes, bytes]) -> Any:
        checksum, payload = entry
        return super().rebuild(context, pickle.loads(payload)) if checksum == self._checksum(payload) else None

    def _checksum(self, payload: bytes) -> bytes:
        """Covers the name too, so that one kernel's file never passes for another's."""
        return hashlib.sha256(self.filename_base.encode() + payload).digest()


class _Cache(caching.Cache):  # type: ignore[misc]
    _impl_class = _Checksummed


def cached(function: Callable[..., Any], signature: tuple[Any, ...], build: Callable[[Any], Any]) -> Any:
    """numba's compilation result for this function and signature: from the disk, or else from `build(function)`."""
    # An index for each entry: processes that share one index can overwrite each other's entries.
    digest = hashlib.sha256(f"{_environment()}{signature}".encode()).hexdigest()[:24]
    named = FunctionType(function.__code__, function.__globals__, function.__name__)
    named.__qualname__ = f"{function.__name__}_{digest}"
    try:
        cache = _Cache(named)
    except RuntimeError:  # nowhere to write
        return build(named)
    with suppress(Exception):  # unpickling a damaged file can raise anything
        # Refreshing the context would set up the whole compiler, which takes longer than many a training.
        if result := cache.load_overload(signature, cpu_target.target_context.subtarget(refresh=lambda: None)):
            return result
    result = build(named)
    with suppress(OSError):
        cache.flush()  # saving would read a damaged index again
        cache.save_overload(signature, result)
    return result


@functools.cache
def _environment() -> str:
    """What else decides the code. numba notices edits to a kernel's own file only, and kernels draw on several."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    source = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    processor = cpu_target.target_context.codegen().magic_tuple()
    return f"{source}{numba.__version__}{llvmlite.__version__}{processor}"
