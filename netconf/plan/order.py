"""The order of the steps in an update, which older releases had otherwise and M2.1's format cannot state."""

from typing import NamedTuple

from netconf.layers.base import Trainable
from netconf.network import Configuration
from netconf.network.base import OrderOfUpdate
from netconf.regularization import L1Regularization
from netconf.updaters import Nesterovs, NoOp, Sgd


class UpdateOrder(NamedTuple):
    """How an update departs from M2.1's: divide by the batch, clip, L1 and L2, updater, weight decay."""

    # Up to beta3, L1 is added to the step after the updater, as weight decay is.
    l1_last: bool = False
    # Up to beta2, all else sees the gradient summed over the batch, and the finished step is divided.
    # So is the score, penalties included.
    divide_last: bool = False


def update_order(config: Configuration) -> UpdateOrder:
    """What the configuration's `update_order` amounts to. A departure that changes nothing is left out."""
    return departures(config.update_order, config)


def departures(order: OrderOfUpdate, config: Configuration, *, with_state: bool = True) -> UpdateOrder:
    """How `order` changes this network's training, compared with M2.1's.

    Momentum takes the same steps in either order but stores them at another scale, so it counts only `with_state`.
    """
    if order == "1.0.0-M2.1":
        return UpdateOrder()
    parts = [part for _, part in config.walk() if isinstance(part, Trainable)]
    penalties = [
        penalty for part in parts for penalty in (*(part.regularization or ()), *(part.regularization_bias or ()))
    ]
    updaters = [updater for part in parts for updater in (part.updater, part.bias_updater) if updater]
    linear = (Sgd, NoOp) if with_state else (Sgd, NoOp, Nesterovs)
    feels_scale = (
        bool(penalties)
        or any(part.clipping[0] != "None" for part in parts)
        or not all(isinstance(updater, linear) for updater in updaters)
    )
    return UpdateOrder(
        l1_last=any(isinstance(penalty, L1Regularization) for penalty in penalties),
        divide_last=order == "1.0.0-beta2" and config.settings.mini_batch and feels_scale,
    )
