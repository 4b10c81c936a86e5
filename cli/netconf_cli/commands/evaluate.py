"""`netconf evaluate`."""

import json
from collections.abc import Mapping
from typing import Annotated

import typer

from netconf_cli.data_options import DataRequest, takes_data
from netconf_cli.models import Backend, ModelFile, Threshold, open_model
from netconf_cli.options import AsJson, NormalizerFiles


@takes_data
def evaluate(
    model: ModelFile,
    data: DataRequest,
    as_json: AsJson = False,
    top_n: Annotated[int, typer.Option(min=1, help="Also count a class among the N likeliest as right.")] = 1,
    roc: Annotated[bool, typer.Option("--roc", help="Give each class's ROC and precision-recall areas.")] = False,
    importance: Annotated[
        bool, typer.Option("--importance", help="Give the rise of the error when each column is shuffled.")
    ] = False,
    threshold: Threshold = None,
    normalizer: NormalizerFiles = None,
    backend: Backend = "auto",
) -> None:
    """Measure a model on labelled data. Gives accuracy, precision, recall and F1, or the errors of a regression."""
    options = {"top_n": top_n, "threshold": threshold, "roc": roc, "importance": importance, **data.options}
    found = open_model(model, backend, normalizer).evaluate(data.required(), data.labels, **options)
    if not as_json:
        typer.echo(as_text(found) if isinstance(found, dict) else found)
    else:
        report = {name: each.report() for name, each in found.items()} if isinstance(found, dict) else found.report()
        typer.echo(json.dumps(report, indent=2))


def as_text(evaluations: Mapping[str, object]) -> str:
    return "\n\n".join(f"output {name}\n\n" * (len(evaluations) > 1) + str(each) for name, each in evaluations.items())
