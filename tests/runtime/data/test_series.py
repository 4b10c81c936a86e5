"""Times, intervals and several series in one table."""

import numpy as np
import pandas as pd
import pytest

from netconf_runtime import Model
from netconf_runtime.data import describe_data, read_data
from netconf_runtime.data.series.smoothing import Past
from support.datafiles import network, refusal, whole


def dense(window=1):
    return network(window, 1, "values")


def following(columns, **options):
    """The last column of a forecast of two steps, which has its times."""
    rows = len(next(iter(columns.values())))
    found = Model(dense()).predict(columns | {"v": np.arange(rows) / 7}, window=1, ahead=2, features="v", **options)
    return list(found.values())[-1].tolist()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"d": ["1960-12", "1960-10", "1960-11"]}, ["1961-01-01", "1961-02-01"]),
        ({"d": ["30.11.2023", "31.12.2023", "31.10.2023"]}, ["2024-01-31", "2024-02-29"]),
        ({"d": ["04/29/2012", "04/22/2012"]}, ["2012-05-06", "2012-05-13"]),
        ({"d": ["2020 Q3", "2020 Q4"]}, ["2021-01-01", "2021-04-01"]),
        ({"d": list(pd.bdate_range("2024-01-01", "2024-01-11"))}, ["2024-01-12", "2024-01-15"]),
        (
            {"d": ["2025-10-26T02:00+01:00", "2025-10-26T02:30+02:00"]},
            ["2025-10-26 01:30:00+00:00", "2025-10-26 02:00:00+00:00"],
        ),
        ({"d": ["2024-01-02", "2024-01-01"], "t": ["00:00", "23:00"]}, ["2024-01-02 01:00:00", "2024-01-02 02:00:00"]),
        ({"Year": [2001, 2000], "Month": ["Jan", "Dec"]}, ["2001-02-01", "2001-03-01"]),
        ({"year": [2021, 2020], "week": [1, 53]}, ["2021-01-11", "2021-01-18"]),
        ({"year": [2001, 1999, 2000]}, [2002, 2003]),
        ({"date": [20240228, 20240227]}, ["2024-02-29", "2024-03-01"]),
        ({"time": [1.5, 0.5, 1.0]}, [2, 2.5]),
    ],
)
def test_a_forecast_goes_on_from_the_latest_time(columns, expected):
    assert following(columns) == expected


def test_times_that_cannot_be_read_are_refused():
    doubtful = {"d": ["01/02/2024", "02/02/2024"]}
    assert "cannot be told apart" in refusal(following, doubtful)
    assert following(doubtful, day_first=True) == ["2024-02-03", "2024-02-04"]
    assert "give no date" in refusal(following, {"year": [2023, 2023], "month": [2, 2], "day": [28, 29]})
    assert "is no interval" in refusal(following, {"year": [2023, 2024]}, every="often")


def test_the_order_of_day_and_month_is_remembered():
    table = {"d": [f"{day:02}/01/2024" for day in range(1, 20)], "v": np.arange(19) / 7}
    model = Model(dense()).fit(table, window=1, epochs=1)
    assert model.predict({name: cells[:3] for name, cells in table.items()}, ahead=1)["d"].tolist() == ["2024-01-04"]


def test_an_ignored_date_gives_no_order():
    table = {"d": ["2024-01-03", "2024-01-02", "2024-01-01"], "v": [0.3, 0.2, 0.1]}
    model = Model(dense()).fit(table, window=1, ignore="d", epochs=1)
    assert whole(read_data(model.network, table)).y.ravel() == pytest.approx([0.2, 0.1])


def test_sequences_are_put_in_the_order_of_their_dates():
    table = {"id": list("aabb"), "d": ["Feb 1 2000", "Jan 1 2000"] * 2, "v": [2.5, 1.5, 4.5, 3.5]}
    data = read_data(network(1, 2, kind="rnn"), table, sequence_id="id", labelled=False)
    assert whole(data).x[:, 0].tolist() == [[1.5, 2.5], [3.5, 4.5]]


def test_gaps_and_repeats_are_reported():
    table = {"d": [f"2024-01-{day:02}" for day in (*range(1, 12), 11, 14, 15)], "v": np.arange(14) / 7}
    repeats, gaps = (note.message for note in read_data(dense(), table, window=1).notes)
    assert "1 rows repeat the `d` of another, first 2024-01-11" in repeats
    assert "skips 2 steps in 1 gap, first after 2024-01-11" in gaps


def test_a_missing_value_is_filled_from_the_past_and_is_no_label():
    batch = whole(read_data(dense(2), {"v": [1.5, 2.5, None, 4.5, 5.5]}, window=2))
    assert (batch.x.tolist(), batch.y.ravel().tolist()) == ([[2.5, 2.5], [2.5, 4.5]], [4.5, 5.5])


def test_series_share_no_window_and_each_holds_out_its_end():
    table = {"year": np.repeat(range(2000, 2006), 2), "shop": list("ab") * 6, "v": np.arange(12) + 0.5}
    training, held_out = read_data(dense(2), table, window=2).split(0.25)
    assert (np.diff(whole(training).x) == 2).all()
    assert whole(held_out).y.ravel().tolist() == [10.5, 11.5]


def test_init_writes_each_guess_with_its_reason():
    index = pd.MultiIndex.from_product([[1, 2], list("xy"), pd.period_range("2020-01", periods=36, freq="M")])
    table = pd.DataFrame({"sales": np.arange(144.0)}, index.set_names(["shop", "item", "when"]))
    lines = describe_data(table, label="sales", ahead=3).recipe.splitlines()
    guesses = [line.partition("#")[0].strip() for line in lines if "#" in line and line.startswith(" ")]
    assert guesses == ["sequence_id: 'shop,item'", "order_by: when", "every: month", "seasons: [12]"]


@pytest.mark.parametrize(("season", "found"), [(7, "[7]"), (30, "[30]"), (1, "[]")])
def test_a_season_is_found_without_dates(season, found):
    values = np.sin(np.arange(300) * 2 * np.pi / season) + np.random.default_rng(0).normal(0, 0.3, 300)
    assert f"seasons: {found}" in describe_data({"v": values}, label="v", ahead=3).recipe


@pytest.mark.parametrize("seed", range(3))
def test_moving_averages_agree_with_pandas_in_each_series(seed):
    random = np.random.default_rng(seed)
    lengths, length = random.integers(1, 40, 4), int(random.integers(1, 14))
    values = np.where(random.random(lengths.sum()) < 0.2, np.nan, random.normal(size=lengths.sum()))
    groups = pd.Series(values).groupby(np.repeat(range(4), lengths))
    past, column = Past(groups.cumcount().to_numpy()), values[:, None]
    np.testing.assert_allclose(past.latest(column)[:, 0], groups.ffill())
    np.testing.assert_allclose(past.moving(column, length)[:, 0], groups.rolling(length, 1).mean())
    np.testing.assert_allclose(past.exponential(column, 0.8)[:, 0], groups.ewm(alpha=0.2).mean())
