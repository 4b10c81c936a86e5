"""`netconf init`."""

from pathlib import Path
from typing import Annotated

import typer

from netconf.diagnostics import Location, error
from netconf.files import write_text
from netconf_cli.console import remark, report
from netconf_cli.data_options import DataRequest, takes_data


@takes_data
def init(
    data: DataRequest,
    template: Annotated[
        str | None, typer.Argument(metavar="TEMPLATE", help="By default `classifier`. --list shows them all.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A new .yaml file to write.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List the templates.")] = False,
) -> None:
    """Print a network to start from, in the short form: a template, or with --data one that fits the data."""
    from netconf.templates import templates

    texts = templates()
    if listing:
        for name, text in texts.items():
            typer.echo(f"{name:12} {text.splitlines()[0].removeprefix('# ')}")
        return
    if template and data.source:
        raise typer.BadParameter("give a template or data, not both")
    if template and template.lower() not in texts:
        raise typer.BadParameter(f"there is no template `{template}`; they are {', '.join(texts)}")
    if output and output.suffix.lower() not in (".yaml", ".yml"):
        raise typer.BadParameter("the name must end in .yaml; `netconf export` makes JSON of it", param_hint="--output")
    if output and output.exists():
        raise error("N250", "the file exists already", help="choose a new name", location=Location(str(output)))
    text = _for_data(data) if data.source else texts[(template or "classifier").lower()]
    if output:
        write_text(output, text)
        remark(f"wrote {output}")
    else:
        typer.echo(text, nl=False)


def _for_data(data: DataRequest) -> str:
    from netconf.templates import for_data
    from netconf_runtime.data import describe_data

    found = describe_data(data.source, data.labels, **data.options)
    report(found.notes)
    is_text = data.options["text"]
    return for_data(
        found.input_type,
        found.outputs,
        found.task,
        found.examples,
        label_per_step=found.label_per_step,
        is_text=is_text,
    )
