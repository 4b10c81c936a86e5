"""The short form as YAML: one line for each setting and for each layer."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from netconf.diagnostics import JsonPath

_COMMENT_COLUMN = 34


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


# Quote the strings that YAML 1.2, which netconf reads, takes for numbers or words, and PyYAML does not.
_AMBIGUOUS = re.compile(
    r"(?:[-+]?[0-9.]+(?:e[-+]?[0-9]+)?|true|false|yes|no|on|off|null|-?\.inf|\.nan)$", re.IGNORECASE
)
_Dumper.add_implicit_resolver("tag:netconf,ambiguous", _AMBIGUOUS, None)
# In double quotes, a line break is an escape, and the text stays on one line.
_Dumper.add_representer(
    str,
    lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, None if text.isprintable() else '"'),
)


def short_yaml(data: dict[str, Any], comments: Mapping[JsonPath, str] | None = None) -> str:
    """`comments` may stand beside the sections, the keys of `data` and its columns."""
    return "\n".join([*_lines(data, (), comments or {}), ""])


def _lines(fields: dict[str, Any], path: JsonPath, comments: Mapping[JsonPath, str]) -> Iterator[str]:
    indent = "  " * len(path)
    for key, value in fields.items():
        place = (*path, key)
        if place == ("layers",) and value:
            yield from ("layers:", *(f"  - {_item(entry)}" for entry in value))
        elif place in (("vertices",), ("data",), ("data", "columns")) and value:
            yield f"{indent}{key}:"
            yield from _lines(value, place, comments)
        else:
            line = f"{indent}{_inside([key])}: {_inside([value])}"
            # A comment may quote users' text, in which a line break would end it.
            comment = "".join(each if each.isprintable() else " " for each in comments.get(place, ""))
            yield f"{line:<{_COMMENT_COLUMN}}  # {comment}" if comment else line


def _item(entry: Any) -> str:
    if not isinstance(entry, dict):
        return _inside([entry])
    return "\n    ".join(_inside({key: value}) for key, value in entry.items())


def _inside(collection: dict[str, Any] | list[Any]) -> str:
    """The collection in flow style, without its outer brackets."""
    options: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "width": float("inf")}
    options["allow_unicode"] = True
    return str(yaml.dump(collection, Dumper=_Dumper, **options)).strip()[1:-1]
