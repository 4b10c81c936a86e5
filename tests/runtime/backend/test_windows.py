"""The kernels for windows agree with their definitions, whatever the geometry and the number of threads."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from netconf_runtime.backend import Backend
from netconf_runtime.backend.cpu import CompiledBackend
from netconf_runtime.backend.windows import Windows
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Formula

pytestmark = pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=pytest.mark.slow)])

# The kernel, stride and dilation of one axis, and how much longer it is than a window.
AXES = st.tuples(st.integers(1, 3), st.integers(1, 3), st.integers(1, 2), st.integers(0, 9))
CHANNELS = st.integers(1, 70)
PRODUCT = Formula(lambda a, b, row: a * b * row, Level.ELEMENT, Level.ELEMENT, Level.ROW)
SHIFTED = Formula(lambda a, b: a - b, Level.ELEMENT, Level.ELEMENT)


class InParts(CompiledBackend):
    """Cuts even the least work into parts. Those that no worker takes fall to the caller."""

    def __init__(self, dtype, parts):
        super().__init__(dtype)
        self.threads = parts

    def _worth(self, work):
        return self.threads

    def empty(self, shape):
        return np.full(shape, np.nan, self.dtype)


def results(backend, windows, inputs, outputs, density):
    rng, sliding = np.random.default_rng(0), backend.sliding
    shapes = (*windows.places, inputs), (*windows.counts, outputs), (*windows.counts, inputs)
    x, y, alike = (backend.asarray(rng.normal(size=shape)) for shape in shapes)
    y *= rng.random(y.shape) < density
    weights = backend.asarray(rng.normal(size=(len(windows.taps), inputs, outputs)))
    tied = x.round()
    peaks = sliding.maximum(windows, tied)
    return {
        "convolve": sliding.convolve(windows, x, weights, weights[0, 0]),
        "deconvolve": sliding.deconvolve(windows, y, weights, density),
        "correlate": sliding.correlate(windows, x, y, False, density),
        "convolve by channel": sliding.convolve(windows, x, weights[..., 0]),
        "deconvolve by channel": sliding.deconvolve(windows, alike, weights[..., 0]),
        "correlate by channel": sliding.correlate(windows, x, alike, by_channel=True),
        "maximum": peaks,
        "maximum with NaN": sliding.maximum(windows, np.where(x > 2, np.nan, x)),
        "maximum's gradient": sliding.maximum_gradient(windows, tied, peaks, alike),
        "totals": backend.totals(PRODUCT.forward, x, x[(0,) * len(windows.places)], x[..., :1])[0],
        "totals without a row's value": backend.totals(SHIFTED.forward, x, x[(0,) * len(windows.places)])[0],
    }


@given(st.sampled_from([(300, 250), (1, 33, 50, 41), (17, 3, 1, 40, 37), (7, 6, 5, 9, 4, 9)]), st.randoms())
def test_a_large_array_is_copied_in_any_order_of_axes(dtype, shape, random):
    backend = InParts(dtype, 3)
    source = backend.asarray(np.random.default_rng(0).random(shape))[::-1]
    source = source.transpose(random.sample(range(len(shape)), len(shape)))
    np.testing.assert_array_equal(backend.contiguous(source), source)


@given(st.lists(AXES, min_size=2, max_size=4), CHANNELS, CHANNELS, st.sampled_from([1, 0.1]))
@example([(1, 1, 1, 19), (3, 1, 1, 9), (3, 1, 1, 9)], 37, 300, 1)
@example([(1, 1, 1, 19), (3, 1, 1, 9), (3, 1, 1, 9)], 37, 300, 0.1)
@example([(3, 2, 1, 700), (1, 1, 1, 2)], 130, 1, 0.1)
def test_kernels_agree_with_their_definitions(dtype, axes, inputs, outputs, density):
    places = tuple((kernel - 1) * dilation + 1 + spare for kernel, _, dilation, spare in axes)
    problem = Windows(places, *list(zip(*axes, strict=True))[:3]), inputs, outputs, density
    alone, shared = (results(InParts(dtype, parts), *problem) for parts in (1, 3))
    for name, expected in results(Backend(dtype), *problem).items():
        margin = 100 * np.finfo(dtype).eps * np.abs(np.nan_to_num(expected)).max(initial=1)
        np.testing.assert_allclose(alone[name], expected, rtol=0, atol=margin, err_msg=name)
        np.testing.assert_array_equal(shared[name], alone[name], err_msg=name)
