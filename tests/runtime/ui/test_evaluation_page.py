"""The page of evaluation: many classes, regressions and forecasts."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix

from netconf_runtime import Model, Network
from netconf_runtime.data import read_data
from netconf_runtime.evaluation import Classification
from netconf_runtime.stats import summaries
from netconf_runtime.stats.dashboard import Dashboard
from support.browser import cells, choose, open_report, wait_for_points, wait_until
from support.datafiles import network, run, write, write_config
from support.recorded import HOSTILE_NAME

SHOPS = {"new": 40, "old": 0}  # the first day of each


def fit_classes(count):
    """Gives the names of the classes, and their confusion matrix by scikit-learn."""
    random, kinds = np.random.default_rng(0), np.arange(10 * count) % count
    x = (random.normal(size=(count, 2))[kinds] + 0.5 * random.normal(size=(len(kinds), 2))).round(3)
    names = [f"a long name that differs only in its end, {number:03}" for number in range(count)]
    write("t.csv", "a,b,kind\n" + "".join(f'{a},{b},"{names[kind]}"\n' for (a, b), kind in zip(x, kinds, strict=True)))
    run(f"fit {write_config(2, count)} --data t.csv --label kind --validation t.csv --epochs 3 --run run -o m.zip")
    return names, confusion_matrix(kinds, Network.load("m.zip").predict(x).argmax(1))


@pytest.mark.browser
def test_eight_long_names_stand_whole_round_the_matrix(page):
    names, expected = fit_classes(8)
    open_report(page, "run")
    choose(page, "Evaluation")
    assert page.locator("#confusion thead th").all_inner_texts()[1:] == names
    assert cells(page, "confusion") == [[name, *map(str, row)] for name, row in zip(names, expected, strict=True)]
    assert page.locator("#roc-legend button").all_inner_texts() == names
    page.set_viewport_size({"width": 320, "height": 700})
    wait_until(page.locator("html"), "it.scrollWidth === 320")


@pytest.mark.browser
def test_of_many_classes_the_most_confused_are_shown_and_any_can_be_chosen(page):
    names, expected = fit_classes(120)
    open_report(page, "run")
    choose(page, "Evaluation")
    actual, taken, count, _ = cells(page, "mistakes")[0]
    assert expected[names.index(actual), names.index(taken)] == int(count) == (expected * (1 - np.eye(120))).max()
    page.get_by_text("the 15 most confused of 120 classes").wait_for()
    assert page.get_by_text("the 10 lowest of 120").count() == 2
    page.locator("#class").select_option(names[77])
    page.reload()
    assert page.locator("#roc-legend button").all_inner_texts() == [names[77]]
    assert all(names[77] in row for row in cells(page, "mistakes"))
    shown = [names.index(row[0]) for row in cells(page, "confusion")]
    assert 77 in shown
    assert [list(map(int, row[1:])) for row in cells(page, "confusion")] == expected[np.ix_(shown, shown)].tolist()


@pytest.mark.browser
def test_curves_that_would_cost_too_much_are_said_to_be_missing(page, monkeypatch):
    monkeypatch.setattr(summaries, "_MOST_RANKED", 1000)
    fit_classes(40)
    open_report(page, "run")
    choose(page, "Evaluation")
    page.get_by_text("No ROC curves were recorded").wait_for()


@pytest.mark.browser
def test_a_forecast_is_shown_over_time_and_its_two_scores_apart(page):
    series = (500 + 100 * np.sin(np.arange(110) / 3)).round(1)
    write("series.csv", "\n".join(["level", *map(str, series)]))
    command = (
        f"fit {write_config(1, 1, 'values', kind='rnn')} --epochs 1 --data series.csv --normalize standardize -o m.zip"
    )
    printed = run(f"{command} --window 10 --validation 0.2 --epochs 3 --run run").stdout
    open_report(page, "run")
    for chart, name in (("epochs", "validation"), ("training-epochs", "training")):
        wait_until(page.locator(f"#{chart}"), f"it.data?.map(({{ name }}) => name).join() === '{name}'")
    choose(page, "Evaluation")
    for chart in ("over-time", "against-truth", "errors"):
        wait_for_points(page, chart, 20)
    assert page.locator("#over-time").evaluate("it => it.data[0].y") == series[-20:].tolist()
    errors = page.locator("#errors").evaluate("it => it.data.at(-1).x")
    assert np.abs(errors).mean() == pytest.approx(float(re.search(r"level +\S+ +(\S+)", printed)[1]), 1e-3)

    run(f"{command} --window 20 --validation 0.2 --epochs 1 --run wider")
    rows = json.loads(Dashboard(["run", "wider"]).to_json())["comparison"]["differences"]
    assert {"path": "Window", "values": ["10", "20"]} in rows


def test_the_points_of_a_large_regression_are_spread_over_it_and_stay_in_pairs():
    x = np.arange(5000, dtype=np.float32)[:, None]
    np.savez("line.npz", features=np.sin(x), labels=np.hstack([x, -x]))
    net = network(1, 2, "values")
    (found,) = summaries.evaluations(net, read_data(net, "line.npz"))
    first, second = found["points"]
    assert first["truth"] == list(range(1, 5000, 3)) == [-value for value in second["truth"]]
    assert second["predicted"]["model"] == pytest.approx(net.predict(np.sin(x[1::3]))[:, 1], abs=1e-6)
    assert set(first["predicted"]["mean"]) == {2499.5}


@pytest.mark.parametrize("ahead", [1, 5])
def test_forecasts_follow_each_other_by_date_beside_the_naive_ones(ahead):
    days, random = np.arange("2024-01-01", "2024-04-10", dtype="M8[D]").astype(str), np.random.default_rng(0)
    sales = {shop: dict(zip(days[start:], random.random(100).round(3), strict=False)) for shop, start in SHOPS.items()}
    rows = (f"{shop},{day},{value}\n" for shop, own in sales.items() for day, value in own.items())
    write("sales.csv", "shop,day,sales\n" + "".join(rows))
    options = {"label": "sales", "sequence_id": "shop", "ahead": ahead, "validation": 0.2, "epochs": 1}
    training = Model(backend="numpy").training("sales.csv", **options)
    (found,) = summaries.evaluations(training.net, training.held_out, 60)
    shown, (points,) = found["over_time"], found["over_time"]["points"]
    assert (shown["series"], shown["times"]) == ("old", days[-len(shown["times"]) :].tolist())
    assert points["truth"] == pytest.approx([sales["old"][day] for day in shown["times"]])
    assert points["predicted"]["naive"][ahead:] == np.repeat(points["truth"][ahead - 1 : -1 : ahead], ahead).tolist()
    (spread,) = found["points"]
    for name, figures in {"model": found["macro"], **found["baselines"]}.items():
        assert np.abs(np.subtract(spread["predicted"][name], spread["truth"])).mean() == pytest.approx(figures["mae"])


def write_rents():
    """The rent depends on the size, and less on the district."""
    random = np.random.default_rng(0)
    size, noise, district = random.normal(size=100), random.normal(size=100), np.arange(100) % 2
    rent = 10 * size + 6 * district + 2 * random.normal(size=100)
    rows = zip(range(100), noise, np.array(["north", "south"])[district], size, rent, strict=True)
    with Path("rents.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", HOSTILE_NAME, "district", "size", "rent"), *rows])
    return "rents.csv"


@pytest.mark.browser
def test_the_columns_and_the_baseline_of_a_model_that_was_refitted(page):
    config = write_config(4, 1, "values", data={"label": "rent", "columns": {"id": "ignore"}})
    printed = run(f"fit {config} --data {write_rents()} --normalize standardize --patience 9 --run run -o m.zip").stdout
    open_report(page, "run")
    assert "trained anew on all 100 examples" in dict(cells(page, "facts"))["Model written"]
    assert dict(cells(page, "facts"))["Ended"] == "after 9 epochs without gain"
    choose(page, "Evaluation")
    assert page.locator("#refitted").is_visible()
    rows = cells(page, "columns")
    assert [row[0] for row in rows] == ["size", "district", HOSTILE_NAME, "id"]
    assert (rows[1][2:], rows[3][1:]) == (["2", "2 categories, one-hot"], ["\N{EN DASH}", "0", "not used"])
    assert page.locator("img").count() == 0
    trivial = pytest.approx(float(re.search(r"\(the mean\) +\S+ +- +(\S+)", printed)[1]), 1e-3)
    assert float(page.locator("#measures small").inner_text().removeprefix("baseline, mean: ")) == trivial
    wait_for_points(page, "errors", 20)
    assert np.sqrt(np.mean(np.square(page.locator("#errors").evaluate("it => it.data[0].x")))) == trivial


def test_importance_is_left_out_if_there_is_no_time_for_it():
    model = Model(backend="numpy")
    training = model.training(write_rents(), label="rent", validation=0.2, epochs=1)
    hasty, patient = (summaries.evaluations(training.net, training.held_out, seconds)[0] for seconds in (1e-9, 60))
    assert hasty["importance"] is None
    assert [column["name"] for column in hasty["columns"]] == [HOSTILE_NAME, "district", "size", "id"]
    assert patient["importance"] == {"metric": "rmse", "repeats": 5, "examples": 20}
    assert [each["code"] for each in hasty["warnings"]] == ["N705"]  # since it was never trained


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_the_mistakes_are_the_matrix_without_its_diagonal(pairs):
    evaluation, (actual, predicted) = Classification(), np.array(pairs).T
    evaluation.add(np.eye(5)[actual], np.eye(5)[predicted])
    expected, mistakes = confusion_matrix(actual, predicted, labels=range(5)) * (1 - np.eye(5)), evaluation.mistakes()
    assert sorted(mistakes) == [(a, b, expected[a, b]) for a, b in np.argwhere(expected)]
    assert [count for *_, count in mistakes] == sorted(expected[expected > 0], reverse=True)
