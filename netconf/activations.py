"""Activation functions. A name such as "relu" stands for one with its default settings."""

from netconf.schema import setting
from netconf.schema.arrays import Array
from netconf.schema.tagged import Tagged


class Activation(Tagged):
    java_prefix = "org.nd4j.linalg.activations.impl.Activation"


class Cube(Activation):
    """x³."""


class ELU(Activation):
    """x if positive, else alpha (exp(x) - 1)."""

    alpha: float = setting(1.0, "The size of the negative limit.")


class GELU(Activation):
    """The Gaussian error linear unit."""

    precise: bool = setting(False, "Use the tanh approximation in place of the sigmoid one.")


class HardSigmoid(Activation, nicknames=("hard_sigmoid",)):
    """0.2 x + 0.5, clipped to [0, 1]."""


class HardTanH(Activation, nicknames=("hard_tanh",)):
    """x, clipped to [-1, 1]."""


class Identity(Activation, nicknames=("identity", "linear")):
    """x."""


class LReLU(Activation, nicknames=("leaky_relu",)):
    """x if positive, else alpha x."""

    alpha: float = setting(0.01, "The slope below zero.")


class Mish(Activation):
    """x tanh(softplus(x))."""


class PReLU(Activation):
    """The inner function of PReLULayer, which is the one to put in a network."""

    alpha: Array | None = setting(None, "The slopes below zero.")
    shared_axes: tuple[int, ...] | None = setting(None, "The axes along which one slope is shared.")


class RReLU(Activation):
    """A leaky ReLU whose slope is random in training, and the middle of its range otherwise."""

    lower: float = setting(1 / 8, "The least slope.", "l")
    upper: float = setting(1 / 3, "The greatest slope.", "u")


class RationalTanh(Activation, nicknames=("rational_tanh",)):
    """A rational approximation of 1.7159 tanh(2x / 3)."""


class ReLU(Activation):
    """max(0, x)."""

    max: float | None = setting(None, "The greatest output.")
    threshold: float | None = setting(None, "Inputs below this count as negative.")
    negative_slope: float | None = setting(None, "The slope below the threshold.")


class ReLU6(Activation):
    """x, clipped to [0, 6]."""


class RectifiedTanh(Activation, nicknames=("rectified_tanh",)):
    """max(0, tanh(x))."""


class SELU(Activation):
    """The scaled ELU of self-normalizing networks."""


class Sigmoid(Activation):
    """1 / (1 + exp(-x))."""


class SoftPlus(Activation):
    """log(1 + exp(x))."""


class SoftSign(Activation):
    """x / (1 + |x|)."""


class Softmax(Activation):
    """exp(x), scaled to sum to 1 over the features."""


class Swish(Activation):
    """x sigmoid(x)."""


class TanH(Activation):
    """tanh(x)."""


class ThresholdedReLU(Activation, nicknames=("thresholded_relu",)):
    """x if above theta, else 0."""

    theta: float = setting(1.0, "The threshold.")
