"""tests/dl4j/test_datavec.py compares with real DataVec. These tests need no Java."""

import json
from pathlib import Path

import numpy as np
import pytest

from netconf_runtime import Model, Network
from netconf_runtime.data import read_data
from netconf_runtime.data.datavec.dialect import tagged
from netconf_runtime.datavec import attach_process, write_process
from support.datafiles import network, refusal, rows_of, run, whole, write

pytestmark = pytest.mark.usefixtures("plain_numpy")

SCHEMA = [
    ("String", {"name": "id"}),
    ("Categorical", {"name": "land", "stateNames": ["France", "Spain", "Germany"]}),
    ("Categorical", {"name": "plan", "stateNames": ["none", "basic", "full"]}),
    ("Double", {"name": "age"}),
    ("Categorical", {"name": "left", "stateNames": ["yes", "no"]}),
]
STEPS = [
    ("RemoveColumnsTransform", {"columnsToRemove": ["id"]}),
    ("CategoricalToIntegerTransform", {"columnName": "plan"}),
    ("CategoricalToOneHotTransform", {"columnName": "land"}),
    ("RemoveColumnsTransform", {"columnsToRemove": ["land[France]"]}),
    ("CategoricalToIntegerTransform", {"columnName": "left"}),
]
ROWS = "a,France,full,30,yes\nb,Germany,none,41,no\nc,Spain,basic,52,no\n"
INPUTS = [[0, 0, 2, 30], [0, 1, 0, 41], [1, 0, 1, 52]]


def process(*more, steps=STEPS, old=False):
    def node(name, fields, suffix=""):
        return {name: fields} if old else tagged(name + suffix, **fields)

    schema = node("Schema", {"columns": [node(*each, "MetaData") for each in SCHEMA]})
    actions = [{"filter" if "Filter" in name else "transform": node(name, fields)} for name, fields in (*steps, *more)]
    return write("p.json", json.dumps({"actionList": actions, "initialSchema": schema} if steps else schema, indent=1))


def encoded(net, rows=ROWS, **options):
    data = read_data(net, write("raw.csv", rows), **options)
    return whole(data), data.notes


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("header", ["", "id,land,plan,age,left\n"])
def test_a_dropped_one_hot_column_and_a_numbered_one(old, header):
    batch, notes = encoded(network(4, 2), header + ROWS, datavec=process(old=old), label="left")
    assert (batch[0].tolist(), batch[1].argmax(1).tolist(), notes) == (INPUTS, [0, 1, 1], ())


def test_a_bare_schema_has_one_hot_categories_and_no_strings():
    batch, _ = encoded(network(7, 2), datavec=process(steps=()), label=-1)
    assert batch[0][0].tolist() == [1, 0, 0, 0, 0, 1, 30]


def test_a_service_is_fine_tuned_from_its_raw_rows_and_keeps_its_process():
    network(4, 2).save("service.zip")
    process(), write("raw.csv", ROWS)
    run("fit service.zip --datavec p.json --data raw.csv --label left --epochs 2 -o tuned.zip")
    net = Network.load("tuned.zip")
    write("new.csv", "age,plan,land\n30,full,France\n")
    for options in "", "--datavec p.json":
        (row,) = rows_of(run(f"predict tuned.zip --data new.csv {options}"))
        assert float(row["p_yes"]) == pytest.approx(net.predict(np.array(INPUTS))[0, 0], abs=1e-6)
    process(("DoubleMathOpTransform", {"columnName": "age", "mathOp": "Add", "scalar": 1}))
    assert "another pipeline" in run("predict tuned.zip --data new.csv --datavec p.json", status=1).stderr


def test_the_command_attaches_a_process_and_writes_one_that_reads_back():
    network(4, 2).save("service.zip")
    process(("StandardizeNormalizer", {"columnName": "plan", "mean": 1, "stdev": 4}))
    run("datavec service.zip --process p.json --label left -o m.zip")
    assert "zeros for" in run("summary m.zip").stdout
    run("datavec m.zip -o back.json")
    again = network(4, 2)
    attach_process(again, "back.json", "left")
    row = {"land": "Spain", "plan": "full", "age": 3}
    assert Model.load("m.zip").predict(row) == pytest.approx(Model(again).predict(row))
    assert encoded(again)[0][0][:, 2].tolist() == [0.25, -0.25, 0]
    assert "would replace" in run("datavec m.zip -o p.json", status=1).stderr


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (("DoubleMathFunctionTransform", {"columnName": "age"}), "what DoubleMathFunctionTransform does to `age`"),
        (("DoubleMathOpTransform", {"columnName": "age", "mathOp": "Multiply", "scalar": -1}), "DoubleMathOpTransform"),
        (("DoubleColumnsMathOpTransform", {}), "no step like DoubleColumnsMathOpTransform"),
        (("DuplicateColumnsTransform", {"columnsToDuplicate": ["age"], "newColumnNames": ["x"]}), "used twice"),
        (("ReorderColumnsTransform", {"newOrder": ["land[Spain]", "age"]}), "not side by side"),
        (("RemoveColumnsTransform", {"columnsToRemove": ["age"]}), "gives 3 inputs, but the network takes 4"),
        (("RemoveColumnsTransform", {"columnsToRemove": ["size"]}), "there is no 'size'"),
        (("IntegerToOneHotTransform", {"columnName": "plan", "minValue": 0, "maxValue": 10**9}), "100,000 columns"),
    ],
)
def test_the_rest_is_refused_by_name(step, words):
    assert words in refusal(attach_process, network(4, 2), process(step), "left")


def test_a_refusal_has_its_line_and_spares_columns_that_are_removed():
    steps = [("StringToTimeTransform", {"columnName": "id"}), *STEPS]
    (note,) = attach_process(network(4, 2), process(("FilterInvalidValues", {}), steps=steps), "left")
    assert (note.code, note.severity) == ("N533", "warning")
    assert "p.json:3:3" in refusal(attach_process, network(5, 2), process(steps=steps[:1] + steps[2:]), "left")


@pytest.mark.parametrize("text", ["[]", "3", '{"initialSchema": {}}', '{"Schema": {"columns": [{"Double": {}}]}}'])
def test_other_json_is_refused(text):
    assert "N530" in refusal(attach_process, network(4, 2), write("p.json", text))


def test_text_and_dates_are_not_written():
    rows = [{"day": f"2024-01-{day:02}", "y": day} for day in range(1, 21)]
    net = Model().fit(rows, label="y", epochs=1).network
    assert "`day: date`" in refusal(write_process, net, "p.json")
    assert not Path("p.json").exists()


def test_a_forecast_is_not_written_since_its_inputs_are_moving_averages():
    net = Model().fit({"y": [step % 7 + 0.5 for step in range(40)]}, label="y", ahead=2, epochs=1).network
    assert "N534" in refusal(write_process, net, "p.json")
