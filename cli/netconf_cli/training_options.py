"""The options that `fit` and `tune` share."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from netconf_cli.data_options import DataRequest
from netconf_cli.options import section

if TYPE_CHECKING:
    from netconf_runtime import Network
    from netconf_runtime.data import DataSet

run_option = section("Validation and checkpoints")
transfer_option = section("Transfer learning")
Scaling = StrEnum("Scaling", ["standardize", "minmax", "image", "none"])

BatchSize = Annotated[int, typer.Option(min=1, help="Examples in one update.")]
Normalize = Annotated[
    Scaling | None,
    typer.Option(
        metavar="HOW", help="Scale the data: standardize, minmax, image or none. The model keeps the scaling."
    ),
]
Shuffle = Annotated[bool, typer.Option(help="Take the examples in a new order in each epoch.")]
Validation = Annotated[
    str | None, run_option("--validation", "A share to hold out, such as 0.2, or other data.", metavar="SHARE|PATH")
]
ValidationLabels = Annotated[
    str | None, run_option("--validation-labels", "That data's labels, if they have their own files.", metavar="PATH")
]
Patience = Annotated[int | None, run_option("--patience", "Stop after N epochs with no gain in validation.", min=1)]
CheckpointEvery = Annotated[
    float, run_option("--checkpoint-every", "Time between checkpoints.", metavar="SECONDS", min=0)
]
Weights = Annotated[
    Path | None, transfer_option("--weights", "Start from this model's weights, where they fit.", metavar="MODEL")
]
Freeze = Annotated[
    str | None, transfer_option("--freeze", "Train only what follows this layer: a name or index.", metavar="LAYER")
]
Outputs = Annotated[int | None, transfer_option("--outputs", "Give the network a new head with N outputs.", min=1)]


def read_validation(
    net: "Network", examples: "DataSet", data: DataRequest, source: str | None, labels: str | None, labelled: bool
) -> "DataSet | float | None":
    is_share = source is not None and re.fullmatch(r"[\d.,]+%?", source) and not Path(source).exists()
    if labels and (source is None or is_share):
        raise typer.BadParameter("it needs --validation to name data", param_hint="--validation-labels")
    if source is None:
        return None
    if is_share:
        try:
            return float(source)
        except ValueError:
            raise typer.BadParameter("write a share such as 0.2", param_hint="--validation") from None
    if data.labels and not labels:
        raise typer.BadParameter("the validation data needs its labels too", param_hint="--validation-labels")
    return data._replace(source=[source], labels=labels).read(net, labelled=labelled, like=examples)
