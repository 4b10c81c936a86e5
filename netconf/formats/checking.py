"""Everything that is wrong with a file: its text, its fields and its network."""

from collections.abc import Sequence

from netconf.checks import validate
from netconf.diagnostics import NetconfError
from netconf.files import StrPath
from netconf.formats.origin import locate
from netconf.formats.reading import Reading, read
from netconf.formats.source import from_file


def check(path: StrPath, settings: Sequence[str] = ()) -> Reading:
    """The file's problems in the order of its lines, after the overrides `settings`. Nothing is raised."""
    try:
        config, found = read(from_file(path))
        if config is not None and settings:
            from netconf import overrides  # it brings the builder, which a plain check does without

            config = overrides.apply(config, settings)
        if config is not None:
            found += locate(config, validate(config))
    except NetconfError as problem:
        return Reading(None, list(problem.diagnostics))
    return Reading(config, sorted(found, key=lambda each: (each.location and each.location.line) or 0))
