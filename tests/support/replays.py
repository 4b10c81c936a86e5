"""Settings that take a path of their own through a layer, and a history of steps that would show a stale replay."""

import numpy as np

from netconf import layers as nn
from netconf import vertices as v
from support.cases import CELL, CONVOLUTION, DENSE, IMAGE, MEAN, OUT, SERIES, VECTOR, chain, pooled, through
from support.slopes import labels_for

FALLING = {"map": {"schedule_type": "ITERATION", "values": {0: 0.9, 3: 0.6}}}
DISTRIBUTIONS = {
    "normal": {"mean": 1, "std": 0.1},
    "uniform": {"lower": 0.9, "upper": 1.1},
    "truncated_normal": {"mean": 1, "std": 0.1},
    "binomial": {"number_of_trials": 2, "probability_of_success": 0.6},
    "constant": {"value": 0.9},
    "orthogonal": {"gain": 1},
}


def _noisy(**noise):
    return chain(IMAGE, CONVOLUTION, CONVOLUTION.replace(**noise), OUT)


SEQUENCES = {
    "gru_that_resets_first": pooled(nn.GRU(n_out=2, reset_after=False)),
    "cell_with_layer_norm": pooled(CELL.replace(has_layer_norm=True)),
    "reshaped_with_its_mask": through(
        SERIES, CELL, v.ReshapeVertex(new_shape=[-1, 4, 5], reshape_order="f"), MEAN, OUT
    ),
}
VARIANTS = {
    **SEQUENCES,
    "gaussian_noise": _noisy(dropout={"gaussian_noise": {"stddev_schedule": FALLING}}),
    "gaussian_dropout": _noisy(dropout={"gaussian_dropout": {"rate_schedule": FALLING}}),
    "drop_connect": _noisy(weight_noise={"drop_connect": {"weight_retain_prob_schedule": FALLING}}),
    **{
        f"{name}_weight_noise": _noisy(
            weight_noise={"weight_noise": {"distribution": {name: settings}, "additive": name == "normal"}}
        )
        for name, settings in DISTRIBUTIONS.items()
    },
    "f_measure": chain(VECTOR, DENSE, OUT.replace(n_out=2, loss="f_measure")),
}


def history(net, x, mask=None, labels=None, label_mask=None, learner=None):
    """Two sizes of batch take turns, since their recordings share memory. The last has no mask."""
    seen, y = [], labels_for(net, x) if labels is None else [labels]
    for turn in range(6):
        rows = np.roll(np.arange(len(x)), turn)[turn % 2 :]
        own, scored = (None if each is None or turn == 5 else each[rows] for each in (mask, label_mask))
        batch = x[rows] * (1 if (x % 1 == 0).all() else 1 - turn / 8)  # indices stay whole
        given = [each[rows] for each in y] if len(y[0]) == len(x) else labels_for(net, batch)
        seen += [(learner or net).step(batch, given, own, scored), net.output(batch, own)]
        if net.backend.name == "numpy":  # only the second prediction after a change takes prepared weights
            np.testing.assert_equal(net.output(batch, own), seen[-1])
        net.epoch += turn % 2
        seen.append(net.params.copy())
    return seen
