"""Runs inside a notebook. The data travels as a cell's output, so a remote kernel needs no port of its own.

The page sits in a frame, and reads a hidden output beside it, which is replaced as training goes on.
"""

import html
import time
import uuid

from netconf_runtime.stats.dashboard import Dashboard
from netconf_runtime.stats.dashboard.document import document

_COST = 0.01  # the share of the time that sending the data may take
_LEAST_PAUSE = 1.0


class NotebookView:
    """Shows the dashboard in the current cell, and keeps it up to date after each `note_change`."""

    def __init__(self, runs: Dashboard, height: int = 720) -> None:
        from IPython.core.getipython import get_ipython
        from IPython.display import display

        self._name = f"netconf-{uuid.uuid4().hex}"
        self._runs, self._due, self._has_changed = runs, 0.0, False
        page, style = html.escape(document(feed=self._name)), f"width: 100%; height: {height:d}px; border: 0"
        frame = f'<iframe title="Training" srcdoc="{page}" style="{style}"></iframe>'
        display({"text/html": frame, "text/plain": "netconf's training UI"}, raw=True)
        display(self._output(), raw=True, display_id=self._name)
        if shell := get_ipython():
            shell.events.register("post_run_cell", self._send)

    def _output(self) -> dict[str, str]:
        data = html.escape(self._runs.to_json(), quote=False)
        # Notebooks typeset mathematics in outputs, but leave `pre` alone.
        return {"text/html": f'<pre id="{self._name}" style="display: none">{data}</pre>', "text/plain": ""}

    def note_change(self) -> None:
        self._has_changed = True
        if time.monotonic() >= self._due:
            self._send()

    def _send(self, cell_result: object = None) -> None:
        from IPython.display import update_display

        if self._has_changed:
            start = time.monotonic()
            update_display(self._output(), raw=True, display_id=self._name)
            self._due, self._has_changed = start + max((time.monotonic() - start) / _COST, _LEAST_PAUSE), False
