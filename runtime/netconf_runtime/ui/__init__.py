"""The training UI, of the extra `ui`: one page, which is served live, written as a report or shown in a notebook."""

from netconf_runtime.ui.notebook import show
from netconf_runtime.ui.report import write_report
from netconf_runtime.ui.server import Server

__all__ = ["Server", "show", "write_report"]
