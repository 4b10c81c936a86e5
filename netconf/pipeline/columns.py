"""The kinds of column. Each is a step of the pipeline: it says which inputs a cell becomes.

A recipe leaves fields at None, and fitting fills them in from the training rows. A fitted column is lowered to
three things, which the runtime and the exporters know: `Slot`s, a one-hot vector, and a bag of words.
"""

import itertools
import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from netconf.schema import plain, setting
from netconf.schema.tagged import Tagged, problem

MISSING = ""  # the category of a cell that has no value
SOFT_LIMIT = 3.0
DAY = 86_400.0  # seconds
Cycle = Literal["day", "week", "year"]
PERIODS: dict[Cycle, float] = {"day": DAY, "week": 7 * DAY, "year": 365.2425 * DAY}


def as_name(value: object) -> object:
    """YAML reads the names `3` and `true` as a number and a truth value."""
    return str(value).lower() if isinstance(value, bool) else str(value) if isinstance(value, Real) else value


def one_of(choices: str) -> WrapValidator:
    """One error for a value that fits no part of a union, where Pydantic would give one for each."""

    def validate(value: object, handler: ValidatorFunctionWrapHandler) -> object:
        try:
            return handler(value)
        except ValidationError:
            raise problem("no_choice", f"it must be {choices}") from None

    return WrapValidator(validate)


Name = Annotated[str, BeforeValidator(as_name)]
Filling = Annotated[Literal["median", "mean"] | FiniteFloat, one_of("median, mean or a number")]


@dataclass(frozen=True)
class Slot:
    """One input, from a column's value x: curve(clip((x - center) / spread, low, high)), in float64.

    The curve `line` is z itself, `soft` is z / sqrt(1 + (z / SOFT_LIMIT)^2), and `wave` is sin(z). Where x is missing
    it counts as `fill`, except that `flag` is 1 there and 0 elsewhere.
    """

    curve: Literal["line", "soft", "wave", "flag"] = "line"
    fill: float | None = None
    center: float = 0.0
    spread: float = 1.0
    low: float = -math.inf
    high: float = math.inf


FLAG = Slot("flag", 0.0)


class Column(Tagged):
    """What is done with a column of a table."""

    tag_key = "kind"

    name: str = setting("", "The column's name. A recipe has it as the key.")

    @classmethod
    def parse(cls, value: object) -> Self:
        if isinstance(value, dict) and cls.tag_key in value:
            cls.named(str(value[cls.tag_key]))  # unlike a layer, a kind that netconf lacks cannot be passed along
        return super().parse(value)

    @classmethod
    def family_name(cls) -> str:
        return "kind of column"

    @property
    def slots(self) -> tuple[Slot, ...]:
        return ()

    @property
    def width(self) -> int:
        """The number of inputs."""
        return len(self.slots)

    def to_data(self) -> dict[str, Any]:
        fields = self.__pydantic_fields__
        stated = {name: plain(value) for name, value in vars(self).items() if value != fields[name].default}
        return {"name": self.name, self.tag_key: self.java_class, **stated}


class Ignore(Column, java_class="ignore"):
    """The column is not read."""


class Measured(Column, abstract=True):
    """A column whose cells are points on a line."""

    flag: bool | None = setting(
        None, "Add an input that is 1 where the cell is missing. By default, if training has any."
    )
    fill: FiniteFloat | None = setting(None, "Fitted: what stands for a missing value.")
    center: FiniteFloat | None = setting(None, "Fitted: what scaling subtracts.")
    spread: Annotated[FiniteFloat, Field(gt=0)] | None = setting(None, "Fitted: what scaling divides by.")

    def _scaled(self, curve: Literal["line", "soft"]) -> Slot:
        return Slot(curve, self.fill, self.center or 0.0, self.spread or 1.0)


class Number(Measured, java_class="number"):
    """A number."""

    main_field = "scale"

    missing: Filling = setting("median", "What stands for a missing value.")
    scale: Literal["none", "standard", "robust"] = setting(
        "none", "`standard` takes the mean and deviation; `robust` the median and quartiles, and bends outliers in."
    )
    bins: Annotated[NonNegativeInt, Field(le=1024)] = setting(
        0, "Further inputs, each of which rises from 0 to 1 between two quantiles."
    )
    edges: tuple[FiniteFloat, ...] | None = setting(None, "Fitted: those quantiles.")
    low: FiniteFloat | None = setting(None, "Smaller values count as this one.")
    high: FiniteFloat | None = setting(None, "Greater values count as this one.")

    @property
    def is_raw(self) -> bool:
        """Whether its first input is the number as it stands, which a normalizer may scale."""
        return self.scale == "none"

    @property
    def slots(self) -> tuple[Slot, ...]:
        edges = self.edges or (0.0,) * (self.bins + 1)
        ramps = (
            Slot("line", self.fill, start, stop - start or 1.0, 0.0, float(stop > start))
            for start, stop in itertools.pairwise(edges)
        )
        own = self._scaled("soft" if self.scale == "robust" else "line")
        low, high = -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high
        own = replace(own, low=(low - own.center) / own.spread, high=(high - own.center) / own.spread)
        return own, *ramps, *(FLAG,) * bool(self.flag)


