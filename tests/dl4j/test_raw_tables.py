"""From the raw rows of real tables, every way of running a model gives the same numbers."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import netconf
from netconf.pipeline.columns import Category, Date, Words
from netconf_runtime import Model
from support.datafiles import run
from support.raw_rows import predicted, run_export

jpype, onnxruntime, pd = map(pytest.importorskip, ("jpype", "onnxruntime", "pandas"))
pytestmark = pytest.mark.java

ROBUST, POOLED = "{number: {scale: robust, bins: 6}}", "{category: {min_count: 5}}"
CUT = "{category: {categories: [Fair, Good, Very Good, Premium, Ideal], ordered: true}}"
# The label, its number of classes, and the columns that are not left to netconf's guesses.
TABLES = {
    "titanic.csv": ("Survived", 2, f"Name: words, Pclass: category, Age: {ROBUST}, Ticket: {POOLED}, Cabin: {POOLED}"),
    "penguins-raw.csv": ("Species", 3, "Date Egg: date, Comments: words, Individual ID: category"),
    "bank-additional.csv.gz": ("y", 2, f"duration: {ROBUST}, job: {{category: {{most: 6}}}}"),
    "wisc_bc_data.csv": ("diagnosis", 2, "id: ignore"),
    "sms_spam.csv.gz": ("type", 2, "text: words"),
    "seattle-weather.csv": ("weather", 5, f"date: date, precipitation: {ROBUST}"),
    "diamonds.csv.gz": ("price", 0, f"cut: {CUT}, carat: {ROBUST}"),
    "ames.csv.gz": ("price", 0, f"Neighborhood: {POOLED}"),
    "insurance.csv": ("charges", 0, "bmi: {number: standard}"),
    "bikeshare.csv.gz": ("count", 0, "datetime: date, casual: ignore, registered: ignore, season: category"),
}
GRAPH = """
data: {{label: {label}, columns: {{{columns}}}}}
training: {{normalize: standardize, epochs: 3}}
updater: {{adam: 0.01}}
inputs: {{row: 1}}
vertices:
  hidden: {{dense: {{n_out: 16, activation: relu}}, inputs: row}}
  joined: {{merge: {{}}, inputs: [row, hidden]}}
  result: {{output: {head}, inputs: joined}}
outputs: result
"""


def in_onnx_runtime(model, rows):
    """Fed as the docs show, with no code of netconf."""
    feed = {}
    for column in model.network.metadata.features:
        cells = rows[column.name]
        if isinstance(column, Date):
            cells = (pd.to_datetime(cells, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        elif not isinstance(column, Category | Words):
            cells = pd.to_numeric(cells, errors="coerce").astype(float)
        feed[column.name] = cells.to_numpy()[:, None]
    return onnxruntime.InferenceSession("m.onnx").run(None, feed)[0]


def in_java_and_dl4j(dl4j, model, rows):
    java = dl4j.start()
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", "Table.java"], check=True)
    loader = jpype.JClass("java.net.URLClassLoader")([jpype.JClass("java.io.File")(str(Path.cwd())).toURI().toURL()])
    table, row = (jpype.JClass(f"com.example.Table{inner}", loader) for inner in ("", "$Row"))
    dates = {each.name for each in model.network.metadata.features if isinstance(each, Date)}
    rows = rows.assign(**{name: pd.to_datetime(rows[name]).astype(str) for name in dates})
    typed = [row.of(jpype.JClass("java.util.HashMap")(cells)) for cells in rows.to_dict("records")]
    zip_file = jpype.JClass("java.io.File")(str(Path("m.zip").absolute()))
    x = java.Nd4j.create(jpype.JArray(jpype.JDouble, 2)([each.encode() for each in typed]))
    y = java.ModelSerializer.restoreComputationGraph(zip_file).outputSingle(x)
    if model.network.normalizer and model.network.normalizer.labels:
        java.ModelSerializer.restoreNormalizerFromFile(zip_file).revertLabels(y)
    return np.array([table.predict(each).values[:] for each in typed]), dl4j.to_numpy(y)


@pytest.mark.parametrize("name", TABLES)
def test_all_agree_from_raw_rows(shared, dl4j, plain_numpy, name):
    label, classes, columns = TABLES[name]
    separator = ";" if name.startswith("bank") else ","
    table = pd.read_csv(shared / "data/raw" / name, sep=separator, dtype=str, keep_default_na=False)
    table = table.sample(min(len(table), 1200), random_state=0)
    table[: -len(table) // 4].to_csv("train.csv", index=False)
    rows = table[-len(table) // 4 :].copy()
    head = classes or "{n_out: 1, activation: identity, loss: mse}"
    model = Model(netconf.loads(GRAPH.format(label=label, columns=columns, head=head)), tell=list).fit("train.csv")
    for number, column in enumerate(each for each in model.network.metadata.features if not isinstance(each, Date)):
        place = rows.columns.get_loc(column.name)
        rows.iloc[number % len(rows), place] = ""
        if isinstance(column, Category):
            rows.iloc[-2:, place] = "never seen", f" {rows.iloc[-1, place].upper()}"
    rows.to_csv("rows.csv", index=False)
    model.save("m.zip")
    run("predict m.zip --data rows.csv -o predicted.csv")
    for output in "m.onnx", "m.c --no-check", "Table.java --package com.example --no-check":
        run(f"export m.zip -o {output}")

    wanted = predicted(model, "rows.csv")
    found = {
        "the command": pd.read_csv("predicted.csv").drop(columns="class", errors="ignore").to_numpy(),
        "ONNX Runtime": in_onnx_runtime(model, rows),
        "C": run_export(model.network, Path("m.c").absolute(), rows.to_dict("list"))[0],
        **dict(zip(("Java", "DL4J"), in_java_and_dl4j(dl4j, model, rows), strict=True)),
    }
    gaps = {way: np.abs(y - wanted).max() / max(1, np.abs(wanted).max()) for way, y in found.items()}
    print(name, len(rows), {way: f"{gap:.1e}" for way, gap in gaps.items()})
    assert {way: gap for way, gap in gaps.items() if not gap < 1e-5} == {}
