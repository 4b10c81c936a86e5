"""Forecasts that are trained with `ahead`."""

import numpy as np
import pandas as pd
import pytest

from netconf_runtime import Model
from netconf_runtime.data import read_data
from netconf_runtime.data.series.signals import Signals
from netconf_runtime.data.series.smoothing import Past
from netconf_runtime.stats import summaries
from support.datafiles import network, refusal


def sales(shops="a", months=96, seed=0):
    """Each shop is ten times the size of the one before."""
    random, steps = np.random.default_rng(seed), np.arange(months)
    shape, dates = (
        (100 + steps) * (1 + 0.3 * np.sin(steps * np.pi / 6)),
        pd.date_range("2000", periods=months, freq="MS"),
    )
    return pd.concat(
        [
            pd.DataFrame({"shop": shop, "month": dates, "sales": 10**power * (shape + random.normal(0, 2, months))})
            for power, shop in enumerate(shops)
        ],
        ignore_index=True,
    )


def fitted(table, ahead=6, **options):
    return Model(backend="numpy", tell=list).fit(table, label="sales", ahead=ahead, **{"epochs": 2} | options)


@pytest.fixture(scope="module")
def model():
    return fitted(sales("abc").query("month < '2006-01-01'"))


def test_a_forecast_has_dated_rows_for_each_series_beyond_its_horizon_too(model):
    table = sales("abc")
    past = table.query("month < '2006-01-01'")
    model.save("m.zip")
    found = Model.load("m.zip", "numpy").predict(past, ahead=24)
    actual = table.drop(past.index)
    assert list(found) == ["shop", "month", "ahead", "sales"]
    assert (found.shop.tolist(), found.month.tolist()) == (actual.shop.tolist(), actual.month.astype(str).tolist())
    assert np.abs(found.sales.to_numpy() / actual.sales.to_numpy() - 1).mean() < 0.04
    assert model.predict(past).sales.tolist() == pytest.approx(found.query("ahead <= 6").sales.tolist())


@pytest.mark.parametrize("seed", range(3))
def test_a_forecast_depends_on_no_other_series_nor_on_the_order_of_rows(model, seed):
    table = sales("bxa", seed=seed).sample(frac=0.9, random_state=seed)
    among = model.predict(table).query("shop == 'b'")
    alone = model.predict(table.query("shop == 'b'").sort_values("month").drop(columns="shop"))
    assert among.month.tolist() == alone.month.tolist()
    assert among.sales.tolist() == pytest.approx(alone.sales.tolist(), rel=1e-6)


def test_nothing_is_learnt_from_the_end_that_is_held_out():
    table = sales("ab").assign(price=np.arange(192) % 5 + 0.5)
    changed = table.copy()
    changed.loc[changed.month >= "2007-01-01", ["sales", "price"]] *= 3
    one, other = (fitted(each, validation=0.2).network for each in (table, changed))
    assert one.params.any()
    assert np.array_equal(one.params, other.params)
    assert one.metadata.features == other.metadata.features


def test_an_absent_row_is_a_missing_value(model):
    table = sales()
    with_gaps = table.assign(sales=table.sales.mask(table.index.isin([70, 90, 91])))
    assert model.predict(with_gaps.dropna()).equals(model.predict(with_gaps))


def test_a_constant_series_stays_so(model):
    assert model.predict(sales().assign(sales=5.0)).sales.tolist() == pytest.approx([5] * 6)


def test_only_a_series_that_has_been_negative_goes_below_zero(model):
    falling = sales().assign(sales=np.arange(96.0)[::-1])
    assert model.predict(falling).sales.min() == 0
    assert model.predict(falling.assign(sales=falling.sales - 1)).sales.min() < -3


def test_the_first_forecast_and_the_inputs_stay_as_stored_models_know_them():
    values = 50 + np.arange(60.0) * (1 + np.arange(60) % 4) + np.arange(60) ** 2 % 7
    first, unit, inputs, _ = Signals(Past(np.arange(60)), values[:, None], [4, 12]).at(np.array([59]), 3)
    weighted = inputs[0] @ np.arange(inputs.shape[2])
    assert [*first.flat, *unit.flat, *weighted] == pytest.approx(
        [133.958, 182.6601, 233.0779, 12.88819, 82.92454, 103.3163, 147.3895], rel=1e-5
    )


