"""Real DataVec builds and runs each process, and netconf must give the same numbers from the same rows."""

import csv
import itertools
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from netconf import NetconfError
from netconf_runtime import Model
from netconf_runtime.data import read_data
from netconf_runtime.datavec import write_process
from support.datafiles import network, run, whole

pytestmark = [pytest.mark.java, pytest.mark.usefixtures("plain_numpy")]


class DataVec:
    def __init__(self, j):
        import jpype

        self.j, self.named = j, lambda name: jpype.JClass(f"org.datavec.api.transform.{name}")
        self.list = lambda items: jpype.JClass("java.util.ArrayList")(list(items))
        self.set = lambda items: jpype.JClass("java.util.HashSet")(list(items))
        self.map = jpype.JClass("java.util.HashMap")
        self.op, self.math, self.int = self.named("condition.ConditionOp"), self.named("MathOp"), jpype.JInt
        self.failure = jpype.JException

    def schema(self):
        return self.named("schema.Schema$Builder")()

    def builder(self, schema):
        return self.named("TransformProcess$Builder")(schema.build())

    def run(self, process, row):
        return [each.toDouble() for each in process.execute(self.list(map(self.j.Text, row)))]


@pytest.fixture(scope="module")
def vec(dl4j):
    return DataVec(dl4j.start())


def chains(vec):
    """For each column, its raw cells, the steps from which some are drawn, and the ways to end."""
    j, op, math, states = vec.j, vec.op, vec.math, vec.list(["red", "green", "blue"])

    def replace(name, new, condition, *arguments):
        return lambda b: b.conditionalReplaceValueTransform(name, new, condition(name, *arguments))

    def scalings(name):
        return [
            lambda b: b.transform(j.MinMaxNormalizer(name, 1.0, 9.0, -1.0, 1.0)),
            lambda b: b.transform(j.StandardizeNormalizer(name, 2.5, 4.0)),
            lambda b: b.transform(j.SubtractMeanNormalizer(name, 1.5)),
        ]

    def endings(name):
        return [
            lambda b: b.categoricalToInteger(name),
            lambda b: b.categoricalToInteger(name).integerMathOp(name, math.ReverseSubtract, 7),
            lambda b: scalings(name)[0](b.categoricalToInteger(name)),
            lambda b: b.categoricalToOneHot(name),
            lambda b: b.categoricalToOneHot(name).removeColumns(f"{name}[green]"),
            lambda b: b.categoricalToOneHot(name).reorderColumns(f"{name}[blue]"),
        ]

    def texts(name):
        return [
            lambda b: b.stringMapTransform(name, vec.map({"lime": "green", "navy": "blue"})),
            lambda b: b.transform(j.ReplaceEmptyStringTransform(name, "red")),
            lambda b: b.transform(j.ChangeCaseStringTransform(name)),
            lambda b: b.transform(j.MapAllStringsExceptListTransform(name, "blue", vec.list(["red", "green"]))),
            replace(name, j.Text("green"), j.StringColumnCondition, op.InSet, vec.set(["", "navy"])),
            replace(name, j.Text("blue"), j.StringColumnCondition, op.NotEqual, "red"),
        ]

    colours = ["red", "green", "blue", "lime", "navy", "pink", ""]
    doubles = [
        *scalings("x"),
        *(lambda b, how=how: b.doubleMathOp("x", how, 2.0) for how in math.values()),
        replace("x", j.DoubleWritable(0.0), j.DoubleColumnCondition, op.LessThan, 0.0),
        replace("x", j.DoubleWritable(5.0), j.DoubleColumnCondition, op.GreaterOrEqual, 5.0),
        replace("x", j.DoubleWritable(1.0), j.DoubleColumnCondition, op.Equal, 3.0),
        replace("x", j.DoubleWritable(1.0), j.InvalidValueColumnCondition),
        lambda b: b.duplicateColumn("x", "y").removeColumns("x").renameColumn("y", "x"),
        lambda b: b.convertToDouble("x"),
    ]
    integers = [
        *(lambda b, how=how: b.integerMathOp("x", how, 2) for how in math.values()),
        lambda b: b.transform(j.ReplaceEmptyIntegerWithValueTransform("x", 2)),
        lambda b: b.transform(j.ReplaceInvalidWithIntegerTransform("x", 1)),
        replace("x", j.IntWritable(0), j.IntegerColumnCondition, op.LessOrEqual, vec.int(2)),
        lambda b: b.conditionalReplaceValueTransformWithDefault(
            "x", j.IntWritable(1), j.IntWritable(0), j.IntegerColumnCondition("x", op.Equal, vec.int(3))
        ),
        lambda b: b.convertToInteger("x"),
    ]
    whole_ends = [
        lambda b: b,
        lambda b: b.integerToOneHot("x", 0, 4),
        *(lambda b, end=end: end(b.integerToCategorical("x", states)) for end in endings("x")),
    ]
    as_states = [lambda b, end=end: end(b.stringToCategorical("x", states)) for end in endings("x")]
    invalid = replace("x", j.Text("blue"), j.InvalidValueColumnCondition)
    counts = ["0", "1", "2", "3", "4", "5"]
    return [
        (lambda s: s.addColumnDouble("x"), ["-4.5", "0", "0.25", "3", "8", "40", ""], doubles, [lambda b: b]),
        (lambda s: s.addColumnInteger("x"), ["-2", "-1", *counts, "9", ""], integers, whole_ends),
        (lambda s: s.addColumnInteger("x", vec.int(0), vec.int(5)), [*counts, ""], integers, whole_ends),
        (lambda s: s.addColumnString("x"), colours, texts("x"), as_states),
        (lambda s: s.addColumnCategorical("x", states), colours, [*texts("x"), invalid], endings("x")),
    ]


