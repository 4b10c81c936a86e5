"""Weights in HDF5, a format that can point into other files and name plug-ins to load. Neither is allowed."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import h5py
import numpy as np

from netconf.diagnostics import NetconfError, error
from netconf_runtime.backend import Array
from netconf_runtime.keras.model import Call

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
    def __init__(self, root: Any) -> None:
        self._root = root

    def read(self, call: Call, shapes: Shapes) -> Iterator[Array]:
        """The layer's arrays, which must have these shapes. None is read before that is known."""
        datasets = self._datasets(call, list(shapes))
        found = [_checked_shape(dataset) for dataset in datasets]
        if found != list(shapes.values()):
            raise error(
                "N806",
                f"{call.label} needs weights of the shapes {_listed(list(shapes.values()))}, not {_listed(found)}",
                help="load the model in Keras and save it again, with any quantization or LoRA taken out",
            )
        return (np.asarray(dataset[()]) for dataset in datasets)

    @abstractmethod
    def _datasets(self, call: Call, names: Sequence[str]) -> list[Any]: ...


class GroupedWeights(Weights):
    """A .keras file numbers the arrays in the group of each layer."""

    def _datasets(self, call: Call, names: Sequence[str]) -> list[Any]:
        home = "/".join(place.group for place in call.places)
        if member(self._root, "layers") is None:  # Keras 2.12 and 2.13
            home = home.replace("layers/", "_layer_checkpoint_dependencies/")
        datasets: list[Any] = []
        for group in dict.fromkeys(name.rpartition("/")[0] for name in names):
            variables = member(self._root, f"{home}/{group}/vars")
            numbered = (member(variables, str(number)) for number in range(len(names) + 1))
            datasets += itertools.takewhile(lambda dataset: dataset is not None, numbered)
        return datasets


class NamedWeights(Weights):
    """An .h5 file lists the arrays of each outermost layer. Those of a nested model bear their layer's name."""

    def _datasets(self, call: Call, names: Sequence[str]) -> list[Any]:
        outermost, *inner = (place.name for place in call.places)
        group = member(self._root, outermost)
        paths = [] if group is None else [text(path) for path in group.attrs.get("weight_names", ())]
        paths = [path for path in paths if not inner or f"/{inner[-1]}/" in f"/{path}"]
        if (half := call.places[-1].half) is not None:
            paths = paths[len(paths) // 2 :] if half else paths[: len(paths) // 2]
        return [member(group, path) for path in paths]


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
