"""The short form as YAML: one line for each setting and for each layer."""

import re
from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


# Quote the strings that YAML 1.2, which netconf reads, takes for numbers or words, and PyYAML does not.
_AMBIGUOUS = re.compile(
    r"(?:[-+]?[0-9.]+(?:e[-+]?[0-9]+)?|true|false|yes|no|on|off|null|-?\.inf|\.nan)$", re.IGNORECASE
)
_Dumper.add_implicit_resolver("tag:netconf,ambiguous", _AMBIGUOUS, None)


def short_yaml(data: dict[str, Any]) -> str:
    lines = []
    for key, value in data.items():
        if key == "layers" and value:
            lines += ["layers:", *(f"  - {_item(entry)}" for entry in value)]
        elif key == "vertices" and value:
            lines += ["vertices:", *(f"  {_inside({name: entry})}" for name, entry in value.items())]
        else:
            lines.append(_inside({key: value}))
    return "\n".join([*lines, ""])


def _item(entry: Any) -> str:
    if not isinstance(entry, dict):
        return _inside([entry])
    return "\n    ".join(_inside({key: value}) for key, value in entry.items())


def _inside(collection: dict[str, Any] | list[Any]) -> str:
    """The collection in flow style, without its outer brackets."""
    options: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "width": float("inf")}
    return str(yaml.dump(collection, Dumper=_Dumper, **options)).strip()[1:-1]
