"""A replayed pass gives what a fresh one gives, on new data and new parameters."""

import tracemalloc

import numpy as np
import pytest

from netconf import NetconfError, layers
from netconf.builder import Builder
from netconf.distributions import OrthogonalDistribution
from netconf.shapes import Convolutional, FeedForward, Recurrent
from netconf_runtime import Network
from netconf_runtime.engine import replay
from netconf_runtime.layers.base import Node, Pass
from netconf_runtime.layers.dense import NoiseOnly
from netconf_runtime.layers.pieces import added
from netconf_runtime.layers.registry import IMPLEMENTATIONS
from support import cases, golden, images, records, replays, small

ALIKE = "activation_", "init_", "loss_"  # each family differs only in a formula or in its first weights
MODELS = [
    pytest.param(model, id=model.stem, marks=[pytest.mark.slow] * model.stem.startswith(ALIKE))
    for model in golden.models("core", "layers", "graph")
    if "labels0" in np.load(model.with_suffix(".npz"))
]


def assert_allows_replay(net):
    for stage in net.engine.executor.stages:
        distribution = getattr(getattr(stage.step.node, "weight_noise", None), "distribution", None)
        assert stage.node.can_replay(False), stage.step.label
        # A GPU cannot put the decomposition that makes an orthogonal matrix into a graph.
        assert stage.node.can_replay(True) or isinstance(distribution, OrthogonalDistribution), stage.step.label


def test_every_implementation_allows_replay():
    built_in = {each for each in IMPLEMENTATIONS.values() if each.__module__.startswith("netconf_runtime.")}
    assert not {each.__name__ for each in built_in if each.can_replay is Node.can_replay and not each._is_replayable}


def history(model):
    net, record = records.load(model)
    assert_allows_replay(net)
    x, labels = (records.numbered(record, prefix) for prefix in ("x", "labels"))
    given = [x, labels, *records.masks(record).values()]
    seen = []
    for shift in range(3):
        batch = [_rolled(part, shift) for part in given]
        seen += [net.step(*batch), net.output(batch[0], batch[2]), net.params.copy()]
        if "streamed" in record:
            seen.append(net.rnn_time_step(batch[0][..., :2]))
    return seen


def _rolled(part, shift):
    if isinstance(part, list):
        return [_rolled(array, shift) for array in part]
    return None if part is None else np.roll(part, shift, axis=0)


@pytest.mark.parametrize("model", MODELS)
def test_replay_changes_nothing(model, monkeypatch):
    replayed = history(model)
    monkeypatch.setattr(replay, "_MOST_COPIED", -1)
    np.testing.assert_equal(replayed, history(model))


@pytest.fixture(params=["reference", pytest.param("numpy", marks=pytest.mark.slow)])
def assert_replay_changes_nothing(request, monkeypatch):
    def compare(make, *batch, pretraining=False):
        def results():
            net = make(request.param)
            assert_allows_replay(net)
            return replays.history(net, *batch, learner=net.autoencoder() if pretraining else None)

        replayed = results()
        with monkeypatch.context() as patch:
            patch.setattr(replay, "_MOST_COPIED", -1)
            np.testing.assert_equal(replayed, results())

    return compare


@pytest.mark.parametrize("name", cases.CASES | replays.VARIANTS)
def test_each_layer(name, assert_replay_changes_nothing):
    config = (cases.CASES | replays.VARIANTS)[name]()
    x = cases.features(Network(config, "reference"))
    for mask in (None, np.tri(3, 5, 2)) if name in cases.SEQUENCES | replays.SEQUENCES else (None,):
        assert_replay_changes_nothing(lambda backend: images.perturbed(config, backend), x, mask)


@pytest.mark.parametrize("name", cases.AUTOENCODERS)
def test_pretraining(name, assert_replay_changes_nothing):
    x, mask = cases.features(cases.network(name)), np.array([[1], [0], [1]])
    assert_replay_changes_nothing(lambda backend: cases.network(name, backend), x, mask, pretraining=True)


@pytest.mark.parametrize("name", images.HEADS)
def test_each_image_output(name, assert_replay_changes_nothing):
    config, x, labels, label_mask = images.HEADS[name](channels_last=False)
    assert_replay_changes_nothing(lambda backend: images.perturbed(config, backend), x, None, labels, label_mask)


@pytest.mark.parametrize("name", images.LAYERS)
def test_each_image_layer(name, assert_replay_changes_nothing):
    for seed in range(3):
        config, x = images.draw(name, seed)
        mask = images.ragged_mask(x, seed % 2) if seed == 2 else None
        assert_replay_changes_nothing(lambda backend, config=config: images.perturbed(config, backend), x, mask)


