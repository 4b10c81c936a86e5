"""A file of the wrong kind is named for what it is, wherever it is given."""

import json
import pickle
import zipfile

import numpy as np
import pytest

from netconf_runtime.archive.nd4j import pack, pack_text, pack_vector
from support import TESTS
from support.datafiles import run, write, write_blobs, write_config

KERAS = TESTS / "runtime/keras/fixtures/keras3"
ARRAY = pack_vector(np.ones(4, np.float32), "MIXED_DATA_TYPES", as_row=True)
CONTENTS = {
    "`git lfs pull`": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1234\n",
    "a web page": "\n\n<!DOCTYPE html>\n<html lang=en>",
    "as one string": json.dumps(json.dumps({"class_name": "Sequential", "config": {}}, indent=2)),
    "binary array of ND4J": ARRAY,
    "binary DataSet of ND4J": b"\x03" + ARRAY + ARRAY,
    "DataSet of ND4J": pack("4i", 1, 1, 0, 0) + ARRAY + ARRAY,
    "normalizer of ND4J": pack_text("NORMALIZER") + pack("i", 1) + pack_text("STANDARDIZE") + b"\0" + ARRAY,
    "serialized Java object": b"\xac\xed\x00\x05sr\x00",
}
AS_NETWORK = ["summary {}", "validate {}", "predict {} --data blobs.csv", "fit {} --data blobs.csv -o out.zip"]
AS_KERAS = "import {} -o out.zip"
AS_DATA = ["fit net.json --data {} --label tree -o out.zip", "init --data {} --label tree"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_config(2, 3)
    write_blobs()


def assert_told(told, name, commands):
    for command in commands:
        assert told in run(command.format(name), status=1).stderr, command


@pytest.mark.parametrize("told", CONTENTS)
@pytest.mark.parametrize("name", ["file.json", "file.zip", "file.bin"])
def test_a_file_in_the_wrong_place_is_named_for_what_it_is(told, name):
    is_data = "array of ND4J" in told or "DataSet" in told
    assert_told(told, write(name, CONTENTS[told]), [*AS_NETWORK, AS_KERAS, *(() if is_data else AS_DATA)])


@pytest.mark.parametrize("content", ["", " \n"])
@pytest.mark.parametrize("name", ["file.json", "file.yaml", "file.zip"])
def test_an_empty_file(name, content):
    assert_told("the file is empty", write(name, content), [*AS_NETWORK, AS_KERAS])


def test_an_empty_object():
    assert_told("is empty", write("file.json", "{}"), ["summary {}"])


@pytest.mark.parametrize("name", ["gru.h5", "nested.keras"])
def test_a_keras_model_is_to_be_imported(name):
    assert_told("netconf import", write(name, (KERAS / name).read_bytes()), AS_NETWORK)


def test_models_and_data_in_each_others_place():
    run("export net.json -o m.zip")
    np.savez("data.npz", features=np.ones((2, 2)))
    assert_told("is a DL4J model", "m.zip", AS_DATA)
    assert_told("data goes in --data", "data.npz", AS_NETWORK)
    assert_told("configuration, which has no weights", "net.json", ["predict {} --data blobs.csv"])


def test_a_pytorch_file():
    with zipfile.ZipFile("m.pt", "w") as file:
        file.writestr("m/data.pkl", pickle.dumps({}))
    assert_told("PyTorch", "m.pt", [*AS_NETWORK, AS_KERAS])


def test_an_onnx_model_is_to_be_imported():
    run("export net.json -o m.onnx --no-check")
    assert_told("netconf import", "m.onnx", AS_NETWORK)
