"""`Model` as scikit-learn's estimators, for pipelines, cross-validation and searches."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from netconf.files import StrPath
from netconf.network import Configuration
from netconf_runtime.data.labels import numbered
from netconf_runtime.data.readers.cells import as_text, category
from netconf_runtime.data.readers.memory import in_memory, texts
from netconf_runtime.data.storage import Array
from netconf_runtime.extras import needing
from netconf_runtime.model import Model

with needing("sklearn", "an estimator"):
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
    from sklearn.utils.class_weight import compute_sample_weight
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

FEWEST_DISTINCT = 0.2  # the share of rows that must differ for equal ones to be merged


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        config: StrPath | Configuration | None = None,
        *,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        validation: float | None = None,
        patience: int | None = None,
        normalize: str | None = None,
        overrides: Sequence[str] = (),
        random_state: Any = None,
    ) -> None:
        self.config = config
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation = validation
        self.patience = patience
        self.normalize = normalize
        self.overrides = overrides
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: Any, *, reset: bool) -> dict[str, Array]:
        """A frame keeps its text and dates. An array holds numbers."""
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            columns = in_memory(X).columns
        else:
            columns = list(validate_data(self, X, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan").T)
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(len(columns))])
        return dict(zip(names, columns, strict=True))

    def _fit(self, X: Any, labels: Sequence[Array], label_names: Sequence[str], weights: Array, **options: Any) -> Self:
        features = self._table(X, reset=True)
        check_consistent_length(*features.values(), *labels, weights)
        names = [next(name for name in _spellings(wanted) if name not in features) for wanted in label_names]
        table, weights = _canonical(features | dict(zip(names, labels, strict=True)), weights)
        overrides = [f"learning_rate={self.learning_rate}"] * (self.learning_rate is not None) + [*self.overrides]
        if (seed := self.random_state) is not None:
            seed = seed if isinstance(seed, int | np.integer) else check_random_state(seed).randint(2**31)
            overrides.append(f"seed={seed}")
        options |= {
            name: getattr(self, name) for name in ("epochs", "batch_size", "validation", "patience", "normalize")
        }
        options["features"] = None if hasattr(X, "columns") else list(features)  # an array has no IDs to leave out
        self.model_ = Model(self.config, overrides=overrides).fit(
            table, label=names, sample_weight=None if (weights == 1).all() else weights, **options
        )
        # scikit-learn expects a row's prediction to be the same to seven digits in any batch, which float32 is not.
        exact = self.model_.network.with_config(self.model_.network.config.replace(data_type="DOUBLE"))
        self._predictor = Model(exact.from_archive(exact.to_archive(), "reference"))
        return self

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        columns = self._predictor.predict(self._table(X, reset=False))
        return np.column_stack([values for values in columns.values() if values.dtype.kind == "f"])


class NetconfClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A network that picks one class. Without `config`, it is what `netconf init` would write for the data.

    The other parameters are the options of `Model.fit`, and override the recipe. `model_` is the fitted `Model`.
    """

    def __init__(
        self,
        config: StrPath | Configuration | None = None,
        *,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        validation: float | None = None,
        patience: int | None = None,
        normalize: str | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        overrides: Sequence[str] = (),
        random_state: Any = None,
    ) -> None:
        shared = {name: value for name, value in locals().items() if name not in ("self", "class_weight", "__class__")}
        super().__init__(**shared)
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        name, y = _name_of(y, "target"), column_or_1d(_checked_labels(y, dtype=None), warn=True)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("a classifier needs two classes, but the labels have only one class")
        names = tuple(category(as_text(each)) for each in self.classes_)
        names = names if len(set(names)) == len(names) else numbered(len(names))
        weights = _checked_weights(sample_weight, len(y))
        is_balanced = isinstance(self.class_weight, str)  # which must count the rows by their weights
        weights = weights if is_balanced else weights * compute_sample_weight(self.class_weight, y)
        options = {
            "task": "classification",
            "classes": names,
            "class_weight": self.class_weight if is_balanced else None,
        }
        return self._fit(X, [np.array(names, object)[numbers]], [name], weights, **options)

    def predict_proba(self, X: Any) -> Array:
        return self._outputs(X)[:, : len(self.classes_)]

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[likeliest])


class NetconfRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A network that predicts one or several numbers. Its parameters are those of `NetconfClassifier`."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = _checked_labels(y, dtype=np.float64)
        columns, self._is_vector = list(labels.reshape(len(labels), -1).T), labels.ndim == 1
        names = [_name_of(y, "target")] if self._is_vector else [f"target{index}" for index in range(len(columns))]
        return self._fit(X, columns, names, _checked_weights(sample_weight, len(labels)), task="regression")

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return outputs[:, 0] if self._is_vector else outputs


def _name_of(y: Any, default: str) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else default


def _spellings(name: str) -> "itertools.accumulate[str]":
    return itertools.accumulate(itertools.repeat("_"), initial=name)


def _checked_labels(y: Any, dtype: Any) -> Array:
    if y is None:
        raise ValueError("the estimator requires y to be passed, but the target y is None")
    return np.asarray(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"))


def _checked_weights(given: Any, count: int) -> Array:
    weights = np.asarray(1.0 if given is None else given, np.float64)
    weights = np.full(count, weights) if not weights.ndim else weights
    if weights.shape != (count,) or not (weights >= 0).all():
        raise ValueError(f"sample_weight needs a number of 0 or more for each of the {count} rows")
    if not weights.any():
        raise ValueError("every sample weight is zero; some must be above that")
    return weights


def _canonical(table: Mapping[str, Array], weights: Array) -> tuple[dict[str, Array], Array]:
    """The rows that have weight, sorted, and with equal ones merged into one of their joint weight.

    So the fit does not depend on the rows' order, and a weight of 2 is a row given twice, as scikit-learn expects.
    """
    rows = np.flatnonzero(weights)
    columns = (each[rows] if each.dtype.kind in "biuf" else texts(each[rows]) for each in table.values())
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in columns], np.int32)
    order = np.lexsort(ranks)
    starts = np.flatnonzero(np.diff(ranks[:, order], prepend=-1).any(0))
    if len(starts) < FEWEST_DISTINCT * len(rows):  # too few would be left to hold any out
        starts = np.arange(len(rows))
    kept = rows[order[starts]]
    return {name: column[kept] for name, column in table.items()}, np.add.reduceat(weights[rows[order]], starts)
