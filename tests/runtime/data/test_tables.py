import gzip

import duckdb
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import netconf
from netconf_runtime.data import check_data, describe_data, read_data
from netconf_runtime.data.dataset import Rows
from netconf_runtime.data.storage import collect
from support.datafiles import network, refusal, whole, write, write_config

CLEAN = "id,size,colour,kind\nA1,1.5,red,cat\nA2,-2.25,blue,dog\nA3,3,red,dog\n"
X, Y = [[1.5, 0, 1], [-2.25, 1, 0], [3, 0, 1]], [[1, 0], [0, 1], [0, 1]]
AS_PEOPLE_SAVE_IT = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("cat\n", "cat\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": CLEAN.replace("red", '"red"').replace("A1", '"A,\n""1"""'),
    "wrapped header": "\ufeff" + CLEAN.replace("id", '"the\nid"'),
    "letter case": CLEAN.replace("kind", "KIND "),
    "title": "Animals,,,\n,,,\n" + CLEAN,
    "export details": "sep=,\n# Exported: 2020-01-01\n\n" + CLEAN,
    "blank rows": CLEAN.replace("cat\n", "cat\n\n   \n,,,\n") + "\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "index of pandas": "".join(f"{index},{line}\n" for index, line in zip(["", 0, 1, 2], CLEAN.split(), strict=True)),
}


def animals(source, **options):
    return read_data(network(3, 2), source, label="kind", **options)


def assert_animals(data):
    assert (whole(data).x.tolist(), whole(data).y.tolist()) == (X, Y)


@pytest.mark.parametrize("name", AS_PEOPLE_SAVE_IT)
def test_a_table_as_people_save_it(name):
    assert_animals(animals(write("it's [a] t.csv", AS_PEOPLE_SAVE_IT[name])))


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(["", " ", "Report", "# Source: lab", "{0}{0}"]), max_size=3),
    st.sampled_from(["", "a{0}b{0}y", "a{0}b{0}y\n"]),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\ufeff"]),
)
def test_no_row_is_lost_below_whatever_stands_above_it(above, header, separator, line_end, mark):
    lines = [*above, *[header] * bool(header), "1{0}2{0}0", "3{0}4{0}1", "5{0}6{0}1"]
    path = write("t.csv", mark + "\n".join(lines).format(separator).replace("\n", line_end))
    assert whole(read_data(network(2, 2), path, label=2)).x.tolist() == [[1, 2], [3, 4], [5, 6]]


def test_other_kinds_of_table():
    write("t.csv", CLEAN)
    duckdb.sql("copy (from 't.csv') to 't.parquet'")
    write("parts/1.csv", CLEAN.partition("A2")[0])
    write("parts/2.csv", "Kind;Colour;Size;id\ndog;blue;-2,25;A2\ndog;red;3;A3\n")
    assert_animals(animals("t.parquet"))
    assert_animals(animals(write("t.csv.gz", gzip.compress(CLEAN.encode()))))
    assert_animals(animals("t.csv", stream=True))
    assert_animals(animals("parts", features="size,colour"))


def test_a_data_frame():
    pandas = pytest.importorskip("pandas")
    frame = pandas.read_csv(write("t.csv", CLEAN))
    assert_animals(animals(frame))
    assert_animals(read_data(network(3, 2), frame[["size", "colour"]], frame["kind"]))
    frame.loc[1, "size"] = None
    assert "the data frame:2:2" in refusal(whole, animals(frame))


def test_a_mark_in_one_column_of_text_is_no_separator():
    path = write("t.csv", 'text\n"yes, please"\nno; never\n' + "maybe\n" * 6)
    assert read_data(network(3, 2), path, labelled=False).metadata.features[0].categories[1:] == (
        "no; never",
        "yes, please",
    )


def test_columns_apart_by_blanks():
    data = read_data(network(2, 2), write("t.data", "  1.5   2 0\n\n10\t-3  1 \n"), label=-1)
    assert whole(data).x.tolist() == [[1.5, 2], [10, -3]]


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("-2.25", "", "t.csv:3:2|column `size` has no value"),
        ("-2.25", "NaN", "t.csv:3:2|has no value"),
        ("-2.25", "n/a", "t.csv:3:2|has no value"),
        ("-2.25", "inf", "t.csv:3:2|not a number"),
        ("-2.25", "1e60", "t.csv:3:2|too large"),
        ("-2.25", "2 kg", "t.csv:3:2|plain"),
        ("-2.25", '"1,234"', "t.csv:3:2|decimal_comma=True"),
        ("blue,", "", "t.csv:3|3 cells"),
        ("blue", "light,blue", "t.csv:3|5 cells"),
        ("cat", '"cat', "t.csv:2|quote"),
        ("A3", "Total", "t.csv:4|totals"),
        ("kind", "kinds", "did you mean `kinds`"),
        ("colour", "kind", "2 columns are named"),
        ("A3,3,red", "A3,3,red,dog\nA4,4,green", "4 values|`colour` has 3 categories"),
        ("A3,3,red,dog", "A3,3,red,eel", "need 3 outputs"),
        (CLEAN[20:], "", "no rows"),
    ],
)
def test_a_fault_is_told_with_its_place(old, new, told):
    message = refusal(lambda: whole(animals(write("t.csv", CLEAN.replace(old, new)))))
    assert all(part in message for part in told.split("|")), message


