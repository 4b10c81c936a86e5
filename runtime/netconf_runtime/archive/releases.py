"""How the flat vectors of older DL4J releases differ from today's."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netconf.diagnostics import Location, error
from netconf.diagnostics.spelling import loose
from netconf.formats.origin import Origin
from netconf.formats.releases import Release
from netconf.formats.upgrade.local import order_bound
from netconf.layers.convolution import Convolution1DLayer, DepthwiseConvolution2D
from netconf.layers.local import LocallyConnected2D
from netconf.network import Configuration
from netconf.plan import Param, Plan
from netconf_runtime.archive.nd4j import Header

# The releases whose zips may look alike.
_ALIKE = ("beta7", "M1", "M1.1", "M2", "M2.1")


def header_for(release: Release) -> Header:
    return "LONG_SHAPE" if release <= Release.BETA3 else "MIXED_DATA_TYPES"


def conv1d_weights(plan: Plan) -> list[Param]:
    """Those that lie otherwise in the order of beta7."""
    return [param for param in _weights_of(Convolution1DLayer, plan) if param.size > max(param.shape)]


def names_beta7(written_by: str) -> bool:
    """Refuses a name that settles nothing."""
    for name in _ALIKE:
        if loose(written_by) in (loose(name), loose(f"1.0.0-{name}")):
            return name == "beta7"
    message = f"`{written_by[:60]}` is none of the releases whose zips look alike"
    raise error("N607", message, help=f"name one of {', '.join(_ALIKE)}; the zips of the others show their release")


def precedes_m1(origin: Origin, is_beta7: bool | None, layer: str, location: Location) -> bool:
    """For a zip of DL4J's whose vectors are rows. What the user says counts only where the zip shows nothing."""
    if origin.precedes_m1 is not None:
        return origin.precedes_m1
    if is_beta7 is None:
        raise error(
            "N607",
            f"the order of the {layer} weights depends on the release that saved the zip, which does not show it",
            notes=["1.0.0-beta7 has one order, and 1.0.0-M1, M1.1 and M2 have another"],
            help="convert it once with `netconf export MODEL --written-by beta7 -o NEW.zip`, or with M1, M1.1 or M2",
            location=location,
        )
    return is_beta7


def _weights_of(kind: type, plan: Plan) -> list[Param]:
    return [
        param
        for step in plan.steps
        if any(isinstance(part, kind) for _, part in step.node.walk())
        for param in step.params
        if param.role == "weight"
    ]


def reorder_conv1d(plan: Plan, params: NDArray[Any], state: NDArray[Any] | None, *, to_old: bool) -> None:
    """In place. Up to beta7, Conv1D weights are `[nOut, nIn, kernel]`; since then, `[kernel, nIn, nOut]`."""
    for weights in conv1d_weights(plan):
        _reorder(plan, weights, (2, 1, 0), params, state, to_old)


def reorder_depthwise(plan: Plan, params: NDArray[Any], state: NDArray[Any] | None, *, to_old: bool) -> None:
    """In place. Up to beta2, depthwise weights are `[multiplier, nIn, rows, columns]`."""
    for weights in _weights_of(DepthwiseConvolution2D, plan):
        _reorder(plan, weights, (3, 2, 0, 1), params, state, to_old)


def transpose_local_kernels(
    config: Configuration, plan: Plan, params: NDArray[Any], state: NDArray[Any] | None
) -> None:
    """In place, for a configuration whose images were transposed: see `netconf.formats.upgrade.local`."""
    for link, _, layer in order_bound(config):
        weights = plan.step(link.name).params[0]
        taps = replace(weights, shape=(weights.shape[0], layer.n_in, *layer.kernel_size, layer.n_out))
        _reorder(plan, taps, (0, 1, 3, 2, 4), params, state, to_old=False)


def refuse_local_order(config: Configuration, release: Release) -> None:
    """With several rows of output, an old release would misread the weights, or fail to run."""
    for path, part in config.walk() if release < Release.M2_1 else ():
        if isinstance(part, LocallyConnected2D) and part.output_size[0] > 1:
            message = f"DL4J {release.label} takes the windows of LocallyConnected2D in another order"
            raise error("N302", message, help="replace the layer, or name a later release", path=path)


def with_visible_biases(plan: Plan, params: NDArray[Any]) -> NDArray[Any]:
    """Up to 0.6, DL4J did not save an autoencoder's `vb`, and restored it as zeros."""
    missing = [param for param in plan.params if param.name == "vb"]
    if params.size + sum(param.size for param in missing) == plan.size:
        for param in missing:
            params = np.insert(params, param.slice.start, np.zeros(param.size))
    return params


def _reorder(
    plan: Plan,
    weights: Param,
    old_axes: tuple[int, ...],
    params: NDArray[Any],
    state: NDArray[Any] | None,
    to_old: bool,
) -> None:
    shape = weights.shape if to_old else tuple(weights.shape[axis] for axis in old_axes)
    axes = old_axes if to_old else tuple(np.argsort(old_axes))
    for part in (params[weights.slice], *(() if state is None else _slots(plan, weights, state))):
        part[:] = part.reshape(shape).transpose(axes).ravel()


def _slots(plan: Plan, param: Param, state: NDArray[Any]) -> list[NDArray[Any]]:
    """Views of the updater state that belongs to one parameter."""
    block = next(block for block in plan.blocks if block.slice.start <= param.slice.start < block.slice.stop)
    slots = state[block.state].reshape(block.updater.slots, block.slice.stop - block.slice.start)
    start = param.slice.start - block.slice.start
    return list(slots[:, start : start + param.size])


def state_in_blocks(plan: Plan, state: NDArray[Any]) -> NDArray[Any]:
    """Before 0.9, each parameter kept its slots together. Now a block's first slots all come before its second.

    A graph's state then followed the order in which its file lists the layers, and not that of its parameters.
    """
    arranged, offset = np.empty_like(state), 0
    as_listed = sorted(plan.steps, key=lambda step: step.position)
    for param in (param for step in as_listed for param in step.params):
        for slot in _slots(plan, param, arranged) if param.size else ():
            slot[:] = state[offset : offset + param.size]
            offset += param.size
    return arranged
