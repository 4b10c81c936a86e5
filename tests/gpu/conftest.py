import contextlib
import importlib
import sys

import pytest

USERS_OF_CUPY = ("netconf_runtime.backend.gpu.backend", "netconf_runtime.backend.gpu.launch")


def _forget_users():
    for name in USERS_OF_CUPY:
        if sys.modules.pop(name, None):
            package, _, module = name.rpartition(".")
            delattr(sys.modules[package], module)


@contextlib.contextmanager
def _in_place(module):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "cupy", module)
        _forget_users()
        yield module
        _forget_users()


@pytest.fixture(
    scope="module",
    params=[pytest.param("double", marks=pytest.mark.cuda), pytest.param("gpu", marks=pytest.mark.gpu)],
)
def cupy(request):
    """CuPy's stand-in under the marker `cuda`, and CuPy itself under the marker `gpu`."""
    real = pytest.importorskip("cupy", reason="needs the extra `cuda12` or `cuda13`")
    if request.param == "gpu" and not real.is_available():
        pytest.skip("needs a GPU")
    with _in_place(real if request.param == "gpu" else importlib.import_module("support.cupy_double").module) as module:
        yield module