def test_a_bad_first_row_is_not_taken_for_a_header():
    assert "t.csv:1:1" in refusal(read_data, network(2, 2), write("t.csv", "ca. 1,2,0\n3,4,1\n5,6,1\n"), label=2)


@pytest.mark.parametrize("cell", ['""', "#DIV/0!", "about 1.5", "NaN"])
def test_a_bad_first_value_of_a_single_column_is_not_skipped(cell):
    path = write("t.csv", f"{cell}\n\n2\n3\n")
    assert "t.csv:1:1" in refusal(lambda: whole(read_data(network(1, 2), path, labelled=False)))


def test_a_file_that_is_no_utf8_says_so():
    assert "UTF-8" in refusal(animals, write("t.csv", CLEAN.replace("red", "rosé").encode("cp1252")))


def test_a_price_named_as_the_class_suggests_regression():
    message = refusal(read_data, network(1, 3), write("t.csv", "a,price\n1,2\n2,1200.5\n"), label="price")
    assert all(part in message for part in ("t.csv:3:2", "`price`", "regression"))


def test_unused_columns_are_not_parsed():
    data = read_data(
        network(1, 2, "values"), write("t.csv", "a,b,c,d\n1,#REF!,2,3\n4,5,6,7\n"), label="c..d", ignore="b"
    )
    assert (whole(data).x.tolist(), whole(data).y.tolist()) == ([[1], [4]], [[2, 3], [6, 7]])


def test_class_numbers_from_one_are_names():
    path = write("t.csv", "1,10\n2,1.0\n3,2\n4,1\n")
    assert 'task="classification"' in refusal(read_data, network(1, 3), path, label=1)
    data = read_data(network(1, 3), path, label=1, categorical=1)
    assert data.metadata.class_names == ("1", "2", "10")
    assert whole(data).y.argmax(1).tolist() == [2, 0, 1, 0]


def test_yes_or_no_labels():
    path = write("t.csv", "a,wet,cold\n1,yes,0\n2,no,1\n")
    assert whole(read_data(network(1, 2, "multilabel"), path, label="wet,cold")).y.tolist() == [[1, 0], [0, 1]]
    assert "between 0 and 1" in refusal(read_data, network(1, 1, "multilabel"), path, label="a", features="cold")


def test_labels_in_a_file_of_their_own():
    features = write("x.csv", "1,2\n3,4\n")
    assert whole(read_data(network(2, 2), features, write("y.csv", "dog\ncat\n"))).y.tolist() == [[0, 1], [1, 0]]
    assert "3 rows of labels for 2" in refusal(read_data, network(2, 2), features, write("y.csv", "0\n1\n1\n"))


def test_data_is_checked_and_described_without_a_model():
    path = write("t.csv", CLEAN)
    assert [found.code for found in check_data(netconf.load(write_config(3, 2)), path, label="kind")] == ["N510"]
    assert [found.code for found in check_data(netconf.load(write_config(4, 2)), path, label="kind")] == ["N506"]
    found = describe_data(path, label="kind")
    assert (found.examples, found.input_type.shape, found.outputs, found.task) == (3, (3,), 2, "classes")
    found = describe_data(path, label="size", features="size", window=2)
    assert (found.input_type.shape, found.outputs, found.task, found.label_per_step) == ((1, None), 1, "values", True)
    found = describe_data({"features": np.zeros((9, 1, 4, 5)), "labels": np.arange(9) % 3})
    assert (found.input_type.shape, found.outputs, found.task) == ((1, 4, 5), 3, "classes")


@given(st.lists(st.integers(0, 29), min_size=1, max_size=40))
def test_rows_on_disk_are_the_rows_in_memory(rows):
    values = np.arange(180.0).reshape(30, 2, 3)
    np.testing.assert_array_equal(collect([values[:7], values[7:]], on_disk=True)[np.array(rows)], values[rows])


@given(st.integers(9, 90), st.integers(1, 4), st.floats(0.01, 0.99))
def test_a_split_holds_every_example_once(count, run, share):
    parts = Rows(np.arange(0, count, run), run, count).shuffled(np.random.default_rng(0)).cut(share)
    assert all(part.count for part in parts)
    assert sorted(np.concatenate([part.between(0, count) for part in parts])) == list(range(count))


@pytest.mark.parametrize("stream", [False, True])
def test_a_pass_can_start_at_any_batch(stream, monkeypatch):
    monkeypatch.setattr("netconf_runtime.data.dataset.MOST_PER_PIECE", 8)
    path = write("t.csv", "".join(f"{row},{row % 2}\n" for row in range(23)))
    data = read_data(network(1, 2), path, label=1, stream=stream)
    order = [batch.x.ravel().tolist() for batch in data.batches(3, shuffle=(1, 2))]
    assert sorted(np.concatenate(order)) == list(range(23)) != list(np.concatenate(order))
    for skip in range(9):
        assert [batch.x.ravel().tolist() for batch in data.batches(3, shuffle=(1, 2), skip=skip)] == order[skip:]