@pytest.mark.parametrize("kind", range(5))
def test_a_random_process_is_read_exactly_or_refused(vec, kind):
    declare, cells, steps, ends = chains(vec)[kind]
    draw, agreed = random.Random(kind), 0
    for _ in range(150):
        builder, expected = vec.builder(declare(vec.schema())), {}
        try:
            for step in *draw.sample(steps, draw.randrange(4)), draw.choice(ends):
                step(builder)
            process = builder.build()
        except vec.failure:
            continue
        for cell in cells:
            try:
                expected[cell] = vec.run(process, [cell])
            except vec.failure:
                continue
        if not expected:
            continue
        Path("p.json").write_text(process.toJson())
        net = network(process.getFinalSchema().numColumns(), 2)
        try:
            data = read_data(net, {"x": list(expected)}, labelled=False, datavec="p.json")
        except NetconfError as problem:
            assert problem.diagnostics[0].code == "N531", process.toJson()  # noqa: PT017 (either outcome is right)
            continue
        np.testing.assert_allclose(whole(data)[0], list(expected.values()), 1e-6, 1e-6, err_msg=process.toJson())
        agreed += 1
    assert agreed > 40


def test_a_service_is_fine_tuned_from_its_raw_csv(vec, dl4j, shared):
    import jpype

    j, path = vec.j, shared / "data" / "raw" / "titanic.csv"
    schema = vec.schema().addColumnInteger("PassengerId").addColumnInteger("Survived").addColumnInteger("Pclass")
    schema.addColumnString("Name").addColumnCategorical("Sex", "male", "female").addColumnDouble("Age")
    schema.addColumnsInteger("SibSp", "Parch").addColumnString("Ticket").addColumnDouble("Fare").addColumnString(
        "Cabin"
    )
    builder = vec.builder(schema.addColumnCategorical("Embarked", "S", "C", "Q"))
    builder.removeColumns("PassengerId", "Name", "Ticket", "Cabin")
    builder.conditionalReplaceValueTransform("Age", j.DoubleWritable(28.0), j.InvalidValueColumnCondition("Age"))
    builder.conditionalReplaceValueTransform(
        "Embarked", j.Text("C"), j.StringColumnCondition("Embarked", vec.op.Equal, "")
    )
    builder.categoricalToInteger("Sex").categoricalToOneHot("Embarked").removeColumns("Embarked[S]")
    process = builder.integerToOneHot("Pclass", 1, 3).build()
    Path("p.json").write_text(process.toJson())
    with path.open() as file:
        table = np.array([vec.run(process, row) for row in list(csv.reader(file))[1:]], np.float32)
    examples = j.DataSet(dl4j.to_nd(table[:, 1:]), dl4j.to_nd(np.eye(2)[table[:, 0].astype(int)].astype(np.float32)))
    network(10, 2, updater={"adam": 0.003}).save("new.zip")
    service, scaler = (
        j.ModelSerializer.restoreMultiLayerNetwork(str(Path("new.zip").absolute())),
        j.NormalizerStandardize(),
    )
    scaler.fit(examples), scaler.transform(examples), service.fit(examples)
    saved = jpype.JClass("java.io.File")(str(Path("service.zip").absolute()))
    j.ModelSerializer.writeModel(service, saved, True)
    j.ModelSerializer.addNormalizerToModel(saved, scaler)

    run("fit service.zip --datavec p.json --label Survived --epochs 10 -o tuned.zip --data", path)
    tuned = j.ModelSerializer.restoreMultiLayerNetwork(str(Path("tuned.zip").absolute()))
    served = dl4j.to_numpy(tuned.output(examples.getFeatures()))
    np.testing.assert_allclose(Model.load("tuned.zip").predict(path)["p_1"], served[:, 1], atol=1e-5)
    assert (served.argmax(1) == table[:, 0]).mean() > 0.78


TABLES = {
    "titanic.csv": ("Survived", ["Name"]),
    "penguins.csv": ("species", []),
    "diamonds.csv.gz": ("price", []),
    "ames.csv.gz": ("price", []),
    "insurance.csv": ("charges", []),
    "wisc_bc_data.csv": ("diagnosis", []),
}


@pytest.mark.filterwarnings("ignore:warning")
@pytest.mark.parametrize(("name", "labelled"), [*zip(TABLES, itertools.cycle([True, False]))])
def test_datavec_runs_the_process_of_a_default_model(vec, shared, name, labelled):
    label, texts = TABLES[name]
    frame = pd.read_csv(shared / "data" / "raw" / name, dtype=str, keep_default_na=False)
    frame = frame[:: len(frame) // 400 + 1]
    net = Model().fit(frame[::2], label=label, ignore=texts, epochs=1).network
    write_process(net, "p.json", labelled=labelled)
    process = vec.j.TransformProcess.fromJson(Path("p.json").read_text())
    rows = (frame if labelled else frame.drop(columns=label))[:150]
    x, y, *_ = whole(read_data(net, frame[:150]))
    expected = np.column_stack([x, y.argmax(1) if y.shape[1] > 1 else y]) if labelled else x
    np.testing.assert_allclose([vec.run(process, row) for row in rows.to_numpy()], expected, 1e-6, 1e-6)
