"""What other libraries predict with their default settings. Classes come in sorted order."""

import numpy as np
import pandas as pd


def boosting(train: pd.DataFrame, labels: pd.Series, test: pd.DataFrame, has_classes: bool) -> np.ndarray:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if has_classes else HistGradientBoostingRegressor
    return _predicted(kind(random_state=0), *_with_categories(train, test), labels, has_classes)


def linear(train: pd.DataFrame, labels: pd.Series, test: pd.DataFrame, has_classes: bool) -> np.ndarray:
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    model = make_pipeline(columns, LogisticRegression(max_iter=1000) if has_classes else RidgeCV())
    return _predicted(model, *_with_categories(train, test), labels, has_classes)


def pytabkit():
    import torch

    vars(torch.jit).setdefault("script", lambda function: function)  # which pytabkit imports, and PyTorch has dropped
    import pytabkit

    return pytabkit


def realmlp(train: pd.DataFrame, labels: pd.Series, test: pd.DataFrame, has_classes: bool) -> np.ndarray:
    library = pytabkit()
    kind = library.RealMLP_TD_Classifier if has_classes else library.RealMLP_TD_Regressor
    model = kind(random_state=0, n_threads=1, device="cpu")
    medians = train.median(numeric_only=True)
    return _predicted(model, *_with_categories(train.fillna(medians), test.fillna(medians)), labels, has_classes)


def _with_categories(train: pd.DataFrame, test: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each column of text as its 250 commonest values, since boosting takes at most 255."""
    train, test = _with_dates(train), _with_dates(test)
    for name in train.select_dtypes(exclude=["number", "bool"]):
        common = train[name].value_counts().index[:250]
        for frame in (train, test):
            frame[name] = pd.Categorical(frame[name].where(frame[name].isin(common)), common)
    return train, test


def _with_dates(frame: pd.DataFrame) -> pd.DataFrame:
    """Each column of dates as the numbers that a careful user would make of it."""
    frame = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        if frame[name].str.match(r"\d{4}-\d\d-\d\d").all():
            moments = pd.to_datetime(frame[name], utc=True)
            frame[name] = moments.map(pd.Timestamp.timestamp)
            for part in ("hour", "dayofweek", "dayofyear"):
                frame[f"{name} {part}"] = getattr(moments.dt, part)
    return frame


def _predicted(model, train: pd.DataFrame, test: pd.DataFrame, labels: pd.Series, has_classes: bool) -> np.ndarray:
    model.fit(train, labels)
    return model.predict_proba(test) if has_classes else model.predict(test)


def tf_idf_svm(train: pd.Series, labels: pd.Series, test: pd.Series) -> np.ndarray:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    return make_pipeline(TfidfVectorizer(), LinearSVC()).fit(train, labels).predict(test)


def minirocket_accuracy(train: str, test: str) -> float:
    """MiniRocket takes sequences of one length, so shorter ones are padded with zeros."""
    from aeon.classification.convolution_based import MiniRocketClassifier
    from aeon.datasets import load_from_ts_file

    (x, y), (test_x, test_y) = load_from_ts_file(train), load_from_ts_file(test)
    steps = max(each.shape[1] for each in (*x, *test_x))
    x, test_x = (
        np.array([np.pad(each, [(0, 0), (0, steps - each.shape[1])]) for each in part]) for part in (x, test_x)
    )
    return MiniRocketClassifier(random_state=0).fit(x, y).score(test_x, test_y)


def svm_accuracy(pixels: np.ndarray, digits: np.ndarray) -> float:
    from sklearn.svm import SVC

    rows = pixels.reshape(len(pixels), -1) / 255
    return SVC().fit(rows[:1000], digits[:1000]).score(rows[1000:], digits[1000:])
