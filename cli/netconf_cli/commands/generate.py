"""`netconf generate`."""

import itertools
from typing import Annotated

import typer

from netconf_cli.models import Backend, ModelFile, load_model


def generate(
    model: ModelFile,
    prime: Annotated[str, typer.Option(metavar="TEXT", help="The text to go on from.")] = "",
    length: Annotated[int, typer.Option(min=0, help="The number of characters to add.")] = 200,
    temperature: Annotated[
        float, typer.Option(metavar="T", min=0, help="0 takes the likeliest character; higher values vary more.")
    ] = 1.0,
    seed: Annotated[int | None, typer.Option(min=0, help="Gives the same text each time.")] = None,
    characters: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The vocabulary in index order, for a model from DL4J.")
    ] = None,
    backend: Backend = "auto",
) -> None:
    """Write text with a character model."""
    from netconf_runtime import inference

    net = load_model(model, backend, updater_state=False)
    text = inference.generate(net, prime, length, temperature, seed, characters)
    for piece in itertools.chain([prime], text, ["\n"]):
        typer.echo(piece.encode(), nl=False)
