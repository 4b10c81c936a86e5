"""From M2.1's JSON data to a configuration, with Pydantic's errors retold as diagnostics."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from netconf.diagnostics import Diagnostic, JsonPath, Severity, hints
from netconf.diagnostics.spelling import loose, nearest
from netconf.formats.tree import describe
from netconf.layers.configuration import Method
from netconf.network import Configuration
from netconf.network.base import NetworkSettings
from netconf.schema import Schema
from netconf.schema.tagged import Tagged

MAX_REPORTED = 100
# The class of what could not be read. The checks pass over it as over any unknown one, and go on with the rest.
UNREADABLE = "(unreadable)"
_SETTINGS = {*NetworkSettings.__pydantic_fields__, *Method.__pydantic_fields__} - {"tbptt_fwd_length"}
# Each round mends what it can, so that one slip hides no other problem.
_ROUNDS = 4
_MOST_MENDED = 2000
_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text in quotes",
    "tuple": "a list",
    "list": "a list",
    "dict": "an object",
    "model": "an object",
}
# Errors that the schemas word themselves, as "problem; remedy".
_WORDED = {"unknown_field": "N104", "unknown_name": "N105", "repeated_field": "N106"}
_BUILDER_WORDS = {"l1", "l2", "l1bias", "l2bias", "weightdecay", "learningrate", "momentum"}


@dataclass
class Binding:
    """Turns JSON data into a configuration, mending `data` in place. `is_old` tolerates old releases' stray keys."""

    root: type[Configuration]
    data: dict[str, Any]
    is_old: bool = False
    diagnostics: list[Diagnostic] = field(default_factory=list)

    def bind(self) -> Configuration | None:
        """The configuration, as far as it could be mended. It is sound only if no diagnostic is an error."""
        stuck: list[ErrorDetails] = []
        for _ in range(_ROUNDS):
            try:
                return self.root.model_validate(self.data)
            except ValidationError as failure:
                problems = failure.errors(include_url=False)
            stuck = [problem for problem in problems[:_MOST_MENDED] if not self._mend(problem)]
            if len(stuck) == len(problems) or len(problems) > _MOST_MENDED:
                break
        self.diagnostics += [explain(problem) for problem in _causes(stuck or problems)[:MAX_REPORTED]]
        if not all(self._set_aside(problem["loc"]) for problem in problems[:MAX_REPORTED]):
            return None
        try:
            return self.root.model_validate(self.data)
        except ValidationError:
            return None

    def _set_aside(self, path: JsonPath) -> bool:
        """Makes the innermost class around a fault an unknown one, or drops a setting that no other depends on."""
        for end in range(len(path) - 1, 0, -1):
            _, fields = self._object_at(path[:end])
            if isinstance(fields, dict) and Tagged.tag_key in fields:
                fields[Tagged.tag_key] = UNREADABLE
                return True
        schema, fields = self._object_at(path[:-1])
        if not (path and schema and isinstance(fields, dict)) or schema.field_of(str(path[-1])) not in _SETTINGS:
            return False
        fields.pop(path[-1], None)
        return True

    def _mend(self, problem: ErrorDetails) -> bool:
        if not problem["loc"]:
            return False
        *path, key = problem["loc"]
        schema, fields = self._object_at(tuple(path))
        if not isinstance(fields, dict) or not isinstance(key, str) or key not in fields:
            return False
        if problem["type"] == "literal_error":
            return self._mend_word(problem, fields, key)
        if problem["type"] != "extra_forbidden" or schema is None:
            return False
        self._mend_key(schema, fields, (*path, key))
        return True

    def _mend_word(self, problem: ErrorDetails, fields: dict[str, Any], key: str) -> bool:
        guess = nearest(str(problem["input"]), _choices(problem))
        if guess is None:
            return False
        if loose(guess) != loose(str(problem["input"])):
            self.diagnostics.append(explain(problem))
        fields[key] = guess
        return True

    def _mend_key(self, schema: type[Schema], fields: dict[str, Any], path: JsonPath) -> None:
        key = str(path[-1])
        value = fields.pop(key)
        keys = {loose(name): schema.key_of(name) for name in schema.__pydantic_fields__}
        keys |= {loose(known): known for known in (*keys.values(), *schema.derived_keys)}
        present = {keys[loose(name)] for name in (*schema.__pydantic_fields__, *keys.values()) if name in fields}
        if meant := keys.get(loose(key)):
            if meant in present:
                self._report("N106", "error", f"`{key}` sets `{meant}` a second time", path, "remove one of the two")
            else:
                fields[meant] = value
            return
        message = f"{schema.__name__} has no field `{key[:60]}`"
        if loose(key) in _BUILDER_WORDS and "iupdater" in keys:
            remedy = "rates and momentum go inside `iupdater`, and penalties in `regularization`"
            self._report("N104", "error", message, path, remedy)
        elif guess := nearest(key, [known for known in keys.values() if known not in present]):
            self._report("N104", "error", message, path, f"did you mean `{guess}`?")
            fields[guess] = value
        elif self.is_old:
            self._report("N104", "warning", f"{message}, so it was dropped", path, "remove it, or check its spelling")
        elif guess := nearest(key, keys.values()):
            self._report("N104", "error", message, path, f"did you mean `{guess}`? That is set already")
        else:
            known = ", ".join(sorted(set(keys.values())))
            self._report("N104", "error", message, path, f"remove it; the fields are {known or 'none'}")

    def _report(self, code: str, severity: Severity, message: str, path: JsonPath, help: str) -> None:
        self.diagnostics.append(Diagnostic(code, severity, message, path, help=help))

    def _object_at(self, path: JsonPath) -> tuple[type[Schema] | None, Any]:
        schema: type[Schema] | None = self.root
        data: Any = self.data
        in_collection = False
        for key in path:
            try:
                data = data[key]
            except (LookupError, TypeError):
                return None, None
            if in_collection:
                in_collection = False
            elif schema is not None:
                annotation = _annotation(schema, str(key))
                schema = next(_schemas_in(annotation), None)
                in_collection = _is_collection(annotation)
            if schema is not None and issubclass(schema, Tagged) and not in_collection and isinstance(data, dict):
                schema = schema.members.get(str(data.get(schema.tag_key)))
        return schema, data


