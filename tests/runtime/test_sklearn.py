import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

from netconf_runtime import Model
from netconf_runtime.sklearn import NetconfClassifier, NetconfRegressor

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"size": RANDOM.normal(size=200), "colour": RANDOM.choice(["red", "blue", None], 200)})
Y = pd.Series(np.where((X["size"] > 0) & (X["colour"] != "red"), "NA", "other"), name="kind")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [NetconfClassifier(), NetconfRegressor()], ids=str)
def test_scikit_learn_s_own_checks(estimator):
    check_estimator(estimator)


@pytest.mark.slow
def test_searches_and_pipelines():
    search = GridSearchCV(NetconfClassifier(epochs=30), {"learning_rate": [1e-7, 0.01]}, cv=2).fit(X, Y)
    assert (search.best_params_, search.best_score_ > 0.85) == ({"learning_rate": 0.01}, True)
    pipeline = make_pipeline(PolynomialFeatures(), NetconfRegressor())
    assert cross_val_score(pipeline, X[["size"]], X["size"] ** 2, cv=2).min() > 0.8


@pytest.mark.usefixtures("plain_numpy")
def test_a_frame_with_text_labels_gives_a_model_that_the_commands_use():
    classifier = NetconfClassifier(epochs=1, class_weight="balanced").fit(X, Y)
    classifier.model_.save("m.zip")
    np.testing.assert_allclose(
        Model.load("m.zip").predict(X)[["p_NA", "p_other"]], classifier.predict_proba(X), atol=1e-5
    )
    assert set(classifier.predict(X)) <= {"NA", "other"}
