"""Data that is arrays already, checked against a network's inputs and outputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from netconf.diagnostics import Location, error, option
from netconf.pipeline.columns import Category
from netconf_runtime.archive.metadata import DataLayout, Metadata
from netconf_runtime.data.dataset import DataSet, Rows
from netconf_runtime.data.labels import class_names, numbered
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.pipeline.parsing import Cells
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.sources import Arrays, AtLastStep, DataSource, Records
from netconf_runtime.data.storage import DiskArray, Store, spans


def from_arrays(
    found: Mapping[str, Store], ports: Ports, options: DataOptions, labelled: bool, location: Location
) -> DataSet:
    if texts := [name for name, values in found.items() if not are_numbers(values)]:
        remedy = "number the classes from 0; names need a table, or a matrix with an example in each row"
        raise error("N508", f"the {listed(texts)} are not all numbers", help=remedy, location=location)
    inputs = [
        _source(values, mask, port, ports.dtype, options, "features", location)
        for port, values, mask in _by_port(found, ports.inputs, "features", "feature_mask", location)
    ]
    wanted = ports.outputs if labelled else ()
    outputs = [
        _labels(values, mask, port, inputs[0], ports, options, location)
        for port, values, mask in _by_port(found, wanted, "labels", "label_mask", location)
    ]
    counts = {name: len(values) for name, values in found.items() if labelled or name.startswith("feature")}
    if len(set(counts.values())) > 1:
        each = ", ".join(f"{count:,} in {name}" for name, count in counts.items())
        message = f"the arrays hold different numbers of examples: {each}"
        raise error("N508", message, help="put the examples on the first axis of each", location=location)
    pairs = zip(outputs, ports.outputs, strict=False)
    per_sequence = bool(options.per_sequence) or any(_has_one_label(source, port) for source, port in pairs)
    layout = DataLayout("arrays", per_sequence=per_sequence, channels_last=options.channels_last)
    labels = (Category(name="class", categories=class_names(options.classes)),) if options.classes else ()
    on_disk = any(isinstance(values, DiskArray) for values in found.values())
    return DataSet(
        inputs, outputs, Rows.all(max(counts.values())), Metadata(labels=labels, layout=layout), on_disk=on_disk
    )


def are_numbers(values: Store) -> bool:
    return values.dtype.kind in "biuf" or all(isinstance(cell, Real) for cell in values[:].flat)


def _by_port(
    found: Mapping[str, Store], ports: Sequence[Port], role: str, mask_role: str, location: Location
) -> Iterator[tuple[Port, Store, Store | None]]:
    """A graph's arrays are numbered from 0 or named for their ports: `features_0`, or `features_NAME`."""

    def first(prefix: str, suffixes: list[str]) -> Store | None:
        return next((found[prefix + each] for each in suffixes if prefix + each in found), None)

    for number, port in enumerate(ports):
        suffixes = [f"_{port.name}", f"_{number}", str(number)] + [""] * (len(ports) == 1)
        if (values := first(role, suffixes)) is None:
            names = role if len(ports) == 1 else f"{role}_{number}` or `{role}_{port.name}"
            remedy = "add it" + f", or pass {option('labels', 'FILE')}" * (role == "labels")
            notes = [f"there are {listed(found)}"]
            raise error("N508", f"there is no array `{names}`", notes=notes, help=remedy, location=location)
        yield port, values, first(mask_role, suffixes + [""] * port.is_sequence)  # sequences may share one mask


