"""The network from which `fit` and `tune` start: new, as it was stored, or changed for another task."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import typer

from netconf import Configuration, formats
from netconf.checks import untrainable
from netconf.formats.source import Choices
from netconf_cli.console import report
from netconf_cli.loading import load_checked
from netconf_cli.models import load_model

if TYPE_CHECKING:
    from netconf_runtime import Model, Network


class Transfer(NamedTuple):
    weights: Path | None
    freeze: str | None
    outputs: int | None
    vectors: Path | None
    normalizer: list[str] | None


def starting_model(
    file: Path | None,
    overrides: list[str] | None,
    backend: str,
    transfer: Transfer,
    choices: Choices,
    needs_loss: bool,
) -> "Model":
    from netconf_runtime import Model

    if file:
        config = load_checked(file, overrides, refusing=untrainable(needs_loss), choices=choices)
        net = _starting_network(file, config, overrides, backend, transfer)
        return Model(net, cast(Any, backend), tell=report)
    if given := [name for name, value in transfer._asdict().items() if value]:
        raise typer.BadParameter("it needs a configuration or a model to start from", param_hint=f"--{given[0]}")
    return Model(None, cast(Any, backend), overrides=overrides or (), tell=report)


def _starting_network(
    file: Path, config: Configuration, overrides: list[str] | None, backend: str, transfer: Transfer
) -> "Network":
    """The network to train. Raises now for whatever would stop its training or its saving later."""
    from netconf_runtime import Network
    from netconf_runtime.archive.model import same_shapes
    from netconf_runtime.archive.normalizer_files import read_normalizer

    is_trained = transfer.weights or formats.is_model(file)
    is_transfer = any(transfer._replace(normalizer=None))  # which starts the updater afresh
    if is_trained:
        net = load_model(transfer.weights or file, backend, updater_state=not is_transfer)
    else:
        net = Network(config, cast(Any, backend))
    if is_transfer or not same_shapes(config, net.config):
        freeze = _name_or_index(transfer.freeze, config)
        net = net.transfer(config, freeze=freeze, outputs=transfer.outputs, vectors=transfer.vectors)
        report(net.notes)
    elif is_trained and overrides:
        net = net.with_config(config)
        report(net.notes)
    if transfer.normalizer:
        net.normalizer = read_normalizer(transfer.normalizer, net.plan)
    return net


def _name_or_index(layer: str | None, config: Configuration) -> int | str | None:
    is_name = any(link.name == layer for link in config.links())
    return int(layer) if layer and re.fullmatch(r"-?\d{1,9}", layer) and not is_name else layer
