"""What predictions keep of the weights is never stale, and what they keep of memory is bounded."""

import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netconf import layers
from netconf.shapes import Convolutional, Recurrent
from netconf_runtime import Network
from netconf_runtime.backend.cpu import launcher
from support import small

DENSE = [layers.AutoEncoder(n_out=9), layers.DenseLayer(n_out=7), layers.OutputLayer(n_out=2)]
WIDE = layers.ConvolutionLayer(n_out=48, kernel_size=3, activation="relu")
IMAGES = [WIDE, layers.BatchNormalization(), WIDE, layers.Deconvolution2D(n_out=3, kernel_size=2, stride=2), DENSE[-1]]
WORDS = [layers.EmbeddingSequenceLayer(n_in=9, n_out=5), layers.LSTM(n_out=4), layers.RnnOutputLayer(n_out=2)]


def compiled(parts, kind):
    net = small.network(*parts, input=kind, backend="numpy", data_type="FLOAT")
    assert net.engine.device.tuned
    return net


def assert_is_current(net, x):
    """Without `net.params`, whose use is itself taken for a change."""
    fresh = Network(net.config, "reference", net.engine.values)
    np.testing.assert_allclose(net.output(x), fresh.output(x), atol=1e-5)


def _write(array):
    array += np.float32(0.05) * np.sin(np.arange(len(array)), dtype=np.float32)


CHANGES = {
    "assign": lambda net, held, batch: setattr(net, "params", -net.engine.values),
    "write": lambda net, held, batch: _write(net.params),
    "step": lambda net, held, batch: net.step(*batch),
    "pretrain": lambda net, held, batch: net.pretrain(batch[0]),
    "hold": lambda net, held, batch: held.append(net.params),
    "hold a slice": lambda net, held, batch: held.append(net.params[2:][:-1]),
    "hold a buffer": lambda net, held, batch: held.append(np.asarray(memoryview(net.params))),
    "hold an archive's": lambda net, held, batch: held.append(net.to_archive().params),
    "write to what is held": lambda net, held, batch: held and _write(held[0]),
    "write and let go": lambda net, held, batch: held and _write(held.pop()),
}


@given(st.lists(st.tuples(st.sampled_from(list(CHANGES)), st.sampled_from([0, 1, 6, 8])), max_size=8))
def test_any_changes_between_predictions(turns):
    net, held, batch = compiled(DENSE, small.vectors()), [], small.batch((8, 3))
    net.output(batch[0])
    for change, rows in turns:
        CHANGES[change](net, held, batch)
        if rows:
            assert_is_current(net, batch[0][:rows])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parts", "kind", "shape"),
    [(IMAGES, Convolutional(height=20, width=20, channels=3), (6, 3, 20, 20)), (WORDS, Recurrent(size=1), (6, 1, 5))],
)
def test_each_kind_of_prepared_weights(parts, kind, shape):
    net, x = compiled(parts, kind), np.random.default_rng(0).integers(3, size=shape)
    held = net.params
    for _ in range(3):
        assert_is_current(net, x)
        held *= 0.9


def test_predictions_stay_right_while_another_thread_looks_at_the_weights():
    net = compiled([layers.DenseLayer(n_out=300)] * 2 + DENSE[-1:], small.vectors(300))
    x, _ = small.batch((8, 300))
    expected = net.output(x)

    def predict(turn):
        assert turn % 2 or np.isfinite(net.params[0])
        return net.output(x)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(predict, range(200))), [expected] * 200)


@pytest.mark.parametrize("call", [lambda net, x, y: net.output(x), Network.score, Network.gradient])
def test_one_large_pass_leaves_no_memory_behind(call, monkeypatch):
    monkeypatch.setattr(launcher, "_MOST_IDLE", 1 << 23)
    net, batch = compiled([layers.DenseLayer(n_out=500), DENSE[-1]], small.vectors()), small.batch((10_000, 3))
    call(net, *(array[:8] for array in batch))
    tracemalloc.start()
    try:
        call(net, *batch)
        gc.collect()
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < peak / 10