def _source(
    values: Store, mask: Store | None, port: Port, dtype: Any, options: DataOptions, role: str, location: Location
) -> Arrays:
    axes = tuple(range(values.ndim))
    if options.channels_last and not port.channels_last and values.ndim > 2:
        axes = (0, values.ndim - 1, *axes[1:-1])
    shape = [values.shape[axis] for axis in axes[1:]] or [1]
    # The labels of some layers, such as YOLO's, have a shape of their own, which the network checks.
    if not _fits(shape, port) and (role == "features" or len(port.extent) < 2):
        swapped = _fits([shape[-1], *shape[:-1]], port) and not options.channels_last
        swap = f"the axes look swapped: pass {option('channels_last', True)}"
        remedy = swap if swapped else "reshape them, or change the network's sizes"
        message = f"the {role} have the shape {list(values.shape)}, but `{port.name}` needs {port.describe()}"
        raise error("N506", message, help=remedy, location=location)
    if mask is not None and not _covers(mask.shape[1:], shape, port):
        message = f"a mask of the shape {list(mask.shape)} does not go with {role} of {list(values.shape)}"
        raise error("N508", message, help="give 1 or 0 for each example, or for each of its steps", location=location)
    source = Arrays(values, mask, dtype, axes)
    if values.dtype.kind == "f" and not options.deferred:
        _require_finite(source, port, role, location)
    return source


def _fits(shape: Sequence[int], port: Port) -> bool:
    if port.size is None and not port.extent:
        return True
    return len(shape) == len(port.shape) and all(
        want in (None, got) for want, got in zip(port.shape, shape, strict=True)
    )


def _covers(mask: Sequence[int], shape: Sequence[int], port: Port) -> bool:
    """A mask has a value for each example, for each step or pixel, or for each output."""
    if len(mask) == len(shape):
        return all(length in (1, full) for length, full in zip(mask, shape, strict=True))
    return not mask or list(mask) == list(shape[:-1] if port.channels_last else shape[1:])


def _require_finite(source: Arrays, port: Port, role: str, location: Location) -> None:
    for span in spans(source.values):
        if float(np.abs(source.values[span]).max()) <= float(np.finfo(source.dtype).max):
            continue
        with np.errstate(over="ignore"):
            values, mask, *_ = source.take(np.arange(*span.indices(len(source.values))))
        bad = ~np.isfinite(values)
        if mask is not None and mask.ndim >= values.ndim - 1:
            bad &= (mask if mask.ndim == values.ndim else np.expand_dims(mask, port.axis)) != 0
        if bad.any():
            example = span.start + int(np.argwhere(bad)[0, 0])
            message = f"the {role} of example {example} (counting from 0) hold NaN, infinity or too large a number"
            raise error("N503", message, help="fill in the value, mask it, or drop the example", location=location)


def _has_one_label(source: DataSource, port: Port) -> bool:
    return isinstance(source, AtLastStep) or (port.is_sequence and source.take(np.zeros(1, np.intp)).values.ndim == 2)


def _labels(
    values: Store,
    mask: Store | None,
    port: Port,
    features: Arrays,
    ports: Ports,
    options: DataOptions,
    location: Location,
) -> DataSource:
    """Besides DL4J's shapes: class numbers in place of one-hot rows, and one label for a whole sequence."""
    per_sequence = port.is_sequence and values.ndim <= 2 and ports.inputs[0].is_sequence
    own = replace(port, extent=()) if per_sequence else port
    source: DataSource
    if not own.extent and values.shape[1:] in ((), (1,)) and own.task == "classes" and not own.indices and mask is None:
        source = class_numbers(values, own, ports.dtype, location)
    else:
        source = _source(values, mask, own, ports.dtype, options, "labels", location)
    return AtLastStep(source, features, ports.inputs[0], port) if per_sequence and not port.own_steps else source


def class_numbers(values: Store, port: Port, dtype: Any, location: Location) -> Records:
    numbers = values[:].reshape(-1, 1)
    count = max(port.size or int(numbers.max()) + 1, 2)
    if (wrong := ~np.isin(numbers, np.arange(count))).any():
        example = int(wrong.argmax())
        message = f"the label {numbers[example, 0]:g} of example {example} is not a class number from 0 to {count - 1}"
        raise error("N505", message, help="number the classes from 0, with an output for each", location=location)
    column = Category(name="class", categories=numbered(count), as_index=port.width == 1)
    return Records(Cells.of_numbers(numbers), [0], [column], dtype)
