"""Files in the short form. Its modules are imported only when one is met."""

import json

from netconf.diagnostics.spelling import loose
from netconf.network import Configuration


def is_short(data: object) -> bool:
    keys = {loose(key) for key in data} if isinstance(data, dict) else set()
    return bool(keys & {"layers", "vertices"}) and not keys & {"confs", "networkinputs", "vertexinputs"}


def dumps_short(config: Configuration, syntax: str = "yaml") -> str:
    """The short form, as "yaml" or "json"."""
    from netconf.formats.short_form.text import short_yaml
    from netconf.formats.short_form.writing import to_short

    data = to_short(config)
    return short_yaml(data) if syntax == "yaml" else json.dumps(data, indent=2) + "\n"
