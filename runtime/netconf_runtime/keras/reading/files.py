"""The three kinds of file, told apart by what they hold and not by their names."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from netconf.diagnostics import NetconfError, error
from netconf.formats import json_text
from netconf.formats.file_kinds import DL4J_MODEL, KERAS, naming_the_kind
from netconf.formats.source import MAX_BYTES, from_text
from netconf_runtime.archive.entries import CONFIGURATION, LARGEST_VECTOR, read_entry
from netconf_runtime.extras import installation
from netconf_runtime.keras.model import CONFIG_ENTRY, METADATA_ENTRY, WEIGHTS_ENTRY, KerasModel
from netconf_runtime.keras.reading.architecture import parse

if TYPE_CHECKING:
    from netconf_runtime.keras.reading.hdf5 import Weights

Contents = tuple[KerasModel, "Weights | None"]

# Beside the weights, a file may hold three more values for each in its optimizer.
LARGEST_WEIGHTS_ENTRY = 4 * LARGEST_VECTOR
# What JSON of the wrong structure raises, wherever it is looked into.
MALFORMED = LookupError, TypeError, ValueError, AttributeError, ArithmeticError
_DAMAGED = OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, UnicodeError
_SAVE = 'in Keras, call `model.save("model.keras")` and import that file'


@contextmanager
def open_model(path: Path) -> Iterator[Contents]:
    if path.is_dir():
        raise error("N801", "this is a folder, such as a TensorFlow SavedModel", help=_SAVE)
    try:
        with naming_the_kind([path], wanted=[*KERAS, DL4J_MODEL]), path.open("rb") as file:
            head = file.peek(8)
            if head.startswith(b"PK"):
                yield from _archive(file, path.name)
            elif head.startswith(b"\x89HDF"):
                yield from _h5(file, path.name)
            else:
                data = _json(file.read(MAX_BYTES + 1), str(path))
                yield _model(data, None, None), None
    except _DAMAGED as problem:
        reason = getattr(problem, "strerror", None) or problem
        remedy = "check the file's name, and copy it again if it was cut short"
        raise error("N801", f"cannot read the file: {reason}", help=remedy) from None


def _archive(file: BinaryIO, name: str) -> Iterator[Contents]:
    with zipfile.ZipFile(file) as archive:
        if CONFIGURATION in archive.NameToInfo:
            raise error("N802", "this is a DL4J model already", help="every other command takes it as it is")
        # Keras does not pack its weights, and if someone else does they hardly shrink.
        unpacked = min(LARGEST_WEIGHTS_ENTRY, 2**26 + 20 * sum(entry.compress_size for entry in archive.filelist))
        limits = {CONFIG_ENTRY: MAX_BYTES, METADATA_ENTRY: MAX_BYTES, WEIGHTS_ENTRY: unpacked}
        for entry, limit in limits.items():
            if entry not in archive.NameToInfo:
                raise error("N802", f"the zip has no {entry}, so it is no .keras file", help=_SAVE)
            if archive.getinfo(entry).file_size > limit:
                raise error("N803", f"{entry} unpacks to more than {limit:,} bytes", help="import a smaller model")
        data, metadata = (_json(read_entry(archive, entry), f"{name}/{entry}") for entry in list(limits)[:2])
        model = _model(data, metadata.get("keras_version"), data.get("compile_config"))
        hdf5 = _hdf5()
        with hdf5.h5py.File(io.BytesIO(read_entry(archive, WEIGHTS_ENTRY))) as root:
            yield model, hdf5.GroupedWeights(root)


def _h5(file: BinaryIO, name: str) -> Iterator[Contents]:
    hdf5 = _hdf5()
    with hdf5.h5py.File(file, "r") as root:
        if "model_config" not in root.attrs:
            raise error("N802", "the file holds no architecture, as is so after `save_weights`", help=_SAVE)
        data, training = (
            _json(hdf5.text(root.attrs.get(key, "{}")), f"{name}/{key}.json")
            for key in ("model_config", "training_config")
        )
        weights = hdf5.member(root, "model_weights")
        version, backend = (hdf5.text(root.attrs.get(*pair)) for pair in (("keras_version", "2"), ("backend", "")))
        yield _model(data, version, training, backend), hdf5.NamedWeights(weights)


def _hdf5() -> Any:
    try:
        from netconf_runtime.keras.reading import hdf5
    except ModuleNotFoundError:
        raise error("N807", "reading Keras's weights needs the package `h5py`", help=installation("keras")) from None
    return hdf5


def _json(text: str | bytes, name: str) -> Any:
    try:
        data = json_text.parse(from_text(text, name)).data
    except NetconfError as problem:
        if isinstance(text, str) or text.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            raise problem from None
        data = None
    if not isinstance(data, dict):
        raise error("N802", "the file is not a .keras file, an .h5 file or Keras's JSON", help=_SAVE)
    return data


def _model(data: Any, version: Any, training: Any, backend: str = "") -> KerasModel:
    if "class_name" not in data:
        raise error("N802", "the JSON describes no Keras model", help="write it with `model.to_json()`")
    # Of the files that Keras writes, only those of Keras 1.0 and the JSON of Keras 3 have no version.
    numbers = tuple(map(int, re.findall(r"\d{1,4}", str(version or data.get("keras_version", 3)))[:2]))
    if numbers < (2,) or _has_settings_of_keras_1(data):
        raise error("N802", "the file is from Keras 1", help="load it in Keras 2, and save it again")
    try:
        return parse(data, numbers, dict(training or data.get("compile_config") or {}), backend or data.get("backend"))
    except NetconfError:
        raise
    except MALFORMED as problem:
        raise error("N802", "the architecture is not as Keras writes it", notes=[repr(problem)], help=_SAVE) from None


def _has_settings_of_keras_1(data: Any) -> bool:
    with suppress(*MALFORMED):
        layers = data["config"] if isinstance(data["config"], list) else data["config"]["layers"]
        return any({"nb_filter", "W_regularizer"} & layer["config"].keys() for layer in layers)
    return False
