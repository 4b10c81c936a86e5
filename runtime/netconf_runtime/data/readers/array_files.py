"""Files of arrays: .npz, .npy and MNIST's IDX, into memory or onto disk."""

import gzip
import io
import math
import os
import re
import shutil
import struct
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
from numpy.lib import format as npy

from netconf.diagnostics import Location, NetconfError, error
from netconf_runtime.data.options import DataOptions
from netconf_runtime.data.readers.cells import listed
from netconf_runtime.data.readers.files import is_packed, reading
from netconf_runtime.data.storage import STREAM_ABOVE, DiskArray, Store, collect, spans

ROLES = ("features", "labels", "feature_mask", "label_mask")


def load_npz(path: Path, options: DataOptions) -> dict[str, Store]:
    with _reading_arrays(path), zipfile.ZipFile(path) as file:
        entries = [entry for entry in file.infolist() if entry.filename.startswith(ROLES)]
        if not entries:
            raise ValueError(f"it holds {listed(Path(name).stem for name in file.namelist())}, and no `features`")
        on_disk = sum(entry.file_size for entry in entries) > STREAM_ABOVE if options.stream is None else options.stream

        def read(entry: zipfile.ZipInfo) -> Store:
            in_place = options.deferred and entry.compress_type == zipfile.ZIP_STORED
            return _read(_at_entry(path, entry) if in_place else file.open(entry), entry.file_size, on_disk, in_place)

        return {entry.filename.removesuffix(".npy"): read(entry) for entry in entries}


def _at_entry(path: Path, entry: zipfile.ZipInfo) -> IO[bytes]:
    """The zip file itself, where the entry's contents begin: after its header, its name and its extra field."""
    file = path.open("rb")
    file.seek(entry.header_offset)
    file.seek(sum(struct.unpack("<26xHH", file.read(30))), os.SEEK_CUR)
    return file


def load_npy(path: Path, options: DataOptions) -> Store:
    with _reading_arrays(path):
        return _read(path.open("rb"), path.stat().st_size, bool(options.stream), options.deferred)


@contextmanager
def _reading_arrays(path: Path) -> Iterator[None]:
    try:
        with reading(path):
            yield
    except (ValueError, zipfile.BadZipFile) as problem:
        if isinstance(problem, NetconfError):
            raise
        remedy = "save numbers with numpy.savez(path, features=x, labels=y), or one array with numpy.save"
        raise error("N508", f"cannot read the arrays: {problem}", help=remedy, location=Location(str(path))) from None


def _read(file: IO[bytes], size: int, on_disk: bool, in_place: bool) -> Store:
    """The header is checked against the size of the file first. Objects are never unpickled."""
    with file:
        start = file.tell()
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        if dtype.kind not in "biuf" or not shape or not math.prod(shape):
            raise ValueError(f"an array has the shape {list(shape)} and the type {dtype}, where numbers are needed")
        if math.prod(shape) * dtype.itemsize > start + size - file.tell():
            raise ValueError("the file is cut short")
        if in_place and not is_fortran:
            return _left_in_place(file, shape, dtype)
        if is_fortran or not on_disk:
            file.seek(start)
            return npy.read_array(file, allow_pickle=False)
        if size > shutil.disk_usage(tempfile.gettempdir()).free:
            raise ValueError(f"they take {size:,} bytes, more than is free in {tempfile.gettempdir()}")
        return _read_rows(file, shape, dtype, on_disk=True)


def _left_in_place(file: IO[bytes], shape: tuple[int, ...], dtype: Any) -> DiskArray:
    return DiskArray(io.FileIO(os.dup(file.fileno())), shape, dtype, offset=file.tell())


def _read_rows(file: IO[bytes], shape: tuple[int, ...], dtype: Any, *, on_disk: bool) -> Store:
    """The C-ordered array that comes next in a file."""
    outline = np.broadcast_to(np.zeros((), dtype), shape)
    pieces = (
        np.frombuffer(file.read(outline[span].nbytes), dtype).reshape(outline[span].shape) for span in spans(outline)
    )
    return collect(pieces, on_disk=on_disk)


def is_idx(path: Path) -> bool:
    return re.search(r"(ubyte|\.idx\d?)(\.gz)?$", path.name.lower()) is not None


def load_idx(path: Path, options: DataOptions) -> Store:
    with reading(path), (gzip.open if is_packed(path) else open)(path, "rb") as file:
        try:
            kind, rank = struct.unpack(">xxBB", file.read(4))
            shape = struct.unpack(f">{rank}I", file.read(4 * rank))
            if kind != 8 or rank not in (1, 3) or not 0 < math.prod(shape[1:]) < 2**26 or not shape[0]:
                raise ValueError
            if options.deferred and not is_packed(path):
                return _left_in_place(cast(IO[bytes], file), shape, np.uint8)
            on_disk = math.prod(shape) > STREAM_ABOVE if options.stream is None else options.stream
            rows = _read_rows(cast(IO[bytes], file), shape, np.uint8, on_disk=on_disk)
            file.read(1)  # gzip compares its checksum at the end of the file
            return rows
        except (ValueError, struct.error):
            message = "the file is not a whole IDX file of images or labels in bytes"
            raise error("N513", message, help="download it again", location=Location(str(path))) from None
