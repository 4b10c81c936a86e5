import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from netconf import overrides
from netconf.pipeline.columns import Category, Number
from netconf.plan import Plan
from netconf_runtime.archive import Archive, DataLayout, entries, read_archive, write_archive
from netconf_runtime.archive.nd4j import DataInput, FormatError, pack, pack_text, pack_vector
from netconf_runtime.archive.releases import regroup_state
from support import golden
from support.datafiles import network, network_of, refusal, write

HEADERS = ["JAVACPP", "LONG_SHAPE", "MIXED_DATA_TYPES"]
# netconf.json of version 1, which every later release must read.
VERSION_1 = """{"version": 1, "normalizer_axes": [1], "metadata": {"vocabulary": ["a"],
  "features": [{"name": "size"}, {"name": "colour", "categories": ["blue", "red"]}],
  "labels": [{"name": "kind", "categories": ["cat", "dog"], "as_index": true}],
  "layout": {"kind": "groups", "columns": ["size", "colour", "kind"], "header": true, "sequence_id": "id",
             "order_by": "t", "window": 3, "per_sequence": true, "channels_last": true},
  "random_state": [1, 2, 3],
  "progress": {"epoch": 1, "batch": 2, "score_sum": 0.5, "score_count": 2, "best_score": 0.25, "best_epoch": 1}}}"""


