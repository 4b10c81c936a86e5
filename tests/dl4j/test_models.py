"""Models that `netconf fit` wrote, in real DL4J."""

import numpy as np
import pytest

from netconf_runtime import Network
from netconf_runtime.archive.normalizer import pack_normalizer, unpack_normalizer
from netconf_runtime.data import read_data
from netconf_runtime.normalizers import Normalizer, Scaling
from support.datafiles import run, whole, write, write_config

pytestmark = pytest.mark.java


@pytest.mark.parametrize("normalize", ["standardize", "minmax"])
def test_dl4j_predicts_the_same_from_raw_values(dl4j, normalize, tmp_path, monkeypatch):
    import jpype

    monkeypatch.chdir(tmp_path)
    write_config(4, 1, "values")
    write("t.csv", "a,same,kind,y\n" + "".join(f"{row}00,7,{'xy'[row % 2]},{1000 + row}\n" for row in range(9)))
    run(f"fit net.json --data t.csv --label y --normalize {normalize} --epochs 3 -o m.zip")
    serializer = dl4j.start().ModelSerializer
    net, file = Network.load("m.zip"), jpype.JClass("java.io.File")(str(tmp_path / "m.zip"))
    x = whole(read_data(net, "t.csv")).x + np.float32([0, 1, 0, 0])

    features = dl4j.to_nd(x)
    normalizer = serializer.restoreNormalizerFromFile(file)
    normalizer.transform(features)
    output = serializer.restoreMultiLayerNetwork(file).output(features)
    normalizer.revertLabels(output)
    np.testing.assert_allclose(dl4j.to_numpy(output), net.predict(x), rtol=1e-6)


ONE = Scaling("standardize", np.float32([1, 2]), np.float32([3, 1e-5]))
OTHER = Scaling("minmax", np.float32([1, 2]), np.float32([3, 5]), (-1, 1))


@pytest.mark.parametrize(
    "ours", [Normalizer((ONE, ONE), (ONE,)), Normalizer((OTHER, OTHER)), Normalizer((None, OTHER), (ONE,))]
)
def test_multi_normalizers_pass_through_dl4j(dl4j, ours):
    import jpype

    java, x = dl4j.start(), np.float32([[4, 12], [0, 1]])
    serializer, stream = java.NormalizerSerializer.getDefault(), jpype.JClass("java.io.ByteArrayOutputStream")()
    theirs = serializer.restore(jpype.JClass("java.io.ByteArrayInputStream")(pack_normalizer(ours)))
    serializer.write(theirs, stream)
    arrays = jpype.JArray(java.INDArray)
    data = jpype.JClass("org.nd4j.linalg.dataset.MultiDataSet")(
        arrays([dl4j.to_nd(x), dl4j.to_nd(x)]), arrays([dl4j.to_nd(x)])
    )
    theirs.preProcess(data)
    for normalizer in (ours, unpack_normalizer(bytes(stream.toByteArray()))):
        np.testing.assert_allclose(
            list(map(dl4j.to_numpy, data.getFeatures())), normalizer.transform([x, x]), rtol=1e-6
        )
        np.testing.assert_allclose(dl4j.to_numpy(data.getLabels(0)), normalizer.transform_labels(x), rtol=1e-6)
