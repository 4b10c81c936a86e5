"""A configuration's settings under the names that the short form and `--set` use, in place of DL4J's keys."""

import functools
import re
from collections.abc import Callable
from typing import Any

import netconf
from netconf.diagnostics import format_path
from netconf.diff import brief, side_by_side
from netconf.diff.meaning import CLASS
from netconf.schema.tagged import Tagged, Unknown

_WRAPPED = {"underlying": "wraps", "layer": "wraps", "fwd": "wraps", "bwd": "and backward"}
_loaded = functools.lru_cache(maxsize=64)(netconf.loads)


def layer_settings(configuration: str, settings: dict[str, Any]) -> list[tuple[str, str]]:
    """A layer's own settings, and then those of the layer that it wraps."""
    reword = _rewording(configuration)
    own = {key: value for key, value in settings.items() if key not in (CLASS, "layerName")}
    inner = {key: own.pop(key) for key in _WRAPPED if isinstance(own.get(key), dict) and CLASS in own[key]}
    if inner.get("bwd") == inner.get("fwd"):
        inner.pop("bwd", None)
    rows = [(reword(key), reword(brief(value))) for key, value in own.items()]
    for key, layer in inner.items():
        rows += [(_WRAPPED[key], reword(layer[CLASS])), *layer_settings(configuration, layer)]
    return rows


@functools.lru_cache(maxsize=4)
def differing_settings(configurations: tuple[str, ...]) -> dict[str, list[str]]:
    """What each configuration has, at each path where they do not all agree."""
    reword, rows = _rewording(*configurations), {}
    for path, values in side_by_side(list(map(_loaded, configurations))).items():
        # The second key may be the name of a vertex.
        keys = tuple(reword(key) if isinstance(key, str) and at != 1 else key for at, key in enumerate(path))
        rows[format_path(keys)] = ["" if value is None else reword(brief(value)) for value in values]
    return rows


@functools.lru_cache(maxsize=64)
def _rewording(*configurations: str) -> Callable[[str], str]:
    names: dict[str, str] = {}
    for _, part in (pair for each in configurations for pair in _loaded(each).walk()):
        names |= {part.key_of(field): field.rstrip("_") for field in part.__pydantic_fields__}
        if isinstance(part, Tagged) and not isinstance(part, Unknown):
            names[part.java_class.rpartition(".")[2]] = type(part).__name__
    return functools.partial(re.sub, r"\w+", lambda word: names.get(word[0], word[0]))
