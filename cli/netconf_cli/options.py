"""Arguments and options that several commands share."""

import glob
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def section(title: str) -> Callable[..., Any]:
    """A maker of options that `--help` lists under this title."""

    def option(name: str, text: str, **more: Any) -> Any:
        return typer.Option(name, help=text, rich_help_panel=title, **more)

    return option


def expanded(paths: list[Path]) -> list[Path]:
    """With the matches of each pattern in its place, since Windows's shells leave that to the program."""
    matches = ([] if os.path.lexists(path) else sorted(glob.glob(str(path))) for path in paths)  # noqa: PTH207 (may be absolute)
    return [Path(each) for path, found in zip(paths, matches, strict=True) for each in found or [str(path)]]


def parsed_shape(text: str) -> list[int | None]:
    lengths = re.split(r"\s*[,xX ]\s*", text.strip(" ()[]").rstrip(","))
    if not all(re.fullmatch(r"\?|[0-9]{1,9}", length) for length in lengths):
        raise typer.BadParameter("write lengths with commas between them, as in 1,28,28", param_hint="--shape")
    return [None if length == "?" else int(length) for length in lengths]


ConfigurationFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="A configuration (JSON, YAML, the short form or Java) or a model zip.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="PATH=VALUE",
        help="Change a setting first, such as learning_rate=0.01 or layers.0.n_out=64. May be repeated.",
    ),
]
_java_option = section("Java source")
Defines = Annotated[
    list[str] | None,
    _java_option("--define", "A value that the source does not state. May be repeated.", metavar="NAME=VALUE"),
]
Which = Annotated[
    str | None, _java_option("--network", "One of several, by its number or its method's name.", metavar="WHICH")
]
Release = Annotated[
    str | None,
    typer.Option(
        "--release",
        metavar="RELEASE",
        help="The DL4J release to write for, such as 0.9.1, beta3 or M2.1. By default, a model's own.",
    ),
]
NormalizerFiles = Annotated[
    list[str] | None,
    typer.Option("--normalizer", metavar="FILE", help="A normalizer that DL4J saved apart. Repeat it for each file."),
]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that would otherwise be kept.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]