class Date(Measured, java_class="date"):
    """A date or a time. Its value is the seconds since 1970 in UTC, which give a trend and the phases of cycles."""

    main_field = "cycles"

    cycles: tuple[Cycle, ...] | None = setting(
        None, "Those of day, week and year that count. By default, as the data varies."
    )
    harmonics: Annotated[PositiveInt, Field(le=64)] = setting(3, "Pairs of sine and cosine for each cycle.")
    day_first: bool | None = setting(None, "Whether 01/02/2024 is in February. By default, as other dates show.")

    @property
    def slots(self) -> tuple[Slot, ...]:
        periods = [PERIODS[cycle] / order for cycle in self.cycles or () for order in range(1, self.harmonics + 1)]
        waves = (Slot("wave", self.fill, -lead * each, each / math.tau) for each in periods for lead in (0, 0.25))
        return self._scaled("soft"), *waves, *(FLAG,) * bool(self.flag)


class Category(Column, java_class="category"):
    """One of several names. Its value is the name's place in `categories`. A missing cell has the name ""."""

    main_field = "categories"

    categories: tuple[Name, ...] | None = setting(None, "The names, in order. By default those of training, sorted.")
    ordered: bool = setting(False, "The names are ranks, and become one input from -1 to 1, not one input each.")
    as_index: bool = setting(False, "The network takes the name's place, as an embedding does.")
    min_count: PositiveInt = setting(1, "Names that training has less often are pooled.")
    most: PositiveInt | None = setting(None, "Only this many of the commonest names are kept, and the rest pooled.")
    other: bool = setting(False, "Fitted: a last input stands for all other names. Without it they give only zeros.")
    fill: FiniteFloat | None = setting(None, "Fitted: with `as_index`, the place that stands for other names.")
    center: FiniteFloat | None = setting(None, "With `as_index`, what is subtracted from the place.")
    spread: Annotated[FiniteFloat, Field(gt=0)] | None = setting(None, "With `as_index`, what it is then divided by.")
    aliases: dict[Name, Name] | None = setting(None, "Further names, each with the category that it stands for.")
    dropped: tuple[Name, ...] = setting((), "Names that are expected, but have no input of their own.")

    @model_validator(mode="after")
    def _has_sound_names(self) -> Self:
        if self.ordered and not self.categories:
            raise problem("missing_order", "give the order, as in {categories: [low, medium, high], ordered: true}")
        if len(set(self.values)) < len(self.values):
            raise problem("repeated_name", "a category is listed twice")
        if self.aliases and not set(self.aliases.values()) <= set(self.values):
            raise problem("unknown_name", "each alias must stand for one of `categories`")
        return self

    @property
    def values(self) -> tuple[str, ...]:
        return self.categories or ()

    @property
    def places(self) -> dict[str, int]:
        """The value of each name, aliases included."""
        own = {name: place for place, name in enumerate(self.values)}
        return own | {alias: own[name] for alias, name in (self.aliases or {}).items() if alias not in own}

    @property
    def is_one_hot(self) -> bool:
        return not (self.as_index or self.ordered)

    @property
    def slots(self) -> tuple[Slot, ...]:
        if self.as_index:
            return (Slot("line", self.fill, self.center or 0.0, self.spread or 1.0),)
        middle = (len(self.values) - 1) / 2
        return (Slot(fill=middle, center=middle, spread=middle or 1.0),) * self.ordered

    @property
    def width(self) -> int:
        return len(self.values) + self.other if self.is_one_hot else 1


class Words(Column, java_class="words"):
    """Free text. Each word of the vocabulary that a cell holds gives its weight, and the vector has length 1."""

    main_field = "most"

    most: PositiveInt = setting(5000, "Only this many of the commonest words are kept.")
    min_count: PositiveInt = setting(2, "Words in fewer training rows are left out.")
    words: tuple[Name, ...] | None = setting(None, "Fitted: the vocabulary, in lower case.")
    weights: tuple[FiniteFloat, ...] | None = setting(None, "Fitted: each word's inverse document frequency.")

    @model_validator(mode="after")
    def _has_a_weight_for_each(self) -> Self:
        if self.weights is not None and len(self.weights) != self.width:
            raise problem("unequal_lengths", "`weights` must have a number for each of `words`")
        return self

    @property
    def width(self) -> int:
        return len(self.words or ())


def names_of(column: Column) -> tuple[str, ...]:
    """A column's categories, if it has any."""
    return column.values if isinstance(column, Category) else ()
