"""The objects in a configuration's JSON data, as the steps between releases see them."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from netconf.diagnostics import Diagnostic, JsonPath, NetconfError, Severity, error
from netconf.formats.limits import check_size
from netconf.formats.releases import NATIVE, Release
from netconf.schema.tagged import Tagged

# Maps whose keys are the user's, by the role of their values.
_COLLECTIONS = {"vertices": "vertex", "inputPreProcessors": "preProcessor"}
_OPAQUE = {"vertexInputs", "layerParams", "vertexParams", "paramWeightInit", "values", "stepFunction"}


@dataclass
class JsonObject:
    fields: dict[str, Any]
    path: JsonPath = ()
    # The key that holds the object, or the list that it is in.
    role: str = "network"
    parent: "JsonObject | None" = None
    log: list[Diagnostic] = field(default_factory=list)
    # At the root: the values that steps have added in tables.
    added: int = 0

    def children(self) -> Iterator["JsonObject"]:
        for key, value in list(self.fields.items()):
            if key in _OPAQUE or not isinstance(value, dict | list):
                continue
            if isinstance(value, dict) and key not in _COLLECTIONS:
                yield JsonObject(value, (*self.path, key), key, self, self.log)
                continue
            items = value.items() if isinstance(value, dict) else enumerate(value)
            for place, item in items:
                if isinstance(item, dict):
                    yield JsonObject(item, (*self.path, key, place), _COLLECTIONS.get(key, key), self, self.log)

    def outermost_first(self) -> Iterator["JsonObject"]:
        yield self
        for child in self.children():
            yield from child.outermost_first()

    def innermost_first(self) -> Iterator["JsonObject"]:
        for child in self.children():
            yield from child.innermost_first()
        yield self

    @property
    def kind(self) -> str:
        """The class's name without its package."""
        return str(self.fields.get("@class", "")).rpartition(".")[2]

    @property
    def is_own(self) -> bool:
        """Whether the class is one that netconf adds to DL4J's."""
        return str(self.fields.get("@class")).startswith("netconf.")

    @property
    def is_layer(self) -> bool:
        in_vertex = self.parent is not None and self.parent.kind == "FrozenVertex"
        return self.role in ("layer", "fwd", "bwd", "underlying") and not in_vertex

    @property
    def is_settings(self) -> bool:
        """Whether this is a NeuralNetConfiguration."""
        return self.role in ("confs", "layerConf", "defaultConfiguration")

    @property
    def settings(self) -> "JsonObject":
        """The NeuralNetConfiguration around a layer."""
        return self if self.is_settings or self.parent is None else self.parent.settings

    @functools.cached_property
    def schema(self) -> type[Tagged] | None:
        if not isinstance(java_class := self.fields.get("@class"), str):
            return None
        # The likeliest family first, since a miss makes a family define all of its classes.
        families = sorted(Tagged.__subclasses__(), key=lambda family: not java_class.startswith(family.java_prefix))
        for family in families:
            if java_class in family.members.defined:
                return family.members[java_class]
        return next((family.members[java_class] for family in families if java_class in family.members), None)

    def owns(self, key: str) -> bool:
        """Whether netconf knows the class, and it has this key today."""
        return self.schema is not None and key in keys_of(self.schema)

    def put(self, key: str, value: object) -> bool:
        """Sets the key, unless the class is known to have none such."""
        if wanted := self.schema is None or self.owns(key):
            self.fields[key] = value
        return wanted

    def drop(self, *keys: str) -> None:
        for key in keys:
            if not self.owns(key):
                self.fields.pop(key, None)

    def make_room(self, values: int) -> None:
        """Count a table that is about to be added against the file's limit, since a few keys can ask for a long one."""
        if self.parent:
            self.parent.make_room(values)
        else:
            self.added += values
            check_size(None, self.added)

    def number(self, key: str) -> float | None:
        """The key's value. DL4J writes NaN for one that is not set."""
        value = self.fields.get(key)
        try:
            number = math.nan if value is None else float(value)
        except (TypeError, ValueError, OverflowError):
            raise self.wrong(key, "a number") from None
        return None if math.isnan(number) else number

    def wrong(self, key: str, expected: str) -> NetconfError:
        message = f"`{key}` is {describe(self.fields.get(key))}"
        return error("N105", message, help=f"it must be {expected}", path=(*self.path, key))

    def note(self, key: str, message: str) -> None:
        self.report("N303", "note", key, message)

    def warn(self, key: str, message: str, help: str) -> None:
        self.report("N304", "warning", key, message, help)

    def refuse(self, key: str, what: str, release: Release, change: str) -> None:
        other = f"name the release `{NATIVE}`" if release is Release.M2_1 or self.is_own else "name a later release"
        self.report("N302", "error", key, f"DL4J {release.label} has no {what}", f"{change}, or {other}")

    def report(self, code: str, severity: Severity, key: str, message: str, help: str | None = None) -> None:
        self.log.append(Diagnostic(code, severity, message, (*self.path, key), help=help))


@functools.cache
def keys_of(schema: type[Tagged]) -> frozenset[str]:
    return frozenset([*map(schema.key_of, schema.__pydantic_fields__), *schema.derived_keys])


def copied(data: Any) -> Any:
    """A copy in which no two places share an object, as YAML's aliases do."""
    if isinstance(data, dict):
        return {key: copied(value) for key, value in data.items()}
    return [copied(item) for item in data] if isinstance(data, list) else data


def describe(value: object) -> str:
    """A value, briefly, for a message."""
    if isinstance(value, dict | list | tuple):
        return "an object" if isinstance(value, dict) else f"a list of {len(value)}"
    text = "null" if value is None else str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
