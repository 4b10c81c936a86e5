"""A network as the commands that run one need it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from netconf_cli.console import report

if TYPE_CHECKING:
    from netconf_runtime import Network
    from netconf_runtime.data import DataSet

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model zip, from netconf or any release of DL4J.")]
Backend = Annotated[str, typer.Option("--backend", metavar="NAME", help="One of auto, numpy, cupy and reference.")]
Threshold = Annotated[
    float | None,
    typer.Option(
        "--threshold", metavar="P", min=0, max=1, help="The probability above which a yes-or-no output is a yes."
    ),
]


def load_model(path: Path, backend: str) -> "Network":
    from netconf_runtime import Network

    net = Network.load(path, cast(Any, backend))
    report(net.notes)
    return net


def save_trained(net: "Network", path: Path, release: str | None) -> None:
    """The work is done, so neither a signal nor a full disk may cost the model."""
    from netconf_runtime.training.saving import save_or_rescue
    from netconf_runtime.training.signals import StopRequest

    with StopRequest().catching_signals():
        save_or_rescue(net, path, release)


def report_scaling(net: "Network", data: "DataSet") -> None:
    from netconf_runtime.data.scaling import normalizer_for

    report(normalizer_for(net, data)[1])
