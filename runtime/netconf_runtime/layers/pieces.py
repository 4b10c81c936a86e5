"""Differentiable pieces that layers are put together from."""

import functools
import operator
from collections.abc import Callable

from netconf.activations import Activation, Identity, ReLU
from netconf_runtime.backend import Array, Backend, as_rows
from netconf_runtime.formulas.activations import activate
from netconf_runtime.formulas.expression import Level, masked
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Mask
from netconf_runtime.layers.parameters import Parameter

_MASKING = Formula(masked, Level.ELEMENT, Level.ROW)
_SUM = Formula(operator.add, Level.ELEMENT, Level.ELEMENT)


def affine(
    backend: Backend, x: Array, weights: Parameter, bias: Parameter | None, needs_input_gradient: bool
) -> tuple[Array, Callable[[Array], Array | None]]:
    """`x W + b` along the last axis, and its backward pass."""
    rows = as_rows(x)
    z = backend.matmul(rows, weights.value, bias=None if bias is None else bias.value)

    def backward(dz: Array) -> Array | None:
        dz = as_rows(dz)
        backend.matmul(rows.T, dz, weights.gradient)
        if bias is not None:
            backend.sum_rows(dz, bias.gradient)
        return backend.matmul(dz, weights.value.T).reshape(x.shape) if needs_input_gradient else None

    return z.reshape(*x.shape[:-1], z.shape[-1]), backward


class Activator:
    """An activation function along the last axis."""

    def __init__(self, activation: Activation) -> None:
        self._formula = None if isinstance(activation, Identity) else Formula(functools.partial(activate, activation))
        self.is_relu = isinstance(activation, ReLU) and activation.is_default

    def __call__(self, backend: Backend, z: Array) -> tuple[Array, Callable[[Array], Array]]:
        formula = self._formula
        if formula is None:
            return z, unchanged
        return backend.apply(formula.forward, z)[0], lambda dy: backend.apply(formula.backward, z, dy)[0]

    def consuming(self, backend: Backend, z: Array) -> tuple[Array, Callable[[Array], Array]]:
        """Activate a `z` that nothing else needs. ReLU does so in place, since its result gives the same slope."""
        if not (self.is_relu and (formula := self._formula)):
            return self(backend, z)
        backend.map(formula.forward, [z], [z])
        return z, lambda dy: backend.apply(formula.backward, z, dy)[0]


def added(backend: Backend, a: Array, b: Array, out: Array | None = None) -> Array:
    """`a + b`, where `b` has the shape of `a` or of one of its rows."""
    out = backend.empty(a.shape) if out is None else out
    backend.map(_SUM.forward, [a, b], [out])
    return out


def unchanged(gradient: Array) -> Array:
    return gradient


def without_padding(backend: Backend, x: Array, mask: Mask) -> Array:
    """`x` times its mask, and zero at masked places whatever they held. It is its own backward pass."""
    return x if mask is None else backend.apply(_MASKING.forward, x, mask)[0]
