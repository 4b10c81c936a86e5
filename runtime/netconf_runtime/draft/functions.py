"""Activation functions, with those that DL4J lacks made from those that it has."""

import math

import numpy as np

from netconf import activations, layers
from netconf.activations import Activation
from netconf.shapes import Convolutional
from netconf_runtime.draft.axes import along, at_each_place, cut, joined
from netconf_runtime.draft.graph import IDENTITY, Draft, at_each_step
from netconf_runtime.draft.linear import FAR, combined, linear_map
from netconf_runtime.draft.tensors import T

ABSOLUTE = activations.LReLU(alpha=-1)
_GELU_REACH = 5.5  # beyond it, the normal distribution is 0 or 1 in float32


def activated(draft: Draft[T], name: str, function: Activation, x: T) -> T:
    return x if function == IDENTITY else draft.add(name, layers.ActivationLayer(activation=function), x)


def softmax(draft: Draft[T], name: str, x: T, axis: int, is_output: bool) -> T:
    layer = layers.ActivationLayer(activation=activations.Softmax())

    def over_features(y: T) -> T:
        if len(y.kind.extent) < 2 or not is_output:
            return at_each_place(draft, y, lambda z: draft.add(name, at_each_step(layer, z), z))
        # Only a loss layer takes the softmax over the channels of each pixel as they lie.
        head = layers.CnnLossLayer if isinstance(y.kind, Convolutional) else layers.Cnn3DLossLayer
        return draft.add(name, head(activation=layer.activation), y)

    return along(draft, x, axis, over_features)


def log_softmax(draft: Draft[T], name: str, x: T, axis: int) -> T:
    """DL4J has no logarithm. But log(exp a + exp b) is max(a, b) + softplus(-|a - b|), which halves the axis."""
    part, total = draft.helper_name(name, "sum"), x
    while (length := total.sizes[axis]) > 1:
        half = length // 2
        a, b = (cut(draft, part, total, axis, start, start + half) for start in (0, half))
        gap = linear_map(draft, part, activated(draft, part, ABSOLUTE, combined(draft, part, "Subtract", a, b)), -1)
        excess = activated(draft, part, activations.SoftPlus(), gap)
        pairs = combined(draft, part, "Add", combined(draft, part, "Max", a, b), excess)
        odd = [cut(draft, part, total, axis, length - 1, length)] if length % 2 else []
        total = joined(draft, part, [pairs, *odd], axis) if odd else pairs
    return combined(draft, name, "Subtract", x, total)


def clipped(draft: Draft[T], name: str, x: T, low: float = -math.inf, high: float = math.inf) -> T:
    if (low, high) == (-math.inf, math.inf):
        return x
    if -math.inf < low < -FAR and high > 0:  # a shift by `low` would take the digits of values near zero
        part = draft.helper_name(name, "side")
        below = clipped(draft, part, linear_map(draft, part, x, -1), 0, -low)
        return combined(draft, name, "Subtract", clipped(draft, part, x, 0, high), below)
    if low == -math.inf or (low < -FAR and high <= 0):
        return linear_map(draft, name, clipped(draft, name, linear_map(draft, name, x, -1), -high, -low), -1)
    function = activations.ReLU(max=None if high == math.inf else high - low)
    return linear_map(draft, name, activated(draft, name, function, linear_map(draft, name, x, 1, -low)), 1, low)


def hard_swish(draft: Draft[T], name: str, x: T) -> T:
    part = draft.helper_name(name, "gate")
    gate = activated(draft, part, activations.HardSigmoid(), linear_map(draft, part, x, 5 / 6))
    return combined(draft, name, "Product", x, gate)


def gelu(draft: Draft[T], name: str, x: T, approximate: bool = False) -> T:
    """x sigmoid(p(x)), for an odd polynomial that is within 1e-6 of GELU. DL4J's own GELU is off by 0.02."""
    part = draft.helper_name(name, "gate")
    u = activated(draft, part, activations.HardTanH(), linear_map(draft, part, x, 1 / _GELU_REACH))
    square = combined(draft, part, "Product", u, u)
    highest, following, *others = _logit_coefficients(approximate)
    p = linear_map(draft, part, square, highest, following)
    for coefficient in others:
        p = linear_map(draft, part, combined(draft, part, "Product", p, square), 1, coefficient)
    gate = activated(draft, part, activations.Sigmoid(), combined(draft, part, "Product", p, u))
    return combined(draft, name, "Product", x, gate)


def _logit_coefficients(approximate: bool) -> list[float]:
    """Of the odd powers of x / _GELU_REACH, from the highest down."""
    if approximate:  # the form with tanh is a cubic already
        return [math.sqrt(8 / math.pi) * factor for factor in (0.044715 * _GELU_REACH**3, _GELU_REACH)]
    u = np.linspace(0.002, 1, 500)
    tail = np.array([math.erfc(x / math.sqrt(2)) / 2 for x in u * _GELU_REACH])
    coefficients = np.polyfit(u**2, np.log(1 / tail - 1) / u, 6, w=u**2 * tail * (1 - tail))
    return [float(f"{each:.8g}") for each in coefficients]  # the last digits depend on the machine
