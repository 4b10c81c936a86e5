"""Telling an exported configuration, which a later export may replace, from one that someone wrote."""

from pathlib import Path

from netconf.diagnostics import NetconfError
from netconf.files import has_content, in_the_way
from netconf.formats.reading import read
from netconf.formats.short_form import dumps_short
from netconf.formats.source import from_file, is_model
from netconf.formats.writing import dumps


def refuse_replacing_configuration(path: Path) -> None:
    """DL4J's files have no room for a mark. So a file counts as netconf's if exporting it gives the same text."""
    if has_content(path) and not _is_as_exported(path):
        raise in_the_way(path)


def _is_as_exported(path: Path) -> bool:
    if is_model(path):
        return False
    try:
        source = from_file(path)
        config = read(source).sound()
        return any(write(config, source.syntax) == source.text for write in (dumps, dumps_short))
    except NetconfError:
        return False
