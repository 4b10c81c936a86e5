"""Reading what a caller passes: an array, anything like one, or a list of them for a graph."""

from collections.abc import Sequence
from typing import Any

from netconf.diagnostics import error
from netconf_runtime.backend import Array, Backend
from netconf_runtime.engine.batch.contents import SEQUENCE_RANK
from netconf_runtime.layers.base import Mask


def listed(argument: Any, count: int) -> list[Any]:
    """The arrays in an argument that is one array, or a list with one for each of `count` inputs or outputs."""
    if not isinstance(argument, (list, tuple)):
        return [argument]
    holds_arrays = count > 1 or (len(argument) == 1 and (argument[0] is None or getattr(argument[0], "ndim", 0) > 1))
    return list(argument) if holds_arrays else [argument]


def unlisted(arrays: Sequence[Any]) -> Any:
    """The inverse of `listed`."""
    return arrays[0] if len(arrays) == 1 else arrays


def as_array(backend: Backend, values: Any, what: str, code: str = "N403") -> Array:
    if what == "features" and hasattr(values, "columns"):
        message = "a network takes arrays, and would go by the order of a frame's columns and not by their names"
        raise error(code, message, help="give the frame to `Model`; or pass `frame.to_numpy()`, in the right order")
    try:
        array = backend.asarray(values)
    except (TypeError, ValueError, OverflowError) as failure:
        remedy = "give a rectangular array of numbers; pad sequences of unequal length, and mask the padding"
        raise error(code, f"the {what} are no array of numbers", notes=[str(failure)], help=remedy) from None
    return array if array.ndim else array[None]


def as_arrays(backend: Backend, argument: Any, count: int, what: str) -> list[Array]:
    if count == 1 and not isinstance(argument, (list, tuple)):
        return [as_array(backend, argument, what)]
    arrays = listed(argument, count)
    if len(arrays) != count:
        raise error(
            "N403", f"the network takes {count} arrays of {what}, not {len(arrays)}", help="give them as a list"
        )
    return [as_array(backend, array, what) for array in arrays]


def given_masks(backend: Backend, argument: Any, count: int, what: str) -> list[Mask]:
    """The masks as arrays, without checking that there are `count` of them."""
    if argument is None:
        return [None] * count
    return [None if mask is None else as_array(backend, mask, what) for mask in listed(argument, count)]


def as_masks(backend: Backend, argument: Any, arrays: list[Array], what: str) -> list[Mask]:
    """A single mask for several arrays serves those that are sequences."""
    masks = given_masks(backend, argument, len(arrays), what)
    if len(masks) == 1 < len(arrays):
        masks = [masks[0] if array.ndim == SEQUENCE_RANK else None for array in arrays]
    if len(masks) != len(arrays):
        raise error("N405", f"there are {len(masks)} {what} for {len(arrays)} arrays", help="give None for no mask")
    return masks
