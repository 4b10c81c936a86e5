"""Real Keras runs and trains what netconf exports."""

import gc
import weakref
from collections import Counter

import numpy as np
import pytest

from netconf import NetconfError, layers
from netconf.builder import Builder, connect
from netconf.shapes import Convolutional, Recurrent
from netconf.updaters import Nesterovs
from netconf_runtime import Network
from netconf_runtime.export import export
from netconf_runtime.export import keras as target
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.keras import import_keras
from netconf_runtime.normalizers import Normalizer, Scaling
from support import golden
from support.keras_files import FIXTURES
from support.records import numbered

pytestmark = [pytest.mark.keras, pytest.mark.usefixtures("keras", "plain_numpy")]


def listed(arrays):
    return arrays if isinstance(arrays, list) else [arrays]


def unpadded(record):
    """The recorded batch. Keras takes no mask, so an example that has one is cut to its own steps."""
    inputs, outputs = listed(numbered(record, "x")), listed(numbered(record, "y"))
    if "feature_mask" not in record:
        return inputs, outputs
    index = record["feature_mask"].sum(axis=1).argmin()
    kept = record["feature_mask"][index] != 0

    def cut(array, has_steps):
        return array[[index]][..., kept] if has_steps and array.shape[-1] == kept.size else array[[index]]

    return [cut(x, True) for x in inputs], [cut(y, y.ndim == 3) for y in outputs]


def outcome(model, record, path):
    """Either "agrees" or "refused"."""
    net, (inputs, expected) = Network.load(model), unpadded(record)
    inputs = [
        x.reshape(len(x), -1) if len(source.type.shape) == 1 else x
        for x, source in zip(inputs, net.plan.inputs, strict=True)
    ]
    shapes = [x.shape[1:] for x in inputs]
    try:
        export(net, path, normalizer=False, input_shapes=shapes, check=False)
    except NetconfError as refusal:
        if refusal.diagnostics[0].code != "N323":
            raise
        return "refused"
    job = Job.of(net, shapes, normalizer=False, masks=False, streaming=False)
    (outputs,) = target.run(job, path, [Probe([x.astype("float32") for x in inputs], [])])
    for found, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-4 * max(1, np.abs(wanted).max()), equal_nan=False)
    return "agrees"


def outcomes(records, subtests, path):
    found = Counter()
    for model, record in records.items():
        with subtests.test(model.name):
            found[outcome(model, dict(np.load(record)), path)] += 1
    return found


@pytest.mark.parametrize(("folder", "least"), [("core", 164), ("layers", 64), ("graph", 17)])
def test_keras_gives_the_outputs_that_dl4j_recorded(folder, least, subtests, tmp_path):
    records = {model: model.with_suffix(".npz") for model in golden.models(folder)}
    assert outcomes(records, subtests, tmp_path / "model.keras")["agrees"] >= least


def test_keras_gives_the_outputs_of_users_models(shared, subtests, tmp_path):
    corpus = shared / "corpus"
    records = {corpus / "models" / record.stem: record for record in sorted(corpus.glob("expected/*.npz"))}
    assert outcomes(records, subtests, tmp_path / "model.keras")["agrees"] >= 39


def test_the_export_checks_itself_with_the_normalizer_folded_in(tmp_path):
    parts = (
        layers.ConvolutionLayer(n_out=2, kernel_size=2),
        layers.OutputLayer(n_out=2, activation="identity", loss="mse"),
    )
    net = Network(Builder().chain(*parts, input=Convolutional(height=4, width=3, channels=2)))
    features = Scaling("minmax", np.array([1000.0, -3]), np.array([1010.0, 5]), target=(-1, 1))
    net.normalizer = Normalizer((features,), (Scaling("standardize", np.array([5.0, 9]), np.array([2.0, 3])),))
    assert export(net, tmp_path / "model.keras").verdict.difference < 1e-4


@pytest.mark.parametrize("name", ["keras2/masked_by_value.h5", "keras2/masked_both_ways.h5", "keras3/classic_gru.h5"])
def test_masking_and_the_older_gru_survive_the_way_back(keras, tmp_path, name):
    source = FIXTURES / name
    export(import_keras(source), tmp_path / "model.keras", check=False)
    record = np.load(source.with_suffix(".npz"))
    found = keras.saving.load_model(tmp_path / "model.keras").predict_on_batch(np.moveaxis(record["x0"], 1, -1))
    np.testing.assert_allclose(found, record["y0"], atol=1e-5)


def test_keras_goes_on_training_as_netconf_would(keras, tmp_path):
    builder = Builder(activation="tanh", updater=Nesterovs(learning_rate=0.05), l2=0.01)
    parts = layers.Bidirectional(fwd=layers.LSTM(n_out=3)), layers.GRU(n_out=2), layers.RnnOutputLayer(n_out=2)
    net, random = Network(builder.chain(*parts, input=Recurrent(size=2))), np.random.default_rng(0)
    assert not export(net, tmp_path / "model.keras", input_shapes=[(2, 4)]).notes
    model = keras.saving.load_model(tmp_path / "model.keras")
    x, y = random.normal(size=(5, 4, 2)), random.dirichlet([1, 1], (5, 4))
    for _ in range(3):
        model.train_on_batch(x, y)
    net.fit(np.moveaxis(x, -1, 1), np.moveaxis(y, -1, 1), epochs=3)
    np.testing.assert_allclose(
        np.moveaxis(model.predict_on_batch(x), -1, 1), net.output(np.moveaxis(x, -1, 1)), atol=1e-5
    )


def test_no_layer_is_freed_while_keras_loads_several_bidirectional_layers(keras, tmp_path, monkeypatch):
    """Keras would take a later object at a freed address for the earlier one."""
    branches = {name: connect(layers.Bidirectional(fwd=layers.LSTM(n_out=2)), "x") for name in "abc"}
    vertices = branches | {"out": connect(layers.RnnOutputLayer(n_out=2), *branches)}
    net = Network(Builder(l2=0.01).graph(inputs={"x": Recurrent(size=2)}, vertices=vertices))
    export(net, tmp_path / "model.keras", input_shapes=[(2, 4)], check=False)
    initialize, templates, alive = keras.layers.Bidirectional.__init__, [], []

    def watched(self, layer, **settings):
        gc.collect()
        alive.extend(template() is not None for template in templates)
        templates.append(weakref.ref(layer))
        initialize(self, layer, **settings)

    monkeypatch.setattr(keras.layers.Bidirectional, "__init__", watched)
    keras.saving.load_model(tmp_path / "model.keras")
    assert alive == [True] * 3
