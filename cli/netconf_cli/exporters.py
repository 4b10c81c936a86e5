"""What `netconf export` writes, by the output's suffix. A new format is a function and a row of EXPORTERS."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import typer

from netconf import Configuration, Diagnostic, formats
from netconf.files import write_text
from netconf.formats.replacing import refuse_replacing_configuration
from netconf.formats.short_form import dumps_short
from netconf.formats.source import SUFFIXES, syntax_of
from netconf.overrides import apply
from netconf.plan import Plan
from netconf_cli.output_names import STANDARD_OUTPUT


@dataclass(frozen=True)
class Export:
    source: Path
    # The source's configuration, after `--set`.
    config: Configuration
    output: Path
    release: str | None
    short: bool
    written_by: str | None
    overrides: list[str] | None
    force: bool


def configuration(job: Export) -> list[Diagnostic]:
    syntax = syntax_of(job.output) or ("yaml" if job.short else "json")
    if job.short:
        text, changes = dumps_short(job.config, syntax), _upgrades(job.config)
    else:
        text, changes = formats.dumps(job.config, syntax, job.release), _changes(job.config, job.release)
    if job.output == STANDARD_OUTPUT:
        typer.echo(text, nl=not text.endswith("\n"))
    else:
        if not job.force:
            refuse_replacing_configuration(job.output)
        write_text(job.output, text)
    return changes


def model(job: Export) -> list[Diagnostic]:
    """A zip keeps its weights and all else that it holds. A bare configuration gets the weights of its seed."""
    from netconf_runtime import Network
    from netconf_runtime.archive import read_archive, write_archive
    from netconf_runtime.archive.variances import carried_over
    from netconf_runtime.training.saving import refuse_replacing_model

    changes = _changes(job.config, job.release or formats.NATIVE)
    is_model = formats.is_model(job.source)
    found = read_archive(job.source, written_by=job.written_by) if is_model else Network(job.config, backend="numpy")
    if not job.force:
        refuse_replacing_model(job.output, by=found)
    if isinstance(found, Network):
        found.save(job.output, job.release)
        return changes
    if found.updater_state is not None and Plan.of(job.config).state_layout != Plan.of(found.config).state_layout:
        found = replace(found, updater_state=None)
        changes.append(Diagnostic("N303", "note", "the updater state was dropped, since the updaters have changed"))
    config = apply(found.config, job.overrides)  # `--written-by` may have changed the layers
    params = carried_over(found.params, found.config, config)
    write_archive(job.output, replace(found, config=config, params=params), job.release)
    return [*found.notes, *changes]


def _changes(config: Configuration, release: str | None) -> list[Diagnostic]:
    converted = formats.convert(config, release)
    if converted.release is formats.source_release(config):  # what reading changed, writing changes back
        return [change for change in converted.changes if change.severity != "note"]
    return _upgrades(config) + converted.changes


def _upgrades(config: Configuration) -> list[Diagnostic]:
    return [change for change in formats.changes(config) if change.severity == "note"]


# Each returns what it changed on the way.
EXPORTERS: dict[str, Callable[[Export], list[Diagnostic]]] = {
    **dict.fromkeys(SUFFIXES, configuration),
    ".zip": model,
}
