import base64
import json
import marshal
import shutil
import zipfile

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from netconf import NetconfError
from netconf_cli.main import app
from netconf_runtime.keras import import_keras
from support.keras_files import FIXTURES, architecture, dense, layer, refusal

ARCHIVE = FIXTURES / "keras3" / "masked_lstm.keras"


def test_lambdas_are_all_named_and_never_run(tmp_path):
    marker, output = tmp_path / "ran", tmp_path / "model.zip"
    code = base64.b64encode(marshal.dumps(compile(f"open({str(marker)!r}, 'w')", "", "exec"))).decode()
    function = layer("Lambda", function=layer("__lambda__", code=code))
    path = architecture(tmp_path, [3], function, dense(2), function)
    result = CliRunner().invoke(app, ["import", str(path), "-o", str(output)])
    assert result.exit_code == 1
    assert all(f"`{name}` (Lambda): it holds Python code" in result.stderr for name in ("l0", "l2"))
    assert list(tmp_path.iterdir()) == [path]


def link(group, name, other, shape):
    group[name] = h5py.ExternalLink(other, "values")


def storage(group, name, other, shape):
    group.create_dataset(name, shape, "f4", external=[(other, 0, 4 * np.prod(shape))])


def virtual(group, name, other, shape):
    layout = h5py.VirtualLayout(shape, "f4")
    layout[...] = h5py.VirtualSource(other, "values", shape)
    group.create_virtual_dataset(name, layout)


def hollow(group, name, other, shape):
    group.create_dataset(name, shape, "f4")


def misshapen(group, name, other, shape):
    group[name] = np.zeros((*shape, 2))


@pytest.mark.parametrize(
    ("replacement", "code"),
    [(link, "N804"), (storage, "N804"), (virtual, "N804"), (hollow, "N806"), (misshapen, "N806")],
)
def test_weights_must_be_in_the_file_and_fit(tmp_path, replacement, code):
    path, other = shutil.copy(FIXTURES / "keras2" / "lenet.h5", tmp_path), str(tmp_path / "other.h5")
    with h5py.File(path, "r+") as file, h5py.File(other, "w") as other_file:
        group = next(group for group in file["model_weights"].values() if len(group.attrs["weight_names"]))
        name = group.attrs["weight_names"][0]
        shape = other_file.create_dataset("values", data=group[name]).shape
        del group[name]
        other_file.close()
        replacement(group, name, other, shape)
    assert [problem.code for problem in refusal(path)] == [code]


def test_a_linked_group_is_not_followed(tmp_path):
    original = shutil.copy(FIXTURES / "keras2" / "lenet.h5", tmp_path / "original.h5")
    with h5py.File(path := shutil.copy(original, tmp_path / "linked.h5"), "r+") as file:
        del file["model_weights"]
        file["model_weights"] = h5py.ExternalLink(str(original), "model_weights")
    assert refusal(path)[0].code == "N804"


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "N802"),
        (b"a,b\n1,2\n", "N802"),
        (b'{"confs": []}', "N802"),
        (b'{"class_name": "MyModel", "config": {}}', "N802"),
        (b'{"class_name": "Sequential", "config": {"layers": []}}', "N802"),
        (b'{"class_name": "Sequential",\n "config": ', "N102"),
        (ARCHIVE.read_bytes()[:-300], "N801"),
        ((FIXTURES / "keras2" / "lenet.h5").read_bytes()[:9000], "N801"),
    ],
    ids=range(8),
)
def test_a_wrong_or_damaged_file_is_named(tmp_path, content, code):
    (path := tmp_path / "model.keras").write_bytes(content)
    (problem,) = refusal(path)
    assert (problem.code, problem.location.file) == (code, str(path))


def test_weights_without_an_architecture_are_explained(tmp_path):
    with zipfile.ZipFile(ARCHIVE) as archive:
        assert "save_weights" in refusal(archive.extract("model.weights.h5", tmp_path))[0].message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_is_read_as_editors_save_it(tmp_path, encoding):
    path = architecture(tmp_path, [3], dense(2))
    expected = import_keras(path).config
    path.write_bytes(json.dumps(json.loads(path.read_text()), indent=2).replace("\n", "\r\n").encode(encoding))
    assert import_keras(path).config == expected


def test_a_huge_model_is_refused_before_any_memory_is_taken(tmp_path):
    assert refusal(architecture(tmp_path, [40_000], dense(40_000)))[0].code == "N803"


def test_a_zip_that_unpacks_to_too_much_is_refused(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "model.keras", "w") as archive:
        for name in ("config.json", "metadata.json", "model.weights.h5"):
            archive.writestr(name, "{}")
        archive.getinfo("model.weights.h5").file_size = 2**30
    assert refusal(path)[0].code == "N803"


def places(data):
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        yield data, key
        if isinstance(value, dict | list):
            yield from places(value)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("keras") / "model.json"


@settings(max_examples=20)
@given(st.randoms(use_true_random=False), st.sampled_from([None, -1, 0, 2.5, "x", [], {}, [[1]], True]))
def test_any_wrong_value_gives_a_network_or_a_message(scratch, random, value):
    with zipfile.ZipFile(random.choice(sorted(FIXTURES.glob("keras3/*.keras")))) as archive:
        data = json.loads(archive.read("config.json"))
    holder, key = random.choice(list(places(data)))
    holder[key] = value
    scratch.write_text(json.dumps(data))
    try:
        outcome = import_keras(scratch).plan.steps
    except NetconfError as problem:
        outcome = problem.diagnostics[0].help
    assert outcome