def test_evaluation_starts_where_training_ended(model):
    table = sales()
    report = model.evaluate(table, ahead=24).report()
    errors = model.predict(table[:72], ahead=24).sales.to_numpy() - table.sales[72:].to_numpy()
    assert (report["origins"], report["mae_by_step"]) == (1, pytest.approx(np.abs(errors).tolist()))
    actual, known = table.sales[72:].to_numpy(), table.sales[:72].to_numpy()
    trivial = {"naive": known[-1], "seasonal_naive": np.tile(known[-12:], 2)}
    assert {name: each["mae"] for name, each in report["baselines"].items()} == pytest.approx(
        {name: np.abs(each - actual).mean() for name, each in trivial.items()}
    )
    assert model.evaluate(table).report()["origins"] == 19
    model.evaluate(table[:72])
    assert "flatter" in model.notes[-1].message


def test_columns_in_future_rows_are_known_in_advance():
    table = sales(months=200).assign(offer=np.random.default_rng(1).choice(["no", "yes"], 200, p=[0.8, 0.2]))
    table.loc[194:, "offer"] = ["no", "yes"] * 3
    table.sales += 40 * (table.offer == "yes")
    given = table.assign(sales=table.sales[:194])
    model = fitted(given, epochs=100)
    assert model.network.config.recipe.data.known_ahead == ("offer",)
    assert np.abs(model.predict(given).sales.to_numpy() - table.sales[194:].to_numpy()).max() < 20
    assert "offer" in str(model.evaluate(table, importance=True, ahead=2).importance)
    assert "has them for 2" in refusal(model.predict, given[:196])


def test_the_charts_of_a_run_get_the_forecasts_that_predict_gives(model):
    table = sales()
    (summary,) = summaries.evaluations(model.network, read_data(model.network, table))
    (column,), ahead = summary["over_time"]["points"], summary["ahead"]
    assert column["truth"][-1] == pytest.approx(table.sales.iloc[-1])
    assert column["predicted"]["model"][-ahead:] == pytest.approx(model.predict(table[:-ahead]).sales.tolist())


def test_what_cannot_be_forecast_or_exported_is_refused(model):
    assert "not classes" in refusal(Model().fit, sales(), label="shop", ahead=2)
    assert "window=" in refusal(read_data, network(1, 1, "values", "rnn"), sales(), label="sales", ahead=2)
    assert "seasons [12]" in refusal(model.predict, sales(), seasons=4)
    assert "moving averages" in refusal(model.export, "m.c")


def test_months_may_be_spelt_as_numbers(model):
    table = sales()
    packed = table.assign(month=100 * table.month.dt.year + table.month.dt.month)
    assert model.predict(packed).equals(model.predict(table))


def test_february_does_not_move_the_day_of_the_month(model):
    table = sales(months=38).assign(month=[pd.Timestamp("2000-01-30") + pd.DateOffset(months=n) for n in range(38)])
    assert model.predict(table, ahead=2).month.tolist() == ["2003-03-30", "2003-04-30"]


def test_uneven_times_that_are_newest_first_are_put_in_order():
    times = np.cumsum(np.random.default_rng(0).uniform(1, 5, 40))
    table = pd.DataFrame({"timestamp": times, "sales": 100.5 + np.arange(40)})[::-1]
    assert fitted(table, ahead=1).predict(table).sales.tolist() == pytest.approx([140.5], abs=1)


def test_a_forecast_without_times_says_so(model):
    model.predict(sales().drop(columns="month"))
    assert any("the first row counts as the oldest" in note.message for note in model.notes)


def test_a_series_without_its_name_is_not_tested_on_its_training_rows(model):
    assert model.evaluate(sales().drop(columns="shop")).report()["origins"] == 19


def test_evaluation_starts_where_further_training_ended():
    model = fitted(sales()[:60])
    model.fit(sales()[:72], epochs=1)
    assert model.evaluate(sales()).report()["origins"] == 19
