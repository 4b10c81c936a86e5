"""`netconf predict`."""

import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from netconf.files import atomic_write, refuse_overwriting
from netconf_cli.data_options import DataRequest, takes_data
from netconf_cli.models import Backend, ModelFile, Threshold, open_model
from netconf_cli.options import NormalizerFiles
from netconf_cli.output_names import STANDARD_OUTPUT, TableOutput


@takes_data
def predict(
    model: ModelFile,
    data: DataRequest,
    output: TableOutput = STANDARD_OUTPUT,
    anomaly: Annotated[
        bool, typer.Option("--anomaly", help="Score how unusual each example is, by an autoencoder or one-class layer.")
    ] = False,
    carry: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy these columns, such as an ID, to the output.")
    ] = None,
    threshold: Threshold = None,
    normalizer: NormalizerFiles = None,
    backend: Backend = "auto",
) -> None:
    """Write a model's predictions as CSV. They are in the order of the data, and in the labels' own units."""
    from netconf_runtime.data.reading import find_data
    from netconf_runtime.inference.csv_text import as_csv

    options = {"threshold": threshold, "anomaly": anomaly, "carry": carry, **data.options}
    pieces = open_model(model, backend, normalizer).predictions(data.required(), **options)
    if not (printing := output == STANDARD_OUTPUT):
        refuse_overwriting(
            output,
            [model, *(normalizer or ()), *find_data(data.source), *(find_data(data.labels) if data.labels else ())],
        )
    with nullcontext(sys.stdout.buffer) if printing else atomic_write(output) as file:
        file.writelines(piece.encode() for piece in as_csv(pieces))
