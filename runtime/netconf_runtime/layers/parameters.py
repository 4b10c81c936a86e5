"""The flat vector of parameters: its named views, and its initial values."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from netconf.checks import require_runnable
from netconf.diagnostics import NetconfError
from netconf.initializers import Identity
from netconf.layers import Bidirectional
from netconf.network import Configuration
from netconf.plan import Param, Plan
from netconf.schema import Schema
from netconf_runtime.backend import Array, Backend
from netconf_runtime.layers.random import Generator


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

    def gradient_of(param: Param) -> Array:
        if param.frozen:  # new zeros take no memory until they are written, which for most is never
            return np.zeros(param.shape, gradient.dtype, param.order, like=gradient)
        return view(gradient, param)

    return {param.name: Parameter(view(values, param), gradient_of(param)) for param in params}


def unfrozen(plan: Plan) -> slice:
    """The stretch of the flat vector outside which training changes nothing."""
    places = [param.slice for param in plan.params if not param.frozen] or [slice(0, 0)]
    return slice(min(place.start for place in places), max(place.stop for place in places))


def arithmetic_type(plan: Plan) -> np.dtype[np.floating]:
    """Half precision is only a way to store a model, since arithmetic in it is slow and inexact."""
    return np.dtype(np.float64 if plan.dtype == "float64" else np.float32)


def initial_pieces(
    plan: Plan, dtype: np.dtype[np.generic], random: Generator, skipped: Collection[str] = ()
) -> Iterator[tuple[slice, Array]]:
    """What DL4J's `init()` draws, on the host, in small pieces with their places in the flat vector.

    The steps that are `skipped` only move the generator on.
    """
    host = Backend(dtype)
    for step in sorted(plan.steps, key=lambda step: step.position):
        for _ in range(_rounds(step.node)):
            drawn = [(param.slice.start, _initial(param, host, random)) for param in step.params]
        for start, pieces in () if step.name in skipped else drawn:
            for piece in pieces:
                yield slice(start, start := start + piece.size), piece


def draw_into(flat: Array, plan: Plan, random: Generator, skipped: Collection[str] = ()) -> None:
    """Write the initial values into a flat vector on any device."""
    for place, piece in initial_pieces(plan, flat.dtype, random, skipped):
        flat[place] = np.asarray(piece, like=flat)


def are_initial(config: Configuration, params: Array) -> bool:
    """Whether these are the weights of the configuration's seed. It stops drawing at the first that differs."""
    try:
        require_runnable(config, training=False)
        plan = Plan.of(config)
    except NetconfError:  # it has layers that only Java runs, so Java gave it its weights
        return False
    pieces = initial_pieces(plan, arithmetic_type(plan), Generator.seeded(plan.seed))
    return all(np.array_equal(params[place], piece) for place, piece in pieces)


def _initial(param: Param, host: Backend, random: Generator) -> Iterable[Array]:
    match param.initial:
        case tuple(constants):
            return [np.repeat(host.asarray(constants), param.size // len(constants))]
        case Identity(scale=scale):
            return [host.asarray(_identity(param.shape) * (1.0 if scale is None else scale)).ravel(param.order)]
        case initializer:
            return random.pieces(host, initializer.draws_from(*param.fans, param.shape), param)


def _rounds(node: Schema) -> int:
    """DL4J draws the weights of a bidirectional layer twice, and keeps the second."""
    return 2 if any(isinstance(part, Bidirectional) for _, part in node.walk(())) else 1


def _identity(shape: tuple[int, ...]) -> Array:
    """The identity matrix, at the centre of any further axes."""
    weights = np.zeros(shape)
    centre = tuple(length // 2 for length in shape[2:])
    np.fill_diagonal(weights.transpose(*range(2, len(shape)), 0, 1)[centre], 1)
    return weights
