"""Writing a configuration for a release."""

from typing import Any, NamedTuple

from netconf.diagnostics import Diagnostic, once_each, raise_errors
from netconf.files import StrPath, write_text
from netconf.formats import json_text, order
from netconf.formats.downgrade import downgrade
from netconf.formats.origin import locate, origin_of, source_release
from netconf.formats.releases import NATIVE, Release, target_release
from netconf.formats.source import is_code, syntax_of
from netconf.network import Configuration
from netconf.network.base import ORDER_KEY

# The releases whose text comes back as it was.
_EXACT = (Release.M2_1, Release.BETA7, Release.BETA2)


class Converted(NamedTuple):
    data: dict[str, Any]
    release: Release
    # Notes on what was changed, and warnings where the release will train otherwise.
    changes: list[Diagnostic]


def dumps(config: Configuration, syntax: str = "json", release: str | None = None, *, is_home: bool = False) -> str:
    """DL4J's "json" or "yaml", for `release` or else the release that the configuration was read from."""
    data = convert(config, release, is_home=is_home).data
    if syntax == "json":
        return _in_own_style(json_text.dump(data), config)
    if syntax != "yaml":
        raise ValueError(f'the syntax is "json" or "yaml", not {syntax!r}')
    from netconf.formats import yaml_text  # PyYAML is slow to import

    return yaml_text.dump(data)


def save(config: Configuration, path: StrPath, release: str | None = None) -> None:
    """Writes DL4J's YAML if the name ends in .yaml or .yml, and else its JSON."""
    write_text(path, dumps(config, syntax_of(path) or "json", release))


def convert(config: Configuration, release: str | None = None, *, is_home: bool = False) -> Converted:
    """The JSON data for a release. Unless one of DL4J's is named, it keeps what only netconf can read.

    What a release computes wrongly is refused, unless the file came from it or `is_home` says that the network did.
    """
    source, origin = source_release(config), origin_of(config)
    target = target_release(release) if release else source if source in _EXACT else Release.M2_1
    keeps_own = release in (None, NATIVE)
    goes_back = release is None and origin is not None and origin.release is target and origin.layers == config.layers
    data, changes = downgrade(
        config, target, allow_own=keeps_own, allow_faults=is_home or target is source, verbatim=goes_back
    )
    if any(change.severity == "error" for change in changes):
        raise_errors(locate(config, once_each(change for change in changes if change.severity == "error")))
    data.pop(ORDER_KEY, None)
    if keeps_own and config.update_order != order.order_of(target):
        data[ORDER_KEY] = config.update_order
    if warning := order.order_warning(config, target):
        changes.append(warning)
    return Converted(data, target, changes)


def _in_own_style(text: str, config: Configuration) -> str:
    """With the line ends of the JSON that was read: DL4J on Windows writes CRLF, and editors add a last one."""
    origin = origin_of(config)
    if origin is None or origin.source.syntax != "json" or is_code(origin.source.name):
        return text
    if origin.source.text.endswith("\n"):
        text += "\n"
    return text.replace("\n", "\r\n") if "\r\n" in origin.source.text else text
