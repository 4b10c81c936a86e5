"""Distributions for initial weights and weight noise."""

from netconf.schema import setting
from netconf.schema.tagged import Tagged


class Distribution(Tagged):
    tag_key = "type"
    java_prefix = "org.deeplearning4j.nn.conf.distribution."


class BellDistribution(Distribution, abstract=True):
    main_field = "std"

    mean: float = setting(0.0, "The mean of the normal distribution.")
    std: float = setting(1.0, "Its standard deviation.")


class NormalDistribution(BellDistribution, nicknames=("normal",)):
    """The normal distribution."""


class GaussianDistribution(NormalDistribution, nicknames=("gaussian",)):
    """An older name for NormalDistribution."""


class LogNormalDistribution(BellDistribution, nicknames=("log_normal",)):
    """The exponential of a normal value."""


class TruncatedNormalDistribution(BellDistribution, nicknames=("truncated_normal",)):
    """Normal values within two deviations of the mean."""


class UniformDistribution(Distribution, nicknames=("uniform",)):
    """Any value in a range, with equal chance."""

    lower: float = setting(..., "The least value.")
    upper: float = setting(..., "The greatest value.")


class ConstantDistribution(Distribution, nicknames=("constant",)):
    """Always one value."""

    value: float = setting(..., "The value.")


class BinomialDistribution(Distribution, nicknames=("binomial",)):
    """The number of successes in some trials."""

    number_of_trials: int = setting(..., "The number of trials.")
    probability_of_success: float = setting(..., "The chance of success in each.")


class OrthogonalDistribution(Distribution, nicknames=("orthogonal",)):
    """A random orthogonal matrix."""

    gain: float = setting(1.0, "The matrix is multiplied by this.")
