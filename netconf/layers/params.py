"""What a layer says of each of its parameter arrays."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from netconf.constraints import Constraint
from netconf.initializers import Initializer
from netconf.regularization import Regularization
from netconf.updaters import NoOp, Updater

Order = Literal["C", "F"]
# A gain is penalised as a weight is. A statistic, such as a running mean, is no variable of the loss.
# Nor is a center, whose update is divided by the size of the batch all the same.
Role = Literal["weight", "bias", "gain", "statistic", "center"]


@dataclass(frozen=True, kw_only=True)
class ParamSpec:
    name: str
    shape: tuple[int, ...]
    order: Order = "F"
    role: Role = "weight"
    fans: tuple[float, float] = (1, 1)
    # An initializer, or constants that fill equal consecutive parts.
    initial: Initializer | tuple[float, ...] = (0.0,)
    updater: Updater = field(default_factory=NoOp)
    regularization: tuple[Regularization, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    frozen: bool = False
    pretrain_only: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def trained(self) -> bool:
        """Whether ordinary training changes it."""
        return not (self.frozen or self.pretrain_only)


def freeze(params: tuple[ParamSpec, ...], keep_state: bool = False) -> tuple[ParamSpec, ...]:
    return tuple(
        replace(param, frozen=True, regularization=(), constraints=(), updater=param.updater if keep_state else NoOp())
        for param in params
    )
