"""Evaluating each output of a network in the way that suits it."""

import numpy as np

from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Port, Ports
from netconf_runtime.evaluation.classification import Classification
from netconf_runtime.evaluation.forecasts import evaluate_forecast
from netconf_runtime.evaluation.multilabel import MultiLabelClassification
from netconf_runtime.evaluation.regression import Regression
from netconf_runtime.evaluation.rows import Array
from netconf_runtime.inference.outputs import Meaning, meanings, run_network
from netconf_runtime.network import Network

Evaluation = Classification | MultiLabelClassification | Regression


def evaluate(
    net: Network, data: DataSet, *, top_n: int = 1, threshold: float | None = None, roc: bool = False
) -> dict[str, Evaluation]:
    """An evaluation for each output, in the labels' own units. Yes-or-no answers always get their ROC areas."""
    ports, ahead = Ports.of(net.plan).outputs, data.metadata.ahead
    if data.origins and (ahead or (len(ports) == 1 and ports[0].is_unbounded)):
        return {ports[0].name: evaluate_forecast(net, data, ahead or 1)}

    def start(meaning: Meaning, port: Port) -> Evaluation:
        if meaning.task == "classes":
            with_roc = roc or len(meaning.names) == 2
            return Classification(meaning.names, top_n=top_n, threshold=threshold, roc=with_roc, axis=port.axis)
        if meaning.task == "multilabel":
            return MultiLabelClassification(
                meaning.names, threshold=0.5 if threshold is None else threshold, roc=True, axis=port.axis
            )
        return Regression(meaning.names, axis=port.axis)

    evaluations = list(map(start, meanings(net, data), ports))
    for results in run_network(net, data.for_scoring()):
        for evaluation, port, (values, mask, labels) in zip(evaluations, ports, results, strict=True):
            evaluation.add(_one_hot(labels, port) if port.indices else labels, values, mask)
    return {port.name: evaluation for port, evaluation in zip(ports, evaluations, strict=True)}


def _one_hot(numbers: Array, port: Port) -> Array:
    one_hot: Array = np.moveaxis(numbers, port.axis, -1) == np.arange(port.size or 0)
    return np.moveaxis(one_hot, -1, port.axis)
