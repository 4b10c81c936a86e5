"""How well a network does on labelled data. Each evaluation has `add(labels, predictions, mask)` and `report()`."""

from netconf_runtime.evaluation.classification import Classification
from netconf_runtime.evaluation.multilabel import MultiLabelClassification
from netconf_runtime.evaluation.network import Evaluation, evaluate
from netconf_runtime.evaluation.regression import Regression
from netconf_runtime.evaluation.roc import Roc

__all__ = ["Classification", "Evaluation", "MultiLabelClassification", "Regression", "Roc", "evaluate"]
