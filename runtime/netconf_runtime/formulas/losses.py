"""The losses that are a sum over the outputs of one row."""

import math

from netconf import losses as kind
from netconf.activations import Activation, Softmax
from netconf_runtime.formulas.activations import activate, log_softmax
from netconf_runtime.formulas.expression import (
    WIDTH,
    Expr,
    clip,
    exp,
    is_zero,
    log,
    log1p,
    maximum,
    row_sum,
    sqrt,
    where,
    with_slope,
)

_TINY = 1e-5  # ND4J's threshold for "as good as zero"


def terms(loss: kind.Loss, activation: Activation, z: Expr, label: Expr) -> Expr:
    """What each output adds to the loss, given its value `z` before the activation."""
    y = activate(activation, z)
    match loss:
        case kind.CrossEntropy(softmax_clip_eps=margin) if isinstance(activation, Softmax):
            logarithm = log_softmax(z)
            if margin:
                logarithm = with_slope(clip(logarithm, math.log(margin), math.log1p(-margin)), logarithm)
            return -label * logarithm
        case kind.CrossEntropy():
            return -label * _log_where_needed(y, label)
        case kind.BinaryXENT(clip_eps=margin):
            y = with_slope(clip(y, margin, 1 - margin), y)
            return -(label * _log_where_needed(y, label) + (1 - label) * _log_where_needed(1 - y, 1 - label))
        case kind.KLD():
            share = clip(label, _TINY, 1)
            slope = -label / where(is_zero(label), 1, y)
            return with_slope(share * log(share / clip(y, _TINY, 1)), y, slope)
        case kind.Poisson():
            return y - label * _log_where_needed(y, label)
        case kind.L1():
            return abs(y - label)
        case kind.MAE():
            return abs(y - label) / WIDTH
        case kind.MAPE():
            return abs((y - label) / label) * (100 / WIDTH)
        case kind.L2():
            return _square(y - label)
        case kind.MSE():
            return _square(y - label) / WIDTH
        case kind.MSLE():
            return _square(log1p((y - label) / (label + 1))) / WIDTH
        case kind.Hinge():
            return maximum(1 - label * y, 0)
        case kind.SquaredHinge():
            return _square(maximum(1 - label * y, 0))
        case kind.Wasserstein():
            return label * y / WIDTH
        case kind.CosineProximity():
            return -label * y / (_length(label) * _length(y))
        case kind.MultiLabel():
            # The mean of exp(absent - present) over all pairs, which factors into two sums.
            absent = where(is_zero(label), 1, 0)
            pairs = row_sum(label) * row_sum(absent)
            return absent * exp(y) * (row_sum(label * exp(-y)) / where(is_zero(pairs), math.inf, pairs))
    raise NotImplementedError(f"{type(loss).__name__} is no sum over outputs")


def _square(x: Expr) -> Expr:
    return x * x


def _length(x: Expr) -> Expr:
    return maximum(sqrt(row_sum(x * x)), _TINY)


def _log_where_needed(x: Expr, factor: Expr) -> Expr:
    """log(x), except under a zero factor, where log(0) would turn a term that is zero into NaN."""
    return log(where(is_zero(factor), 1, x))
