import re

from netconf.diagnostics.codes import explanations
from support import ROOT


def test_the_codes_in_the_source_are_those_explained():
    sources = [path for package in ("netconf", "runtime", "cli") for path in (ROOT / package).rglob("*.py")]
    used = {code for path in sources for code in re.findall(r'"(N\d{3})"', path.read_text(encoding="utf-8"))}
    assert used == set(explanations())


def test_no_code_is_explained_twice():
    pages = "\n".join(page.read_text(encoding="utf-8") for page in (ROOT / "netconf/diagnostics/codes").glob("*.md"))
    assert sorted(re.findall(r"^## (N\d{3})", pages, re.MULTILINE)) == list(explanations())
