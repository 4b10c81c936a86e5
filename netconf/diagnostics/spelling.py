"""Names as people type them."""

import difflib
from collections.abc import Iterable


def loose(name: str) -> str:
    """A name without its letter case and separators, so that `n_out`, `nOut` and `nout` agree."""
    return name.lower().replace("_", "").replace("-", "")


def nearest(name: str, known: Iterable[str], strictly: bool = False) -> str | None:
    """The known name that `name` is most likely a slip for. `strictly` is for names that may well be meant."""
    spellings = {loose(candidate): candidate for candidate in reversed(list(known))}
    close = difflib.get_close_matches(loose(name[:200]), spellings, n=1, cutoff=0.85 if strictly else 0.6)
    return spellings[close[0]] if close else None
