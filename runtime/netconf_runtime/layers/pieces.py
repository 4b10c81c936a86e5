"""Differentiable pieces that layers are put together from."""

import functools
from collections.abc import Callable

from netconf.activations import Activation, Identity, ReLU
from netconf_runtime.backend import Array, Backend, Epilogue, Pointwise, as_rows
from netconf_runtime.backend.epilogue import SUM
from netconf_runtime.formulas.activations import activate
from netconf_runtime.formulas.expression import Level, masked
from netconf_runtime.formulas.program import Formula
from netconf_runtime.layers.base import Mask, Run
from netconf_runtime.layers.parameters import Parameter

_MASKING = Formula(masked, Level.ELEMENT, Level.ROW)


Linear = tuple[Array, Callable[[Array], Array | None]]
"""A result, and its backward pass."""


def affine(
    backend: Backend,
    x: Array,
    weights: Parameter,
    bias: Parameter | None,
    needs_input_gradient: bool,
    epilogue: Epilogue = (),
) -> Linear:
    """`x W + b` along the last axis and then the epilogue, with a backward pass that leaves the epilogue out."""
    rows = as_rows(x)
    z = backend.affine(rows, weights.value, None if bias is None else bias.value, epilogue)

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

    @property
    def is_pointwise(self) -> bool:
        return self._formula is None or self._formula.forward.is_elementwise

    def as_epilogue(self) -> Epilogue:
        return () if self._formula is None else (Pointwise(self._formula.forward),)

    def after(self, linear: Callable[[Epilogue], Linear], run: Run) -> Linear:
        """Activate the result of `linear`, which takes an epilogue, and then apply the run's.

        The activation joins the epilogue unless its backward pass needs its input. ReLU's result gives the same slope.
        """
        backend, following, formula = run.backend, run.epilogue or (), self._formula
        if formula and (self.is_relu or (run.epilogue is not None and self.is_pointwise)):
            y, to_input = linear(self.as_epilogue() + following)
            return y, lambda dy: to_input(backend.apply(formula.backward, y, dy)[0])
        if formula is None:
            return linear(following)
        z, to_input = linear(())
        y, to_z = self(backend, z)
        return backend.finish(y, following), lambda dy: to_input(to_z(dy))


def added(backend: Backend, a: Array, b: Array, out: Array | None = None) -> Array:
    """`a + b`, where `b` has the shape of `a` or of one of its rows."""
    out = backend.empty(a.shape) if out is None else out
    backend.map(SUM, [a, b], [out])
    return out


def unchanged(gradient: Array) -> Array:
    return gradient


def without_padding(backend: Backend, x: Array, mask: Mask) -> Array:
    """`x` times its mask, and zero at masked places whatever they held. It is its own backward pass."""
    return x if mask is None else backend.apply(_MASKING.forward, x, mask)[0]
