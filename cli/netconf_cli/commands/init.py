"""`netconf init`."""

from pathlib import Path
from typing import Annotated

import typer

from netconf.diagnostics import Location, error
from netconf.files import write_text
from netconf_cli.console import remark, report
from netconf_cli.data_options import DataRequest, takes_data
from netconf_cli.output_names import STANDARD_OUTPUT


@takes_data
def init(
    data: DataRequest,
    template: Annotated[
        str | None, typer.Argument(metavar="TEMPLATE", help="One of those that --list shows. By default, classifier.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A new .yaml file. By default, it is printed.")
    ] = STANDARD_OUTPUT,
    listing: Annotated[bool, typer.Option("--list", help="List the templates.")] = False,
    plain: Annotated[
        bool, typer.Option("--plain", help="Give each number one input, so that Java needs only DL4J's normalizer.")
    ] = False,
) -> None:
    """Write a network to start from. It is in the short form: a template, or with --data one that fits the data."""
    from netconf.templates import templates

    texts = templates()
    if listing:
        for name, text in texts.items():
            typer.echo(f"{name:12} {text.splitlines()[0].removeprefix('# ')}")
        return
    if template and data.source:
        raise typer.BadParameter("give a template or data, not both")
    if template and template.lower() not in texts:
        remedy = f"for data, write --data {template}" if Path(template).suffix else f"they are {', '.join(texts)}"
        raise typer.BadParameter(f"there is no template `{template}`; {remedy}")
    printing = output == STANDARD_OUTPUT
    if not printing and output.suffix.lower() not in (".yaml", ".yml"):
        raise typer.BadParameter("the name must end in .yaml; `netconf export` makes JSON of it", param_hint="--output")
    if not printing and output.exists():
        raise error("N250", "the file exists already", help="choose a new name", location=Location(str(output)))
    text = _for_data(data, plain) if data.source else texts[(template or "classifier").lower()]
    if printing:
        typer.echo(text, nl=False)
    else:
        write_text(output, text)
        remark(f"wrote {output}")


def _for_data(data: DataRequest, plain: bool) -> str:
    from netconf_runtime.data import describe_data

    found = describe_data(data.source, data.labels, plain=plain, **data.options)
    report(found.notes)
    return found.recipe
