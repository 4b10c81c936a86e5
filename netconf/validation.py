"""Everything that is wrong with a file: its text, its fields and its network."""

import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from netconf.checks import validate
from netconf.diagnostics import Diagnostic, Location, NetconfError, error
from netconf.files import StrPath
from netconf.formats.binding import UNREADABLE
from netconf.formats.origin import locate
from netconf.formats.reading import Reading, read_file
from netconf.formats.source import Choices, from_file, is_code, syntax_of
from netconf.network import Configuration

Read = Callable[[], tuple[Configuration | None, list[Diagnostic]]]
# What shows that a file in a folder is about a network.
_BUILDER = re.compile(r"NeuralNetConfiguration\s*\.\s*Builder\s*\(|\.graphBuilder\(\)|\.list\(\)\s*\.layer\(")
_COMMENT_OR_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_NETWORK_KEY = re.compile(r'"(confs|networkInputs)"\s*:|^ {0,2}"?(confs|layers|vertices)"?\s*:', re.MULTILINE)
# Folders of build tools, which hold copies and generated code.
_SKIPPED = ("target", "build", "node_modules")


def check(path: StrPath, settings: Sequence[str] = (), choices: Choices | None = None) -> Reading:
    """The file's problems in the order of its lines, after the overrides `settings`. Nothing is raised."""
    return _checked(functools.partial(read_file, path, choices), settings)


def check_all(
    path: StrPath, settings: Sequence[str] = (), choices: Choices | None = None
) -> Iterator[tuple[str, Reading]]:
    """As `check`, with a name for each result. A folder gives every network in its source, JSON and YAML files."""
    if not Path(path).is_dir():
        yield os.fspath(path), check(path, settings, choices)
        return
    is_empty = True
    for file in _network_files(Path(path)):
        for name, read in _networks(file, choices or Choices()):
            is_empty = False
            yield name, _checked(read, settings)
    if is_empty:
        remedy = "name a folder with Java source that calls DL4J's builder, or with JSON or YAML configurations"
        failure = error("N121", "the folder holds no network", help=remedy, location=Location(os.fspath(path)))
        yield os.fspath(path), Reading(None, list(failure.diagnostics))


def _network_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        is_project = any(name.startswith(("pom.xml", "build.gradle", "package.json")) for name in names)
        folders[:] = sorted(name for name in folders if name[0] != "." and not (is_project and name in _SKIPPED))
        for file in filter(Path.is_file, (Path(parent, name) for name in sorted(names))):
            with suppress(NetconfError):  # a file that is not even text, or is too large, is no configuration
                if _is_about_a_network(file):
                    yield file


def _is_about_a_network(file: Path) -> bool:
    if is_code(file):
        return bool(_BUILDER.search(_COMMENT_OR_STRING.sub("", from_file(file).text)))
    return bool(syntax_of(file) and _NETWORK_KEY.search(from_file(file).text))


def _networks(file: Path, choices: Choices) -> list[tuple[str, Read]]:
    """A way to read each network in the file."""
    if is_code(file):
        from netconf.formats.java.reading import Program

        with suppress(NetconfError):  # reading the file again reports it
            program = Program(from_file(file), choices, has_files=True)
            if not program.networks:
                return [(str(file), lambda: (None, [_unchecked(file)]))]
            names = [f"{file} ({number}: {each.name})" for number, each in enumerate(program.networks, 1)]
            names = names if names[1:] else [str(file)] * len(names)
            return [(name, functools.partial(program.read, index)) for index, name in enumerate(names)]
    return [(str(file), functools.partial(read_file, file))]


def _unchecked(file: Path) -> Diagnostic:
    """No error, since the file may only hold settings that other files share."""
    message = "the source calls DL4J's builder, but netconf finds no network in it to check"
    remedy = "if it builds one, make the calls from `new NeuralNetConfiguration.Builder()` to `build()` in plain code"
    return Diagnostic("N121", "warning", message, help=remedy, location=Location(str(file)))


def _checked(read: Read, settings: Sequence[str]) -> Reading:
    found: list[Diagnostic] = []
    try:
        config, found = read()
        if config is not None and settings:
            from netconf import overrides  # it brings the builder, which a plain check does without

            config = overrides.apply(config, settings)
        if config is not None:
            found += locate(config, (each for each in validate(config) if UNREADABLE not in each.message))
    except NetconfError as problem:
        return Reading(None, [*found, *problem.diagnostics])
    return Reading(config, sorted(found, key=lambda each: (each.location and each.location.line) or 0))
