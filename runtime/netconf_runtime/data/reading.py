"""From what a user names as data to a data set: chooses the reader by the kind of file and by the network."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeGuard

import numpy as np

from netconf.diagnostics import Diagnostic, Location, error, option
from netconf.files import StrPath
from netconf.formats.file_kinds import EMPTY, HDF5, NUMPY, naming_the_kind
from netconf.pipeline.columns import Category, names_of
from netconf.pipeline.pictures import Picture
from netconf.pipeline.recipe import DataSection
from netconf_runtime.archive.metadata import Metadata
from netconf_runtime.data import arrays, images
from netconf_runtime.data.choosing import adopt_names
from netconf_runtime.data.columns import port_width, share_out
from netconf_runtime.data.dataset import DataSet
from netconf_runtime.data.horizons import read_horizons
from netconf_runtime.data.idle import refuse_idle
from netconf_runtime.data.labels import class_names
from netconf_runtime.data.matrices import is_table, refuse_unprepared
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.pixel_tables import holds_pixels, read_pixel_table
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.readers.array_files import ROLES, is_idx, load_idx, load_npy, load_npz
from netconf_runtime.data.readers.cells import is_numeric, listed
from netconf_runtime.data.readers.files import TABLE_SUFFIXES, find_files, pair_by_name
from netconf_runtime.data.readers.memory import with_index
from netconf_runtime.data.readers.nd4j_files import ND4J_DATA, is_nd4j, load_nd4j
from netconf_runtime.data.readers.pictures import PICTURE_SUFFIXES
from netconf_runtime.data.readers.table import Table
from netconf_runtime.data.readers.ts_files import with_implied_options
from netconf_runtime.data.rows import read_rows
from netconf_runtime.data.sequences import read_sequences
from netconf_runtime.data.steps import read_single_steps, takes_single_steps, with_steps_checked
from netconf_runtime.data.storage import STREAM_ABOVE, Store
from netconf_runtime.data.table_reader import TableReader
from netconf_runtime.data.tabular import read_table
from netconf_runtime.data.text import read_text
from netconf_runtime.data.weights import Weights
from netconf_runtime.data.windows import read_windows
from netconf_runtime.network import Network


class Request(NamedTuple):
    """All that reading needs to know of a network and of the user's wishes."""

    ports: Ports
    options: DataOptions
    known: Metadata
    recipe: DataSection | None = None

    @classmethod
    def of(cls, net: Network, like: DataSet | None, options: Mapping[str, Any]) -> Self:
        known = net.metadata if like is None else net.metadata.remembering(like.metadata)
        if not (known.picture or known.layout) and (net.iteration or net.normalizer):  # trained in DL4J
            known = replace(known, picture=Picture())
        recipe = net.config.recipe.data if net.config.recipe and not net.metadata.layout else None
        given = DataOptions.given(options)
        if like is not None:  # it is validation data, in which every row counts alike
            given, recipe = (
                given.replace(sample_weight=None, weights=None),
                recipe and recipe.replace(sample_weight=None),
            )
        # A trained model has settled its columns, and with them the size of its input.
        given = given.replace(resizes=False) if net.metadata.features else given
        return cls(Ports.of(net.plan), given, replace(known, other_entries={}), recipe)


def read_data(
    net: Network,
    data: Any,
    labels: Any = None,
    *,
    labelled: bool = True,
    like: DataSet | None = None,
    **options: Any,
) -> DataSet:
    """Data for a network: a file, folder or glob, a data frame, rows, an array, or a dict of arrays as in an .npz.

    `options` are the fields of DataOptions, and override the network's recipe. What the model remembers of its
    training data, such as columns and class names, holds for this data too. Before training, read validation data
    `like` the training data for the same effect.
    """
    return read_requested(net, Request.of(net, like, options), data, labels, labelled=labelled)


def read_requested(net: Network, request: Request, data: Any, labels: Any, *, labelled: bool) -> DataSet:
    """`read_data` for options that have been checked."""
    ports, settings, known, recipe = request
    dataset = read_for(request, data, labels, labelled=labelled)
    if settings.classes and not (labelled or known.labels or dataset.metadata.labels):
        dataset = _with_class_names(dataset, ports, settings.classes)
    found = dataset.metadata
    guessed = [column.name for column in found.features if names_of(column) and not known.features]
    if not (known.labels or settings.classes):
        guessed += [each.name for each in found.labels if (names := names_of(each)) and not names[0].isdigit()]
    if found.vocabulary and not (known.vocabulary or settings.characters):
        guessed.append("the text")
    if recipe or settings.datavec or not (net.iteration and guessed):
        return dataset
    message = f"the model does not say in which order it takes the values of {listed(guessed)}, so they are sorted"
    remedy = f"give the order of training with {option('classes')} or {option('characters')}"
    return replace(dataset, notes=(*dataset.notes, Diagnostic("N511", "warning", message, help=remedy)))


