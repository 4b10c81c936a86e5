"""Saving models without losing work: neither the file that is there, nor the training that has nowhere to go."""

import itertools
import os
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from netconf.diagnostics import NetconfError
from netconf.files import StrPath, WriteError, has_content, in_the_way, require_writable
from netconf.formats import NATIVE, is_model
from netconf_runtime.archive import Archive, read_archive
from netconf_runtime.archive.entries import METADATA
from netconf_runtime.layers.parameters import are_initial
from netconf_runtime.network import Network


def refuse_replacing_model(path: Path, by: Network | Archive | None = None) -> None:
    """Fails if the file is not a model that netconf wrote, or if it is trained and the model `by` is not."""
    if not has_content(path):
        return
    if not _is_own_model(path):
        raise in_the_way(path)
    if by is not None and is_untrained(by) and _holds_trained_weights(path):
        raise in_the_way(path, "a trained model with initial weights")


def is_untrained(model: Network | Archive) -> bool:
    """Whether the weights are those of the seed. Imported and pretrained models count no iterations either."""
    return not model.config.iteration_count and are_initial(model.config, model.params)


def _is_own_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as file:
            return METADATA in file.namelist()
    except (OSError, zipfile.BadZipFile, ValueError, NotImplementedError):
        return False


def _holds_trained_weights(path: Path) -> bool:
    try:
        return not is_untrained(read_archive(path, updater_state=False))
    except NetconfError:  # a later release or a plugin may read it
        return True


def require_room(net: Network, path: Path, *, force: bool = False) -> None:
    """Fails, before training, if `net` could not be saved there, or would replace what netconf did not write."""
    require_writable(path, net.params.nbytes + net.updater_state.nbytes)
    is_damaged_model = path.suffix.lower() == ".zip" and not is_model(path)
    if not (force or is_damaged_model):
        refuse_replacing_model(path)


def save_or_rescue(net: Network, path: StrPath, release: str | None = None) -> None:
    """If the model cannot be written there, it is written elsewhere, and the error says where."""
    try:
        net.save(path, release)
    except NetconfError as problem:
        # If the conversion failed, the model is saved as it is.
        form, failure = release if isinstance(problem, WriteError) else NATIVE, WriteError(*problem.diagnostics)
        name = Path(path).with_suffix(".zip").name
        folder = rescue(failure, lambda folder: net.save(folder / name, form))
        raise with_note(failure, f"nothing is lost: the model was saved as {folder / name}") from None


def save_stopped(net: Network, output: Path) -> Path:
    """Saves unfinished work under the first free name of `OUTPUT.stopped.zip`, `OUTPUT.stopped2.zip`..."""
    names = (output.with_suffix(f".stopped{number if number > 1 else ''}.zip") for number in itertools.count(1))
    save_or_rescue(net, path := next(name for name in names if not name.exists()))
    return path


def rescue(failure: WriteError, write: Callable[[Path], None]) -> Path:
    """A new folder that `write` has filled: in the current folder, the home or the temporary one, whichever works."""
    for place in (os.curdir, os.path.expanduser("~"), None):  # noqa: PTH111 (`Path.home` may raise)
        with suppress(OSError, WriteError):
            folder = Path(tempfile.mkdtemp(prefix="netconf-rescued-", dir=place))
            try:
                write(folder)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            return folder
    raise with_note(failure, "the current, home and temporary folders could not take it either") from None


def with_note(failure: WriteError, note: str) -> WriteError:
    return WriteError(*(replace(each, notes=(*each.notes, note)) for each in failure.diagnostics))
