import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

import netconf
from netconf_runtime.tuning.space import Candidate, Dimension, Space
from support.datafiles import refusal, short_form

START = Candidate(netconf.loads(json.dumps(short_form(2, 3, updater={"adam": 0.0512345}, l2=1e-4))), 32)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("lr=1e-4..0.1", FloatDistribution(1e-4, 0.1, log=True)),
        ("lr = 1e-4 .. 0.1 : linear", FloatDistribution(1e-4, 0.1)),
        ("lr=.01...1:log", FloatDistribution(0.01, 0.1, log=True)),
        ("l2=0..1", FloatDistribution(0, 1)),
        ("n_out=8..70:8", IntDistribution(8, 64, step=8)),
        ("batch_size=8..64:log", IntDistribution(8, 64, log=True)),
        ("activation=tanh, relu", CategoricalDistribution(["tanh", "relu"])),
        (
            "updater={adam: {beta1: 0.5, beta2: 0.9}},sgd",
            CategoricalDistribution(["{adam: {beta1: 0.5, beta2: 0.9}}", "sgd"]),
        ),
    ],
)
def test_ranges_and_choices(text, values):
    assert [each.values for each in Space(START, [text]).dimensions.values()] == [values]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("lerning_rate=0.1..1", "did you mean `learning"),
        ("activation=tanh,rellu", "rellu"),
        ("layers.5.n_out=2..4", "there is no item 5"),
        ("lr=0.1", "neither a range nor several choices"),
        ("lr=0.01-0.1", "neither a range"),
        ("lr=0,01..0,1", "neither a range"),
        ("lr=0.01..0.1:lg", "neither a range"),
        ("lr=0.1..0.01", "write 0.01..0.1"),
        ("lr=0.1..0.1", "fewer than two values"),
        ("epochs=5..20", "give it as `epochs=`"),
        ("n_out=4..8:0.5", "only whole numbers"),
        ("lr=0..1:log", "above 0"),
        ("n_out=1.5..4", "n_out=1.5"),
        ("batch_size=0..4", "no batch size"),
        ("n_out=1,2 nOut=3,4", "given twice"),
        ("", "nothing to search"),
    ],
)
def test_slips_are_named(texts, message):
    assert message in refusal(Space, START, texts.split())


@pytest.mark.parametrize(
    ("texts", "settings"),
    [
        ("lr=0.001..0.1 n_out=4..16:4 batch_size=8..64", "lr=0.0512345 n_out=8 batch_size=32"),
        ("lr=0.001..0.1 momentum=0..1 updater=nesterovs,adam", "updater=adam lr=0.0512345"),
        ("l2=1e-6..0.1 l1=0..0.1 activation=relu,tanh", "activation=tanh l2=0.0001 l1=0.0"),
        ("lr=0.1..1", None),
        ("n_out=6..16:4", None),
        ("batch_size=8,16", None),
        ("updater=sgd,adam", None),
    ],
)
def test_the_place_of_the_starting_configuration(texts, settings):
    space = Space(START, texts.split())
    place = space.place_of_start()
    assert (place and " ".join(space.settings(place))) == settings


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.floats(0, 1))
def test_rounding_keeps_a_draw_in_its_range_and_near(low, width, share):
    dimension, drawn = Dimension("x", FloatDistribution(low, low + width)), low + share * width
    assert dimension.holds(dimension.rounded(drawn))
    assert abs(dimension.rounded(drawn) - drawn) < 0.02 * width
