from dataclasses import replace

import numpy as np
import pytest

from netconf import NetconfError
from netconf.pipeline.columns import Category
from netconf_runtime.export import export
from netconf_runtime.importing import import_model
from netconf_runtime.normalizers import Normalizer, Scaling
from support.keras_files import architecture, dense

pytestmark = pytest.mark.usefixtures("plain_numpy")


@pytest.fixture
def keras_json(tmp_path):
    return architecture(tmp_path, [3], dense(4), dense(2))


@pytest.mark.parametrize("weights", ["w.npz", "w.safetensors"])
def test_exported_weights_come_back_with_their_normalizer(keras_json, tmp_path, weights):
    net, x = import_model(keras_json), np.eye(3)
    net.params = net.params + 1
    net.normalizer = Normalizer((Scaling("minmax", np.arange(3.0), np.full(3, 9.0), (-1, 1)),))
    export(net, weights, check=False)
    (tmp_path / "net.json").write_text(net.config.to_json())
    for source in (keras_json, "net.json"):
        back = import_model(source, weights=weights)
        np.testing.assert_allclose(back.predict(x), net.predict(x), rtol=1e-5)
        assert "N816" not in [note.code for note in back.notes]


def test_a_model_that_is_given_other_weights_keeps_its_classes(keras_json):
    net = import_model(keras_json)
    net.metadata = replace(net.metadata, labels=(Category(name="kind", categories=("cat", "dog")),))
    net.save("model.zip")
    net.params = net.params + 1
    export(net, "w.npz", check=False)
    back = import_model("model.zip", weights="w.npz")
    np.testing.assert_array_equal(back.params, net.params)
    assert back.metadata.class_names == ("cat", "dog")


@pytest.mark.parametrize(
    ("arrays", "told"),
    [
        (
            {"l0/W": np.ones((4, 3)), "other": np.ones(1)},
            "(?s)lacks `l0/b`.*`other` belongs to no layer.*not \\[3, 4\\]",
        ),
        ({"l0/W": np.array([{}])}, "no plain numbers"),
    ],
)
def test_weights_that_do_not_fit_are_named_and_never_unpickled(keras_json, arrays, told):
    np.savez("w.npz", **arrays)
    with pytest.raises(NetconfError, match=told):
        import_model(keras_json, weights="w.npz")