def _with_class_names(dataset: DataSet, ports: Ports, names: Sequence[str]) -> DataSet:
    """Names the classes of unlabelled data, for a model that does not know them, such as one from DL4J."""
    labels = (Category(name="class", categories=class_names(names), as_index=ports.outputs[0].width == 1),)
    share_out(labels, ports.outputs, "label", Location(option("classes")))
    return replace(dataset, metadata=replace(dataset.metadata, labels=labels))


def read_for(request: Request, data: Any, labels: Any, *, labelled: bool) -> DataSet:
    ports, given, known, recipe = request
    notes: list[Diagnostic] = []
    if given.datavec:
        from netconf_runtime.data.datavec import read_pipeline

        known, notes = read_pipeline(given.datavec, ports, given.over(recipe).label, known)
        given, recipe = given.replace(label=(), resizes=False), None
    options, labels = given.over(recipe).completed_by(known.layout), labels if labelled else None
    dataset = _read(ports, data, labels, options, known, labelled)
    if options.weights is not None and not dataset.weights:
        dataset = replace(dataset, weights=Weights.of_examples(options.weights, len(dataset)))
    if given.datavec and (layout := dataset.metadata.layout):  # the columns have names, though this file may not
        dataset = replace(dataset, metadata=replace(dataset.metadata, layout=replace(layout, header=True)))
    refuse_unprepared(dataset, known)
    refuse_idle(dataset, given, has_labels=labels is not None)
    again = partial(read_for, request, data, labels, labelled=labelled) if dataset.on_disk else None
    return replace(dataset, read_again=again, dtype=ports.dtype, notes=(*notes, *dataset.notes))


def _read(ports: Ports, data: Any, labels: Any, options: DataOptions, known: Metadata, labelled: bool) -> DataSet:
    if isinstance(labels, list | tuple) and not is_path(data) and all(isinstance(each, str) for each in labels):
        labels = np.array(labels, object)  # beside data in memory they are the names of classes, not of files
    is_inputs = isinstance(data, np.ndarray) and not is_table(data, None if is_path(labels) else labels, options, known)
    if is_inputs or holds_arrays(data, known):
        found = {"features": data} if isinstance(data, np.ndarray) else {k: np.asarray(v) for k, v in data.items()}
        given = _label_arrays(labels, options)
        return arrays.from_arrays(found | given, ports, options, labelled, Location("the arrays"))
    files = find_data(data) if is_path(data) else []
    label_files = find_data(labels) if is_path(labels) else []
    suffix, in_idx = (files[0].suffix.lower(), is_idx(files[0])) if files else ("", False)
    in_nd4j = bool(files) and is_nd4j(files[0])
    if options.stream is None and not (in_idx or suffix in (".npz", *PICTURE_SUFFIXES)):
        options = options.replace(stream=sum(map(_unpacked_size, files)) > STREAM_ABOVE)
    # Among many files, an error need not be that of an odd one. As text, even a web page will do.
    suspects = [each[0] for each in (files, label_files) if len(each) == 1 and not (options.text or known.vocabulary)]
    with naming_the_kind(suspects, wanted=[NUMPY, EMPTY, HDF5, *ND4J_DATA * in_nd4j]):
        if in_nd4j:
            saved = load_nd4j(files) | _label_arrays(labels, options)
            dataset = arrays.from_arrays(saved, ports, options, labelled, Location(str(files[0])))
        elif files and (options.text or (known.vocabulary and suffix not in (".npz", ".npy"))):
            dataset = read_text(files, ports, options, known)
        elif suffix in PICTURE_SUFFIXES:
            dataset = images.read_images(files, ports, options, known, labelled)
        elif in_idx or suffix in (".npz", ".npy"):
            dataset = _read_array_file(files, labels, ports, options, known, labelled)
        else:
            by_step = ports.inputs[0].is_sequence and not (known.layout and known.layout.kind == "rows")
            options = with_implied_options(options, files, by_step=by_step)
            if options.ahead or options.window or options.sequence_id:
                data = with_index(data)
            table = Table.open(files, options, expected=_header_names(known)) if files else Table.of(data)
            label_table = _label_table(table, labels, label_files, options)
            dataset = _read_tables(TableReader(table, label_table, ports, options, known, labelled))
    return replace(dataset, files=[*files, *label_files])


def holds_arrays(data: Any, known: Metadata) -> bool:
    """Whether a dict is like an .npz, and not a row or the columns of a table."""
    if not isinstance(data, Mapping) or (known.features and all(each.name in data for each in known.features)):
        return False
    names = list(map(str, data))
    return any(name.startswith("features") for name in names) and all(name.startswith(ROLES) for name in names)


def is_path(source: Any) -> TypeGuard[StrPath]:
    first = source[0] if isinstance(source, list | tuple) and source else source
    return isinstance(first, str | os.PathLike)


