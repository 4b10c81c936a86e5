"""A network as the commands that run one need it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from netconf_cli.console import report

if TYPE_CHECKING:
    from netconf_runtime import Model, Network

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model zip, from netconf or any release of DL4J.")]
Backend = Annotated[str, typer.Option("--backend", metavar="NAME", help="One of auto, numpy, cupy and reference.")]
Threshold = Annotated[
    float | None,
    typer.Option(
        "--threshold", metavar="P", min=0, max=1, help="The probability above which a yes-or-no output is a yes."
    ),
]


def load_model(path: Path, backend: str, normalizer: list[str] | None = None, updater_state: bool = True) -> "Network":
    from netconf_runtime import Network

    net = Network.load(path, cast(Any, backend), normalizer=normalizer, updater_state=updater_state)
    report(net.notes)
    return net


def save_trained(net: "Network", path: Path, release: str | None) -> None:
    """Saves the model so that neither a signal nor a full disk can lose it."""
    from netconf.padding import release_warnings
    from netconf_runtime.training.saving import save_or_rescue
    from netconf_runtime.training.signals import StopRequest

    with StopRequest().catching_signals():
        save_or_rescue(net, path, release)
    report(release_warnings(release or net.metadata.release) if net.metadata.padded else [])


def open_model(path: Path, backend: str, normalizer: list[str] | None = None) -> "Model":
    from netconf_runtime import Model

    return Model(load_model(path, backend, normalizer, updater_state=False), tell=report)
