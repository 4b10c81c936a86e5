"""How two models differ: in their configurations, weights, normalizers and pipelines, and in what they predict."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeGuard

import netconf
from netconf.diagnostics import Diagnostic, NetconfError, UsageError, option
from netconf.diff import Difference, differences
from netconf.files import StrPath
from netconf.formats import is_model
from netconf_runtime.archive import Archive, read_archive
from netconf_runtime.comparing import stored
from netconf_runtime.comparing.gaps import Agreement
from netconf_runtime.comparing.predicting import agreement
from netconf_runtime.model import Model
from netconf_runtime.network import Network

__all__ = ["PARTS", "Comparison", "compare"]

PARTS = "config", "weights", "normalizer", "pipeline", "predictions"
TOLERANCE = 1e-5
Comparable = StrPath | Model | Network | Archive


@dataclass
class Comparison:
    differences: list[Difference] = field(default_factory=list)
    predictions: Agreement | None = None  # if they were compared
    notes: list[Diagnostic] = field(default_factory=list)


def compare(
    old: Comparable,
    new: Comparable,
    data: Any = None,
    *,
    tolerance: float = TOLERANCE,
    only: Collection[str] = (),
    **options: Any,
) -> Comparison:
    """Each is a model or its zip, and one may be an ONNX file, of which only the predictions are compared.

    Predictions are made for `data`, read with the `options` of `Model.predict`, or else for probes. They may differ by
    `tolerance` times the largest value of their column, or times 1 if that is more. `only` names some of PARTS.
    """
    try:
        first, second = _opened(old), _opened(new)
    except NetconfError as problem:
        if data is None and not only and _is_zip(old) and _is_zip(new):
            return _by_entries(old, new, problem.diagnostics[0])
        raise
    models = [each for each in (first, second) if isinstance(each, Archive)]
    parts = _parts(only, len(models), has_data=data is not None)
    if not tolerance >= 0:
        raise UsageError.of("N765", f"the tolerance is {tolerance}", help=f"give {option('tolerance')} 0 or more")
    found = Comparison(notes=[note for model in models for note in model.notes if note.severity == "warning"])
    if isinstance(first, Archive) and isinstance(second, Archive):
        found.differences += differences(first.config, second.config) if "config" in parts else ()
        for part, differ in stored.PARTS.items():
            found.differences += differ(first, second) if part in parts else ()
    if "predictions" in parts:
        try:
            found.predictions = agreement(first, second, data, tolerance, options, found.notes.extend)
        except NetconfError as problem:
            if data is not None or len(parts) == 1:
                raise
            reason, message = problem.diagnostics[0], "the predictions are not compared"
            found.notes.append(Diagnostic("N766", "warning", message, notes=(reason.message,), help=reason.help))
        else:
            found.differences += found.predictions.differences
    return found


def _opened(source: Comparable) -> Archive | Path:
    if isinstance(source, str | os.PathLike):
        return Path(source) if Path(source).suffix.lower() == ".onnx" else read_archive(source)
    source = source.network if isinstance(source, Model) else source
    return source.to_archive() if isinstance(source, Network) else source


def _is_zip(source: Comparable) -> TypeGuard[StrPath]:
    return isinstance(source, str | os.PathLike) and is_model(source)


def _by_entries(old: StrPath, new: StrPath, reason: Diagnostic) -> Comparison:
    """For zips whose weights netconf cannot lay out, such as those with a layer that only Java has."""
    found = differences(netconf.load(old), netconf.load(new))
    found += stored.entry_differences(old, new)
    message = "the predictions are not compared, and the weights only by their checksums"
    return Comparison(found, notes=[Diagnostic("N766", "warning", message, notes=(reason.message,), help=reason.help)])


def _parts(only: Collection[str], models: int, *, has_data: bool) -> set[str]:
    possible = PARTS if models == 2 else PARTS[-1:]
    parts = {only} if isinstance(only, str) else set(only or possible)
    if not models:
        raise UsageError.of("N765", "both files are ONNX", help="compare each with the model zip")
    if not parts <= set(possible):
        message = f"`{min(parts - set(possible))}` is no part that these files can be compared in"
        raise UsageError.of("N765", message, help=f"give {option('only')} one of {', '.join(possible)}")
    if has_data and "predictions" not in parts:
        raise UsageError.of("N765", f"{option('data')} is only for predictions", help="leave it out")
    return parts
