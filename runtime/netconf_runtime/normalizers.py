"""DL4J's normalizers: for each input and output of a network, a linear map of each feature or channel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from netconf.diagnostics import error

Kind = Literal["standardize", "minmax", "image"]
SMALLEST_SPREAD = 1e-5  # as in DL4J, a smaller range counts as this, and a smaller standard deviation as 1


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map of one array, held as the two vectors that DL4J stores.

    They are the mean and the standard deviation for `standardize`. For `minmax` and `image` they are the least and
    the greatest value, which map onto `target`; `image` has one pair for all channels.
    """

    kind: Kind
    first: NDArray[Any]
    second: NDArray[Any]
    target: tuple[float, float] = (0.0, 1.0)
    axis: int = 1

    @classmethod
    def of_pixels(cls, brightest: float = 255, target: tuple[float, float] = (0.0, 1.0)) -> "Scaling":
        return cls("image", np.zeros(1), np.full(1, brightest, np.float64), target)

    @cached_property
    def spread(self) -> NDArray[Any]:
        """What each value is divided by."""
        if self.kind == "standardize":
            return np.where(self.second > SMALLEST_SPREAD, self.second, 1)
        return np.asarray(np.maximum(self.second - self.first, SMALLEST_SPREAD))

    def apply(self, x: NDArray[Any]) -> NDArray[Any]:
        origin, spread = self._along(x)
        low, high = self.target
        scaled: NDArray[Any] = (x - origin) / spread
        return scaled if self.target == (0, 1) else scaled * (high - low) + low

    def revert(self, x: NDArray[Any]) -> NDArray[Any]:
        origin, spread = self._along(x)
        low, high = self.target
        raw: NDArray[Any] = (x - low) / (high - low) * spread + origin
        return raw

    def _along(self, x: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """The origin and the spread, on the device of `x` and shaped to broadcast over it."""
        shape = [1] * x.ndim
        if self.kind != "image":
            if x.ndim < 2 or x.shape[self.axis] != self.first.size:
                raise error(
                    "N605",
                    f"the normalizer was fitted on {self.first.size} features, but the array has shape {list(x.shape)}",
                    help=f"put the {self.first.size} features on axis {self.axis}, after the batch on axis 0",
                )
            shape[self.axis] = -1
        dtype = x.dtype if x.dtype == np.float64 else np.float32
        origin, spread = (np.asarray(vector.reshape(shape), dtype, like=x) for vector in (self.first, self.spread))
        return origin, spread


@dataclass(frozen=True, eq=False)
class Normalizer:
    """A scaling, or None, for each of a network's inputs and outputs. `labels` is empty where none is scaled.

    The methods take an array in DL4J's axes, or a list of them for a graph, and return new arrays. Masked steps
    become zero.
    """

    features: tuple[Scaling | None, ...]
    labels: tuple[Scaling | None, ...] = ()
    multi: bool = False  # stored as one of DL4J's MultiNormalizers even for a single input and output

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(scaling.axis if scaling else 1 for scaling in (*self.features, *self.labels))

    def on_axes(self, axes: Sequence[int]) -> "Normalizer":
        """With each scaling, those of the features first, moved to its axis."""
        each = chain(axes, repeat(1))
        features, labels = (
            tuple(scaling and replace(scaling, axis=axis) for scaling, axis in zip(side, each, strict=False))
            for side in (self.features, self.labels)
        )
        return replace(self, features=features, labels=labels)

    def transform(self, x: Any, mask: Any = None) -> Any:
        return _map(Scaling.apply, self.features, x, mask)

    def revert_features(self, x: Any, mask: Any = None) -> Any:
        return _map(Scaling.revert, self.features, x, mask)

    def transform_labels(self, y: Any, mask: Any = None) -> Any:
        return _map(Scaling.apply, self.labels, y, mask)

    def revert_labels(self, y: Any, mask: Any = None) -> Any:
        return _map(Scaling.revert, self.labels, y, mask)


Direction = Callable[[Scaling, NDArray[Any]], NDArray[Any]]


def _map(direction: Direction, scalings: Sequence[Scaling | None], arrays: Any, masks: Any) -> Any:
    is_list = isinstance(arrays, list | tuple) and all(np.ndim(x) > 1 and hasattr(x, "shape") for x in arrays)
    if not is_list:
        return _map_one(direction, scalings[0] if scalings else None, arrays, masks)
    if not isinstance(masks, list | tuple):
        masks = [masks if np.ndim(array) == 3 else None for array in arrays]
    padded = [*scalings, *[None] * len(arrays)]
    return [_map_one(direction, *each) for each in zip(padded, arrays, masks, strict=False)]


def _map_one(direction: Direction, scaling: Scaling | None, array: Any, mask: ArrayLike | None) -> Any:
    if scaling is None:
        return array
    result = direction(scaling, array if hasattr(array, "__array_function__") else np.asarray(array))
    if mask is not None and result.ndim == 3 and np.shape(mask) == tuple(np.delete(result.shape, scaling.axis)):
        np.copyto(result, 0, where=np.expand_dims(np.asarray(mask) == 0, scaling.axis))
    return result


class Statistics:
    """The mean, variance and range of each feature, gathered piece by piece in float64."""

    def __init__(self, axis: int = 1) -> None:
        self.axis = axis
        self.count = 0
        self.mean: Any = 0.0
        self.squares: Any = 0.0  # summed squared distances from the mean
        self.least: Any = np.inf
        self.greatest: Any = -np.inf

    def add(self, array: NDArray[Any], mask: NDArray[Any] | None = None) -> None:
        values = np.moveaxis(array, self.axis, -1)
        rows = values.reshape(-1, values.shape[-1])
        if mask is not None:
            kept = np.moveaxis(mask, self.axis, -1).all(-1) if mask.shape == array.shape else mask
            rows = rows[kept.reshape(-1) != 0] if kept.size == len(rows) else rows
        if not len(rows):
            return
        mean = rows.mean(0, dtype=np.float64)
        centred, gap, total = rows - mean, mean - self.mean, self.count + len(rows)
        self.squares += np.einsum("ij,ij->j", centred, centred) + gap**2 * (self.count * len(rows) / total)
        self.mean += gap * (len(rows) / total)
        self.count = total
        self.least = np.minimum(self.least, rows.min(0))
        self.greatest = np.maximum(self.greatest, rows.max(0))

    @property
    def constant(self) -> NDArray[np.bool_]:
        return np.asarray(self.least == self.greatest)

    def scaling(self, kind: Kind, dtype: Any, target: tuple[float, float] = (0.0, 1.0)) -> Scaling:
        """A constant feature is only shifted. DL4J's min-max divides it by 1e-5, or by 0 if it is large."""
        if kind == "image":
            return Scaling.of_pixels(target=target)
        if kind == "standardize":
            first, second = self.mean, np.where(self.constant, 1, np.sqrt(self.squares / self.count))
        else:
            step = np.maximum(1, np.spacing(np.abs(self.least).astype(dtype)))
            first, second = self.least, np.where(self.constant, self.least + step, self.greatest)
        return Scaling(kind, first.astype(dtype), second.astype(dtype), target, self.axis)
