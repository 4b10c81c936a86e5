"""Normalizers, data and word vectors in files of their own. DL4J 1.0.0-M2.1 wrote those in `files`."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netconf
from netconf import NetconfError
from netconf_runtime import Network
from netconf_runtime.archive.nd4j import pack, pack_text
from netconf_runtime.archive.word_vectors import read_word_vectors
from netconf_runtime.data.readers.nd4j_files import load_nd4j
from support.datafiles import run

pytestmark = pytest.mark.usefixtures("plain_numpy")
TEXT = "input: {feed_forward: 3}\nlayers: [{embedding_sequence: {n_in: 9, n_out: 7}}, global_pooling, {output: 2}]"


@pytest.fixture(autouse=True)
def _iris(tmp_path):
    shutil.copytree(Path(__file__).with_name("files"), tmp_path, dirs_exist_ok=True)


def binary(values):
    """As `Nd4j.saveBinary` of 1.0.0-beta3 writes it."""
    array = np.array(values, ">f4", ndmin=2)
    record = np.array([array.ndim, *array.shape, *(step // 4 for step in array.strides), 0, 1, 99], ">i8")
    parts = (("LONG", record), ("FLOAT", array))
    return b"".join(pack_text("LONG_SHAPE") + pack("q", x.size) + pack_text(name) + x.tobytes() for name, x in parts)


def accuracy(command):
    return round(json.loads(run(f"evaluate {command} --data iris_dataset.bin --json").stdout)["accuracy"], 3)


def test_a_separate_normalizer_is_applied_and_then_kept():
    assert accuracy("iris.zip") == 0.333
    assert accuracy("iris.zip --normalizer iris_normalizer.bin") == 0.987
    run("export iris.zip --normalizer iris_normalizer.bin -o whole.zip")
    assert accuracy("whole.zip") == 0.987
    run("fit iris.zip --normalizer iris_normalizer.bin --epochs 1 --data iris_dataset.bin --set lr=1e-4 -o tuned.zip")
    assert accuracy("tuned.zip") == 0.987


def test_fit_refuses_before_it_trains_what_the_model_s_release_lacks():
    run("export iris.zip --release beta3 -o old.zip")
    result = run("fit old.zip --data iris_dataset.bin --set activation=gelu -o new.zip", status=1)
    assert "beta3 has no ActivationGELU" in result.stderr
    assert "training" not in result.stderr


@pytest.mark.parametrize(
    ("names", "first", "outcome"),
    [
        ("featureMeans.bin featureStds.bin", 1, "standardize"),
        ("min.bin max.bin", 1, "minmax"),
        ("a.bin b.bin", 5, "standardize"),
        ("min=a.bin b.bin", 1, "minmax"),
        ("a.bin b.bin", 1, "N610.*may be means"),
        ("std.bin mean.bin", 1, "N610.*neither"),
        ("a.bin", 1, "N610.*does not start"),
    ],
)
def test_the_files_of_save_show_their_kind_or_must_be_told(names, first, outcome):
    for name, value in zip(names.split(), (first, 2), strict=False):
        Path(name.rpartition("=")[2]).write_bytes(binary([value] * 4))
    if outcome.startswith("N"):
        with pytest.raises(NetconfError, match=outcome):
            Network.load("iris.zip", normalizer=names.split())
    else:
        (scaling,) = Network.load("iris.zip", normalizer=names.split()).normalizer.features
        assert (scaling.kind, scaling.first[0], scaling.second[0]) == (outcome, first, 2)


def test_another_model_s_normalizer_is_refused():
    Network(netconf.loads("input: {feed_forward: 5}\nlayers: [{output: 2}]")).save("other.zip")
    with pytest.raises(NetconfError, match=r"N611.*4 values.*has 5"):
        Network.load("other.zip", normalizer="iris_normalizer.bin")


def test_saved_minibatches_are_joined_and_padded():
    Path("0.bin").write_bytes(b"\x03" + binary([[[1, 2]]]) + binary([[0, 1]]))
    Path("1.bin").write_bytes(b"\x0b" + binary([[[3, 4, 5]]]) + binary([[1, 0]]) + binary([[0, 1, 1]]))
    wanted = {"features": [[[1, 2, 0]], [[3, 4, 5]]], "labels": np.eye(2)[::-1], "feature_mask": [[1, 1, 0], [0, 1, 1]]}
    np.testing.assert_equal(load_nd4j([Path("0.bin"), Path("1.bin")]), wanted)
    with pytest.raises(NetconfError, match=r"N613.*not like"):
        load_nd4j([Path("0.bin"), Path("iris_dataset.bin")])


def test_arrays_are_features_and_labels():
    for name, array in load_nd4j([Path("iris_dataset.bin")]).items():
        Path(name).write_bytes(binary(np.ascontiguousarray(array)))
    command = "evaluate iris.zip --normalizer iris_normalizer.bin --data features --labels labels --json"
    assert json.loads(run(command).stdout)["accuracy"] == 148 / 150


@given(length=st.integers(0, 4000))
def test_a_data_set_that_is_cut_short_is_refused(length):
    Path("cut.bin").write_bytes(Path("iris_dataset.bin").read_bytes()[:length])
    with pytest.raises(NetconfError, match="N613"):
        load_nd4j([Path("cut.bin")])


@pytest.mark.parametrize("header", ["", "3 2\n", "3 2 0\n"])
def test_word_vectors_are_read_with_any_header(header):
    Path("v.gz").write_bytes(gzip.compress(f"{header}7 1 2 \r\nB64:bmV3IHlvcms= 3 4\nété 5e-1 6\n".encode()))
    words, vectors = read_word_vectors("v.gz")
    assert (words, vectors.tolist()) == (("7", "new york", "été"), [[1, 2], [3, 4], [0.5, 6]])


@pytest.mark.parametrize(
    "text", [b"", b"a 1 2\nb 1\n", b"a 1 x\n", b"a 1 nan\n", b"3 1\na 1\n", b"1 1\n\xff \x80\x3f\n"]
)
def test_faulty_word_vectors_are_refused(text):
    Path("v.txt").write_bytes(text)
    with pytest.raises(NetconfError, match="N612"):
        read_word_vectors("v.txt")


def test_an_embedding_takes_word_vectors_and_keeps_their_words():
    Path("net.yaml").write_text(TEXT)
    Path("v.txt").write_text("good 1 2\nbad 3 4\nfilm 5 6\n")
    np.savez("reviews.npz", features=[[0, 2, 2], [1, 2, 2]], labels=[0, 1])
    run("fit net.yaml --vectors v.txt --freeze 0 --epochs 1 --data reviews.npz -o m.zip")
    net = Network.load("m.zip")
    assert net.words == ["good", "bad", "film"]
    assert net.params[:6].reshape(3, 2, order="F").tolist() == [[1, 2], [3, 4], [5, 6]]
