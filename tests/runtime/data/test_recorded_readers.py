"""DL4J's CSV readers, as recorded."""

import json

import numpy as np
import pytest

from netconf_runtime.data import read_data
from support import golden
from support.datafiles import network, refusal, write

TABLES, SEQUENCES = (
    json.loads((golden.folder("data") / f"{name}_readers.json").read_text())["cases"] for name in ("record", "sequence")
)
# DL4J refuses these ordinary files.
READ_HERE = {"class_name": [[1, 0], [0, 1]], "blank_last_line": [[1, 0], [0, 1]]}
# Where DL4J fails, or goes on with wrong values.
REFUSED = {
    "no_label": "no column is named as the label",
    "regression_range_all": "no column is left",
    "fractional_class": "t.csv:1:3",
    "class_out_of_range": "t.csv:2:3",
    "negative_class": "t.csv:2:3",
    "empty_field": "t.csv:1:2",
    "nan_field": "t.csv:1:2",
    "short_row": "t.csv:2",
    "long_row": "t.csv:2",
    "two_class_out_of_range": "labels/1.csv:1:1",
    "two_fewer_label_files": "no one label file goes with `2.csv`",
}
FIELDS = ("features", "labels", "features_mask", "labels_mask")


def assert_as_recorded(data, case):
    batches = list(data.batches(case["input"]["batch_size"]))[: case["input"].get("max_batches")]
    for batch, record in zip(batches, case["batches"], strict=True):
        for ours, name in zip(batch, FIELDS, strict=True):
            theirs = record[name]
            if ours is None and theirs is not None:  # DL4J may give a mask of all ones
                assert np.all(theirs)
            elif ours is not None:
                np.testing.assert_array_equal(ours, np.float32(theirs), err_msg=name, strict=True)


@pytest.mark.parametrize("name", TABLES)
def test_tables(name):
    case = TABLES[name]
    given = case["input"]
    label = f"{given['label_from']}..{given['label_to']}" if "label_from" in given else given.get("label_index", ())
    labels = given["label_to"] - given["label_from"] + 1 if "label_from" in given else 1
    outputs = given.get("num_classes", labels)
    width = len(given["csv"].splitlines()[0].split(given["delimiter"]))
    task = "values" if "label_from" in given else "classes" if outputs > 1 else "multilabel"
    arguments = network(max(width - labels, 1), outputs, task), write("t.csv", given["csv"])
    if name in REFUSED:
        assert REFUSED[name] in refusal(lambda: next(read_data(*arguments, label=label).batches(9)))
    elif name in READ_HERE:
        assert next(read_data(*arguments, label=label).batches(9)).y.tolist() == READ_HERE[name]
    else:
        assert_as_recorded(read_data(*arguments, label=label), case)


@pytest.mark.parametrize("name", [name for name in SEQUENCES if name.startswith("two") and "EQUAL" not in name])
def test_sequences_with_label_files(name):
    case = SEQUENCES[name]
    given = case["input"]
    for folder, key in (("features", "feature_files"), ("labels", "label_files")):
        for number, text in enumerate(given[key]):
            write(f"{folder}/{number}.csv", text)
    net = network(2, 2, "values", "rnn") if given["regression"] else network(2, 3, "classes", "rnn")
    align = given["alignment"].removeprefix("ALIGN_").lower()
    if name in REFUSED:
        assert REFUSED[name] in refusal(read_data, net, "features", "labels", align=align)
    else:
        assert_as_recorded(read_data(net, "features", "labels", align=align), case)


@pytest.mark.parametrize("name", [name for name in SEQUENCES if "EQUAL" in name])
def test_sequences_without_an_alignment(name):
    """One label, or one for each step, needs no option: it is read as DL4J reads it with ALIGN_END."""
    case = SEQUENCES[name.replace("EQUAL_LENGTH", "ALIGN_END")]
    given = case["input"]
    for folder, key in (("features", "feature_files"), ("labels", "label_files")):
        for number, text in enumerate(given[key]):
            write(f"{folder}/{number}.csv", text)
    net = network(2, 2, "values", "rnn") if given["regression"] else network(2, 3, "classes", "rnn")
    if "longer" in name or "mixed" in name:
        assert "align=" in refusal(read_data, net, "features/*.csv", "labels/*.csv")
    else:
        assert_as_recorded(read_data(net, "features/*.csv", "labels/*.csv"), case)


@pytest.mark.parametrize("name", [name for name in SEQUENCES if name.startswith("one")])
def test_sequences_with_a_label_column(name):
    case = SEQUENCES[name]
    given, first = case["input"], case["batches"][0]
    for number, text in enumerate(given["files"]):
        write(f"s/{number}.csv", text)
    features, outputs = len(first["features"][0]), len(first["labels"][0])
    index = given["label_index"]
    label = range(index, index + outputs) if given["regression"] else index
    net = network(features, outputs, "values" if given["regression"] else "classes", "rnn")
    assert_as_recorded(read_data(net, "s", label=label), case)
