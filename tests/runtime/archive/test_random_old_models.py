"""Random networks that old releases built, saved and ran: those of tests/dl4j/record_random.py that need upgrading."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netconf
from netconf import formats
from netconf.builder import Builder
from netconf.formats.upgrade.pooling import pad_with_zeros
from netconf.keras_preprocessors import PermutePreprocessor
from netconf.layers import Convolution1DLayer, RnnLossLayer, Subsampling1DLayer, SubsamplingLayer
from netconf.preprocessors import FeedForwardToCnnPreProcessor
from netconf.shapes import Recurrent
from netconf_runtime import Network
from netconf_runtime.archive.nd4j import DataInput, FormatError, pack, pack_text
from support import golden, records
from support.configs import text_of
from support.datafiles import run


def recording(name):
    return golden.folder("random") / f"{name}.zip"


@pytest.mark.parametrize(
    "release", ["0.6.0", "0.9.1", "1.0.0-beta", "1.0.0-beta2", "1.0.0-beta3", "1.0.0-beta4", "1.0.0-beta7"]
)
def test_a_model_and_its_saved_copy_predict_as_the_release_did(release, tmp_path, subtests):
    for model in golden.models(f"random/{release}"):
        with subtests.test(model.stem):
            net, record = records.load(model)
            records.assert_predicts_as_recorded(net, record)
            net.save(tmp_path / "copy.zip")
            records.assert_predicts_as_recorded(Network.load(tmp_path / "copy.zip", "reference"), record)


def test_a_fault_that_cannot_be_reproduced_is_named(subtests):
    for model in golden.models("random/faults"):
        with subtests.test(model.stem):
            net, record = records.load(model)
            assert not np.allclose(net.output(record["x0"]), record["y0"], atol=1e-3)
            assert [note.code for note in net.notes] == ["N234" if model.stem == "sequence85" else "N608"]


@given(kernel=st.integers(1, 5), stride=st.integers(1, 4), lengths=st.lists(st.integers(1, 9), min_size=2, max_size=2))
def test_zeros_lie_where_the_mode_same_pads_at_any_length_and_under_a_mask(kernel, stride, lengths):
    pooling = Subsampling1DLayer(kernel_size=kernel, stride=stride, convolution_mode="Same")
    config = Builder().chain(pooling, RnnLossLayer(loss="mse", activation="identity"), input=Recurrent(size=1))
    x = -np.random.default_rng(0).uniform(1, 2, (2, 1, max(lengths)))
    mask = np.arange(max(lengths)) < np.array(lengths)[:, None]
    for given_x, y, length in zip(
        x, Network(pad_with_zeros(config).config, "reference").output(x, mask), lengths, strict=True
    ):
        ((before, _),) = pooling.window.pads([length])
        framed = np.pad(given_x[0, max(-before, 0) : length], (max(before, 0), kernel))
        expected = [framed[start : start + kernel].max() for start in range(0, length, stride)]
        np.testing.assert_allclose(y[0, : len(expected)], expected, rtol=1e-6)


@pytest.mark.parametrize(("activation", "added"), [("relu", 0), ("sigmoid", 0), ("tanh", 1), ("leaky_relu", 1)])
def test_zeros_are_added_only_where_they_can_matter(activation, added):
    layers = Convolution1DLayer(n_out=2, activation=activation), Subsampling1DLayer(padding=1)
    config = Builder().chain(*layers, input=Recurrent(size=1))
    assert len(pad_with_zeros(config).config.layers) == 2 + added


def test_a_problem_after_added_layers_is_placed_in_the_users_file():
    data = json.loads(text_of(recording("0.9.1/sequence117")))
    (last,) = data["confs"][-1]["layer"].values()
    last["nout"] = -3
    text = json.dumps(data, indent=2)
    config = netconf.loads(text)
    assert len(config.layers) > len(data["confs"])
    (problem,) = formats.locate(config, netconf.validate(config))
    assert '"nout": -3' in text.splitlines()[problem.location.line - 1]


@pytest.mark.parametrize(("name", "option"), [("image191", "--written-by beta7"), ("image686", "--set lr=0.5")])
def test_export_converts_a_locally_connected_layer(name, option, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = recording(f"1.0.0-beta7/{name}")
    shutil.copy(model, "old.zip")
    run(f"export old.zip -o new.zip {option}")
    records.assert_predicts_as_recorded(Network.load("new.zip"), dict(np.load(model.with_suffix(".npz"))))


def test_a_locally_connected_layer_is_refused_where_its_order_would_be_wrong(tmp_path):
    model = recording("1.0.0-beta7/image191")
    with pytest.raises(netconf.NetconfError, match=r"N607.*LocallyConnected2D"):
        Network.load(model, "reference")
    with pytest.raises(netconf.NetconfError, match=r"N302.*LocallyConnected2D"):
        Network.load(model, "reference", written_by="M1").save(tmp_path / "old.zip", "beta7")


@pytest.mark.parametrize("composed", [False, True])
def test_a_permutation_that_keeps_the_shape_is_applied(composed):
    unflatten = FeedForwardToCnnPreProcessor(input_height=2, input_width=2, num_channels=1)
    copy, transpose = SubsamplingLayer(stride=1), PermutePreprocessor(permutation_indices=(1, 3, 2))
    net = Network(Builder().chain(unflatten, *[] if composed else [copy], transpose, copy), "reference")
    assert net.output(np.float32([[1, 2, 3, 4]])).ravel().tolist() == [1, 3, 2, 4]


def nd4j_array(shape, strides, values):
    record = np.array([len(shape), *shape, *strides, 8192, 0, ord("c")], ">i8")
    return b"".join(
        pack_text("MIXED_DATA_TYPES") + pack("q", numbers.size) + pack_text(name) + numbers.tobytes()
        for name, numbers in [("LONG", record), ("FLOAT", values.astype(">f4"))]
    )


@given(st.permutations(range(4)))
def test_an_array_is_read_by_its_strides(axes):
    values = np.arange(24, dtype="f")
    array = values.reshape(2, 3, 1, 4).transpose(axes)
    stored = nd4j_array(array.shape, [stride // 4 for stride in array.strides], values)
    np.testing.assert_array_equal(DataInput(stored).array(), array)


def test_strides_that_do_not_fit_are_refused():
    with pytest.raises(FormatError, match="strides"):
        DataInput(nd4j_array((2, 3), (300, 1), np.zeros(6))).array()
