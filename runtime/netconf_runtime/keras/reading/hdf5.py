"""Weights in HDF5, a format that can point into other files and name plug-ins to load. Neither is allowed."""

import itertools
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import h5py
import numpy as np

from netconf.diagnostics import NetconfError, error
from netconf_runtime.backend import Array
from netconf_runtime.keras.model import Call, KerasModel
from netconf_runtime.keras.reading.old_weights import modernized

Shapes = Mapping[str, tuple[int, ...]]

_BUILT_IN_FILTERS = h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32
_BEST_COMPRESSION = 1032  # deflate's


def member(group: Any, path: str) -> Any:
    """What is at `path` by way of ordinary links alone, or None."""
    for name in filter(None, path.split("/")):
        link = group.get(name, getlink=True) if isinstance(group, h5py.Group) else None
        if link is None:
            return None
        if not isinstance(link, h5py.HardLink):
            raise _reaches_outside(f"`{path}` is a link to another place")
        group = group[name]
    return group


def text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


class Weights(ABC):
    def __init__(self, root: Any, model: KerasModel) -> None:
        self._root, self._model = root, model

    def read(self, call: Call, shapes: Shapes) -> list[Array]:
        """The layer's arrays, which must have these shapes. None is read if they are far larger."""
        datasets, wanted = self._datasets(call, list(shapes)), list(shapes.values())
        found, arrays = [_checked_shape(dataset) for dataset in datasets], []
        if None not in found and sum(each.size for each in datasets) <= 2 * sum(map(math.prod, wanted)):
            arrays = modernized(call, [np.asarray(dataset[()]) for dataset in datasets], self._model.version < (2,))
        if [array.shape for array in arrays] != wanted:
            raise _misfit(f"{call.label} needs weights of the shapes {_listed(wanted)}, not {_listed(found)}")
        return arrays

    @abstractmethod
    def _datasets(self, call: Call, names: Sequence[str]) -> list[Any]: ...


class GroupedWeights(Weights):
    """A .keras file numbers the arrays in the group of each layer."""

    def _datasets(self, call: Call, names: Sequence[str]) -> list[Any]:
        home = "/".join(place.group for place in call.places)
        # Keras 2.12 and 2.13 have another word for the layers, and count each twice.
        early = re.sub(r"(?<=_)\d+(?=/|$)", lambda number: str(2 * int(number[0])), home)
        homes = home, early.replace("layers/", "_layer_checkpoint_dependencies/")
        datasets: list[Any] = []
        for group in dict.fromkeys(name.rpartition("/")[0] for name in names):
            # Keras 2 may begin a group with an underscore, and on Windows it joins groups by a backslash.
            spellings = itertools.product(homes, (group, f"_{group}"), "/\\")
            paths = (f"{start}/{own}".rstrip("/").replace("/", joint) for start, own, joint in spellings)
            variables = next(
                (found for path in paths if (found := member(self._root, f"{path}/vars")) is not None), None
            )
            numbered = (member(variables, str(number)) for number in range(len(names) + 1))
            datasets += itertools.takewhile(lambda dataset: dataset is not None, numbered)
        return datasets


class OrderedWeights(Weights):
    """An .h5 file lists the arrays of each outermost layer. As in Keras, order counts and names do not."""

    def __init__(self, root: Any, model: KerasModel) -> None:
        super().__init__(root, model)
        stored = [name for name in _names(root, "layer_names") if _paths(member(root, name))]
        self._groups = dict(zip(model.owners, stored, strict=True)) if len(stored) == len(model.owners) else {}

    def _datasets(self, call: Call, names: Sequence[str]) -> list[Any]:
        outermost, *inner = (place.name for place in call.places)
        group = member(self._root, self._groups.get(outermost, outermost))
        if group is None and inner:  # Keras 1 unfolds a Sequential inside another
            group, inner = member(self._root, inner[-1]), []
        paths = _paths(group)
        if inner:
            owners = self._model.owners.get(outermost, ())
            if len(owners) != len(paths):
                raise _misfit(f"the model `{outermost}` needs {len(owners)} arrays of weights, not {len(paths)}")
            paths = [path for path, owner in zip(paths, owners, strict=True) if list(owner) == inner]
        if (half := call.places[-1].half) is not None:
            paths = paths[len(paths) // 2 :] if half else paths[: len(paths) // 2]
        return [member(group, path) for path in paths]


def weights_in(root: Any, model: KerasModel) -> Weights:
    """Those of a whole model's file, or of one from `save_weights`."""
    whole = member(root, "model_weights")
    if whole is None and not _names(root, "layer_names"):
        return GroupedWeights(root, model)
    return OrderedWeights(root if whole is None else whole, model)


def backend_of(root: Any) -> str:
    """Keras 1 does not state it, but only TensorFlow ends the names of its arrays in `:0`."""
    if "backend" in root.attrs:
        return text(root.attrs["backend"])
    whole = member(root, "model_weights")
    root = root if whole is None else whole
    paths = [path for name in _names(root, "layer_names") for path in _paths(member(root, name))]
    return "theano" if paths and not any(":" in path for path in paths) else ""


def _names(group: Any, key: str) -> list[str]:
    """A long list is stored in numbered pieces."""
    numbered = itertools.takewhile(group.attrs.__contains__, (f"{key}{number}" for number in itertools.count()))
    return [text(name) for piece in (key, *numbered) for name in group.attrs.get(piece, ())]


def _paths(group: Any) -> list[str]:
    """Without the states of random generators."""
    return [] if group is None else [path for path in _names(group, "weight_names") if "StateVar" not in path]


def _misfit(problem: str) -> NetconfError:
    remedy = "give the weights of this very model, saved without quantization or LoRA"
    return error("N806", problem, help=remedy)


def _checked_shape(dataset: Any) -> tuple[int, ...] | None:
    if not isinstance(dataset, h5py.Dataset):
        return None
    settings = dataset.id.get_create_plist()
    if dataset.is_virtual or settings.get_external_count():
        raise _reaches_outside(f"`{dataset.name}` keeps its values in another file")
    if any(settings.get_filter(index)[0] not in _BUILT_IN_FILTERS for index in range(settings.get_nfilters())):
        raise _reaches_outside(f"`{dataset.name}` needs a plug-in to unpack it")
    if dataset.dtype.kind not in "fiu" or dataset.shape is None:
        remedy = "save the model with float32 weights"
        raise error("N806", f"`{dataset.name}` holds no plain numbers", help=remedy)
    stored = dataset.id.get_storage_size() * (_BEST_COMPRESSION if settings.get_nfilters() else 1)
    if stored < dataset.nbytes or math.prod(dataset.chunks or ()) > max(dataset.size, 2**20):
        raise error("N806", f"`{dataset.name}` claims more values than the file holds", help="save the model again")
    return tuple(dataset.shape)


def _listed(shapes: Sequence[tuple[int, ...] | None]) -> str:
    return ", ".join(str(list(shape or ())) for shape in shapes) or "none"


def _reaches_outside(problem: str) -> NetconfError:
    return error(
        "N804",
        f"{problem}, which netconf never follows",
        notes=["Keras writes no such file; one could be made to copy private files into a model"],
        help="get a copy that Keras itself saved",
    )
