"""The flat vector of parameters: its named views, and its initial values."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from netconf.initializers import Identity
from netconf.layers import Bidirectional
from netconf.plan import Param, Plan
from netconf.schema import Schema
from netconf_runtime.backend import Array, Backend
from netconf_runtime.layers.random import Generator, parameter_positions


class Parameter(NamedTuple):
    value: Array
    gradient: Array
    """A backward pass overwrites it."""


Params = Mapping[str, Parameter]


def view(flat: Array, param: Param) -> Array:
    """A parameter's part of a flat vector, in its own shape. Writing to it changes the vector."""
    return flat[param.slice].reshape(param.shape, order=param.order)


def bind(params: Iterable[Param], values: Array, gradient: Array) -> Params:
    """A frozen parameter's gradient is written aside, so that its part of the vector stays zero."""
    return {
        param.name: Parameter(
            view(values, param), view(gradient, param).copy(param.order) if param.frozen else view(gradient, param)
        )
        for param in params
    }


def arithmetic_type(plan: Plan) -> np.dtype[np.floating]:
    """Half precision is only a way to store a model, since arithmetic in it is slow and inexact."""
    return np.dtype(np.float64 if plan.dtype == "float64" else np.float32)


def initial_values(plan: Plan, dtype: np.dtype[np.generic], random: Generator) -> Array:
    """What DL4J's `init()` draws, on the host."""
    host = Backend(dtype)
    flat = host.empty((plan.size,))
    for step in sorted(plan.steps, key=lambda step: step.position):
        for param in step.params * _rounds(step.node):
            match param.initial:
                case tuple(constants):
                    flat[param.slice] = np.repeat(constants, param.size // len(constants))
                case Identity(scale=scale):
                    view(flat, param)[...] = _identity(param.shape) * (1.0 if scale is None else scale)
                case initializer:
                    distribution = initializer.draws_from(*param.fans, param.shape)
                    view(flat, param)[...] = random.sample(host, distribution, parameter_positions(host, param))
    return flat


def _rounds(node: Schema) -> int:
    """DL4J draws the weights of a bidirectional layer twice, and keeps the second."""
    return 2 if any(isinstance(part, Bidirectional) for _, part in node.walk(())) else 1


def _identity(shape: tuple[int, ...]) -> Array:
    """The identity matrix, at the centre of any further axes."""
    weights = np.zeros(shape)
    centre = tuple(length // 2 for length in shape[2:])
    np.fill_diagonal(weights.transpose(*range(2, len(shape)), 0, 1)[centre], 1)
    return weights
