"""Reading an object's fields with their names in any spelling: `n_out`, `nOut` or `nout`."""

import functools
from collections.abc import Iterator
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError

from netconf.diagnostics import JsonPath, hints
from netconf.diagnostics.spelling import loose, nearest
from netconf.schema.base import Schema
from netconf.schema.builder_names import builder_names

Model = TypeVar("Model", bound=Schema)
# Calls on the network's builder in older releases, with the values at which they ask for what is now always so.
_IMPLIED = (("iterations", 1), ("backprop", True), ("pretrain", False))


@functools.cache
def spellings(schema: type[Schema]) -> dict[str, str]:
    """Each field or keyword by its loose spellings, Python's and those of DL4J's JSON and builder."""
    fields = schema.__pydantic_fields__
    return {
        **{loose(method): name for name, methods in builder_names(schema).items() for method in methods},
        **{loose(schema.key_of(name)): name for name in fields},
        **{loose(name): name for name in (*fields, *schema.keywords)},
    }


def choices(annotation: Any) -> Iterator[str]:
    """The words that a field of this type allows."""
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif get_origin(annotation) is not dict:
        for argument in get_args(annotation):
            yield from choices(argument)


def read_fields(schema: type[Model], written: dict[str, Any], place: JsonPath = ()) -> Model:
    """Validates fields in any spelling. Errors are placed under `place`, and a wrong name gets the nearest."""
    fields: dict[str, Any] = {}
    faults: list[InitErrorDetails] = []
    for key, value in written.items():
        name = spellings(schema).get(loose(str(key)))
        if name is None and "seed" in schema.__pydantic_fields__ and (key, value) in _IMPLIED:
            continue
        if name is None or name in fields:
            faults.append(_stray(schema, str(key), name, (*place, key)))
            continue
        if isinstance(value, str) and name in schema.__pydantic_fields__:
            words = choices(schema.__pydantic_fields__[name].annotation)
            value = next((word for word in words if loose(word) == loose(value)), value)
        fields[name] = value
    try:
        model = schema.model_validate(fields)
    except ValidationError as failure:
        faults += _moved(failure, place)
    if faults:
        raise ValidationError.from_exception_data(schema.__name__, faults)
    return model


def _stray(schema: type[Schema], key: str, repeated: str | None, path: JsonPath) -> InitErrorDetails:
    names = sorted(set(spellings(schema).values()))
    if repeated:
        kind, message, remedy = "repeated_field", f"`{key}` sets `{repeated}` a second time", "remove one of the two"
    else:
        kind, message = (
            "unknown_field",
            f"{schema.model_config.get('title') or schema.__name__} has no field `{key[:60]}`",
        )
        guess = nearest(key, names)
        remedy = f"did you mean `{guess}`?" if guess else f"remove it; the fields are {', '.join(names) or 'none'}"
        remedy = hints.for_field(key, names) or remedy
    context = {"message": message, "help": remedy}
    return {"type": PydanticCustomError(kind, "{message}; {help}", context), "loc": path, "input": key}


def _moved(failure: ValidationError, place: JsonPath) -> Iterator[InitErrorDetails]:
    for fault in failure.errors(include_url=False):
        if fault["type"] == "default_factory_not_called":  # a consequence of another fault
            continue
        kind = PydanticCustomError(fault["type"], "{text}", {**fault.get("ctx", {}), "text": fault["msg"]})
        yield {"type": kind, "loc": (*place, *fault["loc"]), "input": fault["input"]}
