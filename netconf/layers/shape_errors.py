"""How a layer says that its input does not fit. The plan adds the names and the place."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from netconf.diagnostics import JsonPath
from netconf.shapes import InputType, Length

Kind = TypeVar("Kind", bound=InputType)


@dataclass
class ShapeError(ValueError):
    """`problem` continues a sentence that starts with the layer's name, and `path` starts at the layer."""

    code: str
    problem: str
    help: str
    path: JsonPath = ()

    def __str__(self) -> str:
        return f"the layer {self.problem}: {self.help}"


@contextmanager
def inside(*keys: str | int) -> Iterator[None]:
    """Place the shape errors of an inner layer under these keys."""
    try:
        yield
    except ShapeError as mismatch:
        mismatch.path = (*keys, *mismatch.path)
        raise


def expect_kind(input: InputType, kind: type[Kind], help: str | None = None) -> Kind:
    if not isinstance(input, kind):
        remedy = help or f"put a preprocessor before it that turns {input.noun} into {kind.noun}"
        raise ShapeError("N202", f"expects {kind.noun} but receives {input.noun}", remedy)
    return input


def expect_size(received: Length, expected: int, key: str = "nin", unit: str = "inputs") -> None:
    if received is not None and received != expected:
        raise ShapeError(
            "N201", f"expects {expected} {unit} but receives {received}", f"set `{key}` to {received}", (key,)
        )


def expect_format(input: InputType, expected: str | None, key: str) -> None:
    received = getattr(input, "format", None)
    if expected is not None and received is not None and received != expected:
        problem = f"expects its axes in the order {expected} but receives {received}"
        raise ShapeError("N203", problem, f"set `{key}` to {received}", (key,))
