"""The page as one document, made of the files in `page/` and the plotting library."""

import base64
import functools
import hashlib
import html
from importlib.resources import files
from string import Template

from netconf_runtime.extras import needing

with needing("ui", "the training UI"):
    from plotly.offline import get_plotlyjs, get_plotlyjs_version

LIBRARY_NAME = f"plotly-{get_plotlyjs_version()}.js"
MARK = "<title>netconf</title>"  # near the top of every page
_SCRIPTS = (
    *("elements", "charts", "scores", "comparison", "overview", "study", "diagram", "model"),
    *("classes", "regression", "evaluation", "system", "feeds", "app"),
)
# V8's compile hint. Without it, Plotly's nested modules are parsed again and again as they start.
_COMPILE_AT_ONCE = "//# allFunctionsCalledOnLoad\n"
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; connect-src 'self'"


def document(*, data: str = "", feed: str = "") -> str:
    """With `data`, the JSON of some runs, the page shows that. With a `feed`, it reads the element of that ID in the
    page around it. With neither, it asks its server for data, and for the library, which a browser can then cache."""
    is_served = not (data or feed)
    own = "\n".join(_text(f"{name}.js") for name in _SCRIPTS)
    inline = [own] if is_served else [own, library()]
    scripts = [f"<script>{source}</script>" for source in inline]
    allowed = [*map(_fingerprint, inline)]  # no other script may run
    if is_served:
        scripts.append(f'<script async src="{LIBRARY_NAME}"></script>')
        allowed.append("'self'")
    return Template(_text("index.html")).substitute(
        data=html.escape(data, quote=False),
        feed=html.escape(feed),
        policy=f"{_POLICY}; script-src {' '.join(allowed)}",
        styles=_text("style.css"),
        scripts="\n".join(scripts),
    )


@functools.cache
def library() -> str:
    return _COMPILE_AT_ONCE + str(get_plotlyjs()).replace("\r\n", "\n")  # as a browser reads it, and so fingerprints it


def _fingerprint(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _text(name: str) -> str:
    return files(__package__).joinpath("page", name).read_text(encoding="utf-8")
