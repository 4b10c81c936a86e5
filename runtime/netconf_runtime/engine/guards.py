"""Checks that the public methods share."""

import functools
from collections.abc import Callable
from numbers import Integral
from typing import ParamSpec, TypeVar

from netconf.diagnostics import error

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def within_memory(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(method)
    def guarded(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return method(*args, **keywords)
        except MemoryError as failure:  # CuPy's is one too
            remedy = "take smaller batches or truncated BPTT, or make the network smaller; on a GPU, try the CPU"
            raise error("N410", "the memory has run out", notes=[str(failure)], help=remedy) from None

    return guarded


def as_count(value: object, name: str, least: int = 0) -> int:
    if not isinstance(value, (int, Integral)) or int(value) < least:
        raise error("N411", f"`{name}` is {value!r}", help=f"give a whole number of at least {least}")
    return int(value)
