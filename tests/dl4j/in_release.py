"""`in_release.py RELEASE`: that release of real DL4J, which does jobs until its input ends.

A line of input names a job and a folder, as JSON. A line of output answers with what the job saw.
"""

import json
import os
import sys
import zipfile
from pathlib import Path

import jpype
import numpy as np

import dl4j

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # Java's logs
release = sys.argv[1]
j = dl4j.start(release)
is_single = release < "1.0.0" or release[6:] in ("alpha", "beta", "beta2", "beta3")


def file(path):
    return jpype.JClass("java.io.File")(str(path))


def arrays(*values):
    return jpype.JArray(j.INDArray)([dl4j.to_nd(each) for each in values])


def observe(model):
    text = zipfile.ZipFile(model).read("configuration.json").decode()
    is_chain = "confs" in json.loads(text)
    kind = j.MultiLayerConfiguration if is_chain else j.ComputationGraphConfiguration
    restore = j.ModelSerializer.restoreMultiLayerNetwork if is_chain else j.ModelSerializer.restoreComputationGraph
    net = restore(file(model))
    found = {}
    if model.with_suffix(".yaml").exists():
        found["same_json"] = kind.fromJson(text).toJson() == text
        found["same_yaml"] = kind.fromYaml(model.with_suffix(".yaml").read_text()).toJson() == text
    if model.with_suffix(".npz").exists():
        arrays = np.load(model.with_suffix(".npz")).values()
        inputs = [dl4j.to_nd(x.astype("f") if is_single else x) for x in arrays]
        found["output"] = dl4j.to_numpy(net.output(*inputs) if is_chain else net.output(*inputs)[0]).tolist()
    return found


def load(folder):
    return {model.stem: observe(model) for model in folder.glob("*.zip")}


def save_all(folder):
    """As a service saves its model, its normalizer and its data."""
    x, y = np.load(folder / "batch.npz").values()
    net = j.ModelSerializer.restoreMultiLayerNetwork(file(folder / "start.zip"))
    j.ModelSerializer.writeModel(net, file(folder / "saved.zip"), True)
    normalizer = j.NormalizerStandardize()
    normalizer.fit(j.DataSet(*arrays(x, y)))
    j.NormalizerSerializer.getDefault().write(normalizer, file(folder / "normalizer.bin"))
    normalizer.save(file(folder / "first.bin"), file(folder / "second.bin"))
    sequences, mask = np.stack([x, -x], 2), np.ones((len(x), 2), "f")
    j.Nd4j.saveBinary(dl4j.to_nd(x).dup(jpype.JChar("f")), file(folder / "array.bin"))
    j.DataSet(*arrays(sequences, y, mask, None)).save(file(folder / "data_set.bin"))
    j.MultiDataSet(arrays(x, sequences), arrays(y), arrays(None, mask), None).save(file(folder / "multi.bin"))


def serve(folder):
    """Predicts with the model that came back, and trains it on."""
    data = j.DataSet(*arrays(*np.load(folder / "batch.npz").values()))
    net = j.ModelSerializer.restoreMultiLayerNetwork(file(folder / "tuned.zip"))
    j.ModelSerializer.restoreNormalizerFromFile(file(folder / "tuned.zip")).transform(data)
    output = dl4j.to_numpy(net.output(data.getFeatures())).tolist()
    net.fit(data)
    return {"output": output, "params": dl4j.to_numpy(net.params()).ravel().tolist()}


JOBS = {"load": load, "save_all": save_all, "serve": serve}
for job, place in map(json.loads, sys.stdin):
    print(json.dumps(JOBS[job](Path(place))), file=answers, flush=True)
