"""Everything that is wrong with a file: its text, its fields and its network."""

from collections.abc import Sequence

from netconf.checks import validate
from netconf.diagnostics import Diagnostic, NetconfError
from netconf.files import StrPath
from netconf.formats.binding import UNREADABLE
from netconf.formats.origin import locate
from netconf.formats.reading import Reading, read_file


def check(path: StrPath, settings: Sequence[str] = ()) -> Reading:
    """The file's problems in the order of its lines, after the overrides `settings`. Nothing is raised."""
    found: list[Diagnostic] = []
    try:
        config, found = read_file(path)
        if config is not None and settings:
            from netconf import overrides  # it brings the builder, which a plain check does without

            config = overrides.apply(config, settings)
        if config is not None:
            found += locate(config, (each for each in validate(config) if UNREADABLE not in each.message))
    except NetconfError as problem:
        return Reading(None, [*found, *problem.diagnostics])
    return Reading(config, sorted(found, key=lambda each: (each.location and each.location.line) or 0))
