"""Exporting a configuration as text, with an account of what was changed on the way."""

from collections.abc import Sequence
from pathlib import Path

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.files import StrPath, has_content, in_the_way, write_text
from netconf.formats.origin import changes, source_release
from netconf.formats.reading import read
from netconf.formats.short_form import dumps_short
from netconf.formats.source import from_file, is_model, syntax_of
from netconf.formats.writing import convert, dumps
from netconf.network import Configuration


def export_configuration(config: Configuration, path: Path, release: str | None, short: bool, force: bool) -> None:
    """JSON or YAML, by the suffix. Only with `force` does it replace a file that someone else wrote."""
    syntax = syntax_of(path) or "json"
    text = dumps_short(config, syntax) if short else dumps(config, syntax, release)
    if not force and has_content(path) and not _is_as_exported(path):
        raise in_the_way(path)
    write_text(path, text)


def export_builder(
    config: Configuration,
    path: StrPath,
    *,
    package: str | None = None,
    input_shapes: Sequence[Sequence[int | None]] | None = None,
    force: bool = False,
) -> list[Diagnostic]:
    """Writes a Java class that calls DL4J's builder, and gives warnings where DL4J will train it otherwise.

    The package is by default that of the folders below src/main/java.
    """
    from netconf.formats.java.writing import builder_source, is_unedited, with_input_shapes

    path = Path(path)
    folders = path.absolute().parent.as_posix().partition("/src/main/java/")[2].replace("/", ".")
    config = with_input_shapes(config, input_shapes) if input_shapes else config
    text, changes = builder_source(config, path.stem, package or folders)
    if not force and has_content(path) and not is_unedited(path.read_text("utf-8", "replace")):
        raise in_the_way(path)
    write_text(path, text)
    return changes + recipe_left_out(config)


def recipe_left_out(config: Configuration) -> list[Diagnostic]:
    """A warning for DL4J's own forms of a network whose inputs are those of a recipe's columns."""
    if not (config.recipe and config.recipe.data and config.recipe.data.columns):
        return []
    message = "the file has no place for the recipe, so its network takes encoded inputs, and not the raw columns"
    notes = () if config.iteration_count else ("the size of the input is provisional until the columns are fitted",)
    remedy = "train it, and export the model as .java for its encoder; or keep the recipe in the short form"
    return [Diagnostic("N330", "warning", message, notes=notes, help=remedy)]


def changes_on_export(
    config: Configuration, release: str | None, short: bool = False, *, is_home: bool = False
) -> list[Diagnostic]:
    """Notes on what differs from the file that was read, and warnings where `release` will train otherwise."""
    upgrades = [change for change in changes(config) if change.severity == "note"]
    if short:
        return upgrades
    converted = convert(config, release, is_home=is_home)
    if is_home or converted.release is source_release(config):  # what reading changed, writing changes back
        return [change for change in converted.changes if change.severity != "note"]
    return upgrades + converted.changes


def _is_as_exported(path: Path) -> bool:
    """DL4J's files have no room for a mark. So a file counts as netconf's if exporting it gives the same text."""
    if is_model(path):
        return False
    try:
        source = from_file(path)
        config = read(source).sound()
        return any(write(config, source.syntax) == source.text for write in (dumps, dumps_short))
    except NetconfError:
        return False
