"""ND4J's binary files as data: those of `DataSet.save`, `MultiDataSet.save` and `Nd4j.saveBinary`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from netconf.diagnostics import Location, error
from netconf.formats.file_kinds import ND4J_ARRAY, ND4J_DATA_SET, kind_of
from netconf_runtime.archive.nd4j import DataInput, FormatError
from netconf_runtime.backend import Array
from netconf_runtime.data.readers.array_files import ROLES
from netconf_runtime.data.readers.files import read_bytes
from netconf_runtime.data.storage import Store

ND4J_DATA = (ND4J_ARRAY, ND4J_DATA_SET)
# The bit by which a DataSet's first byte announces each array, and the one for labels that are the features.
_BITS = dict(zip(ROLES, (1, 2, 8, 16), strict=True))
_LABELS_ARE_FEATURES = 4


def is_nd4j(path: Path) -> bool:
    """By its content, since these files have no suffix of their own."""
    return kind_of(path) in ND4J_DATA


def load_nd4j(paths: Sequence[Path]) -> dict[str, Store]:
    """The arrays under the names that an .npz gives them. Several files are the batches of one data set."""
    batches = [_load(path) for path in paths]
    lengths = {array.shape[-1] for batch in batches for array in batch.values() if array.ndim == 3}
    if len(batches) > 1 and (len(lengths) > 1 or any("mask" in name for batch in batches for name in batch)):
        batches = list(map(_with_masks, batches))
    outlines = [{name: _fixed_axes(name, array) for name, array in batch.items()} for batch in batches]
    for path, outline in zip(paths, outlines, strict=True):
        if outline != outlines[0]:
            message = f"its arrays are not like those of {paths[0].name}"
            raise error("N613", message, help="name only the batches of one data set", location=Location(str(path)))
    return {name: _joined([batch[name] for batch in batches]) for name in batches[0]}


def _load(path: Path) -> dict[str, Array]:
    """What follows the arrays is serialized by Java, and is never read."""
    data = read_bytes(path)
    reader = DataInput(data)
    try:
        if kind_of(path) is ND4J_ARRAY:
            found = {"features": reader.array("biuf")}
        elif data[:1] != b"\0":
            (flags,) = reader.values("B")
            found = {role: reader.array("biuf") for role, bit in _BITS.items() if flags & bit}
            if flags & _LABELS_ARE_FEATURES and "features" in found:
                found["labels"] = found["features"]
        else:
            counts = zip(ROLES, reader.values("iiii"), strict=True)
            found = {f"{role}_{index}": reader.array("biuf") for role, count in counts for index in range(count)}
            # A single -1 stands for a missing mask.
            found = {name: x for name, x in found.items() if not ("mask" in name and x.size == 1 and x.item() == -1)}
        if not found or not all(array.ndim and array.size for array in found.values()):
            raise FormatError("it holds no examples")
    except FormatError as problem:
        remedy = "save it again with `DataSet.save`, `MultiDataSet.save` or `Nd4j.saveBinary`"
        raise error("N613", f"cannot read the arrays: {problem}", help=remedy, location=Location(str(path))) from None
    return found


def _with_masks(batch: dict[str, Array]) -> dict[str, Array]:
    """DL4J gives a batch masks only if its own sequences differ in length."""
    sequences = {name: array for name, array in batch.items() if array.ndim == 3 and "mask" not in name}
    return {name.replace("s", "_mask", 1): np.ones_like(array[:, 0]) for name, array in sequences.items()} | batch


def _fixed_axes(name: str, array: Array) -> tuple[int, ...]:
    """All but those of the examples and of time."""
    return tuple(array.shape[1 : -1 if array.ndim == 3 or "mask" in name else None])


def _joined(arrays: Sequence[Array]) -> Array:
    """Shorter sequences are padded at their end."""
    if len(arrays) == 1 or arrays[0].ndim == 1:
        return np.concatenate(arrays) if arrays[1:] else arrays[0]
    longest = max(array.shape[-1] for array in arrays)
    return np.concatenate([np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, longest - x.shape[-1])]) for x in arrays])
