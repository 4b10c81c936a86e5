"""The cause and remedy of each diagnostic code, kept as Markdown beside this file."""

import functools
import re
from importlib import resources

_SECTION = re.compile(r"^## (N\d{3}):.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)


@functools.cache
def explanations() -> dict[str, str]:
    """Each code's text, which opens with the line `N201: title`."""
    pages = [page for page in resources.files(__name__).iterdir() if page.name.endswith(".md")]
    sections = (section for page in pages for section in _SECTION.finditer(page.read_text(encoding="utf-8")))
    return dict(sorted((section[1], section[0].removeprefix("## ").strip()) for section in sections))
