"""The work behind a configuration's own methods, such as `to_json` and `with_layer`.

The builder and the formats import `netconf.network`, so it cannot import them. `netconf/__init__.py` hands this module
to `Configuration` instead. The imports inside functions keep `netconf validate` quick to start.
"""

from typing import Any

from netconf.formats import dumps, dumps_short
from netconf.network.base import Configuration, Edited

__all__ = ["dumps", "dumps_short", "summary", "with_layer"]


def with_layer(config: Edited, which: int | str, changes: dict[str, Any]) -> Edited:
    from netconf.builder import editing

    return editing.with_layer(config, which, changes)


def summary(config: Configuration) -> Any:
    from netconf.summary import Summary

    return Summary.of(config)
