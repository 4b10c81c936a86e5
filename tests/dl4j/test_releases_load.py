"""Each real release loads, and predicts with, what netconf writes for it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import netconf
from netconf_runtime.archive import read_archive, write_archive
from support import golden, records

pytestmark = pytest.mark.java

# These releases load them, but fail to run such layers even in a network of their own making.
CANNOT_RUN = {"1.0.0-beta7": {"dense_layer_norm"}}
FEWEST_WRITTEN = {"1.0.0-M2.1": 279, "1.0.0-beta7": 274, "1.0.0-beta2": 240}


@pytest.mark.parametrize("release", FEWEST_WRITTEN)
def test_a_release_loads_what_is_written_for_it(shared, tmp_path, release):
    written = {}
    for model in golden.models("core", "layers", "graph"):
        archive = read_archive(model)
        try:
            (tmp_path / f"{model.stem}.yaml").write_text(archive.config.to_yaml(release))
            write_archive(tmp_path / model.name, archive, release)
        except netconf.NetconfError:
            continue
        record = written[model.stem] = dict(np.load(model.with_suffix(".npz")))
        if "feature_mask" not in record and model.stem not in CANNOT_RUN.get(release, ()):
            np.savez(tmp_path / f"{model.stem}.npz", *(record[name] for name in sorted(record) if name[0] == "x"))
    assert len(written) >= FEWEST_WRITTEN[release]

    loader = Path(__file__).with_name("load_in_release.py")
    environment = os.environ | {"PYTHONPATH": str(shared / "oracle")}
    subprocess.run([sys.executable, "-B", loader, release, tmp_path], env=environment, check=True)

    seen = json.loads((tmp_path / "seen.json").read_text())
    assert seen.keys() == written.keys()
    assert [name for name, found in seen.items() if not found["same_json"] or not found["same_yaml"]] == []
    outputs = {name: np.ravel(found["output"]) for name, found in seen.items() if "output" in found}
    assert [name for name, y in outputs.items() if not np.allclose(y, written[name]["y0"].ravel(), 1e-4, 1e-4)] == []


def test_dl4j_predicts_with_an_upgraded_model_as_the_old_release_did(dl4j, tmp_path, subtests):
    serializer = dl4j.start().ModelSerializer
    for model in golden.models("random/0.6.0", "random/0.9.1", "random/1.0.0-beta", "random/1.0.0-beta7"):
        with subtests.test(f"{model.parent.name} {model.stem}"):
            net, record = records.load(model)
            net.save(path := str(tmp_path / "new.zip"))
            x = dl4j.to_nd(record["x0"])
            if isinstance(net.config, netconf.MultiLayerConfiguration):
                y = serializer.restoreMultiLayerNetwork(path).output(x)
            else:
                y = serializer.restoreComputationGraph(path).outputSingle(x)
            records.assert_as_recorded(record, "y0", dl4j.to_numpy(y))
