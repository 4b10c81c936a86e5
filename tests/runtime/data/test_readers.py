import gzip
import os
import subprocess
import sys
import zipfile
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from netconf.diagnostics import NetconfError
from netconf_runtime.data import DataOptions, describe_data, read_data
from netconf_runtime.data.readers.cells import as_number, as_text, category, holds_names
from netconf_runtime.data.readers.table import NUMBER, TEXT, Table
from support.datafiles import network, refusal, whole, write

NAN, INF = np.nan, np.inf


def table(*paths, **options):
    return Table.open([Path(path) for path in paths], DataOptions(**options))


def cells(found, how=TEXT):
    with found.parsed([(index, how) for index in range(len(found.names))]) as chunks:
        return [np.concatenate(pieces).tolist() for pieces in zip(*(each.columns for each in chunks()), strict=True)]


def workbook(*sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize("stream", [False, True])
def test_a_missing_number_is_told_from_a_bad_one(stream):
    written = ["1e300", " 2.5 ", "", " NA ", "?", "nan", "#N/A", "x", "-inf", "1e999", "true", "1 kg"]
    expected = [1e300, 2.5, *[NAN] * 5, *[INF] * 5]
    path = write("t.csv", "a,b\n" + "".join(f"0,{cell}\n" for cell in written))
    np.testing.assert_equal(cells(table(path, stream=stream, header=True), NUMBER)[1], expected)
    np.testing.assert_equal(cells(Table.of({"b": written}), NUMBER)[0], expected)


VALUES = {
    "whole": [3, None, -4],
    "real": [3.0, 0.1, None],
    "truth": [True, None, False],
    "name": ["a", None, "7"],
    "day": [date(2024, 1, 31), None, date(1960, 2, 1)],
    "time": [datetime(2024, 1, 31, 13, 45), datetime(2024, 2, 1), None],
}
TEXTS = [
    ["3", "", "-4"],
    ["3", "0.1", ""],
    ["true", "", "false"],
    ["a", "", "7"],
    ["2024-01-31", "", "1960-02-01"],
    ["2024-01-31 13:45:00", "2024-02-01", ""],
]
ROWS = [dict(zip(VALUES, row, strict=True)) for row in zip(*VALUES.values(), strict=True)]


def parquet():
    frame = pandas.DataFrame(VALUES).convert_dtypes()  # noqa: F841 (DuckDB finds it by its name)
    duckdb.sql("copy (select * replace (real::float as real) from frame) to 't.parquet'")
    return "t.parquet"


FORMATS = {
    "columns": lambda: Table.of(VALUES),
    "rows": lambda: Table.of([{name: value for name, value in row.items() if value is not None} for row in ROWS]),
    "pandas": lambda: Table.of(pandas.DataFrame(VALUES)),
    "objects": lambda: Table.of(pandas.DataFrame(VALUES, dtype=object)),
    "nullable": lambda: Table.of(pandas.DataFrame(VALUES).convert_dtypes().astype({"real": "Float32"})),
    "categorical": lambda: Table.of(pandas.DataFrame(VALUES).astype("category")),
    "polars": lambda: Table.of(pytest.importorskip("polars").DataFrame(VALUES)),
    "parquet": lambda: table(parquet()),
    "streamed parquet": lambda: table(parquet(), stream=True),
    "sheet": lambda: table(workbook([list(VALUES), *zip(*VALUES.values(), strict=True)])),
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_cell_is_the_same_in_every_format(name):
    found = FORMATS[name]()
    order = found.find(list(VALUES))
    texts, numbers = cells(found), cells(found, NUMBER)
    assert [texts[index] for index in order] == [found.sample(index) for index in order] == TEXTS
    np.testing.assert_allclose([numbers[i] for i in order], [list(map(as_number, each)) for each in TEXTS], rtol=1e-7)
    assert found.locate(2, order[0])[1] == "-4"


def test_a_time_keeps_its_offset():
    moment = datetime(2024, 1, 31, tzinfo=timezone(timedelta(hours=1)))
    assert cells(Table.of(pandas.DataFrame({7: [moment, None]}))) == [["2024-01-31 00:00:00+01:00", ""]]
    zone = '{"columns": [{"field_name": "t", "metadata": {"timezone": "+01:00"}}]}'
    duckdb.sql(f"copy (select timestamptz '{moment}' t) to 't.parquet' (kv_metadata {{pandas: '{zone}'}})")
    assert cells(table("t.parquet")) == [["2024-01-31 00:00:00+01:00"]]


@given(st.floats(allow_infinity=False) | st.integers(-(2**53), 2**53))
def test_the_text_of_a_number_loses_nothing(value):
    np.testing.assert_equal(as_number(as_text(value)), value + 0.0)
    assert as_text(value) == as_text(float(value)) == as_text(Decimal(value))


def test_one_row_and_rows_without_names():
    assert (
        cells(Table.of({"a": 1, "b": "xy"})) == cells(Table.of(pandas.Series({"a": 1, "b": "xy"}))) == [["1"], ["xy"]]
    )
    assert (cells(found := Table.of([[1, "a"], [2, "b"]])), found.header) == ([["1", "2"], ["a", "b"]], False)


@pytest.mark.parametrize(
    ("data", "told"),
    [([], "no rows"), ({"a": [1], "b": [1, 2]}, "`b` has 2"), ([[1], [1, 2]], "row 2"), (3, "`int` is no table")],
)
def test_what_is_no_table_is_refused(data, told):
    assert told in refusal(Table.of, data)


def test_a_sheet_as_people_fill_it_in():
    found = table(workbook([], [[None, "Animals"], [], [None, "size", "kind"], [None, 1.5, "cat"], [], [None, 2]]))
    assert (found.names, cells(found), len(found.notes)) == (("size", "kind"), [["1.5", "2"], ["cat", ""]], 1)
    assert str(found.locate(1, 0)[0]) == "t.xlsx:6:2"


def test_a_sheet_of_prose_is_skipped_and_text_may_have_decimal_commas():
    found = table(workbook([["Read me"], ["Measured in May"]], [["a", "b"], ["1,5", 2.5], ["2", 3]]))
    assert (cells(found, NUMBER), len(found.notes)) == ([[1.5, 2], [2.5, 3]], 1)


def test_a_workbook_that_is_no_one_table_is_refused(monkeypatch):
    rows = [["name", "size"], ["a", 1], ["b", 2]]
    assert "2 sheets hold data" in refusal(table, workbook(rows, rows))
    assert "t.xlsx:4" in refusal(table, workbook([*rows, ["Total", 3]]))
    assert "cannot read the workbook" in refusal(table, write("t.xlsx", "a,b\n1,2\n"))
    monkeypatch.setattr("netconf_runtime.data.readers.sheets.MOST_CELLS", 100)
    assert "stray cells" in refusal(table, workbook([*rows, [None] * 100 + [1]]))
    monkeypatch.setattr("netconf_runtime.data.readers.sheets.MOST_BYTES", 2**20)
    with zipfile.ZipFile(workbook(rows), "a", zipfile.ZIP_DEFLATED) as file:
        file.writestr("more.xml", bytes(2**20))
    assert "unpacks to more" in refusal(table, "t.xlsx")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_can_be_named(encoding):
    path = write("t.csv", "größe;art\r\n1,5;rosé\r\n2;€\r\n".encode(encoding))
    found = table(path, encoding=encoding)
    assert (found.names, cells(found)[1], cells(found, NUMBER)[0]) == (("größe", "art"), ["rosé", "€"], [1.5, 2])
    assert "encoding=" in refusal(table, path)
    assert "no encoding `hex`" in refusal(table, path, encoding="hex")


def test_a_text_may_be_in_another_encoding():
    found = describe_data(write("t.txt", "aéa".encode("utf-16")), text=True, encoding="utf-16")
    assert found.outputs == 2


def test_quotes_between_tabs_may_be_text():
    messages = [*["fine"] * 250, '"Hello" she said', '"never closed', "fine", '"whole"']
    assert cells(table(write("t.tsv", "".join(f"ham\t{each}\n" for each in messages))))[1] == messages
    assert cells(table(write("t.tsv", 'a\tb\n1\t"x\t""y""\nz"\n2\tw\n')))[1] == ['x\t"y"\nz', "w"]


def test_a_number_in_single_quotes_names_a_class():
    assert holds_names(["'-1'", "'1'"])
    assert [category(cell) for cell in ("'-1'", "'tis'")] == ["-1", "'tis'"]


@pytest.mark.parametrize(
    ("first", "is_header"),
    [
        ("400,410,415,class", True),
        ("1990,1991,1992,", True),
        ("1,2,3,kind", True),
        ("400,410,415,a", False),
        ("0.05,0.3,0.9,c", False),
        ("400,0.5,0.7,c", False),
        ("0,0,0,c", False),
    ],
)
def test_a_header_of_numbers(first, is_header):
    found = table(write("t.csv", f"{first}\n" + "".join(f"0.1{n},0.4{n},0.8{n},{'ab'[n % 2]}\n" for n in range(10))))
    assert found.header == bool(found.notes) == is_header


def test_parquet_files_keep_their_own_types():
    duckdb.sql("copy (select 1 a, 5 file_index, 'x' filename, 0 __index_level_0__) to '1.parquet'")
    duckdb.sql("copy (select 'y' filename, 1.4::double a, 6 file_index, 1 __index_level_0__) to '2.parquet'")
    found = table("1.parquet", "1.parquet", "2.parquet")
    assert found.names == ("a", "file_index", "filename", "")
    assert cells(found)[:3] == [["1", "1", "1.4"], ["5", "5", "6"], ["x", "x", "y"]]
    with found.parsed([(0, NUMBER)]) as chunks:
        assert [chunk.files.tolist() for chunk in chunks()] == [[0, 1], [2]]


def test_the_index_of_pandas_has_no_name_but_a_model_that_uses_it_finds_it():
    found = table(write("t.csv", ",Unnamed: 0,a\n0,0,1.5\n1,1,2.5\n"))
    assert (found.names, found.lookup("Unnamed: 0")) == (("", "", "a"), 1)


def test_a_wrong_checksum_is_refused():
    packed = bytearray(gzip.compress(b"a,b\n" + b"1,2\n" * 10_000))
    packed[-8] ^= 1
    assert "CRC" in refusal(lambda: cells(table(write("t.csv.gz", bytes(packed)))))


def test_malformed_rows_are_reported_together():
    with pytest.raises(NetconfError) as caught:
        cells(table(write("t.csv", "a,b\n" + "1,2\n1,2\n3\n" * 20)))
    assert [each.location.line for each in caught.value.diagnostics] == list(range(4, 34, 3))


@settings(max_examples=10, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=3), min_size=1, max_size=3), st.booleans())
def test_each_row_knows_its_file(files, ends_line):
    texts = ["\n".join(["a", *map(str, rows)]) + "\n" * ends_line for rows in files]
    paths = [write(f"{number}.csv.gz", gzip.compress(text.encode())) for number, text in enumerate(texts)]
    with table(*paths).parsed([(0, NUMBER)]) as chunks:
        found = [pair for chunk in chunks() for pair in zip(chunk.files, chunk.columns[0], strict=True)]
    assert found == [(number, value) for number, rows in enumerate(files) for value in rows]


