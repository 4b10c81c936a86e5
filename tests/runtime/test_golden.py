"""netconf against the recordings of real DL4J 1.0.0-M2.1."""

import pytest

from netconf_runtime import Network
from support import golden, records

FOLDERS = ("core", "layers", "graph")
MODELS = golden.models(*FOLDERS)
# DL4J's draws for these two were not reproduced; test_random.py checks their laws.
DRAWN_OTHERWISE = ("init_distribution_orthogonal", "init_distribution_binomial")


def name(model):
    return f"{model.parent.name}/{model.stem}"


@pytest.mark.parametrize("model", MODELS, ids=name)
def test_plain_numpy_gives_the_record(model):
    net, record = records.load(model)
    if model.stem not in DRAWN_OTHERWISE:
        records.assert_as_recorded(record, "init", Network(net.config, "reference").params)
    records.assert_predicts_as_recorded(net, record)
    records.assert_learns_as_recorded(net, record)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=name)
def test_compiled_kernels_give_the_record(model):
    net, record = records.load(model, "numpy")
    records.assert_learns_as_recorded(net, record)
    net.params, net.iteration = records.load(model)[0].params, 0
    records.assert_predicts_as_recorded(net, record)


@pytest.mark.slow
@pytest.mark.parametrize("model", [model for model in MODELS if "conv" in model.stem], ids=name)
def test_winograds_transforms_give_the_record(model, monkeypatch):
    """The recorded networks are too small to gain by them, so they are made to look free."""
    monkeypatch.setattr("netconf_runtime.backend.cpu.winograd._LEAST_SAVED", -1e18)
    test_compiled_kernels_give_the_record(model)
