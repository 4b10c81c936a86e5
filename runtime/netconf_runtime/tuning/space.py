"""What to search: for each path of an override a range `LOW..HIGH[:log|:linear|:STEP]`, or choices `A,B,...`."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from netconf import Configuration, overrides
from netconf.diagnostics import NetconfError, error, option, override
from netconf.diagnostics.spelling import loose
from netconf.diff import differences
from netconf.pipeline.recipe import TrainingSection
from netconf.schema.field_names import spellings

_NUMBER = r"[-+]?\d*\.?\d+(?:[eE][-+]?\d{1,2})?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?::(log|linear|{_NUMBER}))?")
_LOG_FROM = 100  # the ratio of a range's ends from which its scale is logarithmic
_MOST_GUESSES = 200
# All trials read and split the data alike. Each keeps its best epoch, so fewer epochs need no search.
_OPTIONS = {name for name in TrainingSection.__pydantic_fields__ if name not in ("batch_size", "seed")}
_FORMS = "write a range such as learning_rate=1e-4..0.1 or n_out=8..64:8, or choices such as activation=tanh,relu"


class Candidate(NamedTuple):
    config: Configuration
    batch_size: int


@dataclass(frozen=True)
class Dimension:
    path: str
    values: CategoricalDistribution | FloatDistribution | IntDistribution

    @classmethod
    def parse(cls, text: str) -> "Dimension":
        path, _, values = (part.strip() for part in text.partition("="))
        section, _, name = path.rpartition(".") if path.startswith(("training.", "data.")) else ("", "", path)
        name = spellings(TrainingSection).get(loose(name), name)
        if name in _OPTIONS or section == "data" or (section and name == "seed"):
            raise _refusal(text, "it is the same for all trials", f"give it as {option(name)}")
        path = name if section == "training" else path
        if found := _RANGE.fullmatch(values.replace(" ", "")):
            return cls(path, _range(text, *found.groups()))
        choices = list(dict.fromkeys(_split(values)))
        if len(choices) < 2 or not all(choices) or ".." in values:
            remedy = f"{_FORMS}; {override('PATH=VALUE')} gives a single value"
            raise _refusal(text, "it is neither a range nor several choices", remedy)
        return cls(path, CategoricalDistribution(choices))

    @property
    def is_numeric(self) -> bool:
        return all(re.fullmatch(_NUMBER, str(value)) for value in self.samples)

    @property
    def samples(self) -> Sequence[Any]:
        """The choices, or the ends of the range."""
        values = self.values
        return values.choices if isinstance(values, CategoricalDistribution) else (values.low, values.high)

    def holds(self, number: Any) -> bool:
        values = self.values
        if isinstance(values, CategoricalDistribution) or not isinstance(number, int | float):
            return False
        steps = (number - values.low) / values.step if values.step else 0
        return values.low <= number <= values.high and math.isclose(steps, round(steps))

    def rounded(self, value: Any) -> Any:
        """A drawn number keeps three digits of its range, so that what is printed is what was trained."""
        if not isinstance(self.values, FloatDistribution):
            return value
        low, high = self.values.low, self.values.high
        digits = 12 if self.values.step else 3 + round(math.log10(max(-low, high) / (high - low)))
        return min(max(float(f"{value:.{digits}g}"), low), high)


def _range(text: str, first: str, last: str, scale: str | None) -> FloatDistribution:
    low, high = Decimal(first), Decimal(last)
    step = None if scale in (None, "log", "linear") else Decimal(scale or 0)
    if low > high:
        raise _refusal(text, "the range runs downwards", f"write {last}..{first}")
    if low == high or (step is not None and not 0 < step <= high - low):
        raise _refusal(text, "the range holds fewer than two values", "write LOW..HIGH, with a step that fits between")
    if scale == "log" and low <= 0:
        raise _refusal(text, "a logarithmic range must lie above 0", "start it at a small number, such as 1e-6")
    if step:
        return FloatDistribution(float(low), float(low + math.floor((high - low) / step) * step), step=float(step))
    return FloatDistribution(float(low), float(high), log=scale == "log" or (not scale and 0 < low <= high / _LOG_FROM))


def _split(values: str) -> list[str]:
    """Splits at the commas that are not inside brackets."""
    depths = itertools.accumulate((character in "[{") - (character in "]}") for character in values)
    commas = [place for place, depth in enumerate(depths) if values[place] == "," and not depth]
    return [values[start + 1 : stop].strip() for start, stop in itertools.pairwise([-1, *commas, len(values)])]


def configured(start: Candidate, settings: Sequence[str]) -> Candidate:
    config, batch_size = start
    for setting in settings:
        path, _, value = setting.partition("=")
        if loose(path) != "batchsize":
            config = overrides.apply(config, [setting])
        elif not (value.isdecimal() and (batch_size := int(value))):
            raise _refusal(setting, "that is no batch size", "give whole numbers from 1")
    return Candidate(config, batch_size)


class Space:
    """The settings to search. Choices by name apply first, since `updater=adam` would undo a learning rate."""

    def __init__(self, start: Candidate, texts: Sequence[str]) -> None:
        self.start = start
        self.variants = [start]  # with each choice, and each end of a range, by itself
        self.dimensions: dict[str, Dimension] = {}
        for dimension in sorted(map(Dimension.parse, texts), key=lambda each: each.is_numeric):
            if loose(dimension.path) in map(loose, self.dimensions):
                raise _refusal(dimension.path, "it is given twice", "put all its choices in one option")
            dimension = self.dimensions[dimension.path] = self._whole_if_needed(dimension)
            self.variants += [*self._variants_of(dimension)]
        if not self.dimensions:
            raise error("N750", "there is nothing to search", help=f"with {option('space')}, {_FORMS}")

    def settings(self, params: Mapping[str, Any]) -> list[str]:
        """The drawn values as overrides, less any that has no place in the candidate, as `momentum` with Adam."""
        candidate, settings = self.start, []
        for setting in (f"{path}={params[path]}" for path in self.dimensions):
            try:
                candidate = configured(candidate, [setting])
            except overrides.NoSuchPath:
                continue
            except NetconfError:  # the candidate keeps it, and is found invalid
                pass
            settings.append(setting)
        return settings

    def place_of_start(self) -> dict[str, Any] | None:
        """The values that give the starting configuration, if it lies in the space."""
        guesses = itertools.product(*map(self._present_values, self.dimensions.values()))
        for values in itertools.islice(guesses, _MOST_GUESSES):
            params = dict(zip(self.dimensions, values, strict=True))
            with suppress(NetconfError):
                if not self._replaced(self.settings(params)):
                    return params
        return None

    def _present_values(self, dimension: Dimension) -> Sequence[Any]:
        """The values that leave the start as it is, or else all: another setting may undo this one's change."""
        values, present = list(dimension.samples), []
        for value in values:  # it grows by the numbers that the ends of a range replace
            with suppress(NetconfError):
                replaced = self._replaced([f"{dimension.path}={value}"])
                present += [] if replaced else [value]
                values += {old for old in replaced if dimension.holds(old) and old not in values}
        return present or values

    def _replaced(self, settings: Sequence[str]) -> list[Any]:
        config, batch_size = configured(self.start, settings)
        values = [each.old for each in differences(self.start.config, config)]
        return values if batch_size == self.start.batch_size else [*values, self.start.batch_size]

    def _applied(self, setting: str) -> Candidate | None:
        for variant in self.variants:
            with suppress(NetconfError):
                return configured(variant, [setting])
        return None

    def _whole_if_needed(self, dimension: Dimension) -> Dimension:
        """A range of integers if the field takes no others. Spelling cannot tell, as `momentum=0..1` shows."""
        values = dimension.values
        if not isinstance(values, FloatDistribution) or self._applied(f"{dimension.path}={values.low + 0.5}"):
            return dimension
        low, high, step = values.low, values.high, values.step or 1.0
        if not (low.is_integer() and self._applied(f"{dimension.path}={low:.0f}")):
            return dimension
        if not (high.is_integer() and step.is_integer()):
            raise _refusal(dimension.path, "it takes only whole numbers", "give whole ends, and a whole step")
        return replace(dimension, values=IntDistribution(int(low), int(high), values.log, int(step)))

    def _variants_of(self, dimension: Dimension) -> Iterator[Candidate]:
        """A candidate for each choice or end. Raises for one that fits no candidate, and so is likely misspelt."""
        for setting in (f"{dimension.path}={value}" for value in dimension.samples):
            yield self._applied(setting) or configured(self.start, [setting])


def _refusal(text: str, problem: str, remedy: str) -> NetconfError:
    return error("N750", f"cannot search `{text[:100]}`: {problem}", help=remedy)
