"""Which order of update each release follows, and the warning when a network is written for another."""

from netconf.diagnostics import Diagnostic
from netconf.formats.releases import Release
from netconf.network import Configuration
from netconf.network.base import OrderOfUpdate
from netconf.plan.order import departures


def order_of(release: Release) -> OrderOfUpdate:
    """The `update_order` of the files that a release writes."""
    return "1.0.0-M2.1" if release > Release.BETA3 else "1.0.0-beta3" if release is Release.BETA3 else "1.0.0-beta2"


def order_warning(config: Configuration, target: Release) -> Diagnostic | None:
    if target is Release.BETA3 and config.update_order == "1.0.0-beta2":  # it keeps that order for older files
        return None
    ours, theirs = (departures(order, config, with_state=False) for order in (config.update_order, order_of(target)))
    if ours == theirs:
        return None
    if ours.divide_last != theirs.divide_last:
        why = "up to beta2, the division by the batch comes last: after clipping, the updater and the penalties"
        remedy = "for like steps in later releases, divide adaptive rates, thresholds and penalties by the batch size"
    else:
        why = "up to beta3, L1 is added after the updater, and so without the learning rate"
        remedy = "for like steps in later releases, divide L1 by the learning rate"
    message = f"DL4J {target.label} will train this network otherwise"
    return Diagnostic("N304", "warning", message, notes=(why,), help=remedy)
