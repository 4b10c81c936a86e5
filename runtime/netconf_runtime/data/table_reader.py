"""The features and labels of tables, as parsed cells whose columns are shared out among a network's ports."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from netconf.diagnostics import Diagnostic, NetconfError, error, option
from netconf.pipeline.columns import Category, Column, Ignore, Number
from netconf_runtime.archive.metadata import DataLayout, Metadata
from netconf_runtime.data import choosing, pairing
from netconf_runtime.data import labels as labelling
from netconf_runtime.data.columns import Side, share_out
from netconf_runtime.data.dataset import DataSet, Rows
from netconf_runtime.data.fields import Field, Gaps, checked, gaps_note
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.pipeline.encoder import has_fill
from netconf_runtime.data.pipeline.features import Features
from netconf_runtime.data.pipeline.fitting import Fitting
from netconf_runtime.data.pipeline.guessing import Guess, Survey, TaskGuess
from netconf_runtime.data.pipeline.parsing import Cells, parse
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.readers.cells import holds_names, listed
from netconf_runtime.data.readers.memory import InMemory
from netconf_runtime.data.readers.table import TEXT, Table
from netconf_runtime.data.series.arranging import Arrangement
from netconf_runtime.data.sources import DataSource, spans_read
from netconf_runtime.data.storage import Array
from netconf_runtime.data.weights import Weights

LayoutKind = Literal["table", "files", "rows", "groups", "windows", "horizons"]


@dataclass
class TableReader:
    """The tables to read and the network to suit, with the steps that every layout of a table takes.

    They are `feature_fields`, `label_fields`, `read` and `data_set`, in this order.
    """

    table: Table
    label_table: Table | None  # None where the labels are columns of `table`, or are not wanted
    ports: Ports
    options: DataOptions
    known: Metadata
    labelled: bool
    notes: list[Diagnostic] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._survey: Survey | None = None
        self._guesses: dict[str, Guess] = {}
        self._task: TaskGuess | None = None
        self._stated: list[Column] = []
        self._gaps: list[Gaps] = []
        self._settled: dict[str, tuple[Any, str]] = {}
        self._ignored: tuple[str, ...] = ()
        self._spare: Sequence[int] = ()
        self.filled: set[str] = set()  # the columns of a series whose gaps are filled from the past

    @property
    def _is_series(self) -> bool:
        return self.options.window is not None or self.options.ahead is not None

    def settle(self, name: str, value: Any, reason: str) -> None:
        """Gives an option the value that was guessed for it. The model remembers it, and `init` writes it."""
        self.options, self._settled[name] = self.options.replace(**{name: value}), (value, reason)

    def adopt(self, arrangement: Arrangement) -> None:
        self.options, self._ignored, self._spare = arrangement.options, arrangement.ignored, arrangement.spare
        self.notes += [note for note in arrangement.notes if note not in self.notes]
        for name, (value, reason) in arrangement.guesses.items():
            self.settle(name, value, reason)

    def own_labels(self) -> list[int]:
        """The label columns of the feature table. They are no features, even where no labels are read."""
        return [] if self.label_table else self.table.find(self.options.label)

    def feature_fields(self, taken: Sequence[int], repeats: int = 1, *, may_be_none: bool = False) -> list[Field]:
        """By default, every named column that is not `taken`. `repeats` rows make one example."""
        table = self.table
        if self.known.features:
            fields, warnings = choosing.known_features(table, self.options, self.known)
            self.notes += warnings
            named = choosing.found_among(table, self.options.categorical)
            columns = [each.column for each in fields if each.index in named]
            if others := [column.name for column in columns if not isinstance(column, Category)]:
                message = f"the model does not take {listed(others)} as categories"
                raise error("N512", message, help=f"leave out {option('categorical')}, or train a new model with it")
            return fields
        stated = choosing.stated_features(table, self.options, [*taken, *self._weight_index])
        if None in stated.values():
            stated |= self._guessed(stated, repeats)
        if (fields := self._fields(stated)) or may_be_none:
            return fields
        remedy = f"name some with {option('features')}"
        notes = [note.message for note in self.notes]
        raise error("N506", "no column is left to be a feature", notes=notes, help=remedy, location=table.location)

    def _fields(self, chosen: Mapping[int, Column | None]) -> list[Field]:
        return [
            Field(index, column.model_copy(update={"name": self.table.names[index]}), is_optional=True)
            for index, column in chosen.items()
            if column and not isinstance(column, Ignore)
        ]

    def _guessed(self, stated: Mapping[int, Column | None], repeats: int) -> dict[int, Column]:
        table, options = self.table, self.options
        # The other columns are parsed in the same pass, so that most tables need no second.
        wanted = [index for index, column in stated.items() if column is None or isinstance(column, Number | Category)]
        labels = self.own_labels() if self.labelled else []
        names = {index for index, column in stated.items() if isinstance(column, Category)}
        names |= self._named_classes(table).intersection(labels)
        survey = self._survey = Survey(table, list(dict.fromkeys([*wanted, *labels, *self._weight_index])), names)
        guesses = {index: survey.feature(index) for index, column in stated.items() if column is None}
        is_named = bool(options.features != ())
        chosen = choosing.as_guessed(guesses, is_named, is_alone=len(guesses) == len(stated) and not options.ahead)
        if self._is_series:
            chosen = choosing.for_series(chosen, options)
        if not (options.resizes or options.columns or (options.ahead and options.window is None)):
            choices = list(choosing.for_a_fixed_size(guesses, is_named))
            spare = {index: Ignore() for index in self._spare if index in guesses and not is_named}
            choices += [each | spare for each in choices] if spare else []
            chosen = next((each for each in choices if self._fits({**stated, **each}, repeats)), choices[0] | spare)
        self._guesses = {table.names[index]: guesses[index]._replace(column=chosen[index]) for index in guesses}
        remarked = {index: column for index, column in chosen.items() if index not in self._spare}
        self.notes += choosing.remarks(table, guesses, remarked)
        if len(labels) == 1 and not self._is_series:
            used = [each.index for each in self._fields({**stated, **chosen}) if each.index in wanted]
            self.notes += pairing.giveaways(survey, labels[0], [index for index in used if index not in labels])
        return chosen

    def _fits(self, chosen: Mapping[int, Column | None], repeats: int) -> bool:
        with suppress(NetconfError):
            fields = self._fields(chosen)
            cells, places = self._parsed(self.table, fields)
            shaped = list(map(Fitting(cells).shaped, places, (each.column for each in fields)))
            return bool(share_out(shaped, self.ports.inputs, "feature", self.table.location, repeats))
        return False

    def _named_classes(self, table: Table) -> set[int]:
        """The columns of numbers that the options call classes."""
        named = choosing.found_among(table, self.options.categorical)
        labels = table.find(self.options.label) if self.options.task == "classification" else ()
        return named.union(labels if len(labels) == 1 else ())

    @property
    def _weight_index(self) -> list[int]:
        return [] if self.options.sample_weight is None else self.table.find(self.options.sample_weight)[:1]

    def label_fields(self, named: Sequence[int]) -> list[Field]:
        table, known = self.label_table or self.table, self.known
        if not self.labelled:
            return []
        if not (named or self.label_table) and known.layout and known.layout.labels_apart:
            remedy = f"pass {option('labels', 'PATH')}, as in training, or name their column with {option('label')}"
            raise error("N507", "the data has no labels", help=remedy, location=table.location)
        if known.labels and len(named) in (0, len(known.labels)):
            indices = choosing.known_indices(table, named, known.labels, "label")
            return list(map(functools.partial(labelling.known_label, table), indices, known.labels))
        if not named:
            example = option("label", table.names[-1] or -1)
            remedy = f"pass {option('label', 'COLUMN')}, such as {example}, or {option('labels', 'FILE')}"
            raise error("N504", "no column is named as the label", help=remedy, location=table.location)
        options, as_names = self.options, self._named_classes(table)
        survey = self._survey if self._survey and self._survey.table is table and self._survey.covers(named) else None
        if self.ports.outputs[0].size is None and not (options.task or options.classes or options.window):
            survey = survey or Survey(table, named, as_names)
            self._task = survey.task(named)
            options = options.replace(task=self._task.task)
        as_names |= {i for i in named if (survey.holds_names(i) if survey else holds_names(table.sample(i)))}
        return labelling.new_labels(table, named, as_names, options, self.ports.outputs)

    def named_labels(self, keys: Sequence[int] = ()) -> list[int]:
        """The label columns. In a table of labels they are by default all but the `keys`."""
        table = self.label_table or self.table
        if (named := table.find(self.options.label)) or table is self.table:
            return named
        remembered = [index for column in self.known.labels if (index := table.lookup(column.name)) is not None]
        if table.header and remembered and len(remembered) == len(self.known.labels):
            return remembered
        return [index for index, name in enumerate(table.names) if name and index not in keys]

    def read(self, features: Sequence[Field], labels: Sequence[Field]) -> tuple[Side, Side | None]:
        table, own = self.table, () if self.label_table else labels
        weights = [Field(index, Number(name=table.names[index]), is_label=True) for index in self._weight_index]
        cells, places = self._parsed(table, [*features, *own, *weights])
        self._stated, self._weight_place = [each.column for each in features], places[-1]
        shaped = self._stated if self.known.features else list(map(Fitting(cells).shaped, places, self._stated))
        side = Side(cells, places[: len(features)], shaped, table.location)
        features = [replace(each, column=column) for each, column in zip(features, shaped, strict=True)]
        label_side = self._labels(table, cells, places[len(features) :], [*own, *weights], len(own), side, features)
        self.notes += gaps_note(table, self._gaps)
        if self.label_table:
            label_side = self.read_labels(self.label_table, labels)
        names_agree = not self.label_table or (table.header and self.label_table.header)
        is_new = not (self.known.features and self.known.labels)
        if label_side and names_agree and is_new and not self._is_series:
            pairing.refuse_leaks(side, label_side)
        return side, label_side

    def read_labels(self, table: Table, labels: Sequence[Field]) -> Side | None:
        return self._labels(table, *self._parsed(table, labels), labels, len(labels)) if labels else None

    def _parsed(self, table: Table, fields: Sequence[Field]) -> tuple[Cells, list[int]]:
        requests, survey = [each.request(self.options.day_first) for each in fields], self._survey
        is_parsed = survey and survey.table is table and all(map(survey.has, requests))
        cells = survey.cells if survey and is_parsed else parse(table, list(dict.fromkeys(requests)))
        places = {request: place for place, request in enumerate(cells.requests)}
        return cells, [places[request] for request in requests]

    def _labels(
        self,
        table: Table,
        cells: Cells,
        places: Sequence[int],
        fields: Sequence[Field],
        count: int,
        side: Side | None = None,
        features: Sequence[Field] = (),
    ) -> Side | None:
        """The first `count` of the fields. The others and the features are checked with them, for one report."""
        outputs = self.ports.outputs
        fields = [
            replace(each, column=labelling.with_classes(each.column, cells, place, outputs, table.location))
            for each, place in zip(fields, places, strict=True)
        ]
        gaps = checked(table, cells, [*(side.places if side else ()), *places], [*features, *fields])
        self._gaps += [each for each in gaps if not each.field.is_label]
        if not count:
            return None
        columns = [each.column for each in fields[:count]]
        if not self.known.labels:
            columns, notes = labelling.with_unused_classes(columns, outputs)
            self.notes += notes
        return Side(cells, places[:count], columns, table.location, any(each.field in fields[:count] for each in gaps))

    def data_set(
        self, kind: LayoutKind, features: Side, labels: Side | None, sources: Sequence[Sequence[DataSource]], count: int
    ) -> DataSet:
        table, options, (inputs, outputs) = self.table, self.options, sources
        cutting = options.sequence_id, options.order_by, options.window, bool(options.per_sequence)
        layout = DataLayout(kind, table.names, table.header, *cutting, labels_apart=self.label_table is not None)
        series = {name: getattr(options, name) for name in ("every", "ahead", "seasons", "known_ahead")}
        layout = replace(layout, ignored=self._ignored, day_first=options.day_first, **series)
        indices = {
            column.name: column for source in inputs for column in source.columns if getattr(column, "as_index", 0)
        }
        columns = tuple(indices.get(column.name, column) for column in features.columns)
        unfilled = {
            each.field.column.name: each.error for each in self._gaps if each.field.column.name not in self.filled
        }
        unfilled = {
            column.name: unfilled[column.name] for column in columns if column.name in unfilled and not has_fill(column)
        }
        weights = None
        if self._stated and self._weight_index:
            given = features.cells.column(self._weight_place)[spans_read(inputs[0], np.arange(count))[1] - 1]
            weights = Weights.of_examples(given, count, table.location)
        elif options.weights is not None:
            weights = Weights.of_examples(options.weights, count)
        return DataSet(
            inputs,
            outputs,
            Rows.all(count),
            Metadata(features=columns, labels=tuple(labels.columns) if labels else self.known.labels, layout=layout),
            notes=(*table.notes, *self.notes),
            on_disk=table.on_disk,
            features=Features(
                features.cells,
                features.places,
                self._stated or columns,
                unfilled,
                self._guesses,
                options.columns,
                options.resizes,
                self._task,
                self._settled,
            ),
            weights=weights,
            carried=self._carried(kind),
        )

    def _carried(self, kind: LayoutKind) -> "functools.partial[Iterator[dict[str, Array]]] | None":
        if not (indices := self.table.find(self.options.carry)):
            return None
        if kind not in ("table", "rows"):
            message = f"{option('carry')} needs a table with an example in each row"
            raise error(
                "N512", message, help="leave it out; predictions name their sequences", location=self.table.location
            )
        return functools.partial(_as_given, self.table, indices)


def _as_given(table: Table, indices: Sequence[int]) -> Iterator[dict[str, Array]]:
    """Those columns, piece by piece: a file's as text, and a frame's with their own types."""
    if not table.files and isinstance(frame := table.parts[0], InMemory):
        yield {table.names[index]: frame.columns[index] for index in indices}
        return
    with table.parsed([(index, TEXT) for index in indices]) as chunks:
        for chunk in chunks():
            yield {table.names[index]: cells for index, cells in zip(indices, chunk.columns, strict=True)}
