"""Finite differences."""

import numpy as np

STEP = 1e-6


def labels_for(net, x):
    """Rows that sum to one, which suit most losses."""
    rng = np.random.default_rng(0)
    outputs = net.output(x)
    labels = [rng.uniform(0.1, 1, y.shape) for y in (outputs if isinstance(outputs, list) else [outputs])]
    return [y / y.sum(axis=1, keepdims=True) for y in labels]


def training_loss(net, x, y, feature_mask=None, label_mask=None):
    """The loss that `gradient` differentiates: summed, without penalties, and with the next update's noise."""
    batch = net.engine.intake(net.backend, x, feature_mask, y, label_mask)
    return float(net.engine.loss(net.backend, batch, training=True))


def assert_gradient_is_slope(net, x, y, **masks):
    """Along two random directions within each parameter array."""
    rng = np.random.default_rng(0)
    start, gradient = net.params.copy(), net.gradient(x, y, **masks)
    for param in net.plan.params * 2:
        if not param.trained or param.role in ("statistic", "center"):
            continue
        direction = np.zeros_like(start)
        direction[param.slice] = rng.normal(size=param.size)
        losses = []
        for side in (1, -1):
            net.params = start + side * STEP * direction
            losses.append(training_loss(net, x, y, **masks))
        slope = (losses[0] - losses[1]) / (2 * STEP)
        rounding = 1e-9 * max(abs(losses[0]), 1)
        np.testing.assert_allclose(gradient @ direction, slope, 1e-6, rounding, err_msg=f"{param.step} {param.name}")
    net.params = start
