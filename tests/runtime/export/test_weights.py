import csv

import numpy as np
import pytest

from netconf import NetconfError
from netconf import layers as nn
from netconf_runtime.export import export
from netconf_runtime.normalizers import Normalizer, Scaling
from support import cases, exports, small


def read_folder(folder):
    with (folder / "index.csv").open(newline="") as index:
        rows = list(csv.DictReader(index))
    shapes = [list(map(int, row["shape"].split(" x "))) for row in rows]
    arrays = [np.loadtxt(folder / row["file"], delimiter=",").reshape(s) for row, s in zip(rows, shapes, strict=True)]
    return dict(zip((row["name"] for row in rows), arrays, strict=True))


def read(path):
    if path.suffix == ".safetensors":
        return pytest.importorskip("safetensors.numpy").load_file(path)
    return dict(np.load(path)) if path.suffix == ".npz" else read_folder(path)


@pytest.mark.parametrize("name", ["weights.npz", "weights.safetensors", "weights"])
@pytest.mark.parametrize("data_type", ["FLOAT", "DOUBLE"])
def test_the_documented_layout_gives_the_prediction(name, data_type, tmp_path):
    if name.endswith("safetensors"):
        pytest.importorskip("safetensors", reason="needs the `safetensors` extra")
    head = nn.OutputLayer(n_out=2, activation="tanh", loss="mse")
    net = small.network(cases.DENSE, head, input=small.vectors(), data_type=data_type)
    net.params += 0.1
    net.normalizer = Normalizer((Scaling("minmax", np.array([0.0, 1, 2]), np.array([4.0, 3, 9]), (-1, 1)),))
    assert exports.checked(net, tmp_path / name).verdict.difference == 0
    arrays, (x, _) = read(tmp_path / name), small.batch((5, 3))
    origin, factor, shift = (arrays[f"normalizer/features0/{part}"] for part in ("origin", "factor", "shift"))
    hidden = np.tanh(((x - origin) * factor + shift) @ arrays["layer0/W"] + arrays["layer0/b"])
    np.testing.assert_allclose(np.tanh(hidden @ arrays["layer1/W"] + arrays["layer1/b"]), net.predict(x), atol=1e-6)
    np.testing.assert_array_equal(arrays["layer0/W"].astype(net.dtype).ravel("F"), net.params[:12])


def test_a_feature_that_was_constant_is_scaled_as_in_a_prediction(tmp_path):
    net = small.network()
    net.normalizer = Normalizer((Scaling("standardize", np.ones(3), np.array([0, 1e-5, 2])),))
    export(net, tmp_path / "weights.npz")
    assert list(read(tmp_path / "weights.npz")["normalizer/features0/factor"]) == [1, 1, 0.5]


def test_a_layers_name_stays_text_and_stays_in_the_folder(tmp_path):
    net = small.network(nn.DenseLayer(n_out=2, name="=1+1/../../up"), cases.OUT, input=small.vectors())
    export(net, tmp_path / "weights")
    assert "'=1+1/../../up/W" in read_folder(tmp_path / "weights")
    assert {path.parent for path in tmp_path.rglob("*.csv")} == {tmp_path / "weights"}


def test_a_folder_is_replaced_only_if_it_holds_an_export(tmp_path):
    folder = tmp_path / "weights"
    export(small.network(), folder)
    export(small.network(cases.OUT, input=small.vectors()), folder)
    assert sorted(path.name for path in folder.iterdir()) == ["000_layer0_W.csv", "001_layer0_b.csv", "index.csv"]
    (folder / "notes.csv").write_text("mine")
    with pytest.raises(NetconfError, match="N326"):
        export(small.network(), folder)
    assert (len(list(folder.iterdir())), list(tmp_path.iterdir())) == (4, [folder])