def find_data(source: StrPath | Sequence[StrPath]) -> list[Path]:
    """The data files at a path. In a folder they are the images or the tables, whichever are more."""
    files = find_files(source, TABLE_SUFFIXES + PICTURE_SUFFIXES)
    is_picture = [path.name.lower().endswith(PICTURE_SUFFIXES) for path in files]
    wants_pictures = sum(is_picture) * 2 > len(files)
    return [path for path, picture in zip(files, is_picture, strict=True) if picture == wants_pictures]


def _unpacked_size(path: Path) -> int:
    return path.stat().st_size * (4 if path.name.endswith((".gz", ".parquet")) else 1)


def _read_array_file(
    files: Sequence[Path], labels: Any, ports: Ports, options: DataOptions, known: Metadata, labelled: bool
) -> DataSet:
    path, location = files[0], Location(str(files[0]))
    if len(files) > 1:
        raise error("N512", f"{len(files)} files of arrays are named", help="join them into one", location=location)
    given = _label_arrays(labels, options)
    if is_idx(path):
        if labelled and not given:
            remedy = f"pass their IDX file with {option('labels')}"
            raise error("N507", "the images have no labels", help=remedy, location=location)
        return images.read_idx(path, given.get("labels"), ports, options, known)
    found = load_npz(path, options) if path.suffix.lower() == ".npz" else {"features": load_npy(path, options)}
    return arrays.from_arrays(found | given, ports, options, labelled, location)


def _label_arrays(labels: Any, options: DataOptions) -> dict[str, Store]:
    if not is_path(labels):
        return {} if labels is None else {"labels": np.asarray(labels)}
    path, *others = find_files(labels)
    if is_nd4j(path):
        found = load_nd4j([path, *others])
        return {"labels": found.get("labels", next(iter(found.values())))}
    if others:
        message = f"{len(others) + 1} files of labels are named for one file of arrays"
        raise error("N512", message, help="join them into one", location=Location(str(path)))
    return {"labels": (load_idx if is_idx(path) else load_npy)(path, options)}


def _label_table(table: Table, labels: Any, files: Sequence[Path], options: DataOptions) -> Table | None:
    if labels is None:
        return None
    if not files:
        name = getattr(labels, "name", None)  # a frame's column keeps it, and so is noticed among the features
        return Table.of({name or "label": labels} if np.ndim(labels) == 1 else labels)
    paired = pair_by_name(table.files, files) if len(files) > 1 else files
    expected = () if table.header or len(paired) < len(table.files) else None
    return Table.open(paired, options.replace(header=None), expected=expected)


def _read_tables(reader: TableReader) -> DataSet:
    options = reader.options
    if _has_a_sequence_a_row(reader):
        return with_steps_checked(read_rows(reader), reader)
    adopt_names(reader.table, reader.known)
    reader = _opened(reader)
    if takes_single_steps(reader):
        return read_single_steps(reader)
    if options.window is not None:
        return with_steps_checked(read_windows(reader, options.window), reader)
    if options.ahead and (not reader.known.layout or reader.known.layout.kind == "horizons"):
        return read_horizons(reader, options.ahead)
    if any(port.is_sequence for port in reader.ports.inputs):
        return with_steps_checked(read_sequences(reader), reader)
    if options.sequence_id or options.order_by:
        remedy = f"start the network with a recurrent layer, or drop {option('sequence_id')} and {option('order_by')}"
        raise error("N512", "the network takes no sequences", help=remedy, location=reader.table.location)
    return read_pixel_table(reader) if holds_pixels(reader) else read_table(reader)


def _opened(reader: TableReader) -> TableReader:
    """With an input of any size, if the network may be resized to suit the columns."""
    port, *others = reader.ports.inputs
    if not reader.options.resizes or others or port.indices or holds_pixels(reader):
        return replace(reader, options=reader.options.replace(resizes=False))
    return replace(reader, ports=replace(reader.ports, inputs=(replace(port, size=None),)))


def _header_names(known: Metadata) -> list[str] | None:
    if not (known.layout and known.features):
        return []
    labels = {column.name for column in known.labels}
    names = known.layout.columns if known.layout.kind == "rows" else [column.name for column in known.features]
    return [name for name in names if name not in labels] if known.layout.header else None


def _has_a_sequence_a_row(reader: TableReader) -> bool:
    """Whether each row of a single table is a whole sequence, and not one step of a long one."""
    table, options, (port, *others) = reader.table, reader.options, reader.ports.inputs
    if others or not port.is_sequence or options.sequence_id or options.window is not None or len(table.files) > 1:
        return False
    if options.ahead or takes_single_steps(reader) or (options.columns and not reader.known.layout):
        return False
    if reader.known.layout and reader.known.features:
        return reader.known.layout.kind == "rows" and len(table.names) > len(reader.known.features)
    taken = {*reader.own_labels(), *table.find(options.ignore), *table.find(options.order_by or ())}
    chosen = table.find(options.features) or [index for index in range(len(table.names)) if index not in taken]
    numbers, width = sum(is_numeric(table.sample(index)) for index in chosen), port_width(port) or 1
    return numbers > 2 * width or (port.stated_steps == 2 and numbers == 2 * width)
