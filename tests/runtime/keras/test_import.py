import json
import runpy

import h5py
import numpy as np
import pytest
from threadpoolctl import threadpool_limits
from typer.testing import CliRunner

import netconf
from netconf import layers, losses, updaters
from netconf.regularization import L2Regularization
from netconf_cli.main import app
from netconf_runtime import Network
from netconf_runtime.keras import import_keras
from support import ROOT
from support.keras_files import FIXTURES, architecture, assert_gives_keras_outputs, dense, layer, refusal

EXAMPLE = ROOT / "examples" / "keras_lstm"
RECORDED = sorted(path for path in FIXTURES.glob("*/*") if path.suffix != ".npz")
LSTM = {"activation": "tanh", "recurrent_activation": "sigmoid"}

pytestmark = pytest.mark.usefixtures("plain_numpy")


@pytest.fixture
def example():
    with threadpool_limits(1):  # threads only wait for each other where tests share the cores
        yield runpy.run_path(EXAMPLE / "in_netconf.py")


def codes(net):
    return [note.code for note in net.notes]


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_trained_model_predicts_as_in_keras(path, tmp_path):
    import_keras(path).save(tmp_path / "model.zip")
    assert_gives_keras_outputs(Network.load(tmp_path / "model.zip").output, path)


@pytest.mark.parametrize("name", ["keras3/masked_lstm.keras", "keras2/masked_both_ways.h5"])
def test_padding_on_any_side_changes_nothing_after_masking(name):
    net, x = import_keras(FIXTURES / name), np.random.default_rng(0).normal(size=(2, 3, 4))
    padded = np.pad(np.insert(x, 2, 0, axis=2), [(0, 0), (0, 0), (3, 2)])
    np.testing.assert_allclose(net.output(padded), net.output(x), atol=1e-6)


def test_layers_in_a_row_become_a_chain_with_their_names(tmp_path):
    config = import_keras(architecture(tmp_path, [4], dense(3), layer("Dropout", rate=0.4), dense(2))).config
    assert [(type(each), each.name) for each in config.layers] == [
        (layers.DenseLayer, "l0"),
        (layers.DropoutLayer, "l1"),
        (layers.OutputLayer, "l2"),
    ]
    assert config.layers[1].dropout.p == 0.6
    assert isinstance(config, netconf.MultiLayerConfiguration)


def test_the_optimizer_clipping_penalties_and_loss_are_converted(tmp_path):
    last = dense(4, activation="sigmoid", kernel_regularizer=layer("L2", l2=0.01))
    optimizer = layer("Adam", learning_rate=0.0020000000949949026, beta_1=0.8, amsgrad=True, clipvalue=3)
    net = import_keras(architecture(tmp_path, [3], last, optimizer=optimizer, loss="binary_crossentropy"))
    (output,) = net.config.layers
    assert output.updater == updaters.AMSGrad(learning_rate=0.002, beta1=0.8)
    assert output.clipping == ("ClipElementWiseAbsoluteValue", 3)
    assert output.regularization == (L2Regularization(coefficient=0.02),)
    assert output.loss == losses.BinaryXENT(weights=[0.25] * 4)
    assert codes(net) == ["N816"]


def test_logits_stay_logits_unless_probabilities_are_asked_for(tmp_path):
    path = architecture(tmp_path, [3], dense(4), loss=layer("SparseCategoricalCrossentropy", from_logits=True))
    plain, trainable = import_keras(path), import_keras(path, probabilities=True)
    odds = np.exp(plain.output(np.eye(3)))
    np.testing.assert_allclose(trainable.output(np.eye(3)), odds / odds.sum(axis=1, keepdims=True), rtol=1e-5)
    assert "N814" in codes(plain)
    assert trainable.score(np.eye(3), [[0], [1], [3]]) > 0


def test_what_training_loses_is_named(tmp_path):
    cell = layer("LSTM", units=2, recurrent_dropout=0.2, **LSTM)
    net = import_keras(architecture(tmp_path, [None, 3], cell, optimizer=layer("Lion"), loss="huber"))
    messages = " ".join(note.message for note in net.notes)
    assert all(word in messages for word in ("recurrent_dropout", "Lion", "huber"))


