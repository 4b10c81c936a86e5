"""Rules for initial weights. A name such as "xavier", a constant or a distribution stands for one."""

from math import sqrt
from typing import Any, ClassVar, Self, cast

from netconf import distributions
from netconf.diagnostics import error
from netconf.distributions import (
    ConstantDistribution,
    NormalDistribution,
    TruncatedNormalDistribution,
    UniformDistribution,
)
from netconf.schema import setting
from netconf.schema.tagged import Tagged

Shape = tuple[int, ...]


class Initializer(Tagged):
    java_prefix = "org.deeplearning4j.nn.weights.WeightInit"

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        """The distribution to draw from. Identity has none."""
        problem = f"netconf cannot draw initial weights by {self.to_data()[self.tag_key]}"
        raise error("N211", problem, help="load the model's zip, which has its weights, or choose another initializer")

    @classmethod
    def from_value(cls, value: object) -> Self:
        if isinstance(value, distributions.Distribution):
            return cast(Self, Distribution(distribution=value))
        if isinstance(value, str):
            value = {"zero": 0.0, "ones": 1.0}.get(value.lower(), value)
        if isinstance(value, int | float):
            return cast(Self, Constant(value=value))
        return super().from_value(value)


def _within(limit: float) -> distributions.Distribution:
    return UniformDistribution(lower=-limit, upper=limit)


class Constant(Initializer):
    """One value for every weight."""

    value: float = setting(0.0, "The value.")

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return ConstantDistribution(value=self.value)


class Distribution(Initializer):
    """Draws from a given distribution, whatever the layer's size."""

    distribution: distributions.Distribution = setting(..., "The distribution.")

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return self.distribution


class Identity(Initializer):
    """The identity matrix, or a convolution kernel that copies its input."""

    scale: float | None = setting(None, "The value on the diagonal, if not 1.")


class Embedding(Initializer, java_class="org.deeplearning4j.nn.weights.embeddings.WeightInitEmbedding"):
    """Word vectors that were given to DL4J in Java. Only a model's zip has them."""

    serializable_init: dict[str, Any] | None = setting(None, "The vectors' source, if DL4J could write it.")


class Xavier(Initializer):
    """Normal, with variance 2 / (fan_in + fan_out)."""

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return NormalDistribution(std=sqrt(2 / (fan_in + fan_out)))


class XavierLegacy(Initializer, nicknames=("xavier_legacy",)):
    """Normal, with variance 1 / (rows + columns)."""

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return NormalDistribution(std=1 / sqrt(sum(shape[:2])))


class XavierUniform(Initializer, nicknames=("xavier_uniform",)):
    """Uniform within sqrt(6 / (fan_in + fan_out))."""

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return _within(sqrt(6) / sqrt(fan_in + fan_out))


class Normal(Initializer, nicknames=("normal", "lecun_normal", "xavier_fan_in")):
    """Normal, with variance 1 / fan_in."""

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return NormalDistribution(std=1 / sqrt(fan_in))


class Relu(Initializer):
    """Normal, with variance 2 / fan_in."""

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return NormalDistribution(std=sqrt(2 / fan_in))


class ReluUniform(Initializer, nicknames=("relu_uniform",)):
    """Uniform within sqrt(6 / fan_in)."""

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return _within(sqrt(6 / fan_in))


class SigmoidUniform(Initializer, nicknames=("sigmoid_uniform",)):
    """Uniform within 4 sqrt(6 / (fan_in + fan_out))."""

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return _within(4 * sqrt(6 / (fan_in + fan_out)))


class LecunUniform(Initializer, nicknames=("lecun_uniform",)):
    """Uniform within 3 / sqrt(fan_in)."""

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return _within(3 / sqrt(fan_in))


class Uniform(Initializer):
    """Uniform within 1 / sqrt(fan_in)."""

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        return _within(1 / sqrt(fan_in))


class VarScaling(Initializer, abstract=True):
    # How much of the fan is fan_in; the rest is fan_out.
    share_in: ClassVar[float]
    uniform: ClassVar[bool] = False

    scale: float | None = setting(None, "Multiplies a normal's variance or a uniform's limit.")

    def draws_from(self, fan_in: float, fan_out: float, shape: Shape) -> distributions.Distribution:
        fan = self.share_in * fan_in + (1 - self.share_in) * fan_out
        scale = 1.0 if self.scale is None else self.scale
        return _within(3 / sqrt(fan) * scale) if self.uniform else TruncatedNormalDistribution(std=sqrt(scale / fan))


class VarScalingNormalFanIn(VarScaling, nicknames=("var_scaling_normal_fan_in",)):
    """Truncated normal, with variance scale / fan_in."""

    share_in = 1.0


class VarScalingNormalFanOut(VarScaling, nicknames=("var_scaling_normal_fan_out",)):
    """Truncated normal, with variance scale / fan_out."""

    share_in = 0.0


class VarScalingNormalFanAvg(VarScaling, nicknames=("var_scaling_normal_fan_avg",)):
    """Truncated normal, with variance scale over the mean of the fans."""

    share_in = 0.5


class VarScalingUniformFanIn(VarScaling, nicknames=("var_scaling_uniform_fan_in",)):
    """Uniform within 3 scale / sqrt(fan_in)."""

    share_in, uniform = 1.0, True


class VarScalingUniformFanOut(VarScaling, nicknames=("var_scaling_uniform_fan_out",)):
    """Uniform within 3 scale / sqrt(fan_out)."""

    share_in, uniform = 0.0, True


class VarScalingUniformFanAvg(VarScaling, nicknames=("var_scaling_uniform_fan_avg",)):
    """Uniform within 3 scale over the root of the mean of the fans."""

    share_in, uniform = 0.5, True
