"""Each real release loads, and predicts with, what netconf writes for it."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import netconf
from netconf.formats import target_release
from netconf.plan import Plan
from netconf_runtime import Network
from netconf_runtime.archive import read_archive, write_archive
from netconf_runtime.archive.releases import with_former_local_order
from netconf_runtime.data.readers.nd4j_files import load_nd4j
from support import golden, records

pytestmark = pytest.mark.java

FEWEST_WRITTEN = {
    "0.9.1": 150,
    "1.0.0-alpha": 210,
    "1.0.0-beta": 230,
    "1.0.0-beta2": 240,
    "1.0.0-beta3": 245,
    "1.0.0-beta4": 255,
    "1.0.0-beta5": 255,
    "1.0.0-beta6": 265,
    "1.0.0-beta7": 274,
    "1.0.0-M1": 200,
    "1.0.0-M1.1": 270,
    "1.0.0-M2": 278,
    "1.0.0-M2.1": 279,
}
SHARES = 5  # of the networks, which the releases take in turn. With 1, each release loads them all
SAME_TEXT = ("1.0.0-beta2", "1.0.0-beta7", "1.0.0-M2.1")
# The updater's state is in another order with a frozen layer, and with Adam before 0.9.
FINE_TUNED = """
input: {feed_forward: 4}
updater: {adam: 0.05}
activation: tanh
layers: [{dense: 5}, {dense: {n_out: 4, l1: 0.01}}, {output: 3}]
"""


@pytest.fixture(scope="module", params=["0.8.0", *FEWEST_WRITTEN])
def release(request):
    return request.param


@pytest.fixture(scope="module")
def run_in_release(shared, release):
    """Does a job of in_release.py. A release's tests share one JVM, whose start takes longer than they do."""
    environment = os.environ | {"PYTHONPATH": str(shared / "oracle"), "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
    command = [sys.executable, "-B", Path(__file__).with_name("in_release.py"), release]
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as java:

        def run(job, folder):
            print(json.dumps([job, str(folder)]), file=java.stdin, flush=True)
            return json.loads(java.stdout.readline() or pytest.fail(f"DL4J {release} failed at {job}"))

        yield run


@pytest.fixture(scope="module")
def archives():
    """All recorded networks, in a seeded order that mixes their kinds."""
    models = golden.models("core", "layers", "graph")
    return {models[at]: read_archive(models[at]) for at in np.random.default_rng(0).permutation(len(models))}


def is_expressible(archive, release):
    try:
        with_former_local_order(archive.config, target_release(release)).to_json(release)
    except netconf.NetconfError as refusal:
        assert {each.code for each in refusal.diagnostics} == {"N302"}  # noqa: PT017 (most raise nothing)
        return False
    return True


@pytest.mark.parametrize("release", FEWEST_WRITTEN, indirect=True)
def test_a_release_loads_what_is_written_for_it(run_in_release, archives, tmp_path, release):
    expressible = {model for model, archive in archives.items() if is_expressible(archive, release)}
    assert len(expressible) >= FEWEST_WRITTEN[release]
    written, turn = {}, list(FEWEST_WRITTEN).index(release) % SHARES
    for model in filter(expressible.__contains__, list(archives)[turn::SHARES]):
        archive = archives[model]
        archive = replace(archive, updater_state=np.ones(Plan.of(archive.config).state_size))
        write_archive(tmp_path / model.name, archive, release)
        if release in SAME_TEXT:
            (tmp_path / f"{model.stem}.yaml").write_text(archive.config.to_yaml(release))
        record = written[model.stem] = dict(np.load(model.with_suffix(".npz")))
        if "feature_mask" not in record:
            np.savez(tmp_path / f"{model.stem}.npz", *(record[name] for name in sorted(record) if name[0] == "x"))

    seen = run_in_release("load", tmp_path)
    assert seen.keys() == written.keys()
    assert [name for name, found in seen.items() if False in (found.get("same_json"), found.get("same_yaml"))] == []
    outputs = {name: np.ravel(found["output"]) for name, found in seen.items() if "output" in found}
    assert [name for name, y in outputs.items() if not np.allclose(y, written[name]["y0"].ravel(), 1e-4, 1e-4)] == []


def test_a_service_gets_its_model_back_and_trains_on_as_netconf_does(run_in_release, tmp_path, release):
    random = np.random.default_rng(0)
    x, y = random.normal(5, 2, (6, 4)).astype("f"), np.eye(3, dtype="f")[random.integers(0, 3, 6)]
    np.savez(tmp_path / "batch.npz", x=x, y=y)
    Network(netconf.loads(FINE_TUNED)).save(tmp_path / "start.zip", release)
    run_in_release("save_all", tmp_path)

    apart = [tmp_path / "first.bin", tmp_path / "second.bin"]
    net = Network.load(tmp_path / "saved.zip", "reference", normalizer=tmp_path / "normalizer.bin")
    scaled = net.normalizer.transform(x)
    assert np.allclose(scaled, (x - x.mean(0)) / x.std(0), atol=1e-3)
    assert np.array_equal(Network.load(tmp_path / "saved.zip", normalizer=apart).normalizer.transform(x), scaled)
    sequences, mask = np.stack([x, -x], 2), np.ones((6, 2))
    for name, wanted in {
        "array": {"features": x},
        "data_set": {"features": sequences, "labels": y, "feature_mask": mask},
        "multi": {"features_0": x, "features_1": sequences, "labels_0": y, "feature_mask_1": mask},
    }.items():
        np.testing.assert_equal(load_nd4j([tmp_path / f"{name}.bin"]), wanted)

    net = net if release == "0.8.0" else net.transfer(freeze=0)
    net.fit(scaled, y, epochs=3)
    net.save(tmp_path / "tuned.zip")
    seen = run_in_release("serve", tmp_path)
    assert np.allclose(seen["output"], net.predict(x), atol=1e-5)
    net.step(scaled, y)
    assert np.allclose(seen["params"], net.params, atol=1e-5)


def test_dl4j_predicts_with_an_upgraded_model_as_the_old_release_did(dl4j, tmp_path, subtests):
    serializer = dl4j.start().ModelSerializer
    for model in golden.models("random/0.6.0", "random/0.9.1", "random/1.0.0-beta", "random/1.0.0-beta7"):
        with subtests.test(f"{model.parent.name} {model.stem}"):
            net, record = records.load(model)
            net.save(path := str(tmp_path / "new.zip"), "M2.1")
            x = dl4j.to_nd(record["x0"])
            if isinstance(net.config, netconf.MultiLayerConfiguration):
                y = serializer.restoreMultiLayerNetwork(path).output(x)
            else:
                y = serializer.restoreComputationGraph(path).outputSingle(x)
            records.assert_as_recorded(record, "y0", dl4j.to_numpy(y))
