"""Each operation of the CuPy back end against its definition, at sizes that take many blocks."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from netconf.layers import GRU, LSTM, GravesLSTM, RnnOutputLayer, SimpleRnn
from netconf_runtime import Network
from netconf_runtime.backend import Backend, open_device
from netconf_runtime.backend.windows import Windows
from netconf_runtime.formulas.activations import softmax
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Formula
from support import small

PLAIN = Backend("float64")
few = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def gpu(cupy):
    return open_device("cupy", "float64").plain


def random(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def assert_as_defined(gpu, operation, *arrays):
    found = operation(gpu, *map(gpu.asarray, arrays))
    np.testing.assert_allclose(gpu.to_numpy(found), operation(PLAIN, *arrays), rtol=1e-11, atol=1e-11)


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (5000, 1), (2100, 3), (700, 45)])
def test_sums_of_rows(shape, gpu):
    squares = Formula(lambda x, mean: (x - mean) * (x - mean), Level.ELEMENT, Level.ELEMENT).forward
    assert_as_defined(gpu, lambda on, *arrays: on.totals(squares, *arrays)[0], random(*shape), random(shape[1]))


@pytest.mark.parametrize("shape", [(1, 1), (70, 33), (2, 2500)])
def test_sums_along_rows(shape, gpu):
    assert_as_defined(gpu, lambda on, x: on.apply(Formula(softmax).forward, x)[0], random(*shape))


def test_a_scaled_softmax_of_huge_scores_is_finite(cupy):
    gpu, scaled = open_device("cupy", "float32").plain, Formula(lambda x: softmax(x * 0.3)).forward
    (weights,) = gpu.apply(scaled, gpu.asarray([[-1e30, -1e30], [1.234e12, 0]]))
    assert gpu.to_numpy(weights).tolist() == [[0.5, 0.5], [1, 0]]


def test_norms(gpu):
    bounds = np.array([[0, 9000], [5, 5], [100, 103], [2048, 4096]])
    assert_as_defined(gpu, lambda on, x: on.norms(x, bounds), random(9000))


@few
@given(st.lists(st.integers(1, 7), min_size=1, max_size=5), st.randoms(use_true_random=False))
def test_copies_of_views(gpu, shape, chance):
    axes = chance.sample(range(len(shape)), len(shape))
    part = tuple(slice(None, None, chance.choice([1, 2, -1])) for _ in shape)

    def copied(on, x):
        target = on.zeros(x.shape)
        view = target[part].transpose(axes)  # only a recording takes netconf's own kernel
        on.record(lambda: on.assign(view, on.contiguous(on.argument([x[part].transpose(axes)], 0).T).T))
        return target

    assert_as_defined(gpu, copied, random(*shape))


@few
@given(*[st.integers(1, 5)] * 3, st.lists(st.sampled_from(["rows", "columns", "gaps"]), min_size=3, max_size=3))
def test_products_in_each_layout(gpu, rows, depth, columns, layouts):
    def product(on, *wide):
        views = []
        for array, layout, (down, across) in zip(
            wide, layouts, [(rows, depth), (depth, columns), (rows, columns)], strict=True
        ):
            views.append({"rows": array, "columns": array.T, "gaps": array[::2, ::2]}[layout][:down, :across])
        return on.matmul(*views, accumulate=True)

    assert_as_defined(gpu, product, *random(3, 10, 10))


@few
@given(
    st.lists(st.tuples(*[st.integers(1, 3)] * 3, st.integers(0, 5)), min_size=1, max_size=3),
    st.booleans(),
    st.integers(1, 4),
)
def test_windows_in_several_parts(gpu, monkeypatch, axes, by_channel, channels):
    monkeypatch.setattr("netconf_runtime.backend.gpu.sliding._PATCH_ELEMENTS", 300)
    kernel, stride, dilation, spare = zip((1, 1, 1, 1), *axes, strict=True)
    places = tuple((size - 1) * gap + 1 + more for size, gap, more in zip(kernel, dilation, spare, strict=True))
    windows = Windows(places, kernel, stride, dilation)
    x, y = random(*places, channels).round(), random(*windows.counts, channels)  # rounded, so that windows hold ties
    weights = random(len(windows.taps), *[channels] * (2 - by_channel))
    assert_as_defined(gpu, lambda on, *arrays: on.sliding.convolve(windows, *arrays), x, weights, random(channels))
    assert_as_defined(gpu, lambda on, *arrays: on.sliding.deconvolve(windows, *arrays), y, weights)
    assert_as_defined(gpu, lambda on, *arrays: on.sliding.correlate(windows, *arrays, by_channel), x, y)
    assert_as_defined(gpu, lambda on, x: on.sliding.maximum(windows, x), x)
    assert_as_defined(
        gpu, lambda on, x, dy: on.sliding.maximum_gradient(windows, x, on.sliding.maximum(windows, x), dy), x, y
    )


@pytest.mark.parametrize(
    ("layer", "examples", "steps", "data_type"),
    [
        (LSTM(n_out=100), 1, 4, "FLOAT"),
        (LSTM(n_out=130), 7, 3, "FLOAT"),
        (LSTM(n_out=7), 300, 3, "DOUBLE"),
        (GravesLSTM(n_out=75), 5, 2, "DOUBLE"),
        (GRU(n_out=101), 20, 4, "DOUBLE"),
        (SimpleRnn(n_out=231), 3, 5, "FLOAT"),
    ],
    ids=lambda value: getattr(value, "n_out", value),
)
def test_recurrences_over_several_blocks(layer, examples, steps, data_type, cupy):
    host = small.network(layer, RnnOutputLayer(n_out=2, activation="softmax"), data_type=data_type)
    (x, y), mask = small.batch((examples, 3, steps)), np.arange(steps) <= np.arange(examples)[::-1, None] + 1
    expected, found = (net.gradient(x, y, mask) for net in (host, Network(host.config, "cupy", host.params)))
    np.testing.assert_allclose(found, expected, atol=abs(expected).max() * (1e-5 if data_type == "FLOAT" else 1e-12))


def test_long_sums_take_many_blocks(gpu, double, monkeypatch):
    monkeypatch.setattr("support.cupy_double.kernels.RawKernel._run", lambda *_: None)
    double.launches.clear()
    gpu.sum_rows(gpu.empty((131_072, 64)), gpu.empty((64,)))
    gpu.norms(gpu.empty((10_000_000,)), np.array([[0, 10_000_000]]))
    assert [name for name, blocks in double.launches if (blocks or 0) >= 2 * 132] == ["totals", "norms"]
