"""Limits that are put on parameters after each update."""

from netconf.schema import setting
from netconf.schema.tagged import Tagged


class Constraint(Tagged):
    java_prefix = "org.deeplearning4j.nn.conf.constraint."

    def applies_to(self, param: str) -> bool:
        return True


class BaseConstraint(Constraint, abstract=True):
    params: tuple[str, ...] | None = setting(None, "The parameters to limit. The builder fills in the layer's weights.")
    dimensions: tuple[int, ...] | None = setting(None, "The axes over which a norm is taken.")
    epsilon: float = setting(1e-6, "Added to a norm before dividing by it.")

    def applies_to(self, param: str) -> bool:
        return param in (self.params or ())


class MaxNormConstraint(BaseConstraint, nicknames=("max_norm",)):
    """Scales down what has too great a norm."""

    max_norm: float = setting(..., "The greatest L2 norm.")


class MinMaxNormConstraint(BaseConstraint, nicknames=("min_max_norm",)):
    """Brings the norm into a range."""

    min: float = setting(..., "The least L2 norm.")
    max: float = setting(..., "The greatest L2 norm.")
    rate: float = setting(1.0, "The share of the way into the range that one update goes.")


class NonNegativeConstraint(BaseConstraint, nicknames=("non_negative",)):
    """Sets negative values to zero."""


class UnitNormConstraint(BaseConstraint, nicknames=("unit_norm",)):
    """Scales to an L2 norm of 1."""
