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


def test_without_a_gpu_auto_stays_on_the_cpu(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setattr(placement, "LEAST_MULTIPLICATIONS", 0)
    datafiles.write_blobs()
    net = datafiles.network(2, 3)
    assert placement.on_fastest_backend(net, read_data(net, "blobs.csv", label="tree"), 32) is net
