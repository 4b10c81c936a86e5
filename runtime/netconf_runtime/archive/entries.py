"""The entries of a model zip within limits."""

import functools
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any, BinaryIO, NamedTuple

from numpy.typing import NDArray

from netconf.diagnostics import Location, error
from netconf.files import StrPath, atomic_write
from netconf.formats.source import TRAINED, syntax_of, trained_folder, trained_folder_name
from netconf_runtime.archive.nd4j import DataInput, FormatError, LaterVersion, PackedVector

CONFIGURATION = "configuration.json"
COEFFICIENTS = "coefficients.bin"
UPDATER_STATE = "updaterState.bin"
OWN_UPDATER_STATE = "netconf-updaterState.bin"
NORMALIZER = "normalizer.bin"
NO_PARAMS = "noParams.marker"
JAVA_UPDATER = "updater.bin"
METADATA = "netconf.json"
AVERAGE = "average.bin"  # of a checkpoint: the mean of the weights so far, as little-endian float64
VECTORS = (COEFFICIENTS, UPDATER_STATE, OWN_UPDATER_STATE, AVERAGE)
# What a save does not copy. DL4J would prefer a Java updater, by then out of date, to the state beside it.
REWRITTEN = (CONFIGURATION, COEFFICIENTS, UPDATER_STATE, OWN_UPDATER_STATE, NO_PARAMS, JAVA_UPDATER, METADATA)

LARGEST_VECTOR = 2**31  # bytes; DL4J reads no larger entry
LARGEST_REST = 2**29  # bytes, for all other entries together
MOST_ENTRIES = 10_000

Entry = bytes | PackedVector


class Contents(NamedTuple):
    """A zip's two vectors in their stored shapes, and its other entries by name."""

    params: NDArray[Any] | None
    updater_state: NDArray[Any] | None
    others: dict[str, bytes]


@contextmanager
def open_zip(path: StrPath) -> Iterator[zipfile.ZipFile]:
    location = Location(os.fspath(path))
    try:
        with zipfile.ZipFile(path) as file:
            missing = [name for name in (CONFIGURATION, COEFFICIENTS) if name not in file.NameToInfo]
            if missing:
                remedy = "give a zip that `netconf fit` or DL4J's ModelSerializer wrote"
                raise error("N601", f"the zip has no {missing[0]}, so it is no model", help=remedy, location=location)
            _check_sizes(file, location)
            yield file
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, UnicodeError) as problem:
        if syntax_of(path):
            remedy = "train it with `netconf fit`, and name the model zip"
            raise error(
                "N601", "this is a configuration, which has no weights", help=remedy, location=location
            ) from None
        raise error(
            "N601",
            f"the file is not a whole model zip: {problem}",
            help="copy it again if it was cut short",
            location=location,
        ) from None
    except OSError as problem:
        message = f"cannot read the model: {problem.strerror or problem}"
        raise error("N601", message, help="check the file's name", location=location) from None


def read_contents(path: StrPath, file: zipfile.ZipFile, updater_state: bool = True) -> Contents:
    """Where the zip also holds the network as it was trained, that replaces DL4J's copy."""
    folder, names = trained_folder(file), [name for name in file.namelist() if not name.endswith("/")]
    sources = {name: name for name in names if not name.startswith(TRAINED)}
    sources |= {name.removeprefix(folder): name for name in names if folder and name.startswith(folder)}
    own_state = sources.pop(OWN_UPDATER_STATE, None)
    params, state = sources.pop(COEFFICIENTS), sources.pop(UPDATER_STATE, own_state)
    vectors = _read_vector(path, file, params), _read_vector(path, file, state) if state and updater_state else None
    return Contents(*vectors, {name: read_entry(file, source) for name, source in sources.items()})


def _read_vector(path: StrPath, file: zipfile.ZipFile, name: str) -> NDArray[Any] | None:
    size = file.getinfo(name).file_size
    with parsing(path, name.rpartition("/")[2]), _opened(file, name) as entry:
        try:
            return DataInput(entry, size).array() if size else None
        finally:
            while entry.read(2**20):  # the checksum is compared at the entry's end
                pass


def with_trained(for_dl4j: Mapping[str, Entry], trained: Mapping[str, Entry]) -> dict[str, Entry]:
    folder = trained_folder_name(*(_checksum(for_dl4j[name]) for name in (CONFIGURATION, COEFFICIENTS)))
    return {**for_dl4j, **{folder + name: data for name, data in trained.items()}}


def _checksum(entry: Entry) -> int:
    return functools.reduce(lambda so_far, piece: zlib.crc32(piece, so_far), _pieces(entry), 0)


def _pieces(entry: Entry) -> Iterable[bytes]:
    return [entry] if isinstance(entry, bytes) else entry


def _check_sizes(file: zipfile.ZipFile, location: Location) -> None:
    names = [folder + name for folder in ("", trained_folder(file)) for name in VECTORS]
    vectors = [entry.file_size for entry in file.filelist if entry.filename in names]
    rest = sum(entry.file_size for entry in file.filelist) - sum(vectors)
    if max(vectors) > LARGEST_VECTOR or rest > LARGEST_REST or len(file.filelist) > MOST_ENTRIES:
        raise error(
            "N606",
            f"the zip is too large: {len(file.filelist):,} entries that unpack to {rest + sum(vectors):,} bytes",
            notes=[f"the limits are 2 GiB for each vector, and 512 MiB in {MOST_ENTRIES:,} entries for the rest"],
            help="remove the entries that are no part of the model",
            location=location,
        )


def _opened(file: zipfile.ZipFile, name: str) -> IO[bytes]:
    if file.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile(f"{name} is packed by a method that neither Java reads nor zipfile can bound")
    return file.open(name)


def read_entry(file: zipfile.ZipFile, name: str) -> bytes:
    with _opened(file, name) as entry:
        return entry.read(file.getinfo(name).file_size + 1)  # with a size, nothing past it is inflated


@contextmanager
def parsing(path: StrPath, name: str) -> Iterator[None]:
    try:
        yield
    except FormatError as problem:
        remedy = "upgrade netconf" if isinstance(problem, LaterVersion) else "save or copy the model again"
        raise error("N602", f"cannot use {name}: {problem}", help=remedy, location=Location(os.fspath(path))) from None


def write_entries(path: StrPath, entries: Mapping[str, Entry]) -> None:
    with atomic_write(path) as target:
        pack_entries(target, entries)


def pack_entries(target: BinaryIO, entries: Mapping[str, Entry]) -> None:
    """Entries carry no date, so that equal models are equal files."""
    with zipfile.ZipFile(target, "w") as file:
        for name, data in entries.items():
            # Weights hardly shrink, and deflating them is the slowest part of a checkpoint.
            stored = name.rpartition("/")[2] in VECTORS and target.seekable()
            info = zipfile.ZipInfo(name)
            info.compress_type, info.file_size = zipfile.ZIP_STORED if stored else zipfile.ZIP_DEFLATED, len(data)
            with file.open(info, "w") as entry:
                entry.writelines(_pieces(data))