def contents(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def changed(source, **others):
    found = contents(source) | {name.replace("_", "."): data for name, data in others.items()}
    entries.write_entries("changed.zip", {name: data for name, data in found.items() if data is not None})
    return "changed.zip"


@pytest.fixture
def trained():
    return golden.folder("tutorials") / "uci_end.zip"


@given(arrays(st.sampled_from([np.float32, np.float64]), st.integers(1, 9)), st.sampled_from(HEADERS), st.booleans())
def test_vectors_come_back_bit_for_bit(vector, header, as_row):
    assert DataInput(pack_vector(vector, header, as_row=as_row)).array().tobytes() == vector.tobytes()


@given(st.integers(0, 130), st.binary(max_size=3), st.integers(0, 140))
def test_damaged_vectors_are_read_or_refused(at, damage, end):
    whole = pack_vector(np.float32([1, 2, 3]), "MIXED_DATA_TYPES", as_row=True)
    try:
        assert DataInput((whole[:at] + damage + whole[at + len(damage) :])[:end]).array().size == 3
    except FormatError as problem:
        assert str(problem)  # noqa: PT017


@pytest.mark.parametrize(("name", "bits"), [("HALF", 0xC100), ("BFLOAT16", 0xC020)])
def test_half_precision(name, bits):
    shape = pack_vector(np.float32([0]), "MIXED_DATA_TYPES", as_row=True).rpartition(pack_text("FLOAT"))[0]
    assert DataInput(shape + pack_text(name) + pack("H", bits)).array().tolist() == [[-2.5]]


def test_dl4j_s_entries_come_back_byte_for_byte(trained):
    write_archive("m.zip", read_archive(trained))
    assert contents(trained).items() <= contents("m.zip").items()


@pytest.mark.parametrize("release", ["1.0.0-beta2", "1.0.0-beta7"])
def test_an_old_release_gets_its_own_header_and_conv1d_order(release):
    source = golden.folder(f"releases/{release}") / "conv1d_same.zip"
    archive = read_archive(source, written_by="beta7")
    write_archive("today.zip", archive)
    np.testing.assert_array_equal(read_archive("today.zip").params, archive.params)
    write_archive("old.zip", read_archive("today.zip"), release)
    assert contents("old.zip")["coefficients.bin"] == contents(source)["coefficients.bin"]


def test_updater_state_follows_its_conv1d_weights():
    config = overrides.apply(read_archive(golden.folder("layers") / "conv1d_same.zip").config, ["updater={adam: 0.1}"])
    params = np.arange(Plan.of(config).size, dtype=np.float32)
    write_archive("old.zip", Archive(config, params, np.concatenate([params, -params])), "beta7")
    stored, state = (
        DataInput(contents("old.zip")[name]).array()[0] for name in ("coefficients.bin", "updaterState.bin")
    )
    assert stored.tolist() != params.tolist()
    assert state.tolist() == [*stored, *-stored]
    assert read_archive("old.zip").updater_state.tolist() == [*params, *-params]


def test_updater_state_before_0_9_was_kept_by_parameter():
    plan = network(1, 2).plan
    old = np.concatenate([np.repeat([1, 2], param.size) for param in plan.params])
    assert regroup_state(plan, old, to_old=False).tolist() == [1] * plan.size + [2] * plan.size


def test_a_graph_s_state_before_0_9_followed_its_file():
    vertices = {"out": {"output": {"n_out": 2}, "inputs": "first"}, "first": {"dense": {"n_out": 1}, "inputs": "x"}}
    inputs = {"x": {"feed_forward": {"size": 1}}}
    plan = network_of({"updater": {"nesterovs": 0.1}, "inputs": inputs, "vertices": vertices}).plan
    assert regroup_state(plan, np.arange(6), to_old=False).tolist() == [4, 5, 0, 1, 2, 3]


def test_every_model_of_the_corpus_survives_a_save(shared):
    for path in sorted((shared / "corpus" / "models").glob("*.zip")):
        if path.stat().st_size < 100_000 and "Custom" not in path.name and "Regression_CNN" not in path.name:
            archive = read_archive(path)
            write_archive("m.zip", archive)
            again = read_archive("m.zip")
            np.testing.assert_array_equal(again.params, archive.params)
            np.testing.assert_array_equal(again.updater_state, archive.updater_state)


def test_java_objects_are_skipped_and_the_user_s_entries_kept(trained):
    java = b"\xac\xed\x00\x05object"
    archive = read_archive(
        changed(trained, updater_bin=java, preprocessor_bin=java, normalizer_bin=java, notes_txt=b"hi")
    )
    assert archive.normalizer is None
    assert [note.message.split()[0] for note in archive.notes] == ["updater.bin", "preprocessor.bin", "normalizer.bin"]
    write_archive("m.zip", archive)
    saved = contents("m.zip")
    assert (saved["notes.txt"], saved["preprocessor.bin"], saved["normalizer.bin"]) == (b"hi", java, java)
    assert "updater.bin" not in saved


def test_metadata_of_version_1_stays_readable(trained):
    archive = read_archive(changed(trained, netconf_json=VERSION_1.encode()))
    assert archive.metadata.features == (Number(name="size"), Category(name="colour", categories=("blue", "red")))
    assert archive.metadata.layout == DataLayout("groups", ("size", "colour", "kind"), True, "id", "t", 3, True, True)
    write_archive("m.zip", archive)
    assert read_archive("m.zip").metadata == archive.metadata
    old, new = (json.loads(text)["metadata"] for text in (VERSION_1, contents("m.zip")["netconf.json"]))
    for column in (*new["features"], *new["labels"]):
        del column["kind"]
    assert new == old  # a program that reads the fields of version 1 still finds them


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"coefficients_bin": None}, "no coefficients.bin"),
        ({"coefficients_bin": b"\x00\x02no"}, "cannot use coefficients.bin"),
        (
            {"coefficients_bin": pack_vector(np.ones(5), "JAVACPP", as_row=True)},
            "5 values, but the configuration needs 546",
        ),
        ({"updaterState_bin": pack_vector(np.ones(5), "JAVACPP", as_row=True)}, "updaterState.bin holds 5"),
        ({"normalizer_bin": b"\x00\x0aNORMALIZER"}, "cannot use normalizer.bin"),
        ({"netconf_json": b"[]"}, "version number"),
        ({"netconf_json": b'{"version": 99}'}, "upgrade netconf"),
    ],
)
def test_damaged_entries(trained, change, told):
    assert told in refusal(read_archive, changed(trained, **change))


def test_files_that_are_no_models(trained, monkeypatch):
    assert "N601" in refusal(read_archive, "missing.zip")
    assert "not a whole model zip" in refusal(read_archive, write("cut.zip", trained.read_bytes()[:2000]))
    monkeypatch.setattr(entries, "LARGEST_REST", 10**5)
    assert "N606" in refusal(read_archive, changed(trained, zeros_bin=bytes(10**6)))


def test_wrong_sizes_are_not_written(trained):
    assert "N603" in refusal(write_archive, "m.zip", replace(read_archive(trained), params=np.ones(3)))
    assert not Path("m.zip").exists()
