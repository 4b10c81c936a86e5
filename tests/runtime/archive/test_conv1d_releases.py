"""1.0.0-M1 changed the order of Conv1D weights, and little else in a zip."""

import numpy as np
import pytest

from netconf_runtime import Network
from netconf_runtime.archive import entries, read_archive
from support import golden, records
from support.datafiles import network_of, refusal, run

ALIKE = {(release, name) for release in ("beta7", "M1", "M1.1") for name in ("plain", "bidirectional")}
ALIKE |= {("beta7", "no_input_type")}


def assert_predicts_as_recorded(net, model):
    records.assert_predicts_as_recorded(net, dict(np.load(model.with_suffix(".npz"))))


@pytest.mark.parametrize("release", ["beta7", "M1", "M1.1", "M2"])
def test_a_zip_shows_its_order_or_is_refused_until_told(release, subtests):
    for model in golden.models(f"conv1d/{release}"):
        with subtests.test(model.stem):
            assert_predicts_as_recorded(Network.load(model, "numpy", written_by=f"1.0.0-{release}"), model)
            if (release, model.stem) in ALIKE:
                assert "written_by=" in refusal(Network.load, model)
                continue
            for claim in (None, "beta7", "M2"):
                assert_predicts_as_recorded(Network.load(model, "numpy", written_by=claim), model)


@pytest.mark.parametrize("release", ["beta7", "M1.1"])
def test_export_converts_a_zip_once(release):
    model = golden.folder(f"conv1d/{release}") / "plain.zip"
    assert "N607" in run("export -o new.zip", model, status=1).stderr
    assert "name one of" in run("export -o new.zip --written-by M3", model, status=1).stderr
    run(f"export -o new.onnx --written-by {release}", model, status=2)
    run(f"export -o new.zip --written-by {release}", model)
    assert_predicts_as_recorded(Network.load("new.zip", "numpy"), model)


def test_weights_that_lie_alike_in_both_orders_need_no_release():
    layers = [{"conv1d": {"n_out": 1, "kernel_size": 3}}, {"rnn_loss": "mse"}]
    net = network_of({"activation": "identity", "input": {"recurrent": {"size": 1}}, "layers": layers})
    net.save("own.zip", "beta7")
    with entries.open_zip("own.zip") as file:
        entries.write_entries("m.zip", {name: file.read(name) for name in file.namelist() if name != entries.METADATA})
    np.testing.assert_array_equal(read_archive("m.zip").params, net.params)
