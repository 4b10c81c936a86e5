"""Weights by name, as `netconf export` writes them to .npz and .safetensors files."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from netconf.diagnostics import NetconfError, error
from netconf.formats.file_kinds import NUMPY, naming_the_kind
from netconf.plan import Plan
from netconf_runtime.backend import Array
from netconf_runtime.extras import needing
from netconf_runtime.layers.parameters import view
from netconf_runtime.network import Network
from netconf_runtime.normalizers import Normalizer, Scaling

SUFFIXES = ".npz", ".safetensors"
_SCALING = "origin", "factor", "shift"
_DAMAGED = OSError, ValueError, EOFError, KeyError, TypeError, RuntimeError, SyntaxError, zipfile.BadZipFile, zlib.error


class _Arrays(NamedTuple):
    shapes: dict[str, tuple[int, ...]]
    read: Callable[[str], Array]


def load_weights(net: Network, path: Path) -> None:
    """Sets all of the network's parameters, and its normalizer if the file has one."""
    with naming_the_kind([path], wanted=[NUMPY]), _opened(path) as arrays:
        # A zip would cut a name short at a zero byte, so the export escapes control characters.
        params = {
            f"{each.step if each.step.isprintable() else repr(each.step)[1:-1]}/{each.name}": each
            for each in net.plan.params
        }
        found = {
            name: shape for name, shape in arrays.shapes.items() if name in params or not name.startswith("normalizer/")
        }
        problems = [f"it lacks `{name}`" for name in params if name not in found]
        problems += [f"`{name}` belongs to no layer" for name in found if name not in params]
        problems += [
            f"`{name}` has the shape {list(found[name])}, not {list(param.shape)}"
            for name, param in params.items()
            if found.get(name, param.shape) != param.shape
        ]
        if problems:
            remedy = "name each array LAYER/PARAMETER, as `netconf export` does for this network"
            raise error("N629", "the weights do not fit the network", notes=problems[:10], help=remedy)
        values = np.zeros_like(net.params)
        for name, param in params.items():
            np.copyto(view(values, param), arrays.read(name))
        net.params, net.normalizer = values, _normalizer(arrays, net.plan)


def _normalizer(arrays: _Arrays, plan: Plan) -> Normalizer | None:
    def scaling(side: str, index: int, kind: Any) -> Scaling | None:
        names = [f"normalizer/{side}{index}/{part}" for part in _SCALING]
        if names[0] not in arrays.shapes:
            return None
        if any(arrays.shapes[name] not in ((1,), (kind.features,)) for name in names):
            raise ValueError(f"`{names[0]}` does not have a value for each feature")
        origin, factor, shift = (np.broadcast_to(arrays.read(name).astype(float), kind.features or 1) for name in names)
        if not factor.all():
            raise ValueError(f"`{names[1]}` holds a zero")
        return Scaling(
            "standardize", origin - shift / factor, 1 / factor, axis=len(kind.shape) if kind.channels_last else 1
        )

    features = tuple(scaling("features", index, source.type) for index, source in enumerate(plan.inputs))
    labels = tuple(scaling("labels", index, plan.step(name).output_type) for index, name in enumerate(plan.outputs))
    return Normalizer(features, labels if any(labels) else ()) if any((*features, *labels)) else None


@contextmanager
def _opened(path: Path) -> Iterator[_Arrays]:
    """The shapes are known before any array is read."""
    damaged: tuple[type[Exception], ...] = _DAMAGED
    try:
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive, np.load(path, allow_pickle=False) as arrays:
                yield _Arrays({name: _shape(archive, name) for name in arrays}, arrays.__getitem__)
            return
        with needing("safetensors", "reading this file"):
            from safetensors import SafetensorError, safe_open
        damaged += (SafetensorError,)
        with safe_open(path, "numpy") as file:
            names = file.keys()
            yield _Arrays({name: tuple(file.get_slice(name).get_shape()) for name in names}, file.get_tensor)
    except NetconfError:
        raise
    except damaged as problem:
        remedy = "check the file's name, and copy it again if it was cut short"
        raise error(
            "N629", f"cannot read the weights: {getattr(problem, 'strerror', None) or problem}", help=remedy
        ) from None


def _shape(archive: zipfile.ZipFile, name: str) -> tuple[int, ...]:
    with archive.open(f"{name}.npy") as file:
        is_first = np.lib.format.read_magic(file) == (1, 0)
        shape, _, dtype = (np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0)(
            file
        )
    if dtype.kind not in "fiu":
        raise ValueError(f"`{name}` holds no plain numbers")
    return tuple(shape)
