"""`netconf schema`."""

import json
from typing import Annotated

import typer


def schema(
    short: Annotated[
        bool | None,
        typer.Option("--short/--full", help="Only the short form, or only DL4J's. By default, both."),
    ] = None,
) -> None:
    """Print a JSON Schema of configurations. Editors complete and check files with it."""
    from netconf.formats.json_schema import json_schema

    typer.echo(json.dumps(json_schema(short), indent=1))
