"""A configuration as a command needs it."""

from pathlib import Path

from netconf import Configuration
from netconf.formats.checking import check
from netconf_cli.console import report


def load_checked(path: Path, overrides: list[str] | None = None) -> Configuration:
    """Applies `--set`, prints the warnings and raises the errors, each with its place in the file."""
    reading = check(path, overrides or ())
    report(found for found in reading.diagnostics if found.severity == "warning")
    return reading.sound()
