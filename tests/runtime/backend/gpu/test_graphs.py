"""Steps and predictions that run as CUDA graphs, and training that runs ahead of the host."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from netconf import NetconfError, constraints, layers
from netconf.builder import Builder
from netconf.shapes import Convolutional, FeedForward
from netconf_runtime import DivergenceError, Network
from netconf_runtime.training import Listener
from support import cases, images, small
from support.slopes import labels_for


def on_gpu(net, replayed=True):
    device = Network(net.config, "cupy")
    device.params = net.params
    device.engine._step._replay.is_allowed &= replayed
    device._predictor._replay.is_allowed &= replayed
    return device


def assert_graphs_change_nothing(host, x, mask=None):
    """Two sizes of batch take turns, since their graphs share memory."""
    y, seen = labels_for(host, x), {True: [], False: []}
    for replayed, results in seen.items():
        net = on_gpu(host, replayed)
        for turn in range(6):
            rows = np.roll(np.arange(len(x)), turn)[turn % 2 :]
            own = None if mask is None else mask[rows]
            labels = [each[rows] for each in y] if len(y[0]) == len(x) else labels_for(host, x[rows])
            results += [net.step(x[rows], labels, own), net.output(x[rows], own), net.params]
    for replayed, fresh in zip(*seen.values(), strict=True):
        np.testing.assert_allclose(replayed, fresh, rtol=1e-12, atol=1e-12)  # an embedding adds in any order


@pytest.mark.parametrize("name", cases.CASES)
def test_each_layer(name, cupy):
    host = cases.network(name)
    assert_graphs_change_nothing(host, cases.features(host), np.tri(3, 5, 2) if name in cases.SEQUENCES else None)


@pytest.mark.parametrize("name", images.LAYERS)
def test_each_image_layer(name, cupy):
    config, x = images.draw(name, 0)
    assert_graphs_change_nothing(images.perturbed(config), x)


def test_memory_that_serves_twice_in_a_graph(cupy, monkeypatch):
    monkeypatch.setattr("netconf_runtime.backend.gpu.backend._MOST_UNSHARED", 0)  # as if every array were large
    recurrent = layers.Bidirectional(fwd=layers.GRU(n_out=3), mode="ADD"), layers.LSTM(n_out=3, dropout=0.8)
    convolution = layers.Convolution1DLayer(n_out=3, kernel_size=3, convolution_mode="Same")
    host = small.network(convolution, *recurrent, layers.RnnOutputLayer(n_out=2, activation="softmax"))
    assert_graphs_change_nothing(host, small.batch()[0])


CHANGING = {
    "schedules": {
        "updater": {
            "adam": {"learning_rate_schedule": {"map": {"schedule_type": "ITERATION", "values": {0: 0.1, 3: 0.01}}}}
        },
        "dropout": {"dropout": {"p_schedule": {"map": {"schedule_type": "ITERATION", "values": {0: 0.9, 4: 0.6}}}}},
    },
    "clipping": {"gradient_normalization": "ClipL2PerLayer", "gradient_normalization_threshold": 0.1, "l2": 0.01},
    "constraints": {"constraints": [constraints.MaxNormConstraint(max_norm=0.5, params=["W"], dimensions=[0])]},
}


def batches(count):
    return [small.batch(seed=seed) for seed in range(count)]


@pytest.mark.parametrize("name", CHANGING)
def test_fit_follows_the_cpu(name, cupy):
    host = small.network(**CHANGING[name])
    device, (x, y) = on_gpu(host), map(np.concatenate, zip(*batches(6), strict=True))
    assert device.fit(x, y, epochs=2, batch_size=4).scores == pytest.approx(
        host.fit(x, y, epochs=2, batch_size=4).scores
    )
    np.testing.assert_allclose(device.params, host.params, atol=1e-10)


@pytest.fixture
def far_ahead(monkeypatch):
    monkeypatch.setattr("netconf_runtime.engine.core._SECONDS_AHEAD", 1e6)


@pytest.mark.parametrize("name", CHANGING)
@pytest.mark.usefixtures("far_ahead")
def test_steps_that_were_queued_after_a_diverged_one_change_nothing(name, cupy):
    host, data = small.network(**CHANGING[name]), batches(7)
    net, careful, scores = on_gpu(host), on_gpu(host), []
    with pytest.raises(DivergenceError, match="iteration 4: the features hold NaN"):
        scores.extend(
            each for group in net.steps([*data[:4], (data[4][0] * np.nan, data[4][1]), *data[4:]]) for each in group
        )
    assert scores == [careful.step(*batch) for batch in data[:4]]
    for batch in data[4:]:
        np.testing.assert_equal([net.params, net.updater_state], [careful.params, careful.updater_state])
        assert net.step(*batch) == careful.step(*batch)


@pytest.mark.usefixtures("far_ahead")
def test_a_queued_batch_that_is_refused_stops_training_there(cupy):
    good = [(*batch, np.ones((4, 7))) for batch in batches(4)]
    for bad, code in [((*good[0][:2], np.full((4, 7), 2)), "N405"), ((good[0][0][:, :1], good[0][1]), "N403")]:
        net = on_gpu(small.network())
        with pytest.raises(NetconfError, match=code):
            list(net.steps([*good, bad, *good]))
        assert net.iteration == 4


@pytest.mark.usefixtures("far_ahead")
def test_no_listener_takes_a_half_trained_batch_for_the_end_of_the_last(cupy):
    class Saver(Listener):
        may_lag = True

        def batch_done(self, net, history):
            assert net.iteration == 2 * history.batch

    net, (x, y) = on_gpu(small.network(tbptt=4)), map(np.concatenate, zip(*batches(4), strict=True))
    x[8, :, -1] = np.nan  # in the second window of the third batch
    with pytest.raises(DivergenceError, match="iteration 5"):
        net.fit(x, y, batch_size=4, listeners=[Saver()])


def test_a_graph_still_refuses_a_wrong_index(cupy):
    parts = layers.EmbeddingLayer(n_in=4, n_out=2), layers.OutputLayer(n_out=2)
    net, y = Network(Builder().chain(*parts, input=FeedForward(size=1)), "cupy"), np.eye(2)
    for _ in range(2):
        net.step([[0], [3]], y)
        good = net.output([[0], [3]])
    for call in (lambda x: net.step(x, y), net.output):
        with pytest.raises(NetconfError, match="N441"):
            call([[0], [4]])
    np.testing.assert_array_equal(net.output([[0], [3]]), good)


@pytest.mark.usefixtures("far_ahead")
def test_a_listener_sees_each_update_unless_it_may_lag(cupy):
    class Watcher(Listener):
        def iteration_done(self, net, iteration, score):
            seen.append(net.iteration - iteration)

    x, y = map(np.concatenate, zip(*batches(4), strict=True))
    for Watcher.may_lag, lags in [(False, [1, 1, 1, 1]), (True, [1, 3, 2, 1])]:
        seen = []
        on_gpu(small.network()).fit(x, y, batch_size=4, listeners=[Watcher()])
        assert seen == lags


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_thread_for_each_prediction(cupy):
    """As in a web server. The second captures what the first has recorded."""
    host, (x, _) = small.network(), small.batch()
    net = on_gpu(host)
    for _ in range(3):
        with ThreadPoolExecutor(1) as thread:
            np.testing.assert_allclose(thread.submit(net.output, x).result(), host.output(x))


def test_a_step_and_a_prediction_are_one_launch_each(cupy, double):
    convolution = layers.ConvolutionLayer(n_out=4, kernel_size=3, convolution_mode="Same", dropout=0.9)
    parts = convolution, layers.BatchNormalization(), layers.SubsamplingLayer(), layers.OutputLayer(n_out=2)
    net = Network(Builder(l2=0.01).chain(*parts, input=Convolutional(height=6, width=6, channels=1)), "cupy")
    x, y = net.backend.asarray(np.ones((2, 1, 6, 6))), net.backend.asarray(np.eye(2))
    for call, copies in [(lambda: net.step(x, y), []), (lambda: net.output(x), ["copy"])]:
        call(), call()
        double.launches.clear()
        call()
        assert [name for name, _ in double.launches] == ["graph", *copies]


@pytest.mark.usefixtures("far_ahead")
def test_fit_waits_for_many_batches_at_once(cupy, double):
    net, (x, y) = on_gpu(small.network()), map(np.concatenate, zip(*batches(9), strict=True))
    double.waits.clear()
    net.fit(x, y, batch_size=4)
    assert double.waits == ["synchronize"] * 2
