"""The briefest data that reads back as a given object."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

from pydantic import BeforeValidator

from netconf.initializers import Constant
from netconf.noise import Dropout
from netconf.regularization import PENALTY_KEYWORDS, Penalty
from netconf.schedules import FixedSchedule
from netconf.schema import Schema, plain, same
from netconf.schema.arrays import Array
from netconf.schema.tagged import Tagged, Unknown


def condensed(value: object) -> Any:
    if isinstance(value, Unknown):
        return value.to_data()
    if isinstance(value, Schema):
        fields = stated(value)
        if isinstance(value, FixedSchedule | Dropout | Constant) and list(fields) == [value.main()]:
            number = plain(fields[value.main()])
            return number if isinstance(number, float) else tagged(type(value), fields)
        if isinstance(value, Array) and value.rows and same(Array.of(value.rows), value):
            return plain(value.rows[0] if len(value.rows) == 1 else value.rows)
        return tagged(type(value), fields) if isinstance(value, Tagged) else condensed_fields(fields)
    if isinstance(value, tuple | list):
        return [condensed(item) for item in value]
    if isinstance(value, dict):
        return {str(key): condensed(item) for key, item in value.items()}
    return plain(value)


def stated(model: Schema) -> dict[str, Any]:
    """The fields that differ from what reading would give them."""
    values = vars(model)
    implied = model.prepare({name: value for name, value in values.items() if name.endswith("_schedule") and value})
    fields = model.__pydantic_fields__
    return {
        name: values[name]
        for name in fields
        if (name.endswith("_schedule") and values[name])
        or not same(values[name], implied.get(name, fields[name].default))
    }


def tagged(member: type[Tagged], fields: Mapping[str, object]) -> Any:
    """A name alone, a name with the main field's value, or a name with fields."""
    name = member.short_name() if member.family.find(member.short_name()) is member else member.__name__
    if not fields:
        return name
    written = condensed_fields({name: _as_one_number(member, name, value) for name, value in fields.items()})
    only = written.get(member.main().rstrip("_")) if list(fields) == [member.main()] else None
    if only is not None and (not isinstance(only, dict) or member.is_main_value(only)):
        return {name: only}
    return {name: written}


def condensed_fields(fields: Mapping[str, object]) -> dict[str, Any]:
    written: dict[str, Any] = {}
    for name, value in fields.items():
        written |= _as_keywords(name, value) or {name.rstrip("_"): condensed(value)}
    return written


def _as_one_number(member: type[Schema], name: str, value: object) -> object:
    """A tuple such as (3, 3) as 3, if the field reads that number back as the same tuple."""
    field = member.__pydantic_fields__.get(name)
    if field and isinstance(value, tuple) and value and isinstance(value[0], int):
        spreaders = (each.func for each in field.metadata if isinstance(each, BeforeValidator))
        if any(spread(value[0]) == value for spread in cast(Iterator[Callable[[int], object]], spreaders)):
            return value[0]
    return value


def _as_keywords(name: str, penalties: Any) -> dict[str, Any] | None:
    """`l2: 0.01` in place of a list of penalties, where that says the same."""
    if name not in ("regularization", "regularization_bias") or not penalties:
        return None
    keywords = {kind: keyword for keyword, (field, kind) in PENALTY_KEYWORDS.items() if field == name}
    simple = [
        each for each in penalties if isinstance(each, Penalty) and type(each) in keywords and len(stated(each)) == 1
    ]
    written = {keywords[type(penalty)]: condensed(penalty.coefficient) for penalty in simple}
    return written if len(written) == len(penalties) and all(written.values()) else None
