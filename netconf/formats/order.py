"""The order of the steps in an update, which older releases had otherwise and M2.1's format cannot state."""

from typing import NamedTuple

from netconf.diagnostics import Diagnostic
from netconf.formats.origin import origin_of
from netconf.formats.releases import Release
from netconf.layers.base import Trainable
from netconf.network import Configuration
from netconf.regularization import L1Regularization
from netconf.updaters import Nesterovs, NoOp, Sgd

# netconf's key for the release whose order a configuration follows. DL4J passes over it.
KEY = "netconfUpdateOrder"
ORDERS = {release.label: release for release in (Release.BETA2, Release.BETA3)}


class UpdateOrder(NamedTuple):
    """How an update departs from M2.1's: divide by the batch, clip, L1 and L2, updater, weight decay."""

    # Up to beta3, L1 is added to the step after the updater, as weight decay is.
    l1_last: bool = False
    # Up to beta2, all else sees the gradient summed over the batch, and the finished step is divided.
    # So is the score, penalties included.
    divide_last: bool = False


def update_order(config: Configuration) -> UpdateOrder:
    """The order in which the configuration's own release trains it. A departure that changes nothing is left out."""
    return order_in(trains_as(config), config)


def trains_as(config: Configuration) -> Release:
    origin = origin_of(config)
    return origin.trains_as if origin else Release.M2_1


def order_in(release: Release, config: Configuration, *, with_state: bool = True) -> UpdateOrder:
    """Momentum takes the same steps in either order, so it counts only `with_state`: its scale differs."""
    if release > Release.BETA3:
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
        divide_last=release <= Release.BETA2 and config.settings.mini_batch and feels_scale,
    )


def order_warning(config: Configuration, source: Release, target: Release) -> Diagnostic | None:
    ours, theirs = (order_in(release, config, with_state=False) for release in (source, target))
    if ours == theirs:
        return None
    if ours.divide_last != theirs.divide_last:
        why = "up to beta2, the division by the batch comes last: after clipping, the updater and the penalties"
        remedy = "for like steps in later releases, divide adaptive rates, thresholds and penalties by the batch size"
    else:
        why = "up to beta3, L1 is added after the updater, and so without the learning rate"
        remedy = "for like steps in later releases, divide L1 by the learning rate"
    message = f"DL4J {target.label} will predict the same, but train this network otherwise"
    return Diagnostic("N304", "warning", message, notes=(why,), help=remedy)
