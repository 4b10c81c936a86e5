"""Transfer learning: a network for a new task that keeps what another has learned."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from netconf.builder.editing import find_layer
from netconf.builder.transfer import frozen_through, head_of, with_head, with_outputs
from netconf.diagnostics import Diagnostic
from netconf.layers import Layer
from netconf.network import Configuration, MultiLayerConfiguration
from netconf.plan import Step

if TYPE_CHECKING:
    from netconf_runtime.network import Network


def transfer(
    source: "Network",
    config: Configuration | None = None,
    freeze: int | str | None = None,
    outputs: int | None = None,
    head: Layer | Sequence[Layer] | None = None,
) -> "Network":
    """See `Network.transfer`."""
    config = (config or source.config).replace(iteration_count=0, epoch_count=0)
    renewed: set[str] = set()
    if isinstance(freeze, int):  # it counts the layers as they are before the head changes
        freeze = find_layer(config, freeze).name
    if head is not None:
        head = [head] if isinstance(head, Layer) else head
        config = with_head(config, head)
        renewed = _last_layers(config, len(head))
    if outputs is not None:
        config = with_outputs(config, outputs)
        renewed.add(head_of(config).name)
    if freeze is not None:
        config = frozen_through(config, freeze)
    net = type(source)(config, cast(Any, source.backend.name))
    fresh = _copy_parameters(source, net, renewed)
    if [each.type.features for each in net.plan.inputs] == [each.type.features for each in source.plan.inputs]:
        net.normalizer, net.metadata = source.normalizer, replace(source.metadata, progress=None)
    if renewed or _head_changed(source, net):
        net.metadata = replace(net.metadata, labels=())
        if net.normalizer:
            net.normalizer = replace(net.normalizer, labels=())
    if fresh:
        message = f"new weights were drawn for {', '.join(step.label for step in fresh)}"
        net.notes = (Diagnostic("N444", "note", message),)
    return net


def _head_changed(source: "Network", net: "Network") -> bool:
    old, new = ([each.plan.step(name).output_type for name in each.plan.outputs] for each in (source, net))
    return old != new


def _last_layers(config: Configuration, count: int) -> set[str]:
    links = {link.name: link for link in config.links()}
    names, name = set[str](), config.output_names[0]
    while len(names) < count:
        names |= {name} if isinstance(links[name].node, Layer) else set()
        name = links[name].inputs[0]
    return names


def _copy_parameters(source: "Network", net: "Network", renewed: Collection[str]) -> list[Step]:
    """For each layer that has the same place and shapes in both. Gives those that keep their initial values."""
    is_chain = isinstance(source.config, MultiLayerConfiguration)

    def identity(step: Step) -> object:
        return step.position if is_chain else step.name, tuple((p.name, p.shape, p.order) for p in step.params)

    stored = {identity(step): step for step in source.plan.steps}
    old_values, values, fresh = source.params, net.params, []
    for step in net.plan.steps:
        if identity(step) in stored and step.name not in renewed:
            values[step.slice] = old_values[stored[identity(step)].slice]
        elif step.params:
            fresh.append(step)
    net.params = values
    return fresh
