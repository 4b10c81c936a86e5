"""The recipes that `init` writes learn, and raw numbers never fit a network that needs them scaled."""

import numpy as np
import pytest

import netconf
from netconf_runtime import Model
from netconf_runtime.data import describe_data
from support.datafiles import refusal
from support.recipes import CASES, table


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_each_recipe_learns(name):
    data, options = CASES[name]()
    report = Model().fit(data, **options).evaluate(data).report()
    assert report.get("accuracy", report["macro"].get("r2")) > 0.9


def numbers(rows):
    columns, options = table(rows, "price")
    del columns["shop"]
    return columns, options, np.column_stack([columns["size"], columns["idle"]])


@pytest.mark.parametrize(("rows", "plain"), [(100, False), (600, True)])
def test_a_network_as_wide_as_its_numbers_needs_only_the_normalizer(rows, plain):
    columns, options, raw = numbers(rows)
    model = Model(netconf.loads(describe_data(columns, plain=plain, **options).recipe)).fit(columns, epochs=1)
    np.testing.assert_allclose(model.network.predict(raw)[:, 0], model.predict(columns)["price"], atol=1e-5)


def test_a_network_with_bins_refuses_raw_numbers():
    columns, options, raw = numbers(600)
    assert "34" in refusal(Model().fit(columns, epochs=1, **options).network.predict, raw)


def test_scaling_that_only_the_pipeline_does_is_named():
    recipe = "data: {label: kind, columns: {size: {number: robust}, shop: ignore}}\nlayers: [{output: 2}]"
    with pytest.warns(UserWarning, match="N706.*`size`"):
        Model(netconf.loads(recipe)).training(table(30)[0], epochs=1)
