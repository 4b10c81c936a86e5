"""Updaters, which turn a gradient into a step. A name such as "adam" stands for one with its default settings."""

from typing import ClassVar

from netconf.schedules import Schedule, scheduled
from netconf.schema import setting
from netconf.schema.tagged import Tagged

_RATE = "The size of a step."
_EPSILON = "Added to a divisor to keep it from zero."


class Updater(Tagged):
    java_prefix = "org.nd4j.linalg.learning.config."
    omits_null = True
    # The number of state values that each parameter needs.
    slots: ClassVar[int] = 0

    def rate_at(self, iteration: int, epoch: int) -> float:
        return 1.0


class NoOp(Updater):
    """Subtracts the gradient as it is. It does not freeze a layer."""


class AdaDelta(Updater):
    """Scales each step by the ratio of recent steps to recent gradients, so it has no rate."""

    slots = 2
    # So that `{adadelta: 0.01}` is refused: whoever writes it means a rate, not `rho`.
    main_field = "learning_rate"

    rho: float = setting(0.95, "The decay of both running means.")
    epsilon: float = setting(1e-6, _EPSILON)


class RatedUpdater(Updater, abstract=True):
    learning_rate: float = setting(1e-3, _RATE)
    learning_rate_schedule: Schedule | None = setting(None, "Takes the place of the learning rate.")

    def rate_at(self, iteration: int, epoch: int) -> float:
        return scheduled(self.learning_rate, self.learning_rate_schedule, iteration, epoch)


class Sgd(RatedUpdater):
    """Plain gradient descent."""


class Nesterovs(RatedUpdater):
    """Gradient descent with Nesterov momentum."""

    slots = 1

    learning_rate: float = setting(0.1, _RATE)
    momentum: float = setting(0.9, "The share of the last step that carries over.")
    momentum_schedule: Schedule | None = setting(
        None, "Takes the place of the momentum.", "momentumISchedule", also=("momentumSchedule",)
    )

    def momentum_at(self, iteration: int, epoch: int) -> float:
        return scheduled(self.momentum, self.momentum_schedule, iteration, epoch)


class AdaGrad(RatedUpdater):
    """Divides by the root of the sum of all squared gradients."""

    slots = 1

    learning_rate: float = setting(0.1, _RATE)
    epsilon: float = setting(1e-6, _EPSILON)


class RmsProp(RatedUpdater):
    """Divides by the root of a running mean of squared gradients."""

    slots = 1

    learning_rate: float = setting(0.1, _RATE)
    rms_decay: float = setting(0.95, "The decay of the running mean.")
    epsilon: float = setting(1e-8, _EPSILON)


class MomentUpdater(RatedUpdater, abstract=True):
    slots = 2

    beta1: float = setting(0.9, "The decay of the gradient's running mean.")
    beta2: float = setting(0.999, "The decay of the running mean of its square.")
    epsilon: float = setting(1e-8, _EPSILON)


class Adam(MomentUpdater):
    """The running mean of the gradient, over the root of the running mean of its square."""


class AdaMax(MomentUpdater):
    """Adam with a running maximum of the gradient's size as the divisor."""


class Nadam(MomentUpdater):
    """Adam with Nesterov momentum. DL4J's omits the second bias correction, so its first steps are large."""


class AMSGrad(MomentUpdater):
    """Adam whose divisor never shrinks."""

    slots = 3


class AdaBelief(MomentUpdater):
    """Adam that divides by the gradient's deviation from its running mean."""

    epsilon: float = setting(1e-14, _EPSILON)