@pytest.mark.parametrize(
    ("shape", "refused", "reason"),
    [
        ([4], dense(2, activation="exponential"), "exponential"),
        ([4], layer("ConvLSTM2D"), "no counterpart"),
        ([4], dense(2) | {"module": "my_layers"}, "custom"),
        ([5, 3], layer("GRU", units=2, **LSTM | {"activation": "gelu"}), "gelu"),
        ([6, 6, 4], layer("Conv2D", filters=2, kernel_size=[3, 3], groups=2), "groups"),
        ([6, 6, 4], layer("UpSampling2D", size=[2, 2], interpolation="bicubic"), "interpolates"),
        ([6, 6, 4], layer("BatchNormalization", axis=[1, 2]), "axes [1, 2]"),
        ([None, 6, 4], layer("Flatten"), "not all fixed"),
        ([4], layer("Softmax", axis=None) | {"module": "keras.src.ops.nn"}, "mixes the examples"),
        ([4], layer("TFOpLambda", function="math.exp"), "operation `exp`"),
    ],
)
def test_what_would_change_the_outputs_is_refused(tmp_path, shape, refused, reason):
    (problem,) = refusal(architecture(tmp_path, shape, refused))
    assert problem.code == "N805"
    assert "`l0`" in problem.message
    assert reason in problem.message


def test_the_example_has_the_same_parameters_imported_and_built(example):
    imported, built = import_keras(EXAMPLE / "lstm.json"), example["model"](example["VARIANTS"]["LSTM"])
    for config in (imported.config, built):
        assert all(count in str(config.summary()) for count in ("1,202,000", "50,100", "1,252,100"))
        assert config.layers[3].updater == updaters.AdaGrad(learning_rate=1e-4, epsilon=1e-7)
        assert config.layers[3].clipping == ("ClipL2PerParamType", 0.5)
        assert (config.layers[2].dropout.p, config.layers[4].loss) == (0.6, losses.MSE())
    before, after = example["train"](imported, steps=1)
    assert after < before


@pytest.mark.parametrize("variant", ["LSTM", "GRU", "bidirectional"])
def test_the_example_and_its_variants_train(example, variant):
    before, after = example["train"](Network(example["model"](example["VARIANTS"][variant])), steps=2)
    assert after < 0.97 * before


def test_the_command_writes_a_zip_and_states_the_axes(tmp_path):
    source, output = FIXTURES / "keras2" / "lenet.h5", tmp_path / "model.zip"
    result = CliRunner().invoke(app, ["import", str(source), "-o", str(output)])
    assert result.exit_code == 0, result.output
    assert "[batch, channels 3, height 14, width 12]" in result.stderr
    assert_gives_keras_outputs(Network.load(output).output, source)


def test_json_takes_its_weights_from_another_file_by_order(tmp_path):
    source = FIXTURES / "keras2" / "lenet.h5"
    with h5py.File(source) as whole, h5py.File("weights.h5", "w") as weights:
        stored = json.loads(whole.attrs["model_config"]) | {"keras_version": whole.attrs["keras_version"]}
        weights.attrs.update(whole["model_weights"].attrs)
        for group in whole["model_weights"].values():
            whole.copy(group, weights, group.name.rpartition("/")[2])
    (path := tmp_path / "model.json").write_text(json.dumps(stored).replace('"conv2d', '"renamed'))
    alone = CliRunner().invoke(app, ["import", "model.json", "-o", "random.zip"])
    assert "warning[N816]" in alone.stderr
    assert "--weights weights.h5" in alone.stderr
    assert_gives_keras_outputs(import_keras(path, weights="weights.h5").output, source)
    with pytest.raises(netconf.NetconfError, match="needs weights of the shapes"):
        import_keras(path, weights=FIXTURES / "keras2" / "stacked.h5")


def test_the_command_never_overwrites_its_input(tmp_path):
    source = tmp_path / "model.zip"
    source.write_bytes(before := (FIXTURES / "keras3" / "masked_lstm.keras").read_bytes())
    assert CliRunner().invoke(app, ["import", str(source), "-o", str(source)]).exit_code == 1
    assert source.read_bytes() == before
