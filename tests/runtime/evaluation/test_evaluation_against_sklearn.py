"""The figures are scikit-learn's, also for rare, absent and ignored classes, ties and saturated probabilities."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from netconf_runtime.evaluation import Classification, MultiLabelClassification, Regression

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # scikit-learn's, about undefined figures

generators = st.integers(0, 2**32).map(np.random.default_rng)
dtypes = st.sampled_from([np.float32, np.float64])


def logits(rng, shape, scale):
    """Some columns are far below the others, and a coarse grid makes ties."""
    values = rng.normal(size=shape) - rng.choice([0, 0, 5], shape[1])
    return scale * (values.round() if rng.random() < 0.5 else values)


def softmax(z):
    odds = np.exp(z - z.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def report(evaluation, labels, predictions):
    for part in np.array_split(np.arange(len(labels)), 3):
        evaluation.add(labels[part], predictions[part])
    return evaluation.report()


def assert_averages_agree(ours, truth, guess):
    for kind in ("macro", "micro", "weighted"):
        expected = metrics.precision_recall_fscore_support(truth, guess, average=kind)[:3]
        assert [ours[kind][name] or 0 for name in ("precision", "recall", "f1")] == pytest.approx(expected), kind


def assert_areas_agree(ours, each, positives, scores):
    areas = {"roc_auc": [], "pr_auc": []}
    for figures, positive, score in zip(each, positives.T, scores.T, strict=True):
        roc = metrics.roc_auc_score(positive, score) if 0 < positive.mean() < 1 else None
        precision = metrics.average_precision_score(positive, score) if positive.any() else None
        for name, area in zip(areas, (roc, precision), strict=True):
            assert figures[name] == pytest.approx(area), name
            areas[name] += [] if area is None else [area]
    for name, defined in areas.items():
        assert ours["macro"][name] == pytest.approx(np.mean(defined) if defined else None), name


@given(generators, st.integers(3, 5), st.integers(1, 40), st.sampled_from([0, 1, 20, 500]), dtypes)
def test_classes(rng, classes, rows, scale, dtype):
    truth = rng.choice(classes, rows, p=rng.dirichlet(np.ones(classes)))
    labels, scores = np.eye(classes)[truth], softmax(logits(rng, (rows, classes), scale).astype(dtype))
    ours, every = report(Classification(roc=True, top_n=2), labels, scores), np.arange(classes)
    assert ours["accuracy"] == pytest.approx(metrics.accuracy_score(truth, scores.argmax(1)))
    assert ours["confusion"] == metrics.confusion_matrix(truth, scores.argmax(1), labels=every).tolist()
    assert ours["top_n_accuracy"] == pytest.approx(metrics.top_k_accuracy_score(truth, scores, k=2, labels=every))
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(truth, scores, labels=every), rel=1e-5)
    assert_averages_agree(ours, truth, scores.argmax(1))
    assert_areas_agree(ours, ours["classes"], labels, scores)


@given(generators, st.integers(1, 60), st.sampled_from([0, 1, 20]), dtypes)
def test_two_classes_rank_as_their_log_odds_do(rng, rows, scale, dtype):
    """Above odds of e ** 17, a float32 probability is 1."""
    odds = scale * rng.integers(-30, 30, rows) / 10
    truth = (odds + rng.normal(0, scale + 1, rows) > 0).astype(int)
    z, labels = np.c_[-odds, odds] / 2, np.eye(2)[truth]
    scores = softmax(z.astype(dtype))
    ours = report(Classification(roc=True), labels, scores)
    assert_averages_agree(ours, truth, scores.argmax(1))
    assert_areas_agree(ours, ours["classes"], labels, z)
    assert (ours["classes"][1]["matthews"] or 0) == pytest.approx(metrics.matthews_corrcoef(truth, scores.argmax(1)))
    single = report(Classification(roc=True), labels[:, 1:], scores[:, 1:])
    assert_areas_agree(single, single["classes"], labels, scores[:, 1:] * [-1, 1])


@given(generators, st.integers(2, 4), st.integers(1, 30), st.sampled_from([0, 1, 10]), dtypes)
def test_yes_or_no_outputs(rng, outputs, rows, scale, dtype):
    truth = rng.random((rows, outputs)) < rng.choice([0, 0.2, 0.5, 1], outputs)
    scores = (1 / (1 + np.exp(-logits(rng, truth.shape, scale)))).astype(dtype)
    ours = report(MultiLabelClassification(roc=True), truth, scores)
    assert ours["accuracy"] == pytest.approx(1 - metrics.hamming_loss(truth, scores > 0.5))
    assert ours["exact_match"] == pytest.approx(metrics.accuracy_score(truth, scores > 0.5))
    assert_areas_agree(ours, ours["outputs"], truth, scores)
    if truth.any():
        assert_averages_agree(ours, truth, scores > 0.5)


@given(generators, st.integers(1, 4), st.integers(2, 30))
def test_numbers(rng, columns, rows):
    labels = rng.normal(size=(rows, columns)) * rng.choice([0, 1, 100], columns) + rng.choice([0, 2**20], columns)
    predictions = labels + rng.normal(size=labels.shape) * rng.choice([0, 1], columns)
    macro = report(Regression(), labels, predictions)["macro"]
    for name, figure in {
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }.items():
        assert macro[name] == pytest.approx(figure(labels, predictions)), name


def test_one_answer_for_everything_earns_nothing():
    ours = report(Classification(roc=True), np.eye(2)[[0, 0, 0, 1, 1]], np.array([[0.9, 0.1]] * 5))
    assert (ours["macro"]["f1"], ours["classes"][1]["pr_auc"]) == pytest.approx((0.375, 0.4))
    assert report(Classification(top_n=2), np.eye(4), np.full((4, 4), 0.25))["top_n_accuracy"] == 0.5
    assert report(Regression(), np.eye(2), np.array([[1, 0], [0, 0]]))["macro"]["correlation"] == 0.5


@pytest.mark.parametrize("steps", [None, 10])
def test_nan_is_never_a_right_answer(steps):
    labels = np.eye(3)
    scores = labels * [[np.nan], [1], [1]]
    classes = report(Classification(roc=True, roc_steps=steps, top_n=2), labels, scores)
    assert classes["accuracy"] == classes["top_n_accuracy"] == classes["macro"]["f1"] == pytest.approx(2 / 3)
    assert classes["confusion"] == np.diag([0, 1, 1]).tolist()
    assert classes["log_loss"] is classes["macro"]["roc_auc"] is classes["macro"]["pr_auc"] is None
    assert report(MultiLabelClassification(), labels, scores)["accuracy"] == pytest.approx(2 / 3)
    assert set(report(Regression(), labels, scores.T)["macro"].values()) == {None}
