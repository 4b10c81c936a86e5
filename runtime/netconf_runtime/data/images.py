"""Images: a folder for each class, or MNIST's IDX files. Pixels are 0 to 255, as DL4J's readers give them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from netconf.diagnostics import Location, error, option
from netconf_runtime.archive.metadata import Column, DataLayout, Metadata
from netconf_runtime.data.arrays import class_numbers
from netconf_runtime.data.columns import share_out
from netconf_runtime.data.dataset import DataSet, Rows
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.data.readers.array_files import load_idx
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.readers.files import short_names
from netconf_runtime.data.sources import Arrays, AtLastStep, DataSource
from netconf_runtime.data.storage import STREAM_ABOVE, Array, Deferred, DiskArray, Store, collect
from netconf_runtime.extras import installation

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
MODES = {1: "L", 3: "RGB", 4: "RGBA"}


def read_idx(path: Path, labels: Store | None, ports: Ports, options: DataOptions) -> DataSet:
    location, pixels = Location(str(path)), load_idx(path, options)
    if pixels.ndim != 3 or (labels is not None and labels.shape != pixels.shape[:1]):
        message = f"{len(pixels):,} entries of shape {list(pixels.shape[1:])} are not one image for each label"
        remedy = f"pass the images with {option('data')} and their labels with {option('labels')}"
        raise error("N513", message, help=remedy, location=location)
    return _data_set(pixels, labels, tuple(options.classes), ports, location)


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
            share_out([Column("folder", classes)], ports.outputs[:1], "label", location)
        numbers = np.fromiter(map({name: code for code, name in enumerate(classes)}.__getitem__, folders), np.intp)
    decoded = _decode(files, ports.inputs[0])
    first = next(decoded)
    on_disk = first.nbytes * len(files) > STREAM_ABOVE if options.stream is None else options.stream
    if options.deferred:
        sized = replace(ports.inputs[0], size=first.shape[1], extent=first.shape[2:])
        shape = len(files), *first.shape[1:]
        pixels: Store = Deferred(shape, first.dtype, lambda rows: _decode([files[row] for row in rows], sized))
    else:
        pixels = collect(itertools.chain([first], decoded), on_disk=on_disk)
    return replace(_data_set(pixels, numbers, classes, ports, location), names=short_names(files), files=files)


def _decode(files: Sequence[Path], port: Port) -> Iterator[Array]:
    """[1, channels, height, width], in the network's size or else the first image's. As in DL4J: BGR, but RGBA."""
    try:
        from PIL import Image, ImageOps
    except ImportError:
        raise error("N513", "reading images needs Pillow", help=installation("images")) from None
    is_image = len(port.extent) == 2
    size: Any = (port.extent[1], port.extent[0]) if is_image and None not in port.extent else None
    channels = port.size if is_image else None
    for path in files:
        try:
            with Image.open(path) as opened:
                image = ImageOps.exif_transpose(opened)
                if image.mode.startswith("I"):  # 16 bits, which Pillow would clip
                    image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
                size = size or image.size
                channels = channels or (1 if image.mode in "1L" or port.size == math.prod(image.size) else 3)
                image = image.convert(MODES.get(channels, "RGB")).resize(size, Image.Resampling.BILINEAR)
        except (OSError, ValueError, Image.DecompressionBombError) as problem:
            remedy = "remove the file, or save it again"
            raise error(
                "N513", f"cannot read the image: {problem}", help=remedy, location=Location(str(path))
            ) from None
        planes = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
        yield (planes[::-1] if len(planes) == 3 else planes)[None].copy()


def _data_set(
    pixels: Store, numbers: Store | None, classes: tuple[str, ...], ports: Ports, location: Location
) -> DataSet:
    if len(ports.inputs) > 1 or len(ports.outputs) > 1:
        raise error(
            "N506", "images serve one input and one output", help="give a graph its data as .npz", location=location
        )
    (source,), (target,) = ports.inputs, ports.outputs
    features = _arranged(pixels, source, ports, location)
    outputs: list[DataSource] = [] if numbers is None else [class_numbers(numbers, target, ports.dtype, location)]
    if target.is_sequence:
        outputs = [AtLastStep(labels, features, source, target) for labels in outputs]
    labels = (Column("class", classes, target.width == 1),) if classes else ()
    metadata = Metadata(labels=labels, layout=DataLayout("images", per_sequence=target.is_sequence))
    return DataSet([features], outputs, Rows.all(len(pixels)), metadata, on_disk=isinstance(pixels, DiskArray))


def _arranged(pixels: Store, port: Port, ports: Ports, location: Location) -> Arrays:
    """As images, as one row of all the pixels, or as a sequence of rows or of single pixels."""
    count, image = len(pixels), (1, *pixels.shape[1:])[-3:]
    total = math.prod(image)
    shape: tuple[int, ...]
    axes: tuple[int, ...] | None = None
    if port.is_sequence and total % (port.size or 1) == 0:
        shape, axes = (total // (port.size or 1), port.size or 1), None if port.channels_last else (0, 2, 1)
    elif not port.extent and port.size == total:
        shape = (total,)
    elif port.size is None or (
        len(port.extent) == 2 and all(a in (None, b) for a, b in zip((port.size, *port.extent), image, strict=True))
    ):
        shape, axes = image, (0, 2, 3, 1) if port.channels_last else None
    else:
        message = f"the images are {' x '.join(map(str, image))}, but the network takes {port.describe()}"
        raise error("N506", message, help="change the network's input size", location=location)
    return Arrays(pixels.reshape((count, *shape)), None, ports.dtype, axes)
