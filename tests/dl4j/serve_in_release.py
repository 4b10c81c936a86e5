"""`serve_in_release.py RELEASE FOLDER`: a service on that release of real DL4J.

At first it saves its model, its normalizer and its data. Given tuned.zip, it predicts and trains with that.
"""

import json
import sys
from pathlib import Path

import jpype
import numpy as np

import dl4j

release, folder = sys.argv[1], Path(sys.argv[2])
j = dl4j.start(release)
x, y = np.load(folder / "batch.npz").values()
data = j.DataSet(dl4j.to_nd(x), dl4j.to_nd(y))


def file(name):
    return jpype.JClass("java.io.File")(str(folder / name))


def arrays(*values):
    return jpype.JArray(j.INDArray)([dl4j.to_nd(each) for each in values])


def save_all():
    j.ModelSerializer.writeModel(j.ModelSerializer.restoreMultiLayerNetwork(file("start.zip")), file("saved.zip"), True)
    normalizer = j.NormalizerStandardize()
    normalizer.fit(data)
    j.NormalizerSerializer.getDefault().write(normalizer, file("normalizer.bin"))
    normalizer.save(file("first.bin"), file("second.bin"))
    sequences, mask = np.stack([x, -x], 2), np.ones((len(x), 2), "f")
    j.Nd4j.saveBinary(dl4j.to_nd(x).dup(jpype.JChar("f")), file("array.bin"))
    j.DataSet(*arrays(sequences, y, mask, None)).save(file("data_set.bin"))
    j.MultiDataSet(arrays(x, sequences), arrays(y), arrays(None, mask), None).save(file("multi.bin"))
    return {}


def serve():
    net = j.ModelSerializer.restoreMultiLayerNetwork(file("tuned.zip"))
    j.ModelSerializer.restoreNormalizerFromFile(file("tuned.zip")).transform(data)
    output = dl4j.to_numpy(net.output(data.getFeatures())).tolist()
    net.fit(data)
    return {"output": output, "params": dl4j.to_numpy(net.params()).ravel().tolist()}


(folder / "seen.json").write_text(json.dumps(serve() if (folder / "tuned.zip").exists() else save_all()))
