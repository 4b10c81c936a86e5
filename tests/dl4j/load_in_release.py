"""`load_in_release.py RELEASE FOLDER`: what that release of real DL4J makes of each model, written to seen.json."""

import json
import sys
import zipfile
from pathlib import Path

import jpype
import numpy as np

import dl4j

release, folder = sys.argv[1], Path(sys.argv[2])
j = dl4j.start(release)
is_single = release < "1.0.0" or release[6:] in ("alpha", "beta", "beta2", "beta3")


def observe(model):
    text = zipfile.ZipFile(model).read("configuration.json").decode()
    is_chain = "confs" in json.loads(text)
    kind = j.MultiLayerConfiguration if is_chain else j.ComputationGraphConfiguration
    restore = j.ModelSerializer.restoreMultiLayerNetwork if is_chain else j.ModelSerializer.restoreComputationGraph
    net = restore(jpype.JClass("java.io.File")(str(model)))
    found = {}
    if model.with_suffix(".yaml").exists():
        found["same_json"] = kind.fromJson(text).toJson() == text
        found["same_yaml"] = kind.fromYaml(model.with_suffix(".yaml").read_text()).toJson() == text
    if model.with_suffix(".npz").exists():
        arrays = np.load(model.with_suffix(".npz")).values()
        inputs = [dl4j.to_nd(x.astype("f") if is_single else x) for x in arrays]
        found["output"] = dl4j.to_numpy(net.output(*inputs) if is_chain else net.output(*inputs)[0]).tolist()
    return found


(folder / "seen.json").write_text(json.dumps({model.stem: observe(model) for model in folder.glob("*.zip")}))
