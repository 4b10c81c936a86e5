"""Asking for a GPU where there is none."""

import sys

import pytest

from netconf import NetconfError
from netconf_runtime import Network
from support import small


def test_without_cupy_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(NetconfError, match=r"pip install .*cuda13"):
        Network(small.network().config, backend="cupy")


@pytest.mark.cuda
def test_without_a_driver_the_cause_is_given():
    if pytest.importorskip("cupy").is_available():
        pytest.skip("there is a GPU")
    with pytest.raises(NetconfError, match=r"(?s)finds no GPU.*cudaError.*nvidia-smi"):
        Network(small.network().config, backend="cupy")


def test_auto_stays_on_the_cpu():
    assert Network(small.network().config).backend.name == "numpy"
