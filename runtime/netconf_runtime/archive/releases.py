"""How the flat vectors of older DL4J releases differ from today's."""

from dataclasses import replace
from itertools import chain, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netconf.diagnostics import Location, error, wording
from netconf.diagnostics.spelling import loose
from netconf.formats.origin import Origin
from netconf.formats.releases import Release, target_release
from netconf.formats.upgrade.local import is_transposed, order_bound, with_images_transposed
from netconf.layers import FrozenLayer
from netconf.layers.convolution import Convolution1DLayer, DepthwiseConvolution2D
from netconf.layers.local import LocallyConnected2D
from netconf.network import Configuration
from netconf.plan import Param, Plan
from netconf_runtime.archive.nd4j import Header
from netconf_runtime.normalizers import Normalizer, Scaling

# The releases whose zips may look alike.
_ALIKE = ("beta7", "M1", "M1.1", "M2", "M2.1")


def header_for(release: Release) -> Header:
    if release <= Release.BETA:
        return "JAVACPP"
    return "LONG_SHAPE" if release <= Release.BETA3 else "MIXED_DATA_TYPES"


def conv1d_weights(plan: Plan) -> list[Param]:
    """The Conv1D weights whose order differs between beta7 and later releases."""
    return [param for param in _weights_of(Convolution1DLayer, plan) if param.size > max(param.shape)]


def names_beta7(written_by: str) -> bool:
    """Whether the user's name for a release means beta7. It must be one of those whose zips look alike."""
    for name in _ALIKE:
        if loose(written_by) in (loose(name), loose(f"1.0.0-{name}")):
            return name == "beta7"
    message = f"`{written_by[:60]}` is none of the releases whose zips look alike"
    raise error("N607", message, help=f"name one of {', '.join(_ALIKE)}; the zips of the others show their release")


def saving_release(origin: Origin, has_rows: bool, written_by: str | None) -> Release:
    """The release that saved a zip or, of several that may have, the oldest: later ones load its form too."""
    if origin.release < Release.BETA7:
        return origin.earliest
    if not has_rows:
        return Release.M2_1
    return (
        max(origin.earliest, target_release(written_by)) if written_by and not origin.precedes_m1 else origin.earliest
    )


def precedes_m1(origin: Origin, is_beta7: bool | None, layer: str, location: Location) -> bool:
    """Whether a release before M1 saved the zip. The user's word counts only where the zip does not show it."""
    if not origin.source.saved_by_dl4j and "written_for" not in origin.source.own_entry:
        return True  # netconf 0.1 wrote rows only for beta7 and beta2
    if origin.precedes_m1 is not None:
        return origin.precedes_m1
    if is_beta7 is None:
        remedy = wording(
            python='open it with `written_by="beta7"`',
            command="convert it once with `netconf export MODEL --written-by beta7 -o NEW.zip`",
        )
        raise error(
            "N607",
            f"the order of the {layer} weights depends on the release that saved the zip, which does not show it",
            notes=["1.0.0-beta7 has one order, and 1.0.0-M1, M1.1 and M2 have another"],
            help=f"{remedy}, or with M1, M1.1 or M2",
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


def with_former_local_order(config: Configuration, release: Release) -> Configuration:
    """Undoes what reading did to a LocallyConnected2D. Any other with several rows of output would be misread."""
    if release >= Release.M1:
        return config
    undone = {path for link, path, layer in order_bound(config) if is_transposed(config, link, layer)}
    for path, part in config.walk():
        if isinstance(part, LocallyConnected2D) and part.output_size[0] > 1 and path not in undone:
            message = f"DL4J {release.label} takes the windows of LocallyConnected2D in another order"
            raise error("N302", message, help="replace the layer, or name a later release", path=path)
    return with_images_transposed(config, undo=True)


def with_visible_biases(plan: Plan, params: NDArray[Any]) -> NDArray[Any]:
    """Up to 0.6, DL4J did not save an autoencoder's `vb`, and restored it as zeros."""
    missing = [param for param in plan.params if param.name == "vb"]
    if params.size + sum(param.size for param in missing) == plan.size:
        for param in missing:
            params = np.insert(params, param.slice.start, np.zeros(param.size))
    return params


def without_visible_biases(plan: Plan, params: NDArray[Any]) -> NDArray[Any]:
    for param in reversed(plan.params):
        params = np.delete(params, param.slice) if param.name == "vb" else params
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


def regroup_state(plan: Plan, state: NDArray[Any], *, to_old: bool) -> NDArray[Any]:
    """Before 0.9, each parameter kept its slots together. Now a block's first slots all come before its second.

    A graph's state then followed the order in which its file lists the layers, and not that of its parameters.
    """
    as_listed = sorted(plan.steps, key=lambda step: step.position)
    places = np.arange(state.size)
    old_order = np.concatenate(
        [slot for step in as_listed for param in step.params if param.size for slot in _slots(plan, param, places)]
    )
    arranged: NDArray[Any] = state[old_order if to_old else np.argsort(old_order)]
    return arranged


def state_with_frozen(config: Configuration, plan: Plan, release: Release) -> NDArray[np.intp] | None:
    """Up to 1.0.0-beta, a FrozenLayer keeps its updater state. None for a network in which that changes nothing.

    Gives the place in today's state of each value of the old one, and -1 for those of frozen parameters.
    """
    frozen = [(path, part) for path, part in config.walk() if isinstance(part, FrozenLayer)]
    if release > Release.BETA or not frozen:
        return None
    from netconf.builder.editing import replace_at  # it imports the builder and the checks

    for path, part in reversed(frozen):
        config = replace_at(config, path, part.layer)
    today, places = np.arange(plan.state_size), [np.zeros(0, np.intp)]
    for block in Plan.of(config).blocks:
        inside = [
            param for param in plan.params if param.size and block.slice.start <= param.slice.start < block.slice.stop
        ]
        # 0.9 gives frozen parameters the rate 0, which parts them from their neighbours.
        for _, run in groupby(inside, lambda param: param.frozen and release <= Release.V0_9):
            slots = [_slots(plan, param, today) or [np.full(param.size, -1)] * block.updater.slots for param in run]
            places += chain.from_iterable(zip(*slots, strict=True))
    return np.concatenate(places)


def without_pixel_scaling(normalizer: Normalizer, plan: Plan) -> Normalizer:
    """Before beta2, DL4J cannot store its ImagePreProcessingScaler. A min-max scaler for each channel does the same."""
    (scaling, *others), channels = normalizer.features, plan.inputs[0].type.features
    if others or not (scaling and scaling.kind == "image" and channels):
        return normalizer
    least, greatest = (np.full(channels, each[0], np.float32) for each in (scaling.first, scaling.second))
    return replace(normalizer, features=(Scaling("minmax", least, greatest, scaling.target),))
