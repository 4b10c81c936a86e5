"""Choosing the examples on which training is judged."""

from dataclasses import replace

import numpy as np

from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Ports
from netconf_runtime.network import Network

LEAST_EXAMPLES = 20  # of fewer, a fifth would judge nothing
SMALL = 1000  # examples, below which training can do without held-out ones
SHARE = 0.2
ENOUGH_HELD_OUT = 5000  # examples, beyond which the share falls
LEAST_SHARE = 0.01


def split(
    net: Network, data: DataSet, validation: DataSet | float | None, seed: int, *, open_ended: bool = False
) -> tuple[DataSet, DataSet | None]:
    """The training part and the validation part.

    Training with no set number of epochs is `open_ended`. It holds data out unasked, and the same share of each class.
    """
    is_unasked = open_ended and validation is None and len(data) >= LEAST_EXAMPLES
    if is_unasked:
        validation = min(max(ENOUGH_HELD_OUT / len(data), LEAST_SHARE), SHARE)
    if not isinstance(validation, float):
        return data, validation
    classes = _classes(net, data) if open_ended else None
    if is_unasked and classes is not None and len(data) < SMALL and (np.bincount(classes) > 2).sum() < 2:
        return data, None  # at most one class can spare an example, and one class alone judges nothing
    return data.split(validation, seed, classes)


def class_entropy(net: Network, data: DataSet) -> float | None:
    """The log loss of giving each class its share, if each example has one class."""
    if (classes := _classes(net, data)) is None:
        return None
    shares = np.unique(classes, return_counts=True)[1] / len(classes)
    return float(shares @ np.log(1 / shares))


def _classes(net: Network, data: DataSet) -> np.ndarray | None:
    """Each example's class, or the commonest among its steps. None if they have none, or chance does as well."""
    port, *others = Ports.of(net.plan).outputs
    is_yes_or_no = port.task == "multilabel" and port.size == 1
    if others or not data.outputs or data.is_series or data.rows.run > 1 or port.indices or len(port.extent) > 1:
        return None
    if port.task != "classes" and not is_yes_or_no:
        return None
    found = []
    for _, (labels,) in replace(data, inputs=(), features=None, weights=None).pieces():
        totals = labels.values.sum(port.time_axis) if labels.values.ndim == 3 else labels.values
        found.append(totals[:, 0] > 0.5 if is_yes_or_no else totals.argmax(1))
    return np.concatenate(found).astype(np.intp)
