"""The three kinds of file, told apart by what they hold and not by their names."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from netconf.diagnostics import Location, NetconfError, error, option
from netconf.formats import json_text
from netconf.formats.file_kinds import DL4J_MODEL, KERAS, naming_the_kind
from netconf.formats.source import MAX_BYTES, from_text
from netconf_runtime.archive.entries import CONFIGURATION, LARGEST_VECTOR, read_entry
from netconf_runtime.draft.conversion import MALFORMED
from netconf_runtime.extras import installation
from netconf_runtime.keras.model import CONFIG_ENTRY, METADATA_ENTRY, WEIGHTS_ENTRY, KerasModel
from netconf_runtime.keras.reading import keras1
from netconf_runtime.keras.reading.architecture import parse

if TYPE_CHECKING:
    from netconf_runtime.keras.reading.hdf5 import Weights

Contents = tuple[KerasModel, "Weights | None"]

# Beside the weights, a file may hold three more values for each in its optimizer.
LARGEST_WEIGHTS_ENTRY = 4 * LARGEST_VECTOR
_DAMAGED = OSError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, LookupError, UnicodeError
_SAVE = 'in Keras, call `model.save("model.keras")` and import that file'


@contextmanager
def open_model(path: Path, weights: Path | None = None) -> Iterator[Contents]:
    """The model in `path`, with the weights of that file or of another."""
    with ExitStack() as stack:
        with _reading(path):
            model, root = _opened(path, stack)
            if model is None:
                remedy = f"name the JSON of `model.to_json()` first, and give this file as {option('weights')}"
                raise error("N802", "the file holds no architecture, as is so after `save_weights`", help=remedy)
        with _reading(weights or path):
            if weights and (root := _opened(weights, stack)[1]) is None:
                raise error("N802", "the file holds no weights", help="give the file of `model.save_weights`")
            if root is None:
                yield model, None
                return
            if model.version < (3,):
                model = replace(model, backend=_hdf5().backend_of(root) or model.backend)
            yield model, _hdf5().weights_in(root, model)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    here = Location(str(path))
    if path.is_dir():
        raise error("N801", "this is a folder, such as a TensorFlow SavedModel", help=_SAVE, location=here)
    try:
        yield
    except NetconfError:
        raise
    except (*_DAMAGED, *MALFORMED) as problem:
        reason = getattr(problem, "strerror", None) or problem
        remedy = "check the file's name, and copy it again if it was cut short"
        raise error("N801", f"cannot read the file: {reason}", help=remedy, location=here) from None


def _opened(path: Path, stack: ExitStack) -> tuple[KerasModel | None, Any]:
    """The architecture and the root of the HDF5 data, as far as the file has them."""
    with naming_the_kind([path], wanted=[*KERAS, DL4J_MODEL]):
        file = stack.enter_context(path.open("rb"))
        head = file.peek(8)
        if head.startswith(b"PK"):
            model, data = _archive(file, path.name)
            return model, stack.enter_context(_hdf5().h5py.File(io.BytesIO(data)))
        if head.startswith(b"\x89HDF"):
            root = stack.enter_context(_hdf5().h5py.File(file, "r"))
            return _h5_model(root, path.name) if "model_config" in root.attrs else None, root
        return _model(_json(file.read(MAX_BYTES + 1), str(path)), None, None), None


def _archive(file: BinaryIO, name: str) -> tuple[KerasModel, bytes]:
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
        return _model(data, metadata.get("keras_version"), data.get("compile_config")), read_entry(
            archive, WEIGHTS_ENTRY
        )


def _h5_model(root: Any, name: str) -> KerasModel:
    text = _hdf5().text
    data, training = (
        _json(text(root.attrs.get(key, "{}")), f"{name}/{key}.json") for key in ("model_config", "training_config")
    )
    return _model(data, text(root.attrs.get("keras_version", "2")), training)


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


def _model(data: Any, version: Any, training: Any) -> KerasModel:
    if "class_name" not in data:
        raise error("N802", "the JSON describes no Keras model", help="write it with `model.to_json()`")
    # Of the files that Keras writes, only those of Keras 1.0 and the JSON of Keras 3 have no version.
    numbers = tuple(map(int, re.findall(r"\d{1,4}", str(version or data.get("keras_version", 3)))[:2]))
    if numbers >= (2,) and keras1.is_unversioned(data):
        numbers = 1, 0
    try:
        training = dict(training or data.get("compile_config") or {})
        return parse(keras1.upgraded(data) if numbers < (2,) else data, numbers, training, data.get("backend"))
    except NetconfError:
        raise
    except MALFORMED as problem:
        raise error("N802", "the architecture is not as Keras writes it", notes=[repr(problem)], help=_SAVE) from None
