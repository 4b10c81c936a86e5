"""The score of a network on a data set."""

import itertools

from netconf_runtime.data import DataSet
from netconf_runtime.network import Network


def mean_score(net: Network, data: DataSet, part: int = 0, parts: int = 1) -> float:
    """The score of the whole data set, as if it were one batch; or one of several parts that add up to it."""
    data = data.encoded_by(net.metadata.features).for_scoring()
    batches = itertools.islice(data.numbers(data.comfortable_batch_size()), part, None, parts)
    return sum(net.score(*data.batch(rows, net.normalizer)) * len(rows) for rows in batches) / len(data)


def mean_loss(net: Network, data: DataSet) -> float:
    """The mean loss per example. The score would add the penalties, which say nothing about the data."""
    data = data.encoded_by(net.metadata.features).for_scoring()
    batches = data.batches(data.comfortable_batch_size(), normalizer=net.normalizer)
    losses = (net.engine.loss(*net.engine.prepare(x, x_mask, y, y_mask)) for x, y, x_mask, y_mask in batches)
    return sum(map(float, losses)) / len(data)
