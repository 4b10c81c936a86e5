"""Models of other releases, and the files of DL4J's users and of its own tests."""

import io
import tarfile
import zipfile

import numpy as np
import pytest

from netconf_runtime import Network
from netconf_runtime.archive.nd4j import DataInput
from support import golden, records, small

RESOURCES = "corpus/models/KonduitAI__dl4j-test-resources__"


def array(path):
    return DataInput(path.read_bytes()).array()


@pytest.mark.parametrize("release", ["0.9.1", "1.0.0-beta2", "1.0.0-beta7"])
def test_a_release_predicts_as_recorded(release, subtests):
    for model in golden.models(f"releases/{release}"):
        with subtests.test(model.stem):
            records.assert_predicts_as_recorded(*records.load(model))


def test_the_corpus_predicts_as_recorded(shared, subtests):
    for path in sorted((shared / "corpus/expected").glob("*.npz")):
        with subtests.test(path.stem):
            net = Network.load(shared / "corpus/models" / path.stem, "reference")
            records.assert_predicts_as_recorded(net, dict(np.load(path)))


@pytest.mark.parametrize(
    ("name", "release"),
    [
        ("GravesLSTMCharModelingExample", "100b6"),
        ("VaeMNISTAnomaly", "100b6"),
        ("SyntheticCNN", "100b4"),  # its output was written with the strides of channels last
        ("SyntheticCNN", "100b6"),
        ("SyntheticBidirectionalRNNGraph", "100b4"),
        ("SyntheticBidirectionalRNNGraph", "100b6"),
    ],
)
def test_the_outputs_of_dl4js_regression_tests(shared, name, release):
    folder = shared / "corpus/reference/regression_testing" / release
    x, y = (array(folder / f"{name}_{part}_{release}.bin") for part in ("Input", "Output"))
    np.testing.assert_allclose(
        Network.load(shared / f"{RESOURCES}{name}_{release}.zip", "reference").output(x), y, atol=1e-5
    )


def test_the_state_of_adabelief_is_saved_where_dl4j_does_not_stumble_on_it(tmp_path):
    net = small.network(updater="adabelief")
    net.fit(*small.batch())
    net.save(tmp_path / "model.zip")
    assert not zipfile.Path(tmp_path / "model.zip", "updaterState.bin").exists()
    np.testing.assert_array_equal(Network.load(tmp_path / "model.zip", "reference").updater_state, net.updater_state)


def moons(folder, part):
    table = np.loadtxt(folder / f"moon_data_{part}.csv", delimiter=",")
    return table[:, 1:], np.eye(2)[table[:, 0].astype(int)]


def control_charts(folder):
    """The references were made from the first 101 series."""
    with tarfile.open(folder / "uci_seq.tar.gz") as packed:
        files = {member.name: packed.extractfile(member).read() for member in packed if member.isfile()}
    x, y = (
        np.array([np.loadtxt(io.BytesIO(files[f"uci_seq/train/{part}/{index}.csv"])) for index in range(101)])
        for part in ("features", "labels")
    )
    return x[:, None], np.eye(6)[y.astype(int)]


def integration_data(folder, name):
    """What the outputs are taken on, what the gradient is, the training data, and the size of its batches."""
    if name == "MLPMoon":
        x, y = moons(folder, "eval")
        return x[:1], (x[:5], y[:5]), moons(folder, "train"), 32
    x, y = control_charts(folder)
    x = (x - x.mean()) / x.std() if name.endswith("1") else (x - x.min()) / np.ptp(x)
    return x[:10], (x[:10], y[:10]), (x, y), 10


@pytest.mark.parametrize("name", ["MLPMoon", "RnnCsvSequenceClassification1", "RnnCsvSequenceClassification2"])
def test_the_training_of_dl4js_integration_tests(shared, name):
    folder = shared / "corpus/reference/integration"
    shown, differentiated, (x, y), batch_size = integration_data(folder / "data", name)
    net, reference = Network.load(shared / f"{RESOURCES}integration_{name}.zip", "reference"), folder / name
    np.testing.assert_allclose(net.output(shown), array(reference / "predictions/output_0_0.bin"), atol=1e-5)
    np.testing.assert_allclose(
        net.gradient(*differentiated), array(reference / "flattenedGradients.bin").ravel(), atol=1e-4
    )
    curve = np.loadtxt(reference / "trainingCurve.csv", delimiter=",")
    np.testing.assert_allclose(net.fit(x, y, batch_size=batch_size).scores, curve, rtol=1e-4)
    np.testing.assert_allclose(net.params, array(reference / "paramsPostTrain.bin").ravel(), atol=1e-4)
