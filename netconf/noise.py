"""Noise in training: dropout on a layer's input, and noise on its weights. A number stands for the share kept."""

from typing import Self, cast

from netconf.distributions import Distribution
from netconf.schedules import Schedule, scheduled
from netconf.schema import setting
from netconf.schema.tagged import Tagged

_SCHEDULE = "Takes the place of the fixed value."


class InputNoise(Tagged):
    java_prefix = "org.deeplearning4j.nn.conf.dropout."

    def value_at(self, iteration: int, epoch: int) -> float:
        raise NotImplementedError

    @classmethod
    def family_name(cls) -> str:
        return "dropout"

    @classmethod
    def from_value(cls, value: object) -> Self:
        if value in (0, "none"):  # as in DL4J's builder, 0 turns dropout off
            return cast(Self, None)
        if isinstance(value, int | float):
            return cast(Self, Dropout(p=value))
        return super().from_value(value)


class KeepingDropout(InputNoise, abstract=True):
    p: float = setting(0.5, "The share that is kept, not the share dropped.")
    p_schedule: Schedule | None = setting(None, _SCHEDULE, "pschedule", also=("pSchedule",))

    def value_at(self, iteration: int, epoch: int) -> float:
        return scheduled(self.p, self.p_schedule, iteration, epoch)


class Dropout(KeepingDropout):
    """Keeps each value with chance p, and divides it by p."""

    leading_keys = ("p",)

    helper_allow_fallback: bool = setting(True, "Let DL4J go on without cuDNN if that fails.")


class SpatialDropout(KeepingDropout, nicknames=("spatial",)):
    """Keeps or drops a whole channel of an image or a sequence."""


class AlphaDropout(KeepingDropout, nicknames=("alpha",)):
    """Dropout that preserves the mean and variance of SELU's output."""

    alpha: float = setting(1.6732632423543772, "SELU's alpha.")
    lambda_: float = setting(1.0507009873554804, "SELU's scale.", "lambda")


class GaussianDropout(InputNoise, nicknames=("gaussian_dropout",)):
    """Multiplies by normal noise of mean 1 and variance rate / (1 - rate)."""

    rate: float = setting(0.5, "The rate of the dropout that has the same variance.")
    rate_schedule: Schedule | None = setting(None, _SCHEDULE)

    def value_at(self, iteration: int, epoch: int) -> float:
        return scheduled(self.rate, self.rate_schedule, iteration, epoch)


class GaussianNoise(InputNoise, nicknames=("gaussian_noise",)):
    """Adds normal noise of mean 0."""

    stddev: float = setting(0.1, "The standard deviation of the noise.")
    stddev_schedule: Schedule | None = setting(None, _SCHEDULE)

    def value_at(self, iteration: int, epoch: int) -> float:
        return scheduled(self.stddev, self.stddev_schedule, iteration, epoch)


class ParameterNoise(Tagged):
    java_prefix = "org.deeplearning4j.nn.conf.weightnoise."

    @classmethod
    def family_name(cls) -> str:
        return "weight noise"


class DropConnect(ParameterNoise, nicknames=("drop_connect",)):
    """Keeps each weight with some chance, and does not rescale it."""

    leading_keys = ("applyToBiases", "weightRetainProbSchedule")

    weight_retain_prob: float = setting(0.5, "The share that is kept.")
    weight_retain_prob_schedule: Schedule | None = setting(None, _SCHEDULE)
    apply_to_biases: bool = setting(False, "Drop biases too.")

    def value_at(self, iteration: int, epoch: int) -> float:
        return scheduled(self.weight_retain_prob, self.weight_retain_prob_schedule, iteration, epoch)


class WeightNoise(ParameterNoise, nicknames=("weight_noise",)):
    """Adds random values to the weights, or multiplies by them."""

    distribution: Distribution = setting(..., "Where the values come from.")
    apply_to_bias: bool = setting(False, "Change biases too.")
    additive: bool = setting(True, "Add the values; otherwise multiply.")
