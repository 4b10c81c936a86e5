"""A configuration as a command needs it."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import typer

from netconf import Configuration
from netconf.formats.reading import Reading
from netconf.formats.source import Choices
from netconf.shapes import InputType
from netconf.validation import check
from netconf_cli.console import report
from netconf_cli.data_options import DataRequest


def source_choices(define: list[str] | None, network: str | None, data: DataRequest | None = None) -> Choices:
    """From `--define`, `--network` and the data options."""
    pairs = [each.rpartition("=") for each in define or ()]
    if not all(name and value for name, _, value in pairs):
        raise typer.BadParameter("write it as NAME=VALUE", param_hint="--define")

    def sizes() -> tuple[InputType | None, int | None]:
        if not (data and data.source):
            return None, None
        from netconf_runtime.data import describe_data

        found = describe_data(data.source, data.labels, **data.options)
        return found.input_type, found.outputs

    return Choices({name: value for name, _, value in pairs}, network, sizes)


def load_checked(
    path: Path,
    overrides: list[str] | None = None,
    tolerating: Collection[str] = (),
    refusing: Collection[str] = (),
    choices: Choices | None = None,
) -> Configuration:
    """Applies `--set`, prints the warnings and raises the errors. A tolerated code is only a warning."""
    config, problems = check(path, overrides or (), choices)
    problems = [replace(found, severity="warning") if found.code in tolerating else found for found in problems]
    problems = [replace(found, severity="error") if found.code in refusing else found for found in problems]
    report(found for found in problems if found.severity == "warning")
    return Reading(config, problems).sound()
