"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def section(title: str) -> Callable[..., Any]:
    """A maker of options that `--help` lists under this title."""

    def option(name: str, text: str, **more: Any) -> Any:
        return typer.Option(name, help=text, rich_help_panel=title, **more)

    return option


ConfigurationFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A configuration (JSON, YAML or the short form) or a model zip.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="PATH=VALUE",
        help="Change a setting first, such as learning_rate=0.01 or layers.0.n_out=64. May be repeated.",
    ),
]
Release = Annotated[
    str | None,
    typer.Option("--release", metavar="RELEASE", help="The DL4J release to write for: M2.1, beta7 or beta2."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
