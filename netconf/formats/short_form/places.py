"""Where, in a file in the short form, a problem with its network lies."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from netconf.builder.assembly import MERGE
from netconf.diagnostics import Diagnostic, JsonPath, NetconfError
from netconf.diagnostics.spelling import loose
from netconf.formats.origin import Origin
from netconf.formats.short_form.reading import class_key, read_partly
from netconf.formats.source import Source
from netconf.network import Configuration
from netconf.schema import Schema

# The short form's names for the configuration's fields.
_RENAMED = {
    "confs": "layers",
    "preprocessors": "layers",
    "vertex_inputs": "vertices",
    "network_inputs": "inputs",
    "network_outputs": "outputs",
    **dict.fromkeys(("backprop_type", "tbptt_fwd_length", "tbptt_back_length"), "tbptt"),
}


def read_short(data: dict[str, Any], source: Source) -> tuple[Configuration | None, list[Diagnostic]]:
    def located(problems: Sequence[Diagnostic]) -> list[Diagnostic]:
        return [Origin(source).locate(found, at_key=found.code == "N104") for found in problems]

    try:
        config, problems = read_partly(data)
    except NetconfError as failure:
        return None, located(failure.diagnostics)
    return config.with_origin(ShortOrigin(source, data=data, config=config)), located(problems)


@dataclass(frozen=True, kw_only=True)
class ShortOrigin(Origin):
    data: dict[str, Any] = field(repr=False)
    config: Configuration = field(repr=False)

    def locate(self, diagnostic: Diagnostic, at_key: bool = False) -> Diagnostic:
        if diagnostic.location or not diagnostic.path:
            return super().locate(diagnostic, at_key)
        return super().locate(replace(diagnostic, path=self._translated(diagnostic.path)), at_key)

    def _translated(self, path: JsonPath) -> JsonPath:
        top, *rest = _field_names(self.config, path)
        if top in ("vertices", "vertex_inputs") and rest and not _follow(self.data, ["vertices", rest[0]])[1:]:
            rest[0] = rest[0].removesuffix(MERGE)  # the builder added it for that layer
        if top == "vertex_inputs":
            rest.insert(1, "inputs")
        if top == "preprocessors" and rest:
            rest.insert(1, "preprocessor")
        if not _follow(self.data, [top]):
            top = _RENAMED.get(top, top)
        names = [name for name in rest if name not in ("layer_conf", "layer")]
        if top not in ("layers", "vertices", "default_configuration") or not names:
            return _follow(self.data, [top, *names])
        if top == "default_configuration":
            return _follow(self.data, names)
        entry, found = _follow(self.data, [top, names[0]]), _follow(self.data, [top, *names])
        if any(loose(str(key)) in map(loose, names[1:]) for key in found[len(entry) :]):
            return found
        # What a layer does not set, it may have inherited.
        inherited = (_follow(self.data, names[start:]) for start in range(1, len(names)))
        return next((place for place in inherited if place and loose(str(place[0])) not in ("inputs", "layers")), found)


def _field_names(config: Configuration, path: JsonPath) -> list[str]:
    names = []
    part: Any = config
    for key in path:
        name = part.field_of(str(key)) if isinstance(part, Schema) else str(key)
        names.append(name)
        part = _items(vars(part) if isinstance(part, Schema) else part).get(name)
    return names


def _items(part: Any) -> dict[str, Any]:
    pairs = part.items() if isinstance(part, dict) else enumerate(part) if isinstance(part, list | tuple) else ()
    return {str(key): value for key, value in pairs}


def _follow(data: Any, names: Sequence[str], under: str | None = None) -> JsonPath:
    """As much of the path as the data has, passing through the names of classes. `under` is the top-level key above."""
    if not names:
        return ()
    items = _items(data)
    if key := next((key for key in (names[0], *items) if key in items and loose(key) == loose(names[0])), None):
        return (
            int(key) if isinstance(data, list) else key,
            *_follow(items[key], names[1:], loose(key) if under is None else ""),
        )
    if isinstance(data, dict) and under not in (None, "vertices", "inputs") and (key := class_key(data)):
        inner = _follow(data[key], names, "")
        return (key, *inner) if inner or len(data) == 1 else ()
    return ()
