"""Sizes in generated code: numbers, or expressions of the lengths of the input sequences."""

from __future__ import annotations

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Varying:
    """An expression whose value is at most `per_step * steps + extra`, where `steps` is the longest input's length."""

    text: str = "steps"
    per_step: int = 1
    extra: int = 0

    def __str__(self) -> str:
        return self.text

    def __add__(self, more: int) -> Varying:
        text = f"({self} {'-' if more < 0 else '+'} {abs(more)})"
        return Varying(text, self.per_step, self.extra + max(more, 0)) if more else self

    def __mul__(self, times: int) -> Varying:
        return self if times == 1 else Varying(f"({self} * {times})", self.per_step * times, self.extra * times)

    def __floordiv__(self, parts: int) -> Varying:
        bound = -(-self.per_step // parts), -(-self.extra // parts)
        return self if parts == 1 else Varying(f"({self} / {parts})", *bound)

    __rmul__ = __mul__


Size = int | Varying
STEPS = Varying()


def product(*sizes: Size) -> Size:
    """The product of sizes of which at most one varies."""
    fixed = math.prod(size for size in sizes if isinstance(size, int))
    return next((size * fixed for size in sizes if isinstance(size, Varying)), fixed)


def bound(size: Size) -> tuple[int, int]:
    """An upper bound, as values for each step and a fixed number more."""
    return (0, size) if isinstance(size, int) else (size.per_step, size.extra)


def linear_text(per_step: int, extra: int) -> str:
    terms = [f"{per_step} * steps"] * bool(per_step) + [str(extra)] * bool(extra)
    return " + ".join(terms) or "0"
