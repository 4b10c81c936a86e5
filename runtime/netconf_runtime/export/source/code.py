"""The description that both languages are written from: functions over arrays of floats, and lists of calls.

Statements are text, in the syntax that C and Java have in common. No text from a user's file enters them.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.export.source.sizes import Size

INDENT = "    "
LENGTH = re.compile(r"\bsteps\d*\b")


@dataclass(eq=False)
class Allocation:
    """An array. Work is memory that may be used again once nothing reads it; state lasts from step to step."""

    role: Literal["work", "state", "argument"]
    size: Size
    name: str = ""


class LocalArray(NamedTuple):
    """Declares a small array, which is the one statement that the languages spell differently."""

    name: str
    size: int


class Function(NamedTuple):
    writes: tuple[str, ...]
    reads: tuple[str, ...]
    lines: tuple[str | LocalArray, ...]
    is_test: bool
    """Whether it returns 1 for input that the network cannot take, and else 0."""

    @property
    def lengths(self) -> list[str]:
        """The lengths of input sequences that it needs, as further parameters."""
        return sorted({name for line in self.lines if isinstance(line, str) for name in LENGTH.findall(line)})

    def mentions(self, word: str) -> bool:
        return any(isinstance(line, str) and re.search(rf"\b{word}\b", line) for line in self.lines)


class FunctionCall(NamedTuple):
    function: Function
    arrays: tuple[Allocation, ...]
    remark: str


@dataclass
class Library:
    """What the procedures of one file share."""

    functions: dict[Function, str] = field(default_factory=dict)
    constants: dict[bytes, str] = field(default_factory=dict)
    """The names of arrays, by their values as little-endian float32."""

    def constant(self, array: Array) -> str:
        return self.constants.setdefault(np.asarray(array, "<f4").tobytes(), f"weights{len(self.constants)}")


class Body:
    """Collects a function's statements."""

    def __init__(self, library: Library) -> None:
        self.constant = library.constant
        self.lines: list[str | LocalArray] = []
        self._depth = 1

    def line(self, text: str) -> None:
        self.lines.append(INDENT * self._depth + text)

    def local(self, name: str, size: int) -> None:
        self.lines.insert(0, LocalArray(name, size))

    @contextmanager
    def block(self, head: str) -> Iterator[None]:
        self.line(f"{head} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    @contextmanager
    def loop(self, variable: str, count: Size) -> Iterator[None]:
        with self.block(loop_head(variable, count)):
            yield

    def each(self, variable: str, count: Size, statement: str) -> None:
        self.line(f"{loop_head(variable, count)} {statement}")


def loop_head(variable: str, count: Size) -> str:
    return f"for (int {variable} = 0; {variable} < {count}; {variable}++)"


def literal(value: float) -> str:
    """The shortest text that gives this float32."""
    number = np.float32(value)
    if np.isfinite(number):
        return str(number) + "f"
    return "NAN" if np.isnan(number) else "INFINITY" if number > 0 else "-INFINITY"
