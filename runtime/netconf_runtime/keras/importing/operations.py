"""Operations on tensors, such as `x / 127.5 - 1` or `keras.ops.mean(x, 1)`. Here tensors have Keras's order of axes."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from netconf.layers.pooling import PoolingType
from netconf_runtime.draft.axes import joined, reshaped
from netconf_runtime.draft.functions import ABSOLUTE, activated, clipped, gelu
from netconf_runtime.draft.linear import combined, linear_map, minimum, reduced, taken
from netconf_runtime.keras.importing.draft import KerasDraft, KerasTensor, after_batch
from netconf_runtime.keras.importing.elementwise import activate
from netconf_runtime.keras.importing.padding import unmasked
from netconf_runtime.keras.model import Call, Operand
from netconf_runtime.unsupported import Unsupported

X = KerasTensor

# What Keras and TensorFlow call each argument.
_ARGUMENTS = {
    **dict.fromkeys(["x1", "xs", "value", "values", "input", "input_tensor", "tensor", "features", "logits", "a"], "x"),
    **dict.fromkeys(["x2", "bias", "key", "slice_spec", "shape", "newshape", "perm", "axes"], "y"),
    **dict.fromkeys(["x_min", "clip_value_min"], "low"),
    **dict.fromkeys(["x_max", "clip_value_max"], "high"),
}
_UNUSED = "name", "trainable", "dtype", "function", "var", "mask", "data_format"
_FUNCTIONS = "relu6", "sigmoid", "tanh", "softplus", "softsign", "selu", "silu", "swish"


def operation(draft: KerasDraft, call: Call, *inputs: X) -> X:
    name = call.config.get("function", call.kind).rpartition(".")[2]
    key = re.sub("^reduce|_|v2$", "", name.lower())
    if key not in _OPERATIONS and key not in (*_FUNCTIONS, "softmax", "relu"):
        raise Unsupported(f"is the operation `{name}` on tensors, which has no counterpart in DL4J")
    tensors = [draft.in_keras_order(unmasked(draft, x)) for x in inputs]
    arguments, keywords = (_decoded(each, tensors) for each in (call.arguments, {**call.config, **call.keywords}))
    given = {
        _ARGUMENTS.get(key, key): value for key, value in keywords.items() if key not in _UNUSED and value is not None
    }
    if key == "cast" and "float" not in str([arguments[1:], keywords.get("dtype")]):
        raise Unsupported("rounds its input")
    if key == "softmax" and keywords.get("axis", -1) is None and draft.model.version >= (3,):
        raise Unsupported("mixes the examples of a batch", "give it an axis")  # in TensorFlow, None is the last
    if str(keywords.get("data_format")).startswith("NC"):
        raise Unsupported("adds a bias with the channels first")
    function = _OPERATIONS.get(key) or functools.partial(_activation, call, key)
    try:
        inspect.signature(function).bind(draft, call.name, *arguments, **given)
    except TypeError:
        raise Unsupported(f"gives `{name}` arguments that netconf does not know") from None
    return draft.in_dl4j_order(function(draft, call.name, *arguments, **given))


def _decoded(value: Any, tensors: Sequence[X]) -> Any:
    match value:
        case Operand(index):
            return tensors[index]
        case {"class_name": "__ellipsis__"}:
            return ...
        case {"class_name": "__slice__", "config": inner} | {"class_name": "__tuple__", "items": inner}:
            return _decoded(inner, tensors)
        case {"class_name": "__tuple__" | "__tensor__" | "__numpy__", "config": {"value": inner}}:
            return _decoded(inner, tensors)
        case {"start": start, "stop": stop, "step": step}:
            return slice(start, stop, step)
        case dict():
            return {key: _decoded(item, tensors) for key, item in value.items()}
        case list() | tuple():
            return [_decoded(item, tensors) for item in value]
    return value


def _add(draft: KerasDraft, name: str, x: Any, y: Any, sign: int = 1) -> X:
    if not isinstance(x, X):
        return linear_map(draft, name, y, sign, x)
    if not isinstance(y, X):
        return linear_map(draft, name, x, 1, np.multiply(y, sign))
    return combined(draft, name, "Add" if sign > 0 else "Subtract", *_of_one_rank(x, y))


def _multiply(draft: KerasDraft, name: str, x: Any, y: Any) -> X:
    x, y = (x, y) if isinstance(x, X) else (y, x)
    return combined(draft, name, "Product", *_of_one_rank(x, y)) if isinstance(y, X) else linear_map(draft, name, x, y)


def _divide(draft: KerasDraft, name: str, x: X, y: Any) -> X:
    if isinstance(y, X) or not np.all(y):
        raise Unsupported("divides by a tensor or by zero")
    return linear_map(draft, name, x, 1 / np.array(y, float))


def _maximum(draft: KerasDraft, name: str, x: Any, y: Any, sign: int = 1) -> X:
    x, y = (x, y) if isinstance(x, X) else (y, x)
    if not isinstance(y, X):
        return clipped(draft, name, x, **{"low" if sign > 0 else "high": float(y)})
    return combined(draft, name, "Max", *_of_one_rank(x, y)) if sign > 0 else minimum(draft, name, *_of_one_rank(x, y))


def _of_one_rank(*xs: X) -> tuple[X, ...]:
    if len({len(x.axes) for x in xs}) > 1:
        raise Unsupported("mixes the examples of a batch")
    return xs


def _reduce(pooling: PoolingType, draft: KerasDraft, name: str, x: X, axis: Any = 0, keepdims: bool = False) -> X:
    return reduced(draft, name, x, [after_batch(each, len(x.axes)) for each in np.ravel(axis)], pooling, keepdims)


def _concatenate(draft: KerasDraft, name: str, x: Sequence[X], axis: int = 0) -> X:
    return joined(draft, name, x, after_batch(axis, len(x[0].axes)))


def _stack(draft: KerasDraft, name: str, x: Sequence[X], axis: int = 0) -> X:
    return _concatenate(draft, name, [_expand(draft, name, each, axis) for each in x], axis)


def _expand(draft: KerasDraft, name: str, x: X, axis: int) -> X:
    return x.transposed([*range(len(x.axes)), None]).moved(-1, after_batch(axis, len(x.axes) + 1))


def _squeeze(draft: KerasDraft, name: str, x: X, axis: Any = None) -> X:
    units = [each for each in range(1, len(x.axes)) if not x.axes[each]]
    dropped = units if axis is None else np.ravel(axis) % len(x.axes)
    return x.transposed([each for each in range(len(x.axes)) if each not in units or each not in dropped])


def _reshape(draft: KerasDraft, name: str, x: X, y: Sequence[int]) -> X:
    if y[0] != -1 or (result := reshaped(draft, x, y)).shape[0] != x.shape[0]:
        raise Unsupported("changes or fixes the size of the batch", "use the layer Reshape")
    return result


def _transpose(draft: KerasDraft, name: str, x: X, y: Sequence[int], conjugate: bool = False) -> X:
    return x.transposed([0, *(after_batch(axis, len(x.axes)) for axis in y[1:])])


def _index(draft: KerasDraft, name: str, x: X, y: Any) -> X:
    keys = list(y) if isinstance(y, list) else [y]
    place = keys.index(...) if ... in keys else len(keys)
    keys[place : place + 1] = [slice(None)] * (len(x.axes) - sum(key not in (None, ...) for key in keys))
    if keys[0] != slice(None) or not all(isinstance(key, slice | int | None) for key in keys):
        raise Unsupported("picks among the examples of a batch, or by a tensor")
    axes = iter(range(len(x.axes)))
    layout = [None if key is None else next(axes) for key in keys]
    for axis, key in zip(layout, keys, strict=True):
        if axis and key != slice(None):
            picked = range(x.sizes[axis])[key]
            x = taken(draft, name, x, axis, range(picked, picked + 1) if isinstance(picked, int) else picked)
    return x.transposed([axis for axis, key in zip(layout, keys, strict=True) if not isinstance(key, int)])


def _activation(call: Call, key: str, draft: KerasDraft, name: str, x: X, axis: int = -1, **settings: Any) -> X:
    stored = {"class_name": "ReLU", "config": settings} if key == "relu" else key
    return draft.in_keras_order(activate(draft, call, name, stored, draft.in_dl4j_order(x), axis))


_OPERATIONS: dict[str, Callable[..., X]] = {
    **dict.fromkeys(["add", "biasadd"], _add),
    **dict.fromkeys(["subtract", "sub"], functools.partial(_add, sign=-1)),
    **dict.fromkeys(["multiply", "mul"], _multiply),
    **dict.fromkeys(["divide", "truedivide", "truediv", "realdiv"], _divide),
    **dict.fromkeys(["negative", "neg"], functools.partial(_multiply, y=-1)),
    **dict.fromkeys(["absolute", "abs"], lambda draft, name, x: activated(draft, name, ABSOLUTE, x)),
    "square": lambda draft, name, x: _multiply(draft, name, x, x),
    "maximum": _maximum,
    "minimum": functools.partial(_maximum, sign=-1),
    **dict.fromkeys(["clip", "clipbyvalue"], clipped),
    "gelu": gelu,
    **dict.fromkeys(["mean", "average"], functools.partial(_reduce, "AVG")),
    "sum": functools.partial(_reduce, "SUM"),
    **dict.fromkeys(["max", "amax"], functools.partial(_reduce, "MAX")),
    **dict.fromkeys(["concatenate", "concat"], _concatenate),
    "stack": _stack,
    "expanddims": _expand,
    "squeeze": _squeeze,
    "reshape": _reshape,
    "transpose": _transpose,
    "getitem": _index,
    **dict.fromkeys(["cast", "identity", "converttotensor"], lambda draft, name, x, dtype=None: x),
}
