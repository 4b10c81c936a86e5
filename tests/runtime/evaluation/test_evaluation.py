import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from netconf_runtime.evaluation import Classification, MultiLabelClassification, Regression, Roc
from support import golden

CASES = json.loads((golden.folder("data") / "evaluation.json").read_text())["cases"]
COUNTS = {
    "truePositives": "true_positives",
    "falsePositives": "false_positives",
    "falseNegatives": "false_negatives",
    "trueNegatives": "true_negatives",
}
FIGURES = {"precision": "precision", "recall": "recall", "f1": "f1", "falsePositiveRate": "false_positive_rate"}
ERRORS = {
    "meanSquaredError": "mse",
    "meanAbsoluteError": "mae",
    "rootMeanSquaredError": "rmse",
    "relativeSquaredError": "relative_squared_error",
    "pearsonCorrelation": "correlation",
    "rSquared": "r2",
}
# With tied scores, DL4J's area depends on the order of the rows.
TIED = {"roc_all_tied": 0.5} | dict.fromkeys(
    ("roc_one_output", "roc_two_outputs", "roc_two_batches", "roc_rows_reversed"), 17 / 24
)


def cases(*classes):
    return [name for name, case in CASES.items() if case["input"]["class"] in classes]


def report(evaluation, name):
    given = CASES[name]["input"]
    labels, predictions = np.float32(given["labels"]), np.float32(given["predictions"])
    split = given.get("split", len(labels))
    for part in (slice(split), slice(split, None)):
        evaluation.add(labels[part], predictions[part], given["mask"] and np.array(given["mask"])[part])
    assert str(evaluation)
    return json.loads(json.dumps(evaluation.report(), allow_nan=False))


def assert_agree(entries, record, keys, undefined):
    """DL4J gives 0, NaN or infinity for a figure that the data does not define. It sums in float32."""
    for theirs, ours in keys.items():
        values = [undefined if entry[ours] is None else entry[ours] for entry in entries]
        recorded = np.nan_to_num(np.float64(record[theirs]), nan=undefined, posinf=undefined, neginf=undefined)
        np.testing.assert_allclose(values, recorded, rtol=1e-4, atol=1e-6, err_msg=ours)


@pytest.mark.parametrize("name", cases("Evaluation"))
def test_classification(name):
    options, record = dict(CASES[name]["input"]["options"]), CASES[name]["result"]
    ours = report(Classification(options.pop("class_names", None), **options), name)
    assert ours["confusion"] == record["confusion"]
    assert ours["accuracy"] == pytest.approx(record["accuracy"])
    assert ours.get("top_n_accuracy", ours["accuracy"]) == pytest.approx(record["topNAccuracy"])
    assert_agree(ours["classes"], record["per_class"], COUNTS | FIGURES | {"matthewsCorrelation": "matthews"}, 0)
    # For two classes, DL4J gives the second one's F1 under the name of either average.
    averaged = {key: value for key, value in FIGURES.items() if key != "f1" or len(ours["classes"]) > 2}
    assert_agree([ours["micro"]], record["micro"], averaged, 0)
    if not ours["never_predicted"] + ours["never_present"]:  # DL4J leaves such classes out
        assert_agree([ours["macro"]], record["macro"], averaged, 0)


@pytest.mark.parametrize("name", cases("EvaluationBinary"))
def test_multi_label(name):
    thresholds = CASES[name]["input"]["options"].get("thresholds", 0.5)
    ours = report(MultiLabelClassification(threshold=thresholds, roc=True), name)
    assert_agree(ours["outputs"], CASES[name]["result"]["per_output"], COUNTS | FIGURES | {"accuracy": "accuracy"}, 0)


@pytest.mark.parametrize("name", cases("RegressionEvaluation"))
def test_regression(name):
    ours = report(Regression(), name)
    if name == "regression_large_offset":  # DL4J's float32 sums give an R² of 1.02
        y, p = (np.float64(CASES[name]["input"][key]).ravel() for key in ("labels", "predictions"))
        assert ours["macro"]["r2"] == pytest.approx(1 - np.mean((y - p) ** 2) / y.var())
        assert ours["macro"]["correlation"] == pytest.approx(np.corrcoef(y, p)[0, 1])
    else:
        assert_agree(ours["columns"], CASES[name]["result"]["per_column"], ERRORS, -9)


@pytest.mark.parametrize("name", cases("ROC", "ROCMultiClass"))
def test_roc(name):
    given, record = CASES[name]["input"], CASES[name]["result"]
    evaluation = Classification(roc=True, roc_steps=given["options"].get("threshold_steps"))
    classes = report(evaluation, name)["classes"]
    for figures, points in zip(classes, map(Roc.curves, evaluation.curves), strict=True):
        figures["trapezoids"] = np.trapezoid(points["precision"], points["recall"])  # DL4J's area, of the same curve
    areas = {"calculateAUC": "roc_auc", "calculateAUCPR": "trapezoids"}
    if name in TIED:
        assert classes[1]["roc_auc"] == pytest.approx(TIED[name])
    elif given["class"] == "ROC":
        assert_agree(classes[1:], record, areas, -9)
    else:
        assert_agree(classes, record["per_class"], areas, -9)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4)), max_size=20))
def test_the_roc_area_is_the_chance_of_ranking_a_pair_rightly(rows):
    positive, scores = map(np.array, zip((True, 2), (False, 2), *rows, strict=True))
    curve = Roc()
    curve.add(positive, scores / 4)
    gaps = scores[positive][:, None] - scores[~positive]
    assert curve.report()["roc_auc"] == pytest.approx(np.mean((gaps > 0) + (gaps == 0) / 2))


def test_a_class_that_is_never_predicted_is_flagged_and_averages_are_named():
    evaluation = Classification(["no", "yes"])
    evaluation.add(np.eye(2)[[0, 0, 1, 1]], np.eye(2)[[0, 0, 0, 0]])
    figures, text = evaluation.report(), str(evaluation)
    assert figures["never_predicted"] == ["yes"]
    assert [(each["precision"], each["recall"]) for each in figures["classes"]] == [(0.5, 1), (None, 0)]
    assert figures["macro"]["f1"] == figures["weighted"]["f1"] == pytest.approx(1 / 3)
    assert all(f"{kind} average" in text for kind in ("macro", "micro", "weighted"))
    assert "never predicted: yes" in text
