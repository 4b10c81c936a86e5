"""The kernels for windows agree with their definitions, whatever the geometry and the number of threads."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from netconf_runtime.backend import Backend, Pointwise
from netconf_runtime.backend.epilogue import SUM
from netconf_runtime.backend.windows import Windows
from netconf_runtime.formulas.expression import Level
from netconf_runtime.formulas.program import Formula
from support.parts import InParts

pytestmark = pytest.mark.parametrize("dtype", ["float32", pytest.param("float64", marks=pytest.mark.slow)])

# The kernel, stride and dilation of one axis, how much longer it is than a window, and its two margins.
AXES = st.tuples(st.integers(1, 3), st.integers(1, 3), st.integers(1, 2), st.integers(0, 9), *[st.integers(-1, 2)] * 2)
CHANNELS = st.integers(1, 70)
PRODUCT = Formula(lambda a, b, row: a * b * row, Level.ELEMENT, Level.ELEMENT, Level.ROW)
SHIFTED = Formula(lambda a, b: a - b, Level.ELEMENT, Level.ELEMENT)


def results(backend, windows, inputs, outputs, density):
    rng, sliding = np.random.default_rng(0), backend.sliding
    shapes = (*windows.unpadded, inputs), (*windows.counts, outputs), (*windows.counts, inputs)
    x, y, alike = (backend.asarray(rng.normal(size=shape)) for shape in shapes)
    y *= rng.random(y.shape) < density
    weights = backend.asarray(rng.normal(size=(len(windows.taps), inputs, outputs)))
    tied = x.round()
    peaks = sliding.maximum(windows, tied)
    return {
        "convolve": sliding.convolve(windows, x, weights, weights[0, 0], (Pointwise(SUM, (y,)),)),
        "deconvolve": sliding.deconvolve(windows, y, weights, density),
        "correlate": sliding.correlate(windows, x, y, False, density),
        "convolve by channel": sliding.convolve(windows, x, weights[..., 0], None, (Pointwise(SUM, (alike,)),)),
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
@example([(1, 1, 1, 19, 0, 0), (3, 1, 2, 9, 0, 0), (3, 1, 1, 9, 1, 1)], 37, 300, 1)
@example([(1, 1, 1, 19, 0, 0), (3, 1, 2, 9, 0, 0), (3, 1, 1, 9, 1, 1)], 37, 300, 0.1)
@example([(1, 1, 1, 19, 0, 0), (1, 1, 1, 9, 0, 0), (1, 1, 1, 9, 0, 0)], 37, 20, 1)
@example([(3, 2, 1, 700, 0, 0), (1, 1, 1, 2, 0, 0)], 130, 1, 0.1)
def test_kernels_agree_with_their_definitions(dtype, axes, inputs, outputs, density):
    places = tuple((kernel - 1) * dilation + 1 + spare for kernel, _, dilation, spare, *_ in axes)
    margins = [
        axis[4:] if sum(map(abs, axis[4:])) < length else (0, 0) for axis, length in zip(axes, places, strict=True)
    ]
    problem = Windows(places, *list(zip(*axes, strict=True))[:3], margins), inputs, outputs, density
    alone, shared = (results(InParts(dtype, parts), *problem) for parts in (1, 3))
    for name, expected in results(Backend(dtype), *problem).items():
        margin = 100 * np.finfo(dtype).eps * np.abs(expected[np.isfinite(expected)]).max(initial=1)
        np.testing.assert_allclose(alone[name], expected, rtol=0, atol=margin, err_msg=name)
        np.testing.assert_array_equal(shared[name], alone[name], err_msg=name)
