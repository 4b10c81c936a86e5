"""What holds for every layer and vertex, on the table of cases."""

import runpy

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import netconf
from netconf import layers as nn
from netconf.layers import Layer
from netconf.preprocessors import Preprocessor
from netconf.vertices import FrozenVertex, LayerVertex, PreprocessorVertex, Vertex
from netconf_runtime import Network
from netconf_runtime.layers.registry import IMPLEMENTATIONS
from support import ROOT, cases, golden
from support.slopes import assert_gradient_is_slope, labels_for

STEPS = 6
# Windows join neighbouring steps, so for these padding lies before and after a sequence, but not inside it.
WINDOWS = {
    "convolution_same": nn.Convolution1DLayer(n_out=2, kernel_size=3, convolution_mode="Same"),
    "convolution_causal": nn.Convolution1DLayer(n_out=2, kernel_size=2, dilation=2, convolution_mode="Causal"),
    "convolution_strided": nn.Convolution1DLayer(n_out=2, kernel_size=2, stride=2),
    "pooling": nn.Subsampling1DLayer(kernel_size=2, stride=2),
    "upsampling": nn.Upsampling1D(size=2),
    "zero_padding": nn.ZeroPadding1DLayer(padding=(1, 2)),
    "cropping": nn.Cropping1D(cropping=(1, 1)),
}
kept_steps = st.lists(st.booleans(), min_size=STEPS, max_size=STEPS).filter(any)
spans = st.builds(lambda a, b: [a <= step < STEPS - b for step in range(STEPS)], st.integers(0, 2), st.integers(0, 1))
few = settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize("name", cases.CASES)
def test_the_gradient_is_the_slope_of_the_loss(name):
    net = cases.network(name)
    x = cases.features(net)
    assert_gradient_is_slope(net, x, labels_for(net, x))


@pytest.mark.slow
@pytest.mark.parametrize("name", cases.CASES)
def test_compiled_kernels_train_as_plain_numpy_does(name):
    plain, compiled = cases.network(name), cases.network(name, "numpy")
    plain.engine._step._replay.is_allowed = plain._predictor._replay.is_allowed = False
    x = cases.features(plain)
    y, mask = labels_for(plain, x), np.tri(3, 5, 2) if name in cases.SEQUENCES else None
    for net in (plain, compiled):
        if name in cases.AUTOENCODERS:
            net.pretrain(x, epochs=2)
        for order in ([0, 1, 2], [2, 0, 1], [1, 2, 0]):  # a replayed pass must follow its data
            net.step(x[order], [labels[order] for labels in y], None if mask is None else mask[order])
    np.testing.assert_allclose(compiled.params, plain.params, atol=1e-9)


def assert_padding_changes_nothing(net, kept):
    """A padded batch gives the outputs, and the sum of the gradients, that its sequences give alone."""
    mask = np.array(kept)
    x = cases.features(net, len(mask), STEPS)
    (y,) = labels_for(net, x)
    alone = [(x[[index]][..., steps], y[[index]]) for index, steps in enumerate(mask)]
    padded = np.where(mask.reshape(len(x), *[1] * (x.ndim - 2), STEPS), x, np.nan)
    np.testing.assert_allclose(net.output(padded, mask), np.vstack([net.output(x) for x, _ in alone]), atol=1e-12)
    np.testing.assert_allclose(net.gradient(padded, y, mask), sum(net.gradient(*one) for one in alone), atol=1e-11)


@pytest.mark.parametrize("name", cases.SEQUENCES)
def test_padding_anywhere_changes_nothing(name):
    net = cases.network(name)

    @few
    @given(st.lists(kept_steps, min_size=2, max_size=2))
    def check(kept):
        assert_padding_changes_nothing(net, [*kept, [False, True, False, True, True, False]])

    check()


@pytest.mark.parametrize("name", WINDOWS)
def test_padding_at_the_ends_changes_nothing_in_windows(name):
    net = Network(cases.pooled(WINDOWS[name], cases.CELL)(), "reference")

    @few
    @given(st.lists(spans, min_size=2, max_size=2))
    def check(kept):
        assert_padding_changes_nothing(net, [*kept, [False, True, True, True, True, False]])

    check()


def built_in(*families):
    return {
        member for family in families for member in family.members.values() if member.__module__.startswith("netconf.")
    }


def test_every_class_has_an_implementation():
    unwrapped_by_the_plan = {LayerVertex, PreprocessorVertex, FrozenVertex}
    assert built_in(Layer, Vertex, Preprocessor) - IMPLEMENTATIONS.keys() == unwrapped_by_the_plan


def test_every_class_is_in_a_recording_or_a_case():
    configs = [*map(netconf.load, golden.models("layers", "graph")), *(build() for build in cases.CASES.values())]
    configs += [
        netconf.load(model)
        for model in golden.models("core")
        if model.stem.startswith(("graves", "drop", "activation_and"))
    ]
    seen = {type(part) for config in configs for _, part in config.walk()}
    assert built_in(Layer, Vertex, Preprocessor) - seen == set()


def test_the_table_of_what_is_supported_is_current():
    script = runpy.run_path(str(ROOT / "docs/supported.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run docs/supported.py"
