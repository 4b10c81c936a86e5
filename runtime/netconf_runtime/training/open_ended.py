"""Training with no set number of epochs: when it stops, and the second run on all the examples."""

import copy
from collections.abc import Callable, Sequence

from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Ports
from netconf_runtime.engine.divergence import DivergenceError
from netconf_runtime.engine.listeners import BaseListener
from netconf_runtime.evaluation.score import mean_loss
from netconf_runtime.network import Network
from netconf_runtime.training.holdout import class_entropy
from netconf_runtime.training.snapshots import RESCORE_EVERY, Average, Cost, Snapshot, Validator, set_unfrozen

MOST_EPOCHS = 1000
PATIENT_UPDATES = 1000  # without a gain, after which it stops; but within these numbers of epochs:
LEAST_PATIENCE, MOST_PATIENCE = 5, 50
LEAST_GAIN = 0.001  # as a share of the loss
SMALL_LOG_LOSS = 0.1  # stands for that of guessing, where that is not known
MOST_LOST = 0.05  # the share of the examples that may stay held out for good

Listeners = Sequence[BaseListener[Network]]


def validator(
    net: Network, data: DataSet, held_out: DataSet | None, cost: Cost | None, average: Average | None
) -> Validator:
    """It judges the loss on the held-out examples, or without any on the training examples."""
    has_classes = all(port.task in ("classes", "multilabel") for port in Ports.of(net.plan).outputs)
    # The loss of separable classes falls for ever, so a gain is measured against that of guessing.
    floor = (class_entropy(net, held_out or data) or SMALL_LOG_LOSS) if has_classes else 0.0
    return Validator(
        held_out or data,
        mean_loss,
        every=None if held_out else RESCORE_EVERY,
        cost=cost,
        average=average,
        least_gain=lambda best: LEAST_GAIN * max(abs(best), floor),
    )


def patience(batches_per_epoch: int, held_out: DataSet | None) -> int:
    least = LEAST_PATIENCE if held_out else 2 * RESCORE_EVERY
    return min(max(PATIENT_UPDATES // batches_per_epoch, least), MOST_PATIENCE)


def loses_too_much(held_out: DataSet | None, whole: DataSet) -> bool:
    """Whether the model should not do without the examples that were held out."""
    return len(held_out or ()) > MOST_LOST * len(whole)


def refit(
    net: Network, first: Snapshot, train: Callable[[Network, Listeners], object], listeners: Listeners
) -> Network | None:
    """A copy that is trained from the `first` weights on, and ends with their mean. None if it diverges."""
    net = copy.copy(net)
    first.restore(net)
    try:
        train(net, [average := Average(), *listeners])
    except DivergenceError:
        return None
    if average.params is not None:
        set_unfrozen(net, average.params)
    return net


def adopt(net: Network, refitted: Network, held_out: DataSet) -> Network | None:
    """Gives `net` the refitted weights, and returns a copy of it from before; or None, if they are refused.

    Nothing is left to judge them fairly, but they must at least do better on the examples that only they have seen.
    """
    if not mean_loss(refitted, held_out) <= mean_loss(net, held_out):
        return None
    tested = copy.copy(net)
    Snapshot.of(refitted).restore(net)
    return tested