TS = "# Two sensors\n@problemName Walk\n@classLabel true 1 2\n@data\n1,?,3:4,5,6:2\n\n7,8,NaN:9:1\n"


def test_a_ts_file_is_a_long_table():
    found = table(write("1.ts", TS), write("2.ts", TS), sequence_id="case")
    assert found.names == ("case", "value 0", "value 1", "class")
    assert list(map(",".join, cells(found))) == [
        "0,0,0,1,1,2,2,2,3,3",
        "1,,3,7,8,1,,3,7,8",
        "4,5,6,9,,4,5,6,9,",
        "2,2,2,1,1,2,2,2,1,1",
    ]
    assert found.locate(3, 1)[0].line == 7


def test_a_ts_file_suits_a_network_without_sequences():
    data = read_data(network(4, 2), write("t.ts", "@classLabel true 1 2\n@data\n1,2:4,5:2\n7,8:9,0:1\n"))
    assert (whole(data).x.tolist(), whole(data).y.tolist()) == ([[1, 4, 2, 5], [7, 9, 8, 0]], [[0, 1], [1, 0]])


def test_a_ts_file_carries_its_labels():
    found = describe_data(write("t.ts", "@classLabel true 1 2\n@data\n1,2,3:4,5,6:2\n7,8:9,1:1\n"))
    assert (found.examples, found.input_type.shape[0], found.class_names) == (2, 2, ("1", "2"))
    found = describe_data(write("t.ts", "@targetLabel true\n@data\n1,2,3:0.5\n7,8:-1.5\n"))
    assert (found.task, found.outputs, found.label_per_step) == ("values", 1, False)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("7,8", "7,x", "t.ts:7|`x` is not a number"),
        (":9:1", ":1", "t.ts:7|2 dimensions"),
        ("@data\n", "", "@data"),
        ("@data", "@timeStamps true\n@data", "time stamps"),
    ],
)
def test_a_fault_in_a_ts_file_is_told(old, new, told):
    message = refusal(table, write("t.ts", TS.replace(old, new)))
    assert all(part in message for part in told.split("|")), message


@pytest.mark.slow
def test_standard_input_is_read_and_named(tmp_path):
    def init(text):
        command = [Path(sys.executable).with_name("netconf"), "init", "--data", "-", "--label", "kind"]
        return subprocess.run(command, input=text, capture_output=True, text=True, env=os.environ | {"TMPDIR": "."})

    assert init("size,kind\n1.5,cat\n2,dog\n").returncode == 0
    assert "--> standard input:3" in init("size,kind\n1.5,cat\n2\n3,dog\n").stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_wide_table_streams():
    """More values than DuckDB has memory for, in more than ten pieces."""
    values = np.random.default_rng(0).integers(0, 256, (500, 784))
    np.savetxt("rows.csv", values, "%d", ",")
    found = table(write("t.csv", Path("rows.csv").read_text() * 100), stream=True)
    with found.parsed([(index, NUMBER) for index in range(784)]) as chunks:
        sums = np.concatenate([np.sum(chunk.columns, 0) for chunk in chunks()])
    np.testing.assert_array_equal(sums, np.tile(values.sum(1), 100))
