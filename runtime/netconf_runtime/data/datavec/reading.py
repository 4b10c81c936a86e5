"""A TransformProcess or a Schema in JSON, as the pipeline of a network."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from netconf.diagnostics import Diagnostic, JsonPath, Location, NetconfError, error, option
from netconf.files import StrPath
from netconf.formats import json_text
from netconf.formats.source import Source, from_file
from netconf.pipeline.columns import Column, Number
from netconf.pipeline.recipe import Columns
from netconf_runtime.archive.metadata import DataLayout, Metadata
from netconf_runtime.data.columns import port_width, share_out
from netconf_runtime.data.datavec import lowering
from netconf_runtime.data.datavec.dialect import Json, class_and_fields
from netconf_runtime.data.datavec.tracing import Action, Line, Trace
from netconf_runtime.data.datavec.transforms import Traces, Unsupported, applied, named, numbered
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.readers.cells import clean, listed
from netconf_runtime.data.readers.memory import InMemory
from netconf_runtime.data.readers.table import Table

MOST_ACTIONS = 10_000
MOST_LISTED = 1000  # values of a bounded integer column that are tried one by one
_BEFORE = "apply that step to the data beforehand, and take it out of the process"


def read_pipeline(path: StrPath, ports: Ports, label: Columns, known: Metadata) -> tuple[Metadata, list[Diagnostic]]:
    """`known` with the process's columns. `label` names the raw columns that are no inputs."""
    source = from_file(path)
    if any(port.size is None for port in ports.inputs):
        raise error("N532", f"{option('datavec')} needs a network", help="name the model or its configuration")
    names, traces, notes = _traced(source)
    schema = Table([InMemory(names, [])])
    schema.location = Location(source.name)
    wanted = [names[index] for index in schema.find(label or [column.name for column in known.labels])]
    inputs = [trace for trace in traces.values() if trace.source not in wanted]
    groups = [list(group) for _, group in itertools.groupby(inputs, lambda trace: trace.source)]
    features, labels = [], []
    for group in groups:
        with _expressing(source, group[0].source):
            features.append(lowering.feature(group))
    _require_a_fit(features, ports, source, has_label=bool(wanted))
    for name, port in zip(wanted, itertools.chain(ports.outputs, itertools.repeat(ports.outputs[-1])), strict=False):
        with _expressing(source, name):
            if not (group := [trace for trace in traces.values() if trace.source == name]):
                raise lowering.Inexpressible("it is the label, but the process removes it")
            labels.append(lowering.label(group, port))
    if labels:
        share_out(labels, ports.outputs, "label", Location(source.name))
    if not known.features:
        by_step = any(port.is_sequence and port.stated_steps != 1 for port in ports.inputs)
        layout = DataLayout("files" if by_step else "table", names, header=True)
        return replace(known, features=tuple(features), labels=tuple(labels) or known.labels, layout=layout), notes
    if list(map(_unfilled, known.features)) != list(map(_unfilled, features)):
        remedy = f"leave out {option('datavec')}, or start from the model as DL4J saved it"
        raise error("N532", "the model has another pipeline already", help=remedy, location=Location(source.name))
    return known, notes


def _unfilled(column: Column) -> dict[str, Any]:
    """Without what training adds."""
    return column.to_data() | {"fill": None}


