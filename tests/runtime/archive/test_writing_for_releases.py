import zipfile
from dataclasses import replace

import numpy as np
import pytest

import netconf
from netconf import NetconfError
from netconf.formats import NATIVE, Release, source_release
from netconf_runtime import Network
from netconf_runtime.archive import read_archive, write_archive, writing
from netconf_runtime.normalizers import Normalizer, Scaling
from support import golden

pytestmark = pytest.mark.usefixtures("plain_numpy")


def network(layers, input="{feed_forward: 3}", updater="{adam: 0.01}"):
    return Network(netconf.loads(f"input: {input}\nupdater: {updater}\nlayers: [{layers}, {{output: 2}}]"))


def without_own_entry(path):
    """As if DL4J had saved it."""
    with zipfile.ZipFile(path) as file:
        entries = {name: file.read(name) for name in file.namelist() if name != "netconf.json"}
    with zipfile.ZipFile(path, "w") as file:
        for name, data in entries.items():
            file.writestr(name, data)


@pytest.mark.parametrize("release", [each for each in Release if each >= Release.V0_9], ids=lambda each: each.label)
def test_a_model_goes_back_to_the_release_that_saved_it(release):
    network("{dense: 4}, batch_normalization, {dense: 3}").save("old.zip", release.label)
    without_own_entry("old.zip")
    net = Network.load("old.zip").transfer(freeze=0)
    x = np.random.default_rng(0).normal(size=(4, 3))
    net.fit(x, np.eye(2)[[0, 1, 1, 0]])
    net.save("tuned.zip")
    again = Network.load("tuned.zip")
    assert source_release(again.config) is source_release(netconf.load("old.zip"))
    assert (again.metadata.release is None) == (release is Release.M2_1)
    assert np.allclose(again.output(x), net.output(x), atol=1e-6)
    assert np.array_equal(again.updater_state, net.updater_state)


def test_a_checkpoint_remembers_the_release_and_a_named_one_replaces_it():
    network("{dense: 4}").save("old.zip", "beta3")
    Network.load("old.zip").save("checkpoint.zip", NATIVE)
    Network.load("checkpoint.zip").save("back.zip")
    Network.load("old.zip").save("new.zip", "M2.1")
    Network.load("new.zip").save("new.zip")
    found = [source_release(netconf.load(f"{name}.zip")) for name in ("checkpoint", "back", "new")]
    assert found == [Release.M2_1, Release.BETA3, Release.M2_1]


@pytest.mark.parametrize(
    ("layers", "input", "release", "named"),
    [
        ("{simple_rnn: 2}, global_pooling", "{recurrent: 3}", "0.9.1", "SimpleRnn"),
        ("{lstm: 2}, global_pooling", "{recurrent: 3}", "M1", "working LSTM"),
        ("{dense: {n_out: 2, has_bias: false}}", "{feed_forward: 3}", "0.9.1", "`hasBias` false"),
        ("{dense: {n_out: 2, activation: gelu}}", "{feed_forward: 3}", "beta3", "ActivationGELU"),
        ("{pool2d: {padding: 1}}", "{convolutional: {height: 4, width: 4, channels: 1}}", "0.9.1", "pads with zeros"),
    ],
)
def test_what_a_release_lacks_is_refused_by_name(layers, input, release, named):
    with pytest.raises(NetconfError, match=f"N302.*{named}"):
        writing.require_savable(network(layers, input).to_archive(), release)


def test_a_conversion_that_changes_predictions_writes_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(writing, "store_variances", lambda plan, params: None)
    with pytest.raises(NetconfError, match="N306"):
        network("{dense: 4}, batch_normalization").save("m.zip", "beta3")
    assert not list(tmp_path.iterdir())


def test_pixels_are_scaled_alike_in_a_release_without_an_image_normalizer():
    net = network("{conv2d: {n_out: 1, kernel_size: 2}}", "{convolutional: {height: 3, width: 3, channels: 2}}")
    archive = replace(net.to_archive(), normalizer=Normalizer((Scaling.of_pixels(),)))
    assert write_archive("m.zip", archive, "0.9.1") < 1e-6
    assert read_archive("m.zip").normalizer.features[0].kind == "minmax"


@pytest.mark.slow
@pytest.mark.parametrize("release", ["0.6.0", "0.9.1", "1.0.0-beta", "1.0.0-beta3", "1.0.0-beta4", "1.0.0-beta7"])
def test_what_reading_changed_is_undone(release):
    for model in golden.models(f"random/{release}"):
        archive = read_archive(model, written_by="beta7" if release.endswith("7") else None)
        assert write_archive("back.zip", archive) < 1e-5
        assert read_archive("back.zip").metadata.release == release
        before, after = (zipfile.ZipFile(path).read("configuration.json") for path in (model, "back.zip"))
        assert all(before.count(word) == after.count(word) for word in (b"layerName", b"Permute"))
