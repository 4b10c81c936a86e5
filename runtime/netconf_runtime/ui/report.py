"""Runs as one HTML file, which opens offline."""

import os
from pathlib import Path

from netconf.diagnostics import Location, error
from netconf.files import StrPath, is_foreign, require_writable, write_text
from netconf_runtime.stats.dashboard import Source
from netconf_runtime.stats.dashboard.document import MARK, document
from netconf_runtime.ui.studies import dashboard

_SUFFIXES = ".html", ".htm"


def write_report(output: StrPath, *sources: Source, storage: str | None = None) -> None:
    """The only file that a report replaces is an earlier report."""
    runs, target, location = dashboard(sources, storage), Path(output), Location(os.fspath(output))
    if target.suffix.lower() not in _SUFFIXES:
        raise error("N723", "a report is an HTML file", help="give it a name that ends in .html", location=location)
    require_writable(output)
    if is_foreign(target, MARK.encode()):
        remedy = "give the report another name, or remove the file"
        raise error("N723", "the report would overwrite a file that is no report", help=remedy, location=location)
    runs.require_begun()
    write_text(output, document(data=runs.to_json(snapshot=True)))
