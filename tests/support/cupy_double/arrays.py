"""Device arrays, and the calls on them."""

import contextlib
import inspect
from types import SimpleNamespace

import cupy as real
import numpy as np

waits = []
"""What has made the host wait. Tests clear it."""

_GIVE_HOST_VALUES = {"__bool__", "__int__", "__float__", "__format__", "item", "tolist"}
_OF_UNKNOWN_SIZE = {"nonzero", "flatnonzero", "argwhere", "unique", "bincount", "compress"}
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
        waits.append(name)
    with np.errstate(all="ignore"):
        result = ours(*inside(args), **{key: inside(value) for key, value in keywords.items()})
    return result if name in _GIVE_HOST_VALUES else on_device(result)


def _method(name):
    theirs = getattr(real.ndarray, name)
    return lambda *args, **keywords: call(name, theirs, getattr(np.ndarray, name), args, keywords)


def _index(key):
    key = inside(key)
    if any(getattr(part, "dtype", None) == np.bool_ for part in (key if isinstance(key, tuple) else [key])):
        waits.append("a boolean index")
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
        return on_device(self._values[(*np.index_exp[key], ...) if is_element else key])

    def __setitem__(self, key, values):
        assert not isinstance(values, list | tuple), "CuPy assigns only arrays and scalars"
        self._values[_index(key)] = inside(values)

    @property
    def data(self):
        return SimpleNamespace(ptr=self._values.ctypes.data)

    def get(self):
        waits.append("get")
        return self._values.copy()


for _name in (*_OPERATORS, *_GIVE_HOST_VALUES):
    if hasattr(real.ndarray, _name):
        setattr(ndarray, _name, _method(_name))
