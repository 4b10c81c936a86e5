"""Device arrays, and the calls on them."""

import contextlib
import inspect
import operator
from types import SimpleNamespace

import cupy as real
import numpy as np

from support.cupy_double.device import launch, state, wait

_GIVE_HOST_VALUES = {"__bool__", "__int__", "__float__", "__format__", "item", "tolist"}
_OF_UNKNOWN_SIZE = {"nonzero", "flatnonzero", "argwhere", "unique", "bincount", "compress"}
_VIEWS = {"reshape", "ravel", "transpose", "swapaxes", "broadcast_to", "as_strided"}
_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
_BITWISE = ["and", "or", "xor", "lshift", "rshift"]
_OPERATORS = [f"__{side}{name}__" for name in (*_ARITHMETIC, *_BITWISE) for side in ("", "r", "i")]
_OPERATORS += [f"__{name}__" for name in ["lt", "le", "eq", "ne", "gt", "ge", "neg", "pos", "abs", "invert"]]


def on_device(value):
    """NumPy's result as CuPy would give it: even a scalar stays on the device."""
    if isinstance(value, np.ndarray | np.generic):
        return ndarray(np.asarray(value))
    return type(value)(map(on_device, value)) if type(value) in (list, tuple) else value


def inside(value):
    if isinstance(value, np.ndarray):
        raise TypeError("a host array is mixed with device arrays")
    if isinstance(value, tuple | list):
        return type(value)(map(inside, value))
    return value._values if isinstance(value, ndarray) else value


def call(name, theirs, ours, args, keywords):
    """Do with NumPy's function `ours` what CuPy's function `theirs` would do."""
    if isinstance(theirs, real.ufunc) or name in _OPERATORS:
        assert keywords.keys() <= {"out", "dtype", "casting"}, f"CuPy's {name} does not take {list(keywords)}"
        assert not any(isinstance(arg, list | tuple) for arg in args), f"CuPy's {name} takes no sequences"
    if isinstance(theirs, type(real.matmul)):  # its signature admits any arguments
        assert len(args) == theirs._nin, f"CuPy's {name} takes `out` only by keyword"
    with contextlib.suppress(ValueError):  # not every compiled function tells its signature
        inspect.signature(theirs).bind(*args, **keywords)
    if name in _GIVE_HOST_VALUES | _OF_UNKNOWN_SIZE:
        wait(name)
    args, keywords = inside(args), {key: inside(value) for key, value in keywords.items()}
    if name in _GIVE_HOST_VALUES:
        return ours(*args, **keywords)
    return _launched(name, ours, args, keywords)


def _launched(name, function, args, keywords):
    """During a capture, the call writes into none of its arguments. The graph makes it again, into the same result."""
    given = [each for each in (*args, *keywords.values()) if isinstance(each, np.ndarray) and each.flags.writeable]
    before = [] if state.captured is None else [(array, array.copy()) for array in given]

    def compute():
        with np.errstate(all="ignore"):
            return function(*args, **keywords)

    result = on_device(compute())
    for array, values in before:
        array[...] = values
    is_new = isinstance(result, ndarray) and not any(np.may_share_memory(result._values, each) for each in given)
    if state.captured is not None:
        launch((lambda: np.copyto(result._values, compute())) if is_new else compute, name)
    elif name not in _VIEWS:
        launch(lambda: None, name)
    return result


def _method(name):
    theirs = getattr(real.ndarray, name)
    return lambda *args, **keywords: call(name, theirs, getattr(np.ndarray, name), args, keywords)


def _index(key):
    key = inside(key)
    if any(getattr(part, "dtype", None) == np.bool_ for part in (key if isinstance(key, tuple) else [key])):
        wait("a boolean index")
    return key


class ndarray:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, values):
        object.__setattr__(self, "_values", values)

    def __array__(self, *args, **keywords):
        raise TypeError("a device array is used as a host array")

    def __array_function__(self, function, types, args, keywords):
        from support.cupy_double.namespace import module

        return getattr(module, function.__name__)(*args, **keywords)

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        theirs, ours = getattr(real.ndarray, name), getattr(self._values, name)
        return _method(name).__get__(self) if callable(theirs) else ours if name != "T" else on_device(ours)

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return map(on_device, self._values)

    def __getitem__(self, key):
        key = _index(key)
        is_element = all(isinstance(part, int) for part in (key if isinstance(key, tuple) else [key]))
        if any(isinstance(part, np.ndarray) for part in np.index_exp[key]):
            return _launched("take", operator.getitem, (self._values, key), {})
        return on_device(self._values[(*np.index_exp[key], ...) if is_element else key])

    def __setitem__(self, key, values):
        assert not isinstance(values, list | tuple), "CuPy assigns only arrays and scalars"
        _launched("assign", operator.setitem, (self._values, _index(key), inside(values)), {})

    @property
    def data(self):
        block = self._values
        while isinstance(block.base, np.ndarray):
            block = block.base
        return SimpleNamespace(ptr=self._values.ctypes.data, mem=SimpleNamespace(ptr=block.ctypes.data))

    def get(self):
        wait("get")
        return self._values.copy()


for _name in (*_OPERATORS, *_GIVE_HOST_VALUES):
    if hasattr(real.ndarray, _name):
        setattr(ndarray, _name, _method(_name))
