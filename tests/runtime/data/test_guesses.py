import numpy as np
import pytest

import netconf
from netconf.pipeline.columns import Category, Date, Ignore, Number, Words
from netconf_runtime.data import describe_data, read_data
from support.datafiles import network, refusal, whole

ROWS = np.arange(300)
NOISE = np.random.default_rng(0).normal(size=300).round(3)
KINDS = np.array(["a", "b", "c"])[np.random.default_rng(1).integers(3, size=300)]


def described(label=KINDS, **columns):
    return describe_data({"noise": NOISE, **columns, "y": label}, label="y")


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("n", ROWS + 1, Ignore),
        ("n", np.random.default_rng(0).permutation(300), Ignore),
        ("CustomerId", ROWS * 977 + 5, Ignore),
        ("store_id", ROWS % 12 + 100, Category),
        ("year", ROWS + 1850, Number),
        ("salary", ROWS * 977 + 5, Number),
        ("store", [f"s{row % 140}" for row in ROWS], Category),
        ("code", [f"x{row}" for row in ROWS], Ignore),
        ("answer", ["1. Yes", "2. No"] * 150, Category),
        ("children", ["0", "1", "2", "3+"] * 75, Category),
        ("late", [""] * 250 + ["red", "blue"] * 25, Category),
        ("message", ["see you later"] * 60 + [f"call me at {row} today" for row in range(240)], Words),
        ("day", [f"{row % 28 + 1}/3/2021" for row in ROWS], Date),
        ("same", [7] * 300, Ignore),
        ("empty", [None] * 300, Ignore),
    ],
)
def test_a_column_is_judged_on_all_its_rows(name, cells, kind):
    found = described(**{name: cells})
    assert type(netconf.loads(found.recipe).recipe.data.columns[name]) is kind
    assert "#" in next(line for line in found.recipe.splitlines() if line.lstrip().startswith(f"{name}:"))


@pytest.mark.parametrize(
    ("labels", "task", "outputs"),
    [
        (ROWS % 2 + 1, "classes", 2),
        (ROWS % 6 + 3, "classes", 6),
        (ROWS % 26, "classes", 26),
        (np.random.default_rng(0).poisson(20, 300), "values", 1),
        (NOISE * 2, "values", 1),
    ],
)
def test_the_task_of_numbers(labels, task, outputs):
    found = described(labels)
    assert (found.task, found.outputs) == (task, outputs)


def test_the_task_can_be_given():
    table = {"noise": NOISE, "y": ROWS % 6}
    assert "the task is classification" in describe_data(table, label="y").notes[-1].message
    assert describe_data(table, label="y", task="regression").outputs == 1
    assert "is for classification" in refusal(read_data, network(1, 6), table, label="y", task="regression")


def test_a_network_that_the_user_wrote_keeps_dl4j_s_class_numbers():
    table = {"noise": NOISE, "y": ROWS % 2 + 1}
    assert whole(read_data(network(1, 3), table, label="y")).y[:2].tolist() == [[0, 1, 0], [0, 0, 1]]
    assert read_data(network(1, 2), table, label="y", task="classification").metadata.class_names == ("1", "2")


def test_one_class_for_each_row_is_refused():
    assert "300 classes in 300 rows" in refusal(described, [f"x{row}" for row in ROWS])


@pytest.mark.parametrize("copy", [np.char.upper(KINDS), (KINDS == "b") + 2 * (KINDS == "c") + NOISE / 10])
def test_a_column_that_gives_the_label_away_is_named(copy):
    (warning,) = (note for note in described(copy=copy).notes if note.severity == "warning")
    assert "`copy` alone gives the label away" in warning.message


def test_the_size_of_a_network_without_a_recipe_says_what_it_takes():
    table = {"row": ROWS, "noise": NOISE, "y": KINDS}
    assert whole(read_data(network(1, 3), table, label="y")).x[:, 0].tolist() == pytest.approx(NOISE)
    with_rows = read_data(network(2, 3), table, label="y")
    assert "is a feature, though it numbers the rows" in with_rows.notes[0].message


def test_days_and_months_that_cannot_be_told_apart():
    days = [f"{row % 12 + 1}/3/2021" for row in ROWS]
    assert "`day_first=True`" in refusal(described, day=days)
    assert "day_first: true" in describe_data({"day": days, "y": KINDS}, label="y", day_first=True).recipe


def test_numbers_with_a_unit_are_not_taken_for_names():
    assert "is not a number" in refusal(described, rain=[f"{row % 70}.5mm" for row in ROWS])


def test_all_bad_columns_are_reported_at_once():
    prices, weights = NOISE.astype(str).astype(object), NOISE.astype(str).astype(object)
    prices[[4, 9]], weights[7] = "$1,200", "12 kg"
    message = refusal(described, price=prices, weight=weights)
    assert all(part in message for part in (":5:2", "2 cells", ":8:3"))


@pytest.mark.parametrize("name", ["a: b", "x #1", "true", "3", "it's\na name", "größe", "{x}", "a,b", "1..2"])
def test_any_name_survives_the_recipe(name):
    config = netconf.loads(described(**{name: ["# no\ncomment", "other"] * 150}).recipe)
    assert list(config.recipe.data.columns) == ["noise", name]
