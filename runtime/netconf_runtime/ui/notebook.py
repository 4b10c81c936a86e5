"""Runs inside a notebook. The data travels as a cell's output, so a remote kernel needs no port of its own.

The page sits in a frame, and reads a hidden output beside it, which is replaced as training goes on.
"""

import html
import time
import uuid

from netconf_runtime.stats import StatsListener
from netconf_runtime.ui.document import document
from netconf_runtime.ui.runs import Runs, Source

_COST = 0.01  # the share of the time that sending the data may take
_LEAST_PAUSE = 1.0


def show(*sources: Source, height: int = 720) -> None:
    """Shows the runs in the current cell. Those given as listeners are followed, from later cells too."""
    from IPython.core.getipython import get_ipython
    from IPython.display import display

    feed = _Feed(Runs(sources))
    page = html.escape(document(feed=feed.name))
    frame = f'<iframe title="Training" srcdoc="{page}" style="width: 100%; height: {height:d}px; border: 0"></iframe>'
    display({"text/html": frame, "text/plain": "netconf's training UI"}, raw=True)
    display(feed.output(), raw=True, display_id=feed.name)
    for listener in (source for source in sources if isinstance(source, StatsListener)):
        listener.on_write.append(feed.note_change)
    if shell := get_ipython():
        shell.events.register("post_run_cell", feed.send)


class _Feed:
    def __init__(self, runs: Runs) -> None:
        self.name = f"netconf-{uuid.uuid4().hex}"
        self._runs, self._due, self._has_changed = runs, 0.0, False

    def output(self) -> dict[str, str]:
        data = html.escape(self._runs.to_json(), quote=False)
        # Notebooks typeset mathematics in outputs, but leave `pre` alone.
        return {"text/html": f'<pre id="{self.name}" style="display: none">{data}</pre>', "text/plain": ""}

    def note_change(self) -> None:
        self._has_changed = True
        if time.monotonic() >= self._due:
            self.send()

    def send(self, cell_result: object = None) -> None:
        from IPython.display import update_display

        if self._has_changed:
            start = time.monotonic()
            update_display(self.output(), raw=True, display_id=self.name)
            self._due, self._has_changed = start + max((time.monotonic() - start) / _COST, _LEAST_PAUSE), False
