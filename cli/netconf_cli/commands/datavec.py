"""`netconf datavec`."""

from pathlib import Path
from typing import Annotated

import typer

from netconf.files import refuse_overwriting
from netconf_cli.console import remark, report
from netconf_cli.models import ModelFile, load_model
from netconf_cli.options import Force


def datavec(
    model: ModelFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="A .json file; or with --process, a model zip.")
    ],
    process: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A TransformProcess or a Schema, to become the model's pipeline."),
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="With --process, the raw columns that are labels.")
    ] = None,
    labelled: Annotated[bool, typer.Option(help="Whether the written process takes rows with their labels.")] = True,
    force: Force = False,
) -> None:
    """Write a model's pipeline for DataVec, or give it one from there."""
    from netconf_runtime.datavec import attach_process, write_process
    from netconf_runtime.training.saving import refuse_replacing_model

    if output.suffix.lower() != (".zip" if process else ".json"):
        raise typer.BadParameter("end it in .json, or with --process in .zip", param_hint="--output")
    if not labelled if process else label:
        raise typer.BadParameter("--label goes with --process, and --no-labelled without it")
    refuse_overwriting(output, [model, process])
    net = load_model(model, "reference")
    if process:
        report(attach_process(net, process, tuple(label or ())))
        if not force:
            refuse_replacing_model(output, by=net)
        net.save(output)
    else:
        write_process(net, output, labelled=labelled, force=force)
    remark(f"wrote {output}" + "; apply the model's normalizer after it" * bool(net.normalizer and not process))
