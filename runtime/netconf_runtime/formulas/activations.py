"""Activation functions. At a kink, each takes the slope that DL4J takes."""

import math

from netconf import activations as kind
from netconf_runtime.formulas.expression import (
    Expr,
    clip,
    exp,
    expm1,
    log,
    log1p,
    maximum,
    minimum,
    row_max,
    row_mean,
    row_sum,
    sqrt,
    tanh,
    where,
    with_slope,
)

_SELU_ALPHA = 1.6732632423543772
_SELU_SCALE = 1.0507009873554805


def activate(activation: kind.Activation, z: Expr) -> Expr:
    match activation:
        case kind.Identity():
            return z
        case kind.Sigmoid():
            return sigmoid(z)
        case kind.TanH():
            return tanh(z)
        case kind.Softmax():
            return softmax(z)
        case kind.ReLU():
            return _relu(activation, z)
        case kind.ReLU6():
            return clip(z, 0, 6)
        case kind.LReLU(alpha=alpha):
            return where(z < 0, alpha * z, z)
        case kind.RReLU(lower=lower, upper=upper):
            # DL4J predicts with the mean slope as a floor. Training the same function keeps the model whole.
            return maximum(z, (lower + upper) / 2)
        case kind.ThresholdedReLU(theta=theta):
            return z * where(z > theta, 1, 0)
        case kind.ELU(alpha=alpha):
            return where(z < 0, alpha * expm1(minimum(z, 0)), z)
        case kind.SELU():
            return _SELU_SCALE * where(z > 0, z, _SELU_ALPHA * expm1(minimum(z, 1)))
        case kind.GELU(precise=False):
            return z * sigmoid(1.702 * z)
        case kind.GELU():
            return _precise_gelu(z)
        case kind.Swish():
            return z * sigmoid(z)
        case kind.Mish():
            return z * tanh(softplus(z))
        case kind.SoftPlus():
            return softplus(z)
        case kind.SoftSign():
            return z / (1 + abs(z))
        case kind.HardSigmoid():
            return where(z < -2.5, 0, where(z > 2.5, 1, 0.2 * z + 0.5))
        case kind.HardTanH():
            return where(z < -1, -1, where(z > 1, 1, z))
        case kind.RectifiedTanh():
            return maximum(tanh(z), 0)
        case kind.RationalTanh():
            y = 2 / 3 * z
            ratio = 1 + abs(y) + 1.41645 * abs(y) * y * y
            return 1.7159 * y * ratio / (1 + abs(y) * ratio)
        case kind.Cube():
            return z * z * z
    raise NotImplementedError(f"{type(activation).__name__} is no activation function")


def _relu(settings: kind.ReLU, z: Expr) -> Expr:
    if settings.threshold is None and settings.negative_slope is None:
        y = maximum(z, 0)
    else:
        threshold = settings.threshold or 0.0
        y = where(z < threshold, (settings.negative_slope or 0.0) * (z - threshold), z)
    return y if settings.max is None else minimum(y, settings.max)


def _precise_gelu(z: Expr) -> Expr:
    """DL4J cubes each coefficient along with z, in the function and in its slope, which so differ slightly."""
    cube = z * z * z
    y = z * sigmoid(2 * math.sqrt(2 / math.pi) * (z + 0.044715**3 * cube))
    t = tanh(0.797885 * z + 0.0356774**3 * cube)
    return with_slope(y, z, (1 + t) / 2 + (0.398942 * z + 0.0535161**3 * cube) * (1 - t * t))


def sigmoid(z: Expr) -> Expr:
    y = 1 / (1 + exp(-z))
    return with_slope(y, z, y * (1 - y))


def softplus(z: Expr) -> Expr:
    return with_slope(maximum(z, 0) + log1p(exp(-abs(z))), z, sigmoid(z))


def softmax(z: Expr) -> Expr:
    return as_shares(odds_of(z))


def odds_of(z: Expr) -> Expr:
    """The exponentials, in proportion to the row's largest."""
    return exp(z - row_max(z))


def as_shares(odds: Expr) -> Expr:
    return odds * (1 / row_sum(odds))


def log_softmax(z: Expr) -> Expr:
    shifted = z - row_max(z)
    return shifted - log(row_sum(exp(shifted)))


def standardize(z: Expr) -> Expr:
    """The core of layer normalization. A constant row gives zeros."""
    centred = z - row_mean(z)
    deviation = sqrt(row_mean(centred * centred))
    return centred * (1 / where(deviation > 0, deviation, math.inf))
