"""Choosing between the CPU and a GPU for a training job."""

import math

from netconf.diagnostics import NetconfError
from netconf.layers import LastTimeStep, Layer
from netconf.layers.embedding import BaseEmbedding
from netconf.layers.wrappers import innermost
from netconf.plan import Plan, Step
from netconf.shapes import InputType, Recurrent
from netconf_runtime.backend.gpu import require_gpu
from netconf_runtime.data import DataSet
from netconf_runtime.engine.batch import listed
from netconf_runtime.engine.batch.intake import sized_plan
from netconf_runtime.network import Network

LEAST_MULTIPLICATIONS = 50_000_000
"""In the forward pass of one batch. From here on, a GPU was measured to gain enough to make up for its start."""
_COPIES = 10  # of each parameter and activation that a step holds, at most


def on_fastest_backend(net: Network, data: DataSet, batch_size: int) -> Network:
    """The network itself, or a copy of it on the GPU where there is one that should train it faster.

    The number of epochs has no say, so that a resumed run takes the same back end, and repeats an unbroken one.
    """
    # Most cards are slow in float64, and a layer that cannot be replayed may be written for NumPy alone.
    if net.dtype != "float32" or not net.engine.executor.can_replay(training=True):
        return net
    examples = data.rows.between(0, batch_size)
    features = listed(data.batch(examples[:1], among=examples).x, len(net.plan.inputs))
    plan = sized_plan(net.config, net.plan, *(x.shape for x in features))
    if len(examples) * sum(_multiplications(plan, step) for step in plan.steps) < LEAST_MULTIPLICATIONS:
        return net
    try:
        free, _ = require_gpu().cuda.runtime.memGetInfo()
    except NetconfError:
        return net
    activations = sum(_places(plan, step.output_type) * (step.output_type.features or 1) for step in plan.steps)
    fits = _COPIES * (plan.size + len(examples) * activations) * net.dtype.itemsize < free
    return Network.from_archive(net.to_archive(), "cupy") if fits else net


def _places(plan: Plan, kind: InputType) -> int:
    """The pixels or time steps of one example that an update sees."""
    places = math.prod(length or 1 for length in kind.extent)
    return min(places, plan.tbptt or places) if isinstance(kind, Recurrent) else places


def _multiplications(plan: Plan, step: Step) -> int:
    if isinstance(step.node, Layer) and isinstance(innermost(step.node), BaseEmbedding):
        return 0
    kind = step.input_types[0] if isinstance(step.node, LastTimeStep) else step.output_type
    return step.size * _places(plan, kind)
