"""The training UI, of the extra `ui`: the dashboard served live, written as a report or shown in a notebook."""

from netconf_runtime.stats import StatsListener
from netconf_runtime.stats.dashboard import Source
from netconf_runtime.stats.dashboard.notebook import NotebookView
from netconf_runtime.ui.report import write_report
from netconf_runtime.ui.server import Server
from netconf_runtime.ui.studies import dashboard

__all__ = ["Server", "show", "write_report"]


def show(*sources: Source, height: int = 720) -> None:
    """Shows the runs in the current cell. Those given as listeners are followed, from later cells too."""
    view = NotebookView(dashboard(sources), height)
    for source in sources:
        if isinstance(source, StatsListener):
            source.on_write.append(view.note_change)
