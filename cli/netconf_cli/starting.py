"""The network from which `netconf fit` starts: new, as it was stored, or changed for another task."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from netconf import Configuration, formats
from netconf_cli.console import remark, report
from netconf_cli.loading import load_checked
from netconf_cli.models import load_model

if TYPE_CHECKING:
    from netconf_runtime import Network


class Transfer(NamedTuple):
    weights: Path | None
    freeze: str | None
    outputs: int | None


def starting_network(
    file: Path, overrides: list[str] | None, backend: str, release: str | None, transfer: Transfer, needs_loss: bool
) -> "Network":
    """Whatever would stop training, or the saving of its result, is found before the work begins."""
    from netconf.checks import untrainable
    from netconf_runtime import Network
    from netconf_runtime.archive.releases import refuse_local_order
    from netconf_runtime.archive.variances import carried_over

    config = load_checked(file, overrides, refusing=untrainable(needs_loss))
    if release:
        refuse_local_order(config, formats.target_release(release))
        report(change for change in formats.convert(config, release).changes if change.severity != "note")
    source = transfer.weights or file
    is_trained = transfer.weights or formats.is_model(file)
    stored = load_model(source, backend) if is_trained else Network(config, cast(Any, backend))
    if any(transfer) or _shapes(config) != _shapes(stored.config):
        return _transferred(stored, config, transfer)
    if not (is_trained and overrides):
        return stored
    net = Network(config, cast(Any, backend), carried_over(stored.params, stored.config, config))
    net.normalizer, net.metadata = stored.normalizer, stored.metadata
    if net.plan.state_layout == stored.plan.state_layout:
        net.updater_state = stored.updater_state
    else:
        remark("the updaters have changed, so their state starts afresh")
    return net


def _transferred(stored: "Network", config: Configuration, transfer: Transfer) -> "Network":
    freeze: int | str | None = transfer.freeze
    if transfer.freeze and re.fullmatch(r"-?\d{1,9}", transfer.freeze):
        is_name = any(link.name == transfer.freeze for link in config.links())
        freeze = transfer.freeze if is_name else int(transfer.freeze)
    net = stored.transfer(config, freeze=freeze, outputs=transfer.outputs)
    report(net.notes)
    return net


def _shapes(config: Configuration) -> list[tuple[int, ...]]:
    return [param.shape for link in config.links() for param in link.specs()]
