import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from netconf_runtime.archive.normalizer import pack_normalizer, unpack_normalizer
from netconf_runtime.data import read_data
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.scaling import fit_normalizer
from netconf_runtime.normalizers import Normalizer, Scaling, Statistics
from netconf_runtime.training.session import Training
from support import golden
from support.datafiles import network, network_of, refusal, whole, write

CASES = json.loads((golden.folder("data") / "normalizers.json").read_text())["cases"]


def fitted(given, side):
    values, mask = np.array(given[side], given["dtype"]), given[f"{side}_mask"]
    if given["class"] == "ImagePreProcessingScaler":
        low, high, bits = [*given["arguments"], *(0, 1, 8)[len(given["arguments"]) :]]
        return Scaling.of_pixels(2**bits - 1, (low, high))
    statistics, split = Statistics(), given.get("split", len(values))
    for part in (slice(split), slice(split, None)):
        statistics.add(values[part], mask and np.array(mask)[part])
    kind = "standardize" if given["class"] == "NormalizerStandardize" else "minmax"
    return statistics.scaling(kind, values.dtype, tuple(given["arguments"]) or (0, 1))


@pytest.mark.parametrize("name", CASES)
def test_recorded_normalizers(name):
    given, result = CASES[name]["input"], CASES[name]["result"]
    stored = (golden.folder("data") / result["file"]).read_bytes()
    ours = Normalizer((fitted(given, "features"),), (fitted(given, "labels"),) if given["fit_label"] else ())
    for normalizer in (ours, unpack_normalizer(stored), unpack_normalizer(pack_normalizer(ours))):
        sides = [("features", normalizer.transform, normalizer.revert_features)]
        sides += [("labels", normalizer.transform_labels, normalizer.revert_labels)] * (given["labels"] is not None)
        for side, transform, revert in sides:
            raw, mask = np.array(given[side], given["dtype"]), given[f"{side}_mask"]
            scaled = transform(raw, mask)
            # DL4J turns a large constant column into NaN.
            np.testing.assert_allclose(scaled, np.nan_to_num(np.float64(result["transformed"][side])), atol=2e-6)
            kept = 1 if mask is None or (side == "labels" and not given["fit_label"]) else np.array(mask)[:, None]
            np.testing.assert_allclose(revert(scaled, mask), raw * kept, rtol=1e-6, atol=1e-5)
    assert pack_normalizer(unpack_normalizer(stored)) == stored
    if "constant" not in name and "image" not in name:
        first, second = ("mean", "std") if "mean" in result else ("min", "max")
        np.testing.assert_allclose(ours.features[0].first, result[first][0], rtol=1e-6)
        np.testing.assert_allclose(ours.features[0].second, result[second][0], rtol=1e-6)


@pytest.mark.parametrize("kind", ["standardize", "minmax"])
def test_a_constant_column_is_named_and_stays_harmless(kind):
    net = network(2, 2)
    data = read_data(net, write("t.csv", "a,rate,y\n1,1000,0\n2,1000,1\n4,1000,0\n"), label="y")
    normalizer, (warning,) = fit_normalizer(data, Ports.of(net.plan), kind)
    assert "`rate`" in warning.message
    assert normalizer.transform(np.float32([[1, 1000], [1, 1001]]))[:, 1].tolist() == [0, 1]


def test_only_the_training_part_is_seen_and_categories_stay():
    lines = "".join(f"{step},{'ab'[step % 2]}\n" for step in range(21))
    net = network(3, 1, "values", "rnn")
    data = read_data(net, write("t.csv", "x,kind\n" + lines), window=1, label="x")
    Training(net=net, data=data, validation=0.5, normalize="minmax")
    assert net.normalizer.features[0].second.tolist() == [9, 1, 1]
    assert net.normalizer.labels[0].second.tolist() == [10]


def test_channels_last_networks_scale_their_features():
    lstm = {"lstm": {"n_out": 3, "rnn_data_format": "NWC"}}
    net = network_of(
        {"input": {"recurrent": {"size": 2, "format": "NWC"}}, "layers": [lstm, {"rnn_output": {"n_out": 2}}]}
    )
    x = np.random.default_rng(0).normal([0, 100], 1, (30, 2, 2))
    data = read_data(net, x, np.arange(30) % 2)
    Training(net=net, data=data, normalize="standardize")
    net.save("m.zip")
    scaled = type(net).load("m.zip").normalizer.transform(whole(data).x)
    np.testing.assert_allclose(scaled.std((0, 1)), 1, rtol=1e-4)
    assert "N605" in refusal(net.predict, np.zeros((1, 2, 5)))


def test_graphs_get_dl4j_s_multi_normalizers():
    one, other = (Scaling(kind, np.float32([1, 2]), np.float32([3, 5])) for kind in ("standardize", "minmax"))
    x = np.float32([[4, 12]])
    for normalizer, name in (
        (Normalizer((one, one), (one,)), b"MULTI_STANDARDIZE"),
        (Normalizer((other, other)), b"MULTI_MIN_MAX"),
        (Normalizer((None, other), (one, None)), b"MULTI_HYBRID"),
    ):
        packed = pack_normalizer(normalizer)
        assert name in packed
        np.testing.assert_array_equal(unpack_normalizer(packed).transform([x, x]), normalizer.transform([x, x]))
        np.testing.assert_array_equal(unpack_normalizer(packed).revert_labels([x, x]), normalizer.revert_labels([x, x]))


@given(arrays(np.float64, (9, 2), elements=st.floats(-1e3, 1e3)), st.integers(0, 9))
def test_statistics_do_not_depend_on_the_pieces(values, cut):
    statistics = Statistics()
    statistics.add(values[:cut] + 1e6)
    statistics.add(values[cut:] + 1e6)
    np.testing.assert_allclose(statistics.mean - 1e6, values.mean(0), atol=1e-6)
    np.testing.assert_allclose(np.sqrt(statistics.squares / 9), values.std(0), atol=1e-6)
