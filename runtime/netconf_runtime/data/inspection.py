"""Data without a model: whether it suits a configuration, and what network would suit it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from netconf.diagnostics import Diagnostic, NetconfError
from netconf.network import Configuration
from netconf.padding import for_padded_batches
from netconf.plan import Plan
from netconf.shapes import Convolutional, Convolutional3D, FeedForward, InputType, Recurrent
from netconf_runtime.archive.metadata import Metadata
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.ports import Port, Ports, Task
from netconf_runtime.data.readers.pictures import PICTURE_SUFFIXES
from netconf_runtime.data.readers.ts_files import with_implied_options
from netconf_runtime.data.reading import find_data, is_path, read_for
from netconf_runtime.normalizers import Statistics

MOST_NUMBERED_CLASSES = 100


@dataclass(frozen=True)
class DataDescription:
    examples: int
    input_type: InputType
    outputs: int
    task: Task
    label_per_step: bool
    class_names: tuple[str, ...] = ()
    notes: tuple[Diagnostic, ...] = ()


def check_data(config: Configuration, data: Any, labels: Any = None, **options: Any) -> list[Diagnostic]:
    """Everything that `fit` would say about this data. The configuration must have a plan."""
    try:
        ports = Ports.of(Plan.of(config))
        found = read_for(ports, data, labels, DataOptions(**options), Metadata(), labelled=True)
        return [*found.notes, *(for_padded_batches(config).leaks if found.is_padded else ())]
    except NetconfError as problem:
        return list(problem.diagnostics)


def describe_data(data: Any, labels: Any = None, *, sequences: bool | None = None, **options: Any) -> DataDescription:
    """The sizes and the task of a network for this data. Several files, IDs or windows mean `sequences`."""
    settings = DataOptions(**options)
    dataset = read_for(_open_ports(data, settings, sequences), data, labels, settings, Metadata(), labelled=True)
    statistics, is_whole = Statistics(), True
    for _, (block,) in dataset.pieces():
        statistics.add(block.values, block.mask)
        is_whole &= bool((block.values == np.floor(block.values)).all())
    (features,), (targets,) = next(dataset.pieces())
    layout, names = dataset.metadata.layout, dataset.metadata.class_names or ()
    width, least, greatest = targets.values.shape[1], statistics.least.min(), statistics.greatest.max()
    is_count = is_whole and least >= 0 and not (layout and layout.kind == "windows")
    task: Task = "values"
    if names or (is_count and greatest == 1 and np.isclose(statistics.mean.sum(), 1) and width > 1):
        task = "classes"
    elif is_count and width == 1 and 0 < greatest < min(MOST_NUMBERED_CLASSES, max(statistics.count / 2, 3)):
        task, width = "classes", int(greatest) + 1
    elif is_count and greatest == 1:
        task = "multilabel"
    per_step = targets.values.ndim == 3 and not (layout and layout.per_sequence)
    return DataDescription(
        len(dataset), _input_type(features.values.shape[1:]), width, task, per_step, names, dataset.notes
    )


def _input_type(shape: tuple[int, ...]) -> InputType:
    kind = (FeedForward, Recurrent, Convolutional, Convolutional3D)[len(shape) - 1]()
    return kind.with_features(shape[0]) if len(shape) < 3 else kind.with_features(shape[0]).with_extent(shape[1:])


def _open_ports(data: Any, options: DataOptions, sequences: bool | None) -> Ports:
    """Ports that take any size."""
    if sequences is None:
        files = find_data(data) if is_path(data) else []
        several = len(files) > 1 and files[0].suffix.lower() not in (*PICTURE_SUFFIXES, ".parquet")
        options = with_implied_options(options, files)
        sequences = several or options.text or bool(options.sequence_id or options.window)
    port = Port("the data", extent=(None,) if sequences else ())
    return Ports((port,), (port,))
