"""The options that `fit` and `tune` share."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from netconf.files import StrPath
from netconf_cli.options import section

run_option = section("Validation and checkpoints")
transfer_option = section("Transfer learning")
Scaling = StrEnum("Scaling", ["standardize", "minmax", "image", "none"])

BatchSize = Annotated[int | None, typer.Option(min=1, help="Examples in one update. By default, 32.")]
Normalize = Annotated[
    Scaling | None,
    typer.Option(
        metavar="HOW", help="Scale the data: standardize, minmax, image or none. The model keeps the scaling."
    ),
]
Shuffle = Annotated[
    bool | None, typer.Option("--shuffle/--no-shuffle", help="Take the examples in a new order in each epoch, or not.")
]
SampleWeight = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that says how much a row counts.")]
ClassWeight = Annotated[
    str | None, typer.Option(metavar="HOW", help="How much each class counts: balanced, or weights such as no=1,yes=5.")
]
Start = Annotated[
    Path | None,
    typer.Argument(metavar="[FILE]", help="A configuration or a model zip. By default, what `init` would write."),
]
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
Vectors = Annotated[
    Path | None, transfer_option("--vectors", "Start the embedding from these word vectors, as text.", metavar="FILE")
]
Outputs = Annotated[int | None, transfer_option("--outputs", "Give the network a new head with N outputs.", min=1)]


def validation_source(given: str | None) -> StrPath | float | None:
    """A share, or the name of other data."""
    if given is None or Path(given).exists() or not re.fullmatch(r"[\d.,]+%?", given):
        return given
    try:
        return float(given)
    except ValueError:
        raise typer.BadParameter("write a share such as 0.2", param_hint="--validation") from None


def class_weights(given: str | None) -> str | dict[str, str] | None:
    if given is None or "=" not in given:
        return given
    return {name: weight for name, _, weight in (part.rpartition("=") for part in given.split(","))}
