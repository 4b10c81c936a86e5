"""Penalties on the size of parameters."""

from netconf.schedules import Schedule
from netconf.schema import setting
from netconf.schema.tagged import Tagged

_STRENGTH = "The strength of the penalty: a number or a schedule."


class Regularization(Tagged):
    java_prefix = "org.nd4j.linalg.learning.regularization."

    def value_at(self, iteration: int, epoch: int) -> float:
        raise NotImplementedError


class Penalty(Regularization, abstract=True):
    coefficient: Schedule

    def value_at(self, iteration: int, epoch: int) -> float:
        return self.coefficient.value_at(iteration, epoch)


class L1Regularization(Penalty, nicknames=("l1",)):
    """Adds coefficient * sign(w) to the gradient, before the updater."""

    coefficient: Schedule = setting(..., _STRENGTH, "l1")


class L2Regularization(Penalty, nicknames=("l2",)):
    """Adds coefficient * w to the gradient, before the updater."""

    coefficient: Schedule = setting(..., _STRENGTH, "l2")


class WeightDecay(Penalty, nicknames=("weight_decay",)):
    """Adds coefficient * w to the step, after the updater."""

    coefficient: Schedule = setting(..., _STRENGTH, "coeff")
    apply_lr: bool = setting(True, "Multiply the coefficient by the learning rate.", "applyLR")


# The builder's keywords, each with the field that it adds to and the kind of penalty.
PENALTY_KEYWORDS: dict[str, tuple[str, type[Penalty]]] = {
    kind.short_name() + suffix: ("regularization" + suffix, kind)
    for suffix in ("", "_bias")
    for kind in (L1Regularization, L2Regularization, WeightDecay)
}
