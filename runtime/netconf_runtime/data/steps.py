"""Holding a table of steps to the number of steps that the model states."""

from dataclasses import replace

from netconf.diagnostics import Diagnostic, error, option
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.ports import Port
from netconf_runtime.data.sources import DataSource, Reshaped, Sequences
from netconf_runtime.data.table_reader import TableReader
from netconf_runtime.data.tabular import read_table


def takes_single_steps(reader: TableReader) -> bool:
    """Whether the model takes sequences of one step, and nothing says that rows belong together."""
    options, layout = reader.options, reader.known.layout
    is_ordered = options.sequence_id or options.order_by or options.ahead or options.window is not None
    if is_ordered or (layout and layout.kind != "table"):
        return False
    return all(port.stated_steps == 1 for port in reader.ports.inputs)


def read_single_steps(reader: TableReader) -> DataSet:
    """Read each row as a sequence of one step."""
    ports = reader.ports
    inputs, outputs = (tuple(map(_one_step, side)) for side in (ports.inputs, ports.outputs))
    data = read_table(replace(reader, ports=replace(ports, inputs=inputs, outputs=outputs)))
    return replace(
        data,
        inputs=list(map(_as_sequence, data.inputs, ports.inputs)),
        outputs=list(map(_as_sequence, data.outputs, ports.outputs)),
    )


def _one_step(port: Port) -> Port:
    return replace(port, extent=()) if port.is_sequence else port


def _as_sequence(source: DataSource, port: Port) -> DataSource:
    return Reshaped(source, tuple(length or 1 for length in port.shape), repeats=1) if port.is_sequence else source


def with_steps_checked(data: DataSet, reader: TableReader) -> DataSet:
    """Refuse to take a long table for one example of a model that states fewer steps, and warn of other lengths.

    A model that netconf trained is not checked, since it is given its data as it was in training.
    """
    source, steps, location = data.inputs[0], reader.ports.inputs[0].stated_steps, reader.table.location
    if reader.known.layout or steps is None or not isinstance(source, Sequences):
        return data
    if not len(others := source.lengths[source.lengths != steps]):
        return data
    message = f"the model states sequences of {steps:,} steps, but one here has {others.max():,}"
    is_whole_table = len(data) == 1 and data.metadata.layout is not None and data.metadata.layout.kind == "files"
    if is_whole_table and others.max() > steps:
        remedy = f"cut the table up with {option('window', steps)}, or name its sequences with {option('sequence_id')}"
        raise error("N506", message, help=remedy, location=location)
    remedy = "the layers take any number, but the model may know only that one"
    return replace(data, notes=(*data.notes, Diagnostic("N511", "warning", message, help=remedy, location=location)))
