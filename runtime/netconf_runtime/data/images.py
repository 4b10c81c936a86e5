"""Images as a data set: a folder for each class, or MNIST's IDX files. Pixels are not scaled here."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from netconf.diagnostics import Location, NetconfError, error, option
from netconf.pipeline.columns import Category
from netconf.pipeline.pictures import Picture
from netconf_runtime.archive.metadata import DataLayout, Metadata
from netconf_runtime.data.arrays import class_numbers
from netconf_runtime.data.columns import share_out
from netconf_runtime.data.dataset import DataSet, Rows
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.pictures import choose_picture, how_to_state_size, stated_picture
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.readers.array_files import load_idx
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.readers.files import short_names
from netconf_runtime.data.readers.pictures import pixel_type, read_pictures
from netconf_runtime.data.sources import Arrays, AtLastStep, DataSource, Reshaped
from netconf_runtime.data.storage import STREAM_ABOVE, Array, Deferred, DiskArray, Store, collect


def read_idx(path: Path, labels: Store | None, ports: Ports, options: DataOptions, known: Metadata) -> DataSet:
    location, pixels = Location(str(path)), load_idx(path, options)
    if pixels.ndim != 3 or (labels is not None and labels.shape != pixels.shape[:1]):
        message = f"{len(pixels):,} entries of shape {list(pixels.shape[1:])} are not one image for each label"
        remedy = f"pass the images with {option('data')} and their labels with {option('labels')}"
        raise error("N513", message, help=remedy, location=location)
    picture = stated_picture(ports.inputs[0], options, known)
    if (options.picture_size and picture.size != pixels.shape[1:]) or not ports.take_pictures(pixels.shape[1:]):
        message = f"the images are {pixels.shape[1]} x {pixels.shape[2]}, and those of an IDX file are not resized"
        raise error("N506", message, help="change the network's input size", location=location)
    picture = picture.replace(size=pixels.shape[1:], channel_order="grey", bits=8)
    return _data_set(pixels, labels, tuple(options.classes), picture, ports, location)


def read_images(files: Sequence[Path], ports: Ports, options: DataOptions, known: Metadata, labelled: bool) -> DataSet:
    location = Location(str(files[0].parent))
    classes = tuple(options.classes or known.class_names or ())
    numbers = None
    if labelled:
        folders = [path.absolute().parent.name for path in files]
        classes = classes or tuple(sorted(set(folders)))  # as DL4J's ImageRecordReader does: 10 before 2
        if len(classes) < 2:
            remedy = "put each class's images in a folder of its name, and pass the folder that holds those"
            raise error(
                "N505", "the images are all in one folder, so they have no classes", help=remedy, location=location
            )
        if unknown := set(folders) - set(classes):
            message = f"the folder {listed(sorted(unknown))} is none of the model's classes"
            raise error("N505", message, help=f"name the folders {listed(classes)}", location=location)
        if len(classes) != 2 or ports.outputs[0].size != 1:
            share_out([Category(name="folder", categories=classes)], ports.outputs[:1], "label", location)
        numbers = np.fromiter(map({name: code for code, name in enumerate(classes)}.__getitem__, folders), np.intp)
    picture, decoding, notes = choose_picture(files, ports, options, known, labelled)
    shape, dtype = (picture.channels or 1, *(picture.size or ())), pixel_type(files, picture)

    def decoded(paths: Sequence[Path]) -> Iterator[Array]:
        for path, planes in zip(paths, read_pictures(paths, decoding), strict=True):
            if planes.shape != shape:
                raise _unlike(path, planes.shape, files[0], shape)
            yield planes.astype(dtype, copy=False)[None]

    if options.deferred:
        pixels: Store = Deferred((len(files), *shape), dtype, lambda rows: decoded([files[row] for row in rows]))
    else:
        is_large = len(files) * math.prod(shape) * dtype.itemsize > STREAM_ABOVE
        pixels = collect(decoded(files), on_disk=is_large if options.stream is None else options.stream)
    data = _data_set(pixels, numbers, classes, picture, ports, location)
    return replace(data, names=short_names(files), files=files, notes=notes)


def _unlike(path: Path, shape: Sequence[int], first: Path, first_shape: Sequence[int]) -> NetconfError:
    own, other = (" x ".join(map(str, each)) for each in (shape, first_shape))
    message = f"this picture is {own} and {first} is {other}, and the model does not say what it takes"
    remedy = how_to_state_size() if shape[0] == first_shape[0] else f"name its channels with {option('channel_order')}"
    return error("N517", message, help=remedy, location=Location(str(path)))


def _data_set(
    pixels: Store, numbers: Store | None, classes: tuple[str, ...], picture: Picture, ports: Ports, location: Location
) -> DataSet:
    if len(ports.inputs) > 1 or len(ports.outputs) > 1:
        raise error(
            "N506", "images serve one input and one output", help="give a graph its data as .npz", location=location
        )
    (source,), (target,) = ports.inputs, ports.outputs
    features = _arranged(pixels, picture, source, ports, location)
    outputs: list[DataSource] = [] if numbers is None else [class_numbers(numbers, target, ports.dtype, location)]
    if target.is_sequence and isinstance(features, Arrays):
        outputs = [AtLastStep(labels, features, source, target) for labels in outputs]
    labels = (Category(name="class", categories=classes, as_index=target.width == 1),) if classes else ()
    metadata = Metadata(labels=labels, layout=DataLayout("images", per_sequence=target.is_sequence), picture=picture)
    return DataSet([features], outputs, Rows.all(len(pixels)), metadata, on_disk=isinstance(pixels, DiskArray))


def _arranged(pixels: Store, picture: Picture, port: Port, ports: Ports, location: Location) -> Arrays | Reshaped:
    """As images, as one row of all the pixels, or as a sequence of rows or of single pixels."""
    count, image = len(pixels), (1, *pixels.shape[1:])[-3:]
    total = math.prod(image)
    shape: tuple[int, ...]
    axes: tuple[int, ...] | None = None
    if port.is_sequence and total % (port.size or 1) == 0:
        shape, axes = (total // (port.size or 1), port.size or 1), None if port.channels_last else (0, 2, 1)
    elif not port.extent and port.size == total:
        if picture.channels_last:
            return Reshaped(Arrays(pixels.reshape((count, *image)), None, ports.dtype, (0, 2, 3, 1)), (total,))
        shape = (total,)
    elif port.size is None or (
        len(port.extent) == 2 and all(a in (None, b) for a, b in zip((port.size, *port.extent), image, strict=True))
    ):
        shape, axes = image, (0, 2, 3, 1) if port.channels_last else None
    else:
        message = f"the images are {' x '.join(map(str, image))}, but the network takes {port.describe()}"
        raise error(
            "N506",
            message,
            help=f"change the network's input size, or pass {option('picture_size')}",
            location=location,
        )
    return Arrays(pixels.reshape((count, *shape)), None, ports.dtype, axes)
