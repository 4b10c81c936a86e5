"""Families of classes, such as layers or losses, whose members DL4J tells apart by a Java class name."""

import copy
import functools
import importlib
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self, cast

from pydantic import BaseModel, GetCoreSchemaHandler
from pydantic_core import CoreSchema, PydanticCustomError, core_schema

from netconf.diagnostics import hints
from netconf.diagnostics.spelling import loose, nearest
from netconf.schema.base import Schema, setting
from netconf.schema.field_names import read_fields, spellings


class Members(Mapping[str, type["Tagged"]]):
    """A family's classes by Java name. Defining them all is slow, so modules are imported until a name is found."""

    def __init__(self) -> None:
        self.defined: dict[str, type[Tagged]] = {}
        self.modules: list[str] = []
        # How the Java names of the classes in those modules begin.
        self.packages: tuple[str, ...] = ()

    def found(self) -> Iterator[type["Tagged"]]:
        """The classes, first those that are defined already."""
        seen = 0
        for module in (__name__, *self.modules):
            importlib.import_module(module)
            fresh = list(self.defined.values())[seen:]
            seen += len(fresh)
            yield from fresh

    def __getitem__(self, java_class: str) -> type["Tagged"]:
        if java_class not in self.defined and java_class.startswith(self.packages):
            any(member.java_class == java_class for member in self.found())
        return self.defined[java_class]

    def __iter__(self) -> Iterator[str]:
        return iter([member.java_class for member in self.found()])

    def __len__(self) -> int:
        return sum(1 for _ in self.found())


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
    members: ClassVar["Members"]
    # Names that stand for a member, besides its own: those of DL4J's enums. The first is the one to write.
    nicknames: ClassVar[tuple[str, ...]] = ()
    main_field: ClassVar[str | None] = None

    def __init_subclass__(
        cls, abstract: bool = False, java_class: str | None = None, nicknames: tuple[str, ...] = (), **options: Any
    ) -> None:
        super().__init_subclass__(**options)
        if Tagged in cls.__bases__:
            cls.family, cls.members, abstract = cls, Members(), True
        cls.is_abstract, cls.nicknames = abstract, nicknames
        if not abstract and not issubclass(cls, Unknown):
            cls.java_class = java_class or cls.java_prefix + cls.__name__
            cls.members.defined[cls.java_class] = cls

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
        """The member that `value` describes: tagged JSON data, or a bare value such as "relu"."""
        if isinstance(value, cls):
            return value
        if not isinstance(value, dict):
            return cls.from_value(value)
        tag = value.get(cls.tag_key)
        if tag is None and len(value) == 1:
            ((name, given),) = value.items()
            return cls.named(str(name)).from_entry(name, given, {})
        if not isinstance(tag, str):
            remedy = f"`{cls.tag_key}` must give the Java class of this {cls.family_name()}"
            raise problem("missing_class", f"{remedy}; in the short form, write one name with its fields inside it")
        if tag not in cls.members:
            return cast(Self, _unknown_member(cls.family)(data=copy.deepcopy(value)))
        return cast(Self, cls.members[tag].model_validate(value))

    @classmethod
    def from_value(cls, value: object) -> Self:
        if not isinstance(value, str):
            raise problem("wrong_family", f"expected an object that describes the {cls.family_name()}")
        return cls.named(value).model_validate({})

    @classmethod
    def from_entry(cls, name: str, given: object, beside: dict[str, Any]) -> Self:
        """Reads `{name: given}`, where `given` is the fields or the main one's value. More may stand `beside` it."""
        if isinstance(given, dict) and not cls.is_main_value(given):
            return read_fields(cls, given | beside, (name,))
        fields = {} if given is None else {cls.main(): given}
        return read_fields(cls, fields | beside, () if beside else (name,))

    @classmethod
    def main(cls) -> str:
        """The field that a bare value sets, as in `{lstm: 20}`."""
        fields = cls.__pydantic_fields__
        required = (name for name in fields if fields[name].is_required())
        return cls.main_field or next(required, None) or next(iter(fields), "value")

    @classmethod
    def is_main_value(cls, given: dict[str, Any]) -> bool:
        """Whether `given` is itself a class with its fields, as in `{bidirectional: {lstm: 20}}`."""
        field = cls.__pydantic_fields__.get(cls.main())
        family = field.annotation if field else None
        if not isinstance(family, type) or not issubclass(family, Tagged):
            return False
        return family.tag_key in given or (len(given) == 1 and loose(str(next(iter(given)))) not in spellings(cls))

    @classmethod
    def names(cls) -> dict[str, type[Self]]:
        """The members by every name that they answer to."""
        members = [member for member in cls.members.values() if issubclass(member, cls)]
        return {name: member for member in reversed(members) for name in (*member.nicknames, member.__name__)}

    @classmethod
    def find(cls, name: str) -> type[Self] | None:
        """The member of this name, in any letter case and with or without underscores."""
        wanted = loose(name)
        for member in cls.members.found():
            if issubclass(member, cls) and wanted in map(loose, (*member.nicknames, member.__name__)):
                return member
        return None

    @classmethod
    def named(cls, name: str, *others: type["Tagged"]) -> type[Self]:
        """The member of this name. The error for a wrong one may suggest a member of the `others` families."""
        if member := cls.find(name):
            return member
        families: tuple[type[Tagged], ...] = (*others, cls)
        names = {known: member.short_name() for family in families for known, member in family.names().items()}
        guess = nearest(name, names)
        advice = f"did you mean `{names[guess]}`?" if guess else f"the names are {', '.join(sorted({*names.values()}))}"
        advice = hints.for_class(cls.family_name(), name) or advice
        raise problem("unknown_name", f"there is no {cls.family_name()} named `{name[:60]}`; {advice}")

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
