"""The figure on validation data by which candidates, and the epochs of one, are compared."""

import math
from statistics import fmean

from netconf.diagnostics import error
from netconf.plan import Plan
from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Ports
from netconf_runtime.engine.batch import loss_of
from netconf_runtime.evaluation import evaluate
from netconf_runtime.evaluation.score import mean_loss
from netconf_runtime.network import Network

# -1 where more is better.
SIGNS = {"loss": 1, "accuracy": -1, "f1": -1, "roc_auc": -1, "log_loss": 1, "mse": 1, "mae": 1, "r2": -1}
_TIE_BREAK = 1e-9  # far less than one example is worth


def cost(metric: str, net: Network, data: DataSet, score: float) -> float:
    """The metric with the sign that makes less better. Counts of examples often tie, and then the score decides."""
    if metric == "loss":
        return mean_loss(net, data)
    reports = [each.report() for each in evaluate(net, data, roc=metric == "roc_auc").values()]
    figures = [part[metric] for report in reports for part in (report, report["macro"]) if metric in part]
    if not figures:
        remedy = "take accuracy, f1, roc_auc or log_loss for classes; mse, mae or r2 for numbers; or loss"
        raise error("N750", f"this network's outputs have no {metric}", help=remedy)
    tie_break = _TIE_BREAK * math.atan(score) if metric in ("accuracy", "f1", "roc_auc") else 0
    return SIGNS[metric] * fmean(math.nan if figure is None else figure for figure in figures) + tie_break


def loss_units(plan: Plan) -> object:
    """Losses can be compared where this is equal: the loss functions, and whether the labels are scaled."""
    losses = [loss_of(plan.step(name)) for name in plan.outputs]
    return losses, [port.is_unbounded for port in Ports.of(plan).outputs]
