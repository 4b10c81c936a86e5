"""`netconf explain`."""

from typing import Annotated

import typer

from netconf.diagnostics.codes import explanations


def explain(code: Annotated[str | None, typer.Argument(metavar="CODE", help="A code such as N201.")] = None) -> None:
    """Explain the code of an error or warning. With no code, list them all."""
    if code is None:
        for text in explanations().values():
            typer.echo(text.partition("\n")[0])
        return
    found = explanations().get("N" + code.upper().removeprefix("N"))
    if found is None:
        raise typer.BadParameter(f"there is no code {code}; `netconf explain` lists them all")
    typer.echo(found)
