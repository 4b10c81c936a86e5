"""How much of the network's work a request may ask for. A small body can hold a long sequence or a large picture."""

import math
from collections.abc import Sequence

import numpy as np

from netconf.layers.shape_errors import ShapeError
from netconf.plan import Plan
from netconf.shapes import InputType
from netconf_runtime.data import DataSet
from netconf_runtime.data.ports import Ports
from netconf_runtime.data.sources import DataSource, Sequences
from netconf_runtime.network import Network
from netconf_runtime.serving.limits import Limits, require_at_most


def most_columns(net: Network, limits: Limits) -> int:
    """Of a table. Reading one takes time that grows faster than its width."""
    shapes = ((port.width, *(port.stated or port.extent)) for port in Ports.of(net.plan).inputs)
    inputs = sum(math.prod(length or 1 for length in shape) for shape in shapes)
    layout = net.metadata.layout
    return (len(layout.columns) if layout and layout.columns else inputs) + limits.max_spare_columns


def has_open_size(net: Network) -> bool:
    return any(None in port.extent for port in Ports.of(net.plan).inputs)


def require_room(net: Network, data: DataSet, ahead: int | None, limits: Limits) -> None:
    if ahead and data.origins:
        require_at_most(len(data.origins.timeline.lengths) * ahead, limits.max_rows, "rows", "forecast")
    if has_open_size(net) and not (data.metadata.layout and data.metadata.layout.kind == "horizons"):
        shapes = list(map(_largest_shape, data.inputs))
        require_room_for_batch(net.plan, min(len(data), data.comfortable_batch_size()), shapes, limits)


def require_room_for_batch(plan: Plan, examples: int, shapes: Sequence[Sequence[int]], limits: Limits) -> None:
    """`shapes` are those of one example."""
    types = [source.type.with_shape(shape) for source, shape in zip(plan.inputs, shapes, strict=True)]
    count = examples * _activations(plan, types)
    remedy = "send shorter sequences or fewer at a time, or a smaller picture"
    require_at_most(count, limits.max_activations, "activations at a time", "prediction", remedy)


def _largest_shape(source: DataSource) -> tuple[int, ...]:
    example = source.steps.argmax() if isinstance(source, Sequences) else 0
    return tuple(source.take(np.array([example])).values.shape[1:])


def _activations(plan: Plan, inputs: list[InputType]) -> int:
    """Of one example. Attention also holds a weight for each head and each pair of steps."""
    try:
        types = plan.types_for(inputs)
    except ShapeError:  # predicting will say why
        return 0
    count = sum(math.prod(length or 1 for length in kind.shape) for kind in types.values())
    for step in plan.steps:
        if heads := getattr(step.node, "n_heads", 0):
            keys, queries = types[step.inputs[-1]], types[step.name]
            count += heads * math.prod(length or 1 for length in (*keys.extent, *queries.extent))
    return count
