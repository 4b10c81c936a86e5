"""Families of classes, such as layers or losses, whose members DL4J tells apart by a Java class name."""

import copy
import functools
from typing import Any, ClassVar, Self, cast

from pydantic import BaseModel, GetCoreSchemaHandler
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from netconf.schema import Schema, setting
from netconf.spelling import loose, nearest


class Tagged(Schema):
    """A direct subclass starts a family; every class below it that is not abstract joins that family.

    `class Mine(FeedForwardLayer, java_class="com.example.Mine")` registers a class that is not DL4J's.
    """

    tag_key: ClassVar[str] = "@class"
    # A member's Java name is this prefix and its Python name.
    java_prefix: ClassVar[str] = ""
    java_class: ClassVar[str]
    is_abstract: ClassVar[bool] = True
    family: ClassVar[type["Tagged"]]
    members: ClassVar[dict[str, type["Tagged"]]]
    # Names that stand for a member, besides its own: those of DL4J's enums. The first is the one to write.
    nicknames: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(
        cls, abstract: bool = False, java_class: str | None = None, nicknames: tuple[str, ...] = (), **options: Any
    ) -> None:
        super().__init_subclass__(**options)
        if Tagged in cls.__bases__:
            cls.family, cls.members, abstract = cls, {}, True
        cls.is_abstract, cls.nicknames = abstract, nicknames
        if not abstract and not issubclass(cls, Unknown):
            cls.java_class = java_class or cls.java_prefix + cls.__name__
            cls.members[cls.java_class] = cls

    @classmethod
    def __get_pydantic_core_schema__(cls, source: type[BaseModel], handler: GetCoreSchemaHandler, /) -> CoreSchema:
        if not cls.is_abstract:
            return handler(source)
        # Unlike a union, this builds only the classes that a file uses, and takes those registered later.
        return core_schema.no_info_plain_validator_function(
            cls.parse,
            serialization=core_schema.plain_serializer_function_ser_schema(lambda member: member.to_data()),
            metadata={"family": cls},
        )

    @classmethod
    def parse(cls, value: object) -> Self:
        """The member that `value` describes: tagged JSON data, or a shorthand such as "relu"."""
        if isinstance(value, cls):
            return value
        if not isinstance(value, dict):
            return cls.from_shorthand(value)
        tag = value.get(cls.tag_key)
        if not isinstance(tag, str):
            raise problem("missing_class", f"`{cls.tag_key}` must give the Java class of this {cls.family_name()}")
        if tag not in cls.members:
            return cast(Self, _unknown_member(cls.family)(data=copy.deepcopy(value)))
        return cast(Self, cls.members[tag].model_validate(value))

    @classmethod
    def from_shorthand(cls, value: object) -> Self:
        if not isinstance(value, str):
            raise problem("wrong_family", f"expected an object that describes the {cls.family_name()}")
        return cls.named(value).model_validate({})

    @classmethod
    def names(cls) -> dict[str, type[Self]]:
        """The members by every name that they answer to."""
        members = [member for member in cls.members.values() if issubclass(member, cls)]
        return {name: member for member in reversed(members) for name in (*member.nicknames, member.__name__)}

    @classmethod
    def named(cls, name: str) -> type[Self]:
        """The member of this name, in any letter case and with or without underscores."""
        names = cls.names()
        for known, member in names.items():
            if loose(known) == loose(name):
                return member
        advice = f"; did you mean `{guess}`?" if (guess := nearest(name, names)) else ""
        raise problem("unknown_name", f"there is no {cls.family_name()} named `{name}`{advice}")

    @classmethod
    def short_name(cls) -> str:
        return cls.nicknames[0] if cls.nicknames else cls.__name__.lower()

    @classmethod
    def family_name(cls) -> str:
        return cls.family.__name__.lower()

    @classmethod
    def prepare(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in super().prepare(data).items() if key != cls.tag_key}

    def to_data(self) -> dict[str, Any]:
        return {self.tag_key: self.java_class, **super().to_data()}


class Unknown(Schema):
    """A class that netconf has no schema for, kept whole so that it is written back as it was read."""

    data: dict[str, Any] = setting(..., "The object as it was read, with its tag.")

    @property
    def class_name(self) -> str:
        return str(self.data[cast(Tagged, self).tag_key])

    def to_data(self) -> dict[str, Any]:
        return copy.deepcopy(self.data)

    def __reduce__(self) -> tuple[Any, ...]:
        return cast(Tagged, self).family.parse, (self.data,)


@functools.cache
def _unknown_member(family: type[Tagged]) -> type[Unknown]:
    return type(f"Unknown{family.__name__}", (Unknown, family), {"__module__": __name__})


def problem(kind: str, text: str) -> PydanticCustomError:
    """A validation error whose text is shown as it stands."""
    return PydanticCustomError(kind, "{text}", {"text": text})
