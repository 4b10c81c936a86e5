"""Asking for a GPU where there is none."""

import sys
from unittest.mock import Mock

import pytest

from netconf import NetconfError
from netconf_runtime import Network
from netconf_runtime.data import read_data
from netconf_runtime.training import placement
from support import datafiles, small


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


def test_a_missing_library_is_named(double, monkeypatch):
    monkeypatch.setattr(double.cublas, "get_property", Mock(side_effect=RuntimeError("no libcublas.so.13")))
    with pytest.raises(NetconfError, match=r"(?s)needs the libraries cuBLAS.*libcublas.*pip install"):
        Network(small.network().config, backend="cupy")


@pytest.fixture
def auto_stays(monkeypatch, tmp_path):
    """Tells whether a job that is large enough for a GPU stays on the CPU."""
    monkeypatch.setattr(placement, "LEAST_MULTIPLICATIONS", 0)
    net = datafiles.network(2, 3)
    data = read_data(net, datafiles.write_blobs(tmp_path / "blobs.csv"), label="tree")
    return lambda: placement.on_fastest_backend(net, data, 32) is net


def test_without_a_gpu_auto_stays_on_the_cpu(auto_stays, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert auto_stays()


def test_a_broken_installation_counts_as_none(auto_stays, monkeypatch, tmp_path):
    datafiles.write(tmp_path / "cupy.py", "raise ValueError('numpy.dtype size changed')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    assert auto_stays()
    with pytest.raises(NetconfError, match=r"(?s)needs CuPy.*dtype size.*pip install"):
        Network(small.network().config, backend="cupy")


@pytest.mark.parametrize("failure", [RuntimeError("cudaErrorDevicesUnavailable"), Exception("NVRTC_ERROR")], ids=str)
def test_a_gpu_that_is_taken_or_too_old_is_left_alone(failure, auto_stays, double, monkeypatch):
    monkeypatch.setitem(vars(double.module), "arange", Mock(side_effect=failure))
    assert auto_stays()
    with pytest.raises(NetconfError, match=f"(?s)cannot compute on the GPU.*{failure}"):
        Network(small.network().config, backend="cupy")
