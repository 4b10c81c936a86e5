"""The few methods of Java's own classes, and of ND4J, that are followed. Each takes known values."""

import math
import re
from collections.abc import Callable
from typing import Any

from netconf.formats.java.values import MAX_LENGTH, Character, Long, Word, as_text, converted, widest

LISTS = ("ArrayList", "LinkedList", "Vector")
MAPS = ("HashMap", "TreeMap", "LinkedHashMap")
# Methods that are known to change neither their object nor their arguments.
READERS = re.compile(
    r"print.*|info|debug|warn|error|trace|format|to(?!Array)[A-Z].*|get.*|is[A-Z].*|contains.*|stream|equals|list"
)
# Those that change a collection or a bean.
WRITERS = re.compile(r"(set|add|put|remove|retain|replace|compute)([A-Z].*)?|clear|sort")
CONSTANTS = {
    "Math.PI": math.pi,
    "Math.E": math.e,
    "Integer.MAX_VALUE": 2**31 - 1,
    "Boolean.TRUE": True,
    "Double.NaN": math.nan,
    "Double.POSITIVE_INFINITY": math.inf,
    "Double.NEGATIVE_INFINITY": -math.inf,
    "Boolean.FALSE": False,
}


class Distinct(tuple[Any, ...]):
    """A HashSet. Its order is not followed."""


class Ordered(Distinct):
    """A LinkedHashSet."""


SETS = {"HashSet": Distinct, "LinkedHashSet": Ordered}


def in_order(items: Any) -> tuple[Any, ...]:
    if not isinstance(items, tuple) or type(items) is Distinct:
        raise TypeError(items)
    return tuple(items)


def bounded(items: Any) -> Any:
    if len(items) > MAX_LENGTH:
        raise ValueError(len(items))
    return items


def collection(name: str, items: Any) -> Any:
    """A new list, map or set with these contents."""
    if name in SETS:
        return _distinct(SETS[name], items if name == "HashSet" else in_order(items))
    return dict(items) if name in MAPS else in_order(items)


def _distinct(kind: type[Distinct], items: tuple[Any, ...]) -> Distinct:
    if not all(isinstance(each, str | int) for each in items):
        raise TypeError(items)
    return kind(dict.fromkeys(items))


def _listed(*items: Any) -> tuple[Any, ...]:
    return items[0] if len(items) == 1 and isinstance(items[0], tuple) else items


def _mapped(*items: Any) -> dict[Any, Any]:
    return dict(zip(items[::2], items[1::2], strict=True))


def _format(pattern: str, *values: object) -> str:
    if not re.fullmatch(r"([^%]|%[sd]|%0\dd)*", pattern):
        raise ValueError(pattern)
    return str(bounded(pattern % tuple(value if type(value) in (int, Long) else as_text(value) for value in values)))


def _array(rows: tuple[Any, ...], shape: tuple[int, ...] = ()) -> dict[str, Any]:
    """The fields of an `Array`."""
    is_matrix = isinstance(rows[0], tuple)
    data = tuple(number for row in rows for number in row) if is_matrix else rows
    if not all(isinstance(number, float) for number in data):  # whole numbers are the lengths of an empty array
        raise TypeError(rows)
    shape = shape or ((len(rows), len(rows[0])) if is_matrix else (len(rows),))
    return {"data_type": widest(*data).upper(), "shape": shape, "data": data}


def at(items: Any, index: Any) -> Any:
    if isinstance(items, tuple) and index < 0:
        raise IndexError(index)
    return items.get(index) if isinstance(items, dict) else items[index]


STATIC: dict[str, Callable[..., Any]] = {
    **{f"Math.{name}": getattr(math, name) for name in ("sqrt", "pow", "exp", "log", "log10")},
    "Math.ceil": lambda x: float(math.ceil(x)),
    "Math.floor": lambda x: float(math.floor(x)),
    "Math.round": lambda x: converted(math.floor(x + 0.5), "long" if widest(x) == "double" else "int"),
    "Math.abs": lambda x: converted(abs(x), widest(x)),
    "Math.max": lambda a, b: converted(max(a, b), widest(a, b)),
    "Math.min": lambda a, b: converted(min(a, b), widest(a, b)),
    "Math.toIntExact": int,
    **dict.fromkeys(("Integer.valueOf", "Integer.parseInt"), lambda x: converted(int(x), "int")),
    **dict.fromkeys(("Long.valueOf", "Long.parseLong"), lambda x: converted(int(x), "long")),
    **dict.fromkeys(("Double.valueOf", "Double.parseDouble"), float),
    **dict.fromkeys(("String.valueOf", "Integer.toString"), as_text),
    "String.format": _format,
    **dict.fromkeys(("Arrays.asList", "List.of", "Collections.singletonList", "Collections.emptyList"), _listed),
    **dict.fromkeys(("Map.of", "ImmutableMap.of", "Collections.singletonMap"), _mapped),
    **dict.fromkeys(("Nd4j.create", "Nd4j.createFromArray"), _array),
}
# By the type of the object. These give a value.
METHODS: dict[type, dict[str, Any]] = {
    tuple: {
        "size": len,
        "get": at,
        "isEmpty": lambda items: not items,
        **dict.fromkeys(("toArray", "clone"), lambda items, *_: in_order(items)),
    },
    dict: {"size": len, "get": at, "containsKey": dict.__contains__},
    str: {
        "length": len,
        "toCharArray": lambda text: tuple(map(Character, text.encode("ascii").decode())),
        "toLowerCase": str.lower,
        "toUpperCase": str.upper,
        "trim": str.strip,
        "equals": lambda a, b: a == b,
        "equalsIgnoreCase": lambda a, b: a.lower() == b.lower(),
        **dict.fromkeys(("name", "toString"), str),
    },
    Word: dict.fromkeys(("getActivationFunction", "getILossFunction", "getWeightInitFunction"), Word),
    object: {f"{kind}Value": lambda x, kind=kind: converted(x + 0, kind) for kind in ("int", "long", "double")},
}
# These give the collection as it is after the call.
CHANGES: dict[tuple[type, str], Callable[..., Any]] = {
    (tuple, "add"): lambda items, item: (*items, item),
    (tuple, "addAll"): lambda items, more: (*items, *in_order(more)),
    **{(kind, "add"): lambda items, item: _distinct(type(items), (*items, item)) for kind in SETS.values()},
    (dict, "put"): lambda items, key, value: items | {key: value},
}
