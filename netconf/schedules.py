"""Values that change as training goes on. A number stands for a fixed schedule."""

import math
from collections.abc import Mapping
from typing import Literal, Self, cast

from netconf.schema import setting
from netconf.schema.tagged import Tagged


class Schedule(Tagged):
    java_prefix = "org.nd4j.linalg.schedule."

    def value_at(self, iteration: int, epoch: int) -> float:
        raise NotImplementedError

    @classmethod
    def from_value(cls, value: object) -> Self:
        if isinstance(value, int | float):
            return cast(Self, FixedSchedule(value=value))
        return super().from_value(value)


def scheduled(value: float, schedule: Schedule | None, iteration: int, epoch: int) -> float:
    """DL4J keeps a number beside each schedule, and the schedule wins."""
    return value if schedule is None else schedule.value_at(iteration, epoch)


def _power(base: float, exponent: float) -> float:
    """As Java's Math.pow, which raises nothing."""
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return math.inf
    except ValueError:
        return math.inf if base == 0 else math.nan


class FixedSchedule(Schedule, nicknames=("fixed",)):
    """One value throughout."""

    value: float = setting(..., "The value.")

    def value_at(self, iteration: int, epoch: int) -> float:
        return self.value


class RampSchedule(Schedule, nicknames=("ramp",)):
    """Another schedule, faded in over the first iterations."""

    base_schedule: Schedule = setting(..., "The schedule to fade in.")
    num_iter: int = setting(..., "The number of iterations that the fade takes.")

    def value_at(self, iteration: int, epoch: int) -> float:
        share = 1.0 if iteration >= self.num_iter - 1 else (iteration + 1) / self.num_iter
        return share * self.base_schedule.value_at(iteration, epoch)


class CountedSchedule(Schedule, abstract=True):
    schedule_type: Literal["ITERATION", "EPOCH"] = setting("ITERATION", "What the schedule counts.")

    def value_at(self, iteration: int, epoch: int) -> float:
        return self.after(iteration if self.schedule_type == "ITERATION" else epoch)

    def after(self, count: int) -> float:
        raise NotImplementedError


class ExponentialSchedule(CountedSchedule, nicknames=("exponential",)):
    """initial_value * gamma ^ i."""

    initial_value: float = setting(..., "The first value.")
    gamma: float = setting(..., "The factor at each count.")

    def after(self, count: int) -> float:
        return self.initial_value * _power(self.gamma, count)


class InverseSchedule(CountedSchedule, nicknames=("inverse",)):
    """initial_value / (1 + gamma * i) ^ power."""

    initial_value: float = setting(..., "The first value.")
    gamma: float = setting(..., "How fast the divisor grows.")
    power: float = setting(..., "The power of the divisor.")

    def after(self, count: int) -> float:
        return self.initial_value * _power(1 + self.gamma * count, -self.power)


class PolySchedule(CountedSchedule, nicknames=("poly",)):
    """initial_value * (1 + i / max_iter) ^ power, and 0 from max_iter on. A positive power makes it rise."""

    initial_value: float = setting(..., "The first value.")
    power: float = setting(..., "The power.")
    max_iter: int = setting(..., "The count from which the value is 0.")

    def after(self, count: int) -> float:
        return 0.0 if count >= self.max_iter else self.initial_value * _power(1 + count / self.max_iter, self.power)


class SigmoidSchedule(CountedSchedule, nicknames=("sigmoid",)):
    """initial_value / (1 + exp(-gamma * (i - step_size)))."""

    initial_value: float = setting(..., "The upper limit.")
    gamma: float = setting(..., "The steepness. A negative one makes the value fall.")
    step_size: int = setting(..., "The count at which the value is half its limit.")

    def after(self, count: int) -> float:
        return self.initial_value / (1 + _power(math.e, -self.gamma * (count - self.step_size)))


class StepSchedule(CountedSchedule, nicknames=("step",)):
    """initial_value * decay_rate ^ floor(i / step)."""

    initial_value: float = setting(..., "The first value.")
    decay_rate: float = setting(..., "The factor at each step.")
    step: float = setting(..., "The count between steps.")

    def after(self, count: int) -> float:
        return self.initial_value * _power(self.decay_rate, math.floor(count / self.step))


class MapSchedule(CountedSchedule, nicknames=("map",)):
    """Listed values, each in force until the next."""

    values: dict[int, float] = setting(..., "The value from each count on. It must have one for 0.")

    def after(self, count: int) -> float:
        return self.values[max(start for start in self.values if start <= count)]


class CycleSchedule(CountedSchedule, nicknames=("cycle",)):
    """A linear rise and fall, then a few counts of decay, repeated."""

    leading_keys = (
        "annealingDecay",
        "annealingLength",
        "cycleLength",
        "initialLearningRate",
        "maxLearningRate",
        "scheduleType",
    )
    derived_keys = ("increment", "stepSize")

    initial_learning_rate: float = setting(..., "The value at the start of a cycle.")
    max_learning_rate: float = setting(..., "The value at its peak.")
    cycle_length: int = setting(..., "The counts in a cycle.")
    annealing_length: int = setting(..., "The counts of decay that end it.")
    annealing_decay: float = setting(0.1, "The factor at each of those.")

    @property
    def rise(self) -> int:
        return (self.cycle_length - self.annealing_length) // 2

    @property
    def increment(self) -> float:
        height = self.max_learning_rate - self.initial_learning_rate
        return height / self.rise if self.rise else height * math.inf

    def derived(self) -> Mapping[str, object]:
        return {"increment": self.increment, "stepSize": self.rise}

    def after(self, count: int) -> float:
        position = count % self.cycle_length
        if position < self.rise:
            return self.initial_learning_rate + self.increment * position
        if position < 2 * self.rise:
            return self.max_learning_rate - self.increment * (position - self.rise)
        annealed = self.annealing_length - (self.cycle_length - position)
        return self.initial_learning_rate * _power(self.annealing_decay, annealed)
