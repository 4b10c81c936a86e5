"""`netconf schema`."""

import json
from typing import Annotated

import typer


def schema(
    short: Annotated[
        bool | None,
        typer.Option(
            "--short/--full", help="Only the short form, or only DL4J's. By default, either.", show_default=False
        ),
    ] = None,
) -> None:
    """Print a JSON Schema of configurations, for an editor to complete and check them by."""
    from netconf.json_schema import json_schema

    typer.echo(json.dumps(json_schema(short), indent=1))