@pytest.mark.parametrize("kind", ["dropout", "spatial", "alpha"])
def test_scheduled_dropout_behind_max_pooling(kind, assert_replay_changes_nothing):
    noise = {kind: {"p_schedule": {"map": {"schedule_type": "ITERATION", "values": {0: 0.9, 4: 0.6}}}}}
    convolution = layers.ConvolutionLayer(n_out=24, kernel_size=3, activation="relu")
    pooling = layers.SubsamplingLayer(kernel_size=2, stride=2)
    parts = convolution, convolution.replace(dropout=noise), pooling, layers.OutputLayer(n_out=2)
    config = Builder(data_type="DOUBLE").chain(*parts, input=Convolutional(height=10, width=10, channels=1))
    assert_replay_changes_nothing(
        lambda backend: Network(config, backend), np.random.default_rng(0).random((3, 1, 10, 10))
    )


def test_a_replay_still_refuses_bad_values():
    parts = layers.EmbeddingLayer(n_in=4, n_out=2), layers.OutputLayer(n_out=2)
    net, y = Network(Builder().chain(*parts, input=FeedForward(size=1)), "reference"), np.eye(2)
    for _ in range(2):
        net.step([[0], [3]], y)
        good = net.output([[0], [3]], [[1], [1]])
    for call in (lambda x: net.step(x, y), lambda x: net.output(x, [[1], [1]])):
        with pytest.raises(NetconfError, match="N441"):
            call([[0], [4]])
    with pytest.raises(NetconfError, match="N405"):
        net.output([[0], [3]], [[1], [2]])
    np.testing.assert_array_equal(net.output([[0], [3]], [[1], [1]]), good)


def test_more_shapes_than_recordings(monkeypatch):
    def trained():
        net = small.network()
        for steps in (*range(1, 12), 11, 11, 1, 2):
            net.step(*small.batch((2, 3, steps), seed=net.iteration))
        return net.params

    replayed = trained()
    monkeypatch.setattr(replay, "_MOST_COPIED", -1)
    np.testing.assert_array_equal(replayed, trained())


@pytest.mark.slow
def test_recordings_of_many_lengths_take_no_more_memory_than_fresh_passes(monkeypatch):
    words = layers.RnnOutputLayer(n_out=2000, activation="softmax", loss="sparse_mcxent")

    def peak(lengths):
        net = small.network(layers.LSTM(n_out=4), words, input=Recurrent(size=1), data_type="FLOAT", backend="numpy")
        tracemalloc.start()
        try:
            for x in (np.ones((8, 1, length)) for length in lengths):
                net.step(x, x)
                net.output(x)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak([2])  # loads the kernels
    replayed = peak(range(24, 32))
    monkeypatch.setattr(replay, "_MOST_COPIED", -1)
    assert replayed < 1.1 * peak(range(24, 32))


def test_a_derived_array_may_be_worked_out_in_the_back_ends_memory(monkeypatch):
    def forward(self, x, mask, params, state, run):
        doubled = added(run.backend, x, x)
        nothing = run.backend.derive(lambda: sum([run.backend.zeros(x.shape) for _ in range(8)]))
        return Pass(added(run.backend, doubled, nothing), mask, None)

    monkeypatch.setattr(NoiseOnly, "forward", forward)
    parts = layers.LSTM(n_out=4), layers.DropoutLayer(), layers.RnnOutputLayer(n_out=2, activation="softmax")
    net, (x, _) = small.network(*parts, data_type="FLOAT", backend="numpy"), small.batch((100, 3, 50))
    assert net.engine.device.tuned.reuses_memory
    np.testing.assert_array_equal(net.output(x), net.output(x))


@pytest.mark.parametrize("weights", [None, [1, 2, 0.5]])
def test_class_numbers_train_as_their_one_hot_rows_do(weights):
    outputs = (
        layers.RnnOutputLayer(n_out=3, loss={loss: {"weights": weights}}) for loss in ("sparse_mcxent", "mcxent")
    )
    sparse, dense = (small.network(small.LSTM(n_out=4), each.replace(activation="softmax")) for each in outputs)
    for seed in range(3):
        (x, y), mask = small.batch(classes=3, seed=seed), np.roll(np.tri(4, 7, 2), seed, axis=0)
        numbers = np.where(mask, y.argmax(axis=1), np.nan)[:, None]
        assert sparse.step(x, numbers, None, mask) == dense.step(x, y, None, mask)
    np.testing.assert_array_equal(sparse.params, dense.params)
