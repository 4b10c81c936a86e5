"""The page as one document: the files of `page/` and the plotting library, with nothing left to fetch."""

import base64
import functools
import hashlib
import html
from importlib.resources import files
from string import Template

from netconf_runtime.stats.extras import needing

with needing("ui", "the training UI"):
    from plotly.offline import get_plotlyjs

_SCRIPTS = ("elements", "charts", "overview", "diagram", "model", "evaluation", "system", "app")
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; connect-src 'self'"


def document(*, data: str = "", feed: str = "") -> str:
    """With `data`, the JSON of some runs, the page shows that. With a `feed`, it reads the element of that ID in the
    page around it. With neither, it asks its server."""
    scripts, policy = _scripts()
    values = {"data": html.escape(data, quote=False), "feed": html.escape(feed), "policy": policy}
    return Template(_text("index.html")).substitute(values, styles=_text("style.css"), scripts=scripts)


@functools.cache
def _scripts() -> tuple[str, str]:
    """The script elements, and a Content Security Policy under which no other script runs."""
    sources = [get_plotlyjs().replace("\r\n", "\n"), "\n".join(_text(f"{name}.js") for name in _SCRIPTS)]
    hashes = [base64.b64encode(hashlib.sha256(source.encode()).digest()).decode() for source in sources]
    allowed = " ".join(f"'sha256-{each}'" for each in hashes)
    return "\n".join(f"<script>{source}</script>" for source in sources), f"{_POLICY}; script-src {allowed}"


def _text(name: str) -> str:
    return files("netconf_runtime.ui").joinpath("page", name).read_text(encoding="utf-8")
