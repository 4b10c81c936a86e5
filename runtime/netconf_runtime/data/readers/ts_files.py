"""The `.ts` files of the UCR and UEA archives, as tables.

Below some lines of `@settings`, each line is a case: its dimensions, then its label, with colons between them.
The table has either a row for each step or, like the archive's `.tsv` files, one for each case with its label first.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from netconf.diagnostics import Diagnostic, Location, NetconfError, error
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.readers.cells import as_numbers, listed
from netconf_runtime.data.readers.files import open_text
from netconf_runtime.data.readers.memory import InMemory
from netconf_runtime.data.readers.parts import MOST_FAULTS
from netconf_runtime.data.storage import Array

CASE, CLASS, TARGET = "case", "class", "target"


def is_ts(path: Path) -> bool:
    return path.name.lower().endswith((".ts", ".ts.gz"))


def with_implied_options(options: DataOptions, files: Sequence[Path], *, by_step: bool = True) -> DataOptions:
    """The options with what `.ts` files say themselves: what the label is and, `by_step`, where each case ends."""
    if not (files and is_ts(files[0])) or options.text:
        return options
    with open_text(files[0], options.encoding) as file:
        label = _label(_lines(file), files[0])
    if label and not options.label:
        column = label if by_step else "0"
        categorical = options.categorical or (column,) * (label == CLASS)
        options = options.replace(label=column, categorical=categorical, per_sequence=by_step)
    return options.replace(sequence_id=CASE) if by_step else options


def open_ts(paths: Sequence[Path], options: DataOptions, *_: object) -> list[InMemory]:
    """A part for each file: with a `sequence_id`, a row for each step, and else a row for each case."""
    parts, first_case = [], 0
    for path in paths:
        with open_text(path, options.encoding) as file:
            lines = _lines(file)
            label = _label(lines, path)
            places, cases, labels = zip(*_cases(lines, path, labelled=bool(label)), strict=True)
        named = {label: np.array(labels, object)} if label else {}
        if options.sequence_id:
            lengths = [case.shape[1] for case in cases]
            columns = {CASE: np.repeat(np.arange(len(cases)) + first_case, lengths)}
            columns |= {f"value {index}": values for index, values in enumerate(np.concatenate(cases, axis=1))}
            columns |= {name: np.repeat(values, lengths) for name, values in named.items()}
        else:
            lengths = [1] * len(cases)
            columns = {str(index): values for index, values in enumerate([*named.values(), *_side_by_side(cases).T])}
        header, rows = bool(options.sequence_id), np.repeat(places, lengths)
        parts.append(InMemory(tuple(columns), list(columns.values()), header, paths=[path], lines=rows))
        first_case += len(cases)
    return parts


def _side_by_side(cases: Sequence[Array]) -> Array:
    """A row for each case, step after step. Shorter ones end in missing values."""
    rows = np.full((len(cases), max(case.size for case in cases)), np.nan)
    for row, case in zip(rows, cases, strict=True):
        row[: case.size] = case.T.ravel()
    return rows


def _lines(file: TextIO) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(map(str.strip, file), 1) if line and line[0] not in "#%")


def _label(lines: Iterator[tuple[int, str]], path: Path) -> str | None:
    """Reads the settings, and gives the name of the column of labels if there is one."""
    label = None
    for number, line in lines:
        words = line.lower().split()[:2]
        if words == ["@data"]:
            return label
        if not line.startswith("@"):
            break
        if words == ["@timestamps", "true"]:
            remedy = "write the values alone, or a table with a row for each step"
            location = Location(str(path), number)
            raise error("N515", "the values have time stamps, which are not read", help=remedy, location=location)
        if words[1:] == ["true"]:
            label = {"@classlabel": CLASS, "@targetlabel": TARGET}.get(words[0], label)
    remedy = "give a whole file of the UCR archive; a plain table needs a name such as data.csv"
    raise error("N515", "the file has no line `@data` above its cases", help=remedy, location=Location(str(path)))


def _cases(lines: Iterator[tuple[int, str]], path: Path, *, labelled: bool) -> Iterator[tuple[int, Array, str]]:
    """Each case's line, its values as [dimension, step], and its label."""
    faults, usual = list[Diagnostic](), 0
    for number, line in lines:
        dimensions = line.split(":")
        label = dimensions.pop().strip() if labelled else ""
        usual = usual or len(dimensions)
        try:
            yield number, _values(dimensions, usual), label
        except ValueError as problem:
            remedy = "write each dimension as numbers with commas, `?` for a missing one, and a colon before the label"
            faults.append(Diagnostic("N515", "error", str(problem), help=remedy, location=Location(str(path), number)))
            if len(faults) == MOST_FAULTS:
                break
    if faults:
        raise NetconfError(*faults)
    if not usual:
        raise error("N501", "the file has no cases", help="download it again", location=Location(str(path)))


def _values(dimensions: Sequence[str], usual: int) -> Array:
    if not dimensions:
        raise ValueError("the case has no label")
    if len(dimensions) != usual:
        raise ValueError(f"the first case has {usual} dimensions, but this has {len(dimensions)}")
    cells = [dimension.split(",") for dimension in dimensions]
    values = np.full((usual, max(map(len, cells))), np.nan)
    for row, own in zip(values, cells, strict=True):
        row[: len(own)] = as_numbers(own)
        if np.isinf(row).any():
            raise ValueError(f"{listed([own[int(np.isinf(row).argmax())]])} is not a number")
    (present,) = np.nonzero(~np.isnan(values).all(0))
    if not len(present):
        raise ValueError("the case has no values")
    return values[:, : present[-1] + 1]  # some files pad the shorter cases with missing values
