"""What has the name of something of Keras's, and is something else."""

import json

import numpy as np
import pytest

from netconf import updaters
from netconf_runtime.keras import import_keras
from support.keras_files import architecture, dense, layer, refusal


def with_keys(path, **keys):
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))
    return path


def functional(folder, step):
    """As Keras 3 puts it into an .h5 file, with no modules."""
    tensor = {"class_name": "__keras_tensor__", "config": {"keras_history": ["x", 0, 0]}}
    steps = [
        layer("InputLayer", name="x", batch_shape=[None, 4, 3]),
        step | {"name": "y", "inbound_nodes": [{"args": [tensor], "kwargs": {}}]},
    ]
    model = layer("Functional", layers=steps, input_layers=["x", 0, 0], output_layers=["y", 0, 0])
    (path := folder / "model.json").write_text(json.dumps(model))
    return path


def test_an_operation_is_no_layer(tmp_path):
    x = np.arange(12.0).reshape(1, 3, 4)
    np.testing.assert_allclose(import_keras(functional(tmp_path, layer("Average", axis=1))).output(x), x.mean(2))


@pytest.mark.parametrize("step", [layer("Average", axis=None), layer("Reshape", newshape=[-1])])
def test_an_operation_on_the_whole_batch_is_refused(tmp_path, step):
    assert "batch" in refusal(functional(tmp_path, step))[0].message


def test_an_operation_that_means_what_its_layer_does_is_imported(tmp_path):
    assert import_keras(functional(tmp_path, layer("ReLU", max_value=2.0))).output([[[-1.0, 1, 3, 5]] * 3]).max() == 2


@pytest.mark.parametrize(
    ("custom", "reason"),
    [
        (dense(2) | {"module": None}, "is a custom layer"),
        (dense(2) | {"module": "my_layers"}, "is a custom layer"),
        (dense(2, temperature=0.5), "has the setting `temperature`"),
        (layer("LayerNormalization", epsilon=1e-6), "lacks the setting `axis`"),
        (layer("TimeDistributed", layer=dense(2, temperature=0.5)), "has the setting `temperature`"),
        (dense(2, activation={"module": None, "class_name": "function", "config": "relu"}), "a custom relu"),
        (dense(2, activation=layer("Softmax", axis=1)), "Softmax with an `axis`"),
    ],
)
def test_a_namesake_is_refused(tmp_path, custom, reason):
    assert reason in refusal(architecture(tmp_path, [4, 3], custom))[0].message


def test_an_activation_is_not_from_a_later_keras_than_its_file(tmp_path):
    path = architecture(tmp_path, [3], dense(2, activation="leaky_relu"))
    assert import_keras(with_keys(path, keras_version="2.15.0")).config.layers[0].activation.alpha == 0.2
    assert "a custom leaky_relu" in refusal(with_keys(path, keras_version="2.2.4"))[0].message


@pytest.mark.parametrize("optimizer", [{"module": None, "class_name": "SGD"}, {"class_name": "Addons>SGD"}])
def test_a_custom_optimizer_or_loss_is_named(tmp_path, optimizer):
    loss = {"module": None, "class_name": "function", "config": "mse"}
    optimizer = optimizer | {"config": {"learning_rate": 0.1}}
    net = import_keras(architecture(tmp_path, [3], dense(2), optimizer=optimizer, loss=loss))
    assert isinstance(net.config.layers[0].updater, updaters.Adam)
    assert {"N810", "N814"} <= {note.code for note in net.notes}


def test_theanos_same_pooling_is_refused(tmp_path):
    path = architecture(tmp_path, [4, 3], layer("MaxPooling1D", pool_size=[2], strides=[2], padding="same"))
    assert "Theano" in refusal(with_keys(path, backend="theano"))[0].message
