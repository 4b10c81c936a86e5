"""`netconf predict`."""

import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from netconf.files import atomic_write, refuse_overwriting
from netconf_cli.data_options import DataRequest, takes_data
from netconf_cli.models import Backend, ModelFile, Threshold, load_model, read_for_model
from netconf_cli.output_names import STANDARD_OUTPUT, TableOutput


@takes_data
def predict(
    model: ModelFile,
    data: DataRequest,
    output: TableOutput = STANDARD_OUTPUT,
    ahead: Annotated[
        int | None, typer.Option(min=1, max=10**6, metavar="STEPS", help="Forecast this many steps past a series' end.")
    ] = None,
    anomaly: Annotated[
        bool, typer.Option("--anomaly", help="Score how unusual each example is, by an autoencoder or one-class layer.")
    ] = False,
    threshold: Threshold = None,
    backend: Backend = "auto",
) -> None:
    """Write a model's predictions as CSV. They are in the order of the data, and in the labels' own units."""
    from netconf_runtime.data.reading import find_data
    from netconf_runtime.inference import anomalies_csv, forecast_csv, predictions_csv

    if anomaly and ahead:
        raise typer.BadParameter("give --anomaly or --ahead, not both")
    if (anomaly or ahead) and (threshold is not None or data.options["classes"]):
        raise typer.BadParameter("--anomaly and --ahead write numbers, so they take neither --threshold nor --classes")
    net = load_model(model, backend)
    examples = read_for_model(net, data, labelled=False)
    printing = output == STANDARD_OUTPUT
    if not printing:
        refuse_overwriting(output, [model, *examples.files, *(find_data(data.labels) if data.labels else ())])
    pieces = anomalies_csv(net, examples) if anomaly else predictions_csv(net, examples, threshold)
    if ahead:
        pieces = iter([forecast_csv(net, examples, ahead)])
    with nullcontext(sys.stdout.buffer) if printing else atomic_write(output) as file:
        file.writelines(piece.encode() for piece in pieces)
