"""The values of Java expressions, and Java's arithmetic. An array or a list is a tuple, and a map a dict."""

import ctypes
import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from netconf.formats.java.syntax import Node

# The longest string or array that is followed.
MAX_LENGTH = 10_000
# In place of a call's name: calls that depend on an unknown condition, and those of code that cannot be followed.
IN_DOUBT, ESCAPED = "(in doubt)", "(escaped)"
# Likewise, a setter on a layer of a finished chain. Its arguments are the layer's index and the setter's call.
ON_LAYER = "(on a layer)"


class Long(int):
    """Java's `long`. A plain int is Java's `int`."""


class Single(float):
    """Java's `float`. A plain float is Java's `double`."""


class Character(str):
    """Java's `char`. It is followed only into strings."""


class Word(str):
    """The name of an enum's constant."""


@dataclass(frozen=True)
class Unknown:
    """A value that only running the program would give."""

    # The names that would settle it if they were defined, with their places.
    needs: dict[str, Node]
    # Set if it is the value of one name, and not computed from it.
    name: str | None = None
    # Whether the names are those of expressions, for which a variable's name would be better.
    is_anonymous: bool = False
    # The reference to the library's object from which getters led to it. A change to it is a change to that object.
    part_of: Any = field(default=None, compare=False)

    @staticmethod
    def among(*values: object) -> "Unknown | None":
        """What is computed from these values, if any of them is unknown."""
        unknown = [value for value in values if isinstance(value, Unknown)]
        needs = {name: node for each in unknown for name, node in each.needs.items()}
        return Unknown(needs, None, any(each.is_anonymous for each in unknown)) if unknown else None


@dataclass(frozen=True)
class Call:
    name: str
    args: tuple[Any, ...]
    node: Node
    # On the builder of a chain or a graph: the network's settings at the time of the call.
    settings: Any = field(default=None, repr=False)


@dataclass(frozen=True)
class Made:
    """An object of a library's class, as the calls that made it. The first is its constructor's."""

    kind: str
    calls: tuple[Call, ...]
    # Whether it is a builder that has not yet been built.
    is_open: bool = False

    @property
    def node(self) -> Node:
        return self.calls[0].node


def parts(value: object) -> Iterator[object]:
    """A value and all that it holds."""
    yield value
    inner = value.args if isinstance(value, Call) else value.calls if isinstance(value, Made) else value
    for each in (*inner, *inner.values()) if isinstance(inner, dict) else inner if isinstance(inner, tuple) else ():
        yield from parts(each)


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def converted(value: Any, to: str) -> Any:
    """The value after a cast or an assignment to this type."""
    to = {"Integer": "int"}.get(to, to.lower())
    if not is_number(value):
        return str(value).lower() if to == "string" and isinstance(value, bool) else value
    if to == "char":
        return Character(chr(converted(value, "int") % 2**16))
    if to in ("double", "float"):
        return float(value) if to == "double" else Single(ctypes.c_float(value).value)
    if bits := {"byte": 8, "short": 16, "int": 32, "long": 64}.get(to):
        half = 1 << bits - 1
        whole = int(max(-half, min(half - 1, value))) if isinstance(value, float) and value == value else value
        whole = (whole + half) % (2 * half) - half if whole == whole else 0
        return Long(whole) if to == "long" else whole
    return value


def widest(*numbers: object) -> str:
    """The type in which Java computes with these numbers."""
    types = set(map(type, numbers))
    return "double" if float in types else "float" if Single in types else "long" if Long in types else "int"


def as_text(value: object) -> str:
    """As Java's `+` writes it. Raises ValueError where Python would write it otherwise."""
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, int | str) or (type(value) is float and (value == 0 or 1e-3 <= abs(value) < 1e7)):
        return str(value)
    raise ValueError(value)


def _divide(a: Any, b: Any) -> Any:
    if isinstance(a, int):
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return a / b if b else a * math.copysign(math.inf, b)


_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "%": lambda a, b: a - b * _divide(a, b) if isinstance(a, int) else math.fmod(a, b),
    "<<": lambda a, b: a << b % (64 if isinstance(a, Long) else 32),
    ">>": lambda a, b: a >> b % (64 if isinstance(a, Long) else 32),
}
# What an operation raises for values on which it is not defined, or not followed.
UNDEFINED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def operate(sign: str, a: Any, b: Any) -> Any:
    if is_number(a) and is_number(b):
        kind = widest(a) if sign in ("<<", ">>") else widest(a, b)
        return converted(_ARITHMETIC[sign](converted(a, kind), converted(b, kind)), kind)
    if sign == "+" and {str, Word} & {type(a), type(b)} and len(text := as_text(a) + as_text(b)) <= MAX_LENGTH:
        return text
    if sign in ("==", "!=") or (isinstance(a, bool) and isinstance(b, bool)):
        return _ARITHMETIC[sign](a, b)
    raise ValueError(sign)


def literal(node: Node) -> Any:
    text = node.text
    if node.kind in ("string_literal", "character_literal"):
        units = text[1:-1].encode("latin-1", "backslashreplace").decode("unicode_escape")
        return (str if text[0] == '"' else Character)(units.encode("utf-16", "surrogatepass").decode("utf-16"))
    if node.kind in ("true", "false", "null_literal"):
        return {"true": True, "false": False}.get(text)
    text = text.lower().replace("_", "")
    if node.kind == "decimal_floating_point_literal":
        return converted(float(text.rstrip("fd")), "float" if text.endswith("f") else "double")
    whole = int(text.rstrip("l"), 8 if node.kind == "octal_integer_literal" else 0)
    return converted(whole, "long" if text.endswith("l") else "int")