def _annotation(schema: type[Schema], key: str) -> Any:
    fields = schema.__pydantic_fields__
    return next(
        (fields[name].annotation for name in fields if loose(key) in (loose(name), loose(schema.key_of(name)))), None
    )


def _schemas_in(annotation: Any) -> Iterator[type[Schema]]:
    if isinstance(annotation, type) and issubclass(annotation, Schema):
        yield annotation
    for argument in get_args(annotation):
        yield from _schemas_in(argument)


def _is_collection(annotation: Any) -> bool:
    return getattr(annotation, "__origin__", None) in (tuple, dict, list) or any(
        map(_is_collection, get_args(annotation))
    )


def _causes(problems: list[ErrorDetails]) -> list[ErrorDetails]:
    """The problems, without those of lists that are too short only because an item failed."""
    parents = {problem["loc"][:-1] for problem in problems}
    return [problem for problem in problems if problem["type"] != "too_short" or problem["loc"] not in parents]


def _choices(problem: ErrorDetails) -> list[str]:
    return re.findall(r"'([^']*)'", problem.get("ctx", {}).get("expected", ""))


def explain(problem: ErrorDetails) -> Diagnostic:
    path = tuple(key for key in problem["loc"] if key != "[key]")
    name = next((f"`{key}`" for key in reversed(path) if isinstance(key, str)), "the configuration")
    subject = f"an item of {name}" if path and isinstance(path[-1], int) else name
    kind, text = problem["type"], problem["msg"].removeprefix("Value error, ")
    if kind in _WORDED:
        message, _, advice = text.partition("; ")
        return Diagnostic(_WORDED[kind], "error", message, path, help=advice)
    message = f"{subject} is {describe(problem['input'])}"
    if kind == "missing":
        message, remedy = f"{subject} is missing", "add it"
    elif kind == "literal_error":
        guess = nearest(str(problem["input"]), _choices(problem))
        remedy = f"did you mean `{guess}`?" if guess else f"it must be one of {', '.join(_choices(problem))}"
    elif kind.endswith(("_type", "_parsing", "_from_float")) and (expected := _EXPECTED.get(kind.split("_")[0])):
        remedy = hints.for_value(name.strip("`"), problem["input"]) or f"it must be {expected}"
    else:
        remedy = re.sub(r"^(Input|Tuple|Value) should", "it must", text).replace(" after validation", "")
    return Diagnostic("N105", "error", message, path, help=remedy)
