"""The page of evaluation: many classes, regressions and forecasts."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix

from netconf_runtime import Network
from netconf_runtime.data import read_data
from netconf_runtime.evaluation import Classification
from netconf_runtime.stats import summaries
from netconf_runtime.stats.dashboard import Dashboard
from support.browser import cells, choose, open_report, wait_for_points, wait_until
from support.datafiles import network, run, write, write_config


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
    errors = page.locator("#errors").evaluate("it => it.data[0].x")
    assert np.abs(errors).mean() == pytest.approx(float(printed.split()[-4]), 1e-3)

    run(f"{command} --window 20 --validation 0.2 --run wider")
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


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1))
def test_the_mistakes_are_the_matrix_without_its_diagonal(pairs):
    evaluation, (actual, predicted) = Classification(), np.array(pairs).T
    evaluation.add(np.eye(5)[actual], np.eye(5)[predicted])
    expected, mistakes = confusion_matrix(actual, predicted, labels=range(5)) * (1 - np.eye(5)), evaluation.mistakes()
    assert sorted(mistakes) == [(a, b, expected[a, b]) for a, b in np.argwhere(expected)]
    assert [count for *_, count in mistakes] == sorted(expected[expected > 0], reverse=True)
