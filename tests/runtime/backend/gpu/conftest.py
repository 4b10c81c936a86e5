import importlib
import sys

import pytest

PACKAGE = "netconf_runtime.backend.gpu"


def _forget_users_of_cupy():
    for name in [name for name in sys.modules if name.startswith(f"{PACKAGE}.")]:
        del sys.modules[name]
        delattr(sys.modules[PACKAGE], name.rpartition(".")[2])


@pytest.fixture(
    scope="package",
    params=[pytest.param("double", marks=pytest.mark.cuda), pytest.param("gpu", marks=pytest.mark.gpu)],
)
def _cupy(request):
    real = pytest.importorskip("cupy", reason="needs the extra `cuda12` or `cuda13`")
    if request.param == "gpu" and not real.is_available():
        pytest.skip("needs a GPU")
    _forget_users_of_cupy()
    return request.param


@pytest.fixture
def cupy(_cupy, monkeypatch):
    """CuPy's stand-in under the marker `cuda`, and CuPy itself under the marker `gpu`."""
    if _cupy == "double":
        importlib.import_module("support.cupy_double").install(monkeypatch.setitem)
    return sys.modules["cupy"]


@pytest.fixture
def double(cupy):
    """For tests that count launches and waits, as only the stand-in does."""
    if cupy.ndarray.__module__.startswith("cupy"):
        pytest.skip("only the stand-in keeps count")
    return sys.modules["support.cupy_double"]
