"""Models of real PyTorch and scikit-learn go through ONNX to netconf, and on to real DL4J."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from netconf_runtime.importing import import_model

pytestmark = [pytest.mark.torch, pytest.mark.usefixtures("plain_numpy")]

# PyTorch's newer exporter takes seconds for each network, so it gets those that it writes in ways of its own.
BY_DYNAMO = "functions", "grouped", "lenet", "shuffled", "simple_rnn", "stacked", "tagger"


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    """Each network, with inputs and PyTorch's outputs."""
    models, path, found = (
        importlib.import_module("support.torch_models"),
        tmp_path_factory.mktemp("torch") / "m.onnx",
        {},
    )
    for index, name in enumerate(models.MODELS):
        model = models.built(name)
        for dynamo in (False, True) if name in BY_DYNAMO else (False,):
            models.export(name, model, path, dynamo, open_batch=index % 2 != dynamo)
            found[name + " by dynamo" * dynamo] = import_model(path, backend="reference"), *models.recorded(name, model)
    return found


def assert_close(outputs, expected):
    for found, wanted in zip(outputs if isinstance(outputs, list) else [outputs], expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-4, strict=True)


def test_netconf_gives_the_outputs_of_pytorch(imported, subtests):
    for name, (net, x, y) in imported.items():
        with subtests.test(name):
            assert_close(net.output(x if len(x) > 1 else x[0]), y)


@pytest.mark.java
def test_dl4j_gives_the_outputs_of_pytorch_and_trains_on(imported, dl4j, subtests, tmp_path):
    twin_of = importlib.import_module("support.java").Twin
    for name, (net, x, y) in imported.items():
        if "N812" not in [note.code for note in net.notes]:
            with subtests.test(name):
                twin = twin_of(dl4j, net, tmp_path)
                assert_close(twin.outputs(x), y)
                if net.plan.size < 10**6:  # the large ones have no other layers
                    twin.step(x, [np.roll(each, 1, 0) for each in y])
                    assert 0 < np.abs(twin.params - net.params).max() < np.inf


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_an_mlp_of_scikit_learn_comes_with_its_scaler_and_classes(classes):
    from skl2onnx import to_onnx
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x = np.random.default_rng(0).normal(5000, 2, (30, 4)).astype(np.float32)
    mlp = (MLPClassifier if classes else MLPRegressor)(hidden_layer_sizes=5, tol=1, random_state=0)
    model = make_pipeline(StandardScaler(), mlp).fit(
        x, np.resize(["a", "b", "c"][:classes], 30) if classes else x[:, :2] - 5000
    )
    Path("m.onnx").write_bytes(to_onnx(model, x[:1]).SerializeToString())
    net = import_model("m.onnx")
    np.testing.assert_allclose(net.output(x), model.predict_proba(x) if classes else model.predict(x), atol=1e-3)
    assert net.metadata.class_names == (("a", "b", "c")[:classes] or None)
