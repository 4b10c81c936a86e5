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
from netconf_runtime.backend import Weights
from netconf_runtime.backend.cpu import CompiledBackend, launcher, prepared
from netconf_runtime.backend.cpu.links import links_of
from netconf_runtime.backend.cpu.prepared import PreparedWeights
from netconf_runtime.backend.windows import Windows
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
    for _ in range(2):  # only the second after a change uses what is kept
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
    for _ in range(3):
        assert_is_current(net, x)
        kept, held = net.output(x), net.params
        np.testing.assert_array_equal(net.output(x), kept)
        held *= 0.9
        assert_is_current(net, x)
        del held


@pytest.mark.parametrize("change", ["write", "step", "hold"])
def test_weights_that_keep_changing_are_not_prepared(change, monkeypatch):
    """With a large embedding, that would take a hundred times as long as a prediction."""
    net, held, batch = compiled(DENSE, small.vectors()), [], small.batch((8, 3))
    net.output(batch[0])
    monkeypatch.setattr(PreparedWeights, "_fill_again", lambda *_: pytest.fail("the weights were prepared"))
    for _ in range(3):
        CHANGES[change](net, held, batch)
        net.output(batch[0])


def test_predictions_stay_right_while_another_thread_looks_at_the_weights():
    net = compiled([layers.DenseLayer(n_out=300)] * 2 + DENSE[-1:], small.vectors(300))
    x, _ = small.batch((8, 300))
    expected = net.output(x)

    def predict(turn):
        assert turn % 2 or np.isfinite(net.params[0])
        return net.output(x)

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(predict, range(200))), [expected] * 200)


def memory_left_by(work):
    tracemalloc.start()
    try:
        work()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def test_long_sequences_leave_no_links_behind():
    assert memory_left_by(lambda: links_of(Windows((10_000, 2), (8, 1), (1, 1), (1, 1)))) < 100_000


def test_ever_new_slices_of_the_weights_are_not_all_kept(monkeypatch):
    monkeypatch.setattr(prepared, "_SPARE_BYTES", 0)
    matrix = np.ones((200, 200), np.float32)
    backend = CompiledBackend(np.float32).for_predictions(Weights(matrix.ravel()))()

    def multiply(lengths):
        for length in lengths:
            assert (backend.matmul(matrix[:8, :length], matrix[:length, :length]) == length).all()

    multiply([99])
    assert memory_left_by(lambda: multiply(range(100, 200))) < 10 * matrix.nbytes


def test_a_single_long_column_is_not_padded_to_a_panel():
    column, x = np.ones((100_000, 1), np.float32), np.ones((8, 100_000), np.float32)
    backend = CompiledBackend(np.float32).for_predictions(Weights(column.ravel()))()
    backend.matmul(x[:, :9], column[:9])
    assert memory_left_by(lambda: backend.matmul(x, column)) < column.nbytes


@pytest.mark.parametrize("call", [lambda net, x, y: net.output(x), Network.score, Network.gradient])
def test_a_large_pass_leaves_memory_behind_only_if_it_repeats(call, monkeypatch):
    monkeypatch.setattr(launcher, "_MOST_IDLE", 1 << 23)
    net, batch = compiled([layers.DenseLayer(n_out=500), DENSE[-1]], small.vectors()), small.batch((10_000, 3))
    call(net, *(array[:8] for array in batch))
    tracemalloc.start()
    try:
        call(net, *batch)
        gc.collect()
        kept, peak = tracemalloc.get_traced_memory()
        call(net, *batch)
        gc.collect()
        kept_for_more, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < peak / 10 < kept_for_more
