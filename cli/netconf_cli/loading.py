"""A configuration as a command needs it."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from netconf import Configuration
from netconf.formats.reading import Reading
from netconf.validation import check
from netconf_cli.console import report


def load_checked(
    path: Path, overrides: list[str] | None = None, tolerating: Collection[str] = (), refusing: Collection[str] = ()
) -> Configuration:
    """Applies `--set`, prints the warnings and raises the errors. A tolerated code is only a warning."""
    config, problems = check(path, overrides or ())
    problems = [replace(found, severity="warning") if found.code in tolerating else found for found in problems]
    problems = [replace(found, severity="error") if found.code in refusing else found for found in problems]
    report(found for found in problems if found.severity == "warning")
    return Reading(config, problems).sound()
