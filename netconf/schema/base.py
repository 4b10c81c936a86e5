"""The base of every configuration class: frozen, snake_case in Python, and Jackson's data on the way out."""

import functools
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

from pydantic import AliasChoices, AliasGenerator, BaseModel, ConfigDict, Field, alias_generators, model_validator

from netconf.diagnostics import JsonPath

_SCALARS = frozenset({int, float, str, bool, type(None)})
# Pydantic asks for the alias of each inherited field again in every subclass.
to_camel = functools.cache(alias_generators.to_camel)


def setting(default: Any, description: str, key: str | None = None, *, also: tuple[str, ...] = ()) -> Any:
    """A field. `...` makes it required, `key` is DL4J's name if not the camelCase one, and `also` are read too."""
    if key is None:
        return Field(default, description=description)
    return Field(default, description=description, serialization_alias=key, validation_alias=AliasChoices(key, *also))


def plain(value: object) -> Any:
    """A field's value as JSON data. Jackson writes the numbers that JSON lacks as strings."""
    if type(value) in _SCALARS:
        return json.dumps(value) if isinstance(value, float) and not math.isfinite(value) else value
    if isinstance(value, Schema):
        return value.to_data()
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    return value


def same(first: Any, second: Any) -> bool:
    """Equality of fields' values, under which NaN equals NaN."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(same(first[key], second[key]) for key in first)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(same, first, second))
    if isinstance(first, float) and isinstance(second, float) and math.isnan(first):
        return math.isnan(second)
    return first is second or bool(first == second)


class Schema(BaseModel):
    """Two configurations are equal when DL4J would write the same JSON for them."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        alias_generator=AliasGenerator(validation_alias=to_camel, serialization_alias=to_camel),
        validate_by_name=True,
        protected_namespaces=(),
    )

    # Jackson sorts keys, but for those of a Java constructor, which lead.
    leading_keys: ClassVar[tuple[str, ...]] = ()
    omits_null: ClassVar[bool] = False
    # Keys that restate other fields: skipped when read, and written from `derived`.
    derived_keys: ClassVar[tuple[str, ...]] = ()

    # Words that `prepare` turns into fields, such as `l2`.
    keywords: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _read(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = cls.prepare(data)
        # Pydantic would take true for 1. As text it is refused, at its own place.
        slips = [key for key, value in data.items() if type(value) is bool and key in _numeric_keys(cls)]
        return data | {key: json.dumps(data[key]) for key in slips} if slips else data

    @classmethod
    def prepare(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Rewrite the given data before it is validated. Here, derived keys are dropped."""
        fields = {key: value for key, value in data.items() if key not in cls.derived_keys}
        # DL4J's constructors put NaN in the number that a schedule replaces.
        scheduled = (key.removesuffix("_schedule") for key in data if str(key).endswith("_schedule") and data[key])
        return {
            name: math.nan for name in scheduled if to_camel(name) not in data and name in cls.__pydantic_fields__
        } | fields

    @classmethod
    def key_of(cls, field: str) -> str:
        """DL4J's name for a field."""
        return _keys(cls)[field]

    @classmethod
    def field_of(cls, key: str) -> str:
        """The field that DL4J calls `key`, or else `key` itself."""
        return next((field for field in cls.__pydantic_fields__ if cls.key_of(field) == key), key)

    @property
    def is_default(self) -> bool:
        return all(getattr(self, name) == field.default for name, field in self.__pydantic_fields__.items())

    def derived(self) -> Mapping[str, object]:
        return {}

    def to_data(self) -> dict[str, Any]:
        """JSON data as DL4J 1.0.0-M2.1 writes it, with Jackson's order of keys and its omissions."""
        values = {key: getattr(self, field) for field, key in _keys(type(self)).items()}
        values.update(self.derived())
        keys = [*self.leading_keys, *sorted(values.keys() - self.leading_keys)]
        return {key: plain(values[key]) for key in keys if values[key] is not None or not self.omits_null}

    def replace(self, /, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        given = {field: getattr(self, field) for field in self.model_fields_set}
        return self.model_validate(given | changes)

    def walk(self, path: JsonPath = ()) -> Iterator[tuple[JsonPath, "Schema"]]:
        """This object and every one inside it, each with its JSON path."""
        yield path, self
        for field, value in vars(self).items():
            if type(value) in _SCALARS:
                continue
            if isinstance(value, Schema):
                yield from value.walk((*path, self.key_of(field)))
            elif isinstance(value, tuple | dict):
                items = enumerate(value) if isinstance(value, tuple) else ((str(k), v) for k, v in value.items())
                for place, item in items:
                    if isinstance(item, Schema):
                        yield from item.walk((*path, self.key_of(field), place))

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and same(vars(self), vars(other))

    def __hash__(self) -> int:
        return hash((type(self), *(value for value in self.to_data().values() if isinstance(value, int | float | str))))

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        for name, field in self.__pydantic_fields__.items():
            if getattr(self, name) != field.default:
                yield name, getattr(self, name)


@functools.cache
def _keys(schema: type[Schema]) -> dict[str, str]:
    return {name: field.serialization_alias or to_camel(name) for name, field in schema.__pydantic_fields__.items()}


@functools.cache
def _numeric_keys(schema: type[Schema]) -> frozenset[str]:
    fields = schema.__pydantic_fields__
    numeric = [name for name in fields if fields[name].annotation in (int, float, int | None, float | None)]
    return frozenset((*numeric, *map(schema.key_of, numeric)))
