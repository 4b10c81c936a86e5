"""Runs as one HTML file, which opens offline."""

from netconf.files import StrPath, refuse_overwriting, write_text
from netconf_runtime.training.run import Run
from netconf_runtime.ui.document import document
from netconf_runtime.ui.runs import Runs, Source


def write_report(output: StrPath, *sources: Source) -> None:
    runs = Runs(sources)
    refuse_overwriting(output, [*runs.files, *(kept for file in runs.files for kept in Run(file.parent).files)])
    write_text(output, document(data=runs.to_json()))