def _traced(source: Source) -> tuple[tuple[str, ...], Traces, list[Diagnostic]]:
    """The raw columns' names, and the columns at the end of the process."""
    data, notes = json_text.parse(source).data, list[Diagnostic]()
    with _well_formed(source, ()):
        is_process = "initialSchema" in data
        _, schema = class_and_fields(data["initialSchema"] if is_process else data)
        traces = named(_raw(*class_and_fields(column)) for column in schema["columns"])
        actions = list(data["actionList"]) if is_process else []
        if not traces or len(actions) > MOST_ACTIONS:
            raise ValueError(f"it must have a column, and at most {MOST_ACTIONS:,} steps")
    names = tuple(trace.source for trace in traces.values())
    for place, node in enumerate(actions):
        with _well_formed(source, ("actionList", place)):
            ((role, content),) = ((key, value) for key, value in node.items() if value is not None)
            name, fields = class_and_fields(content) if role in ("transform", "filter") else (role, {})
            if role == "filter":
                message = f"the filter {name} is not applied, so every row is trained on and predicted"
                remedy = "if its rows must be left out, remove them from the data"
                location = None if notes else _location(source, ("actionList", place))
                notes.append(Diagnostic("N533", "warning", message, help=remedy, location=location))
                continue
            try:
                traces = applied(Action(name, place), fields, traces)
            except Unsupported:
                location = _location(source, ("actionList", place))
                raise error("N531", f"netconf has no step like {name}", help=_BEFORE, location=location) from None
    return names, {name: each for name, each in traces.items() if is_process or each.kind != "String"}, notes


def _raw(kind: str, fields: Json) -> tuple[str, Trace]:
    kind, name = kind.removesuffix("MetaData"), fields["name"]
    low, high = fields.get("minAllowedValue"), fields.get("maxAllowedValue")
    trace = Trace(clean(name), kind, is_bounded=(low, high) != (None, None))
    if kind in ("Categorical", "Boolean"):
        states = tuple(map(str, fields["stateNames"])) if kind == "Categorical" else ("false", "true")
        trace = replace(trace, states=states, spellings=states, is_closed=True, line=Line())
        return name, trace if kind == "Categorical" else numbered(Action(kind, -1), fields, trace)
    if kind == "Integer" and low is not None and high is not None and high - low < MOST_LISTED:
        return name, replace(trace, spellings=tuple(map(str, range(low, high + 1))), is_closed=True)
    is_known = kind in ("String", "Integer", "Long", "Float", "Double", "Time")
    return name, trace if is_known else trace.lost(Action(f"a column of the type {kind}", -1))


def _require_a_fit(features: Sequence[Column], ports: Ports, source: Source, *, has_label: bool) -> None:
    names = [column.name for column in features]
    if repeated := [name for name, same in itertools.groupby(sorted(names)) if len(list(same)) > 1]:
        with _expressing(source, repeated[0]):
            raise lowering.Inexpressible("its inputs are not side by side, and a pipeline takes each column once")
    given, wanted = sum(column.width for column in features), sum(port_width(port) or 0 for port in ports.inputs)
    if given != wanted:
        shown = (each.name if isinstance(each, Number) else f"{each.name} ({each.width})" for each in features)
        remedy = "check that it is this model's process" if has_label else f"name the label with {option('label')}"
        message = f"the process gives {given:,} inputs, but the network takes {wanted:,}"
        notes = [f"they come from {listed(shown, 40)}"]
        raise error("N532", message, notes=notes, help=remedy, location=Location(source.name))


def _location(source: Source, path: JsonPath) -> Location:
    offset = next((spot.value for spot in json_text.spots(source) if spot.path == path), None)
    return Location(source.name) if offset is None or not path else source.location(offset)


@contextmanager
def _expressing(source: Source, column: str) -> Iterator[None]:
    try:
        with _well_formed(source, ()):
            yield
    except lowering.Inexpressible as problem:
        name, place = problem.action or ("the process", -1)
        message = f"netconf cannot express what {name} does to {listed([column])}"
        location = _location(source, ("actionList", place))
        raise error("N531", message, notes=[problem.reason], help=_BEFORE, location=location) from None


@contextmanager
def _well_formed(source: Source, path: JsonPath) -> Iterator[None]:
    try:
        yield
    except NetconfError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as problem:
        raise error(
            "N530",
            "this step is malformed" if path else "the file is not a sound TransformProcess or Schema",
            notes=[f"there is no {problem}" if isinstance(problem, KeyError) else str(problem)],
            help="give what DataVec's `toJson()` wrote",
            location=_location(source, path),
        ) from None
