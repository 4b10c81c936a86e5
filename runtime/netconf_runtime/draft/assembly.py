"""From the finished draft to a configuration with its parameters."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from netconf import layers
from netconf.builder.assembly import Assembly, Entry
from netconf.builder.graphs import assemble_graph
from netconf.builder.settings import Settings
from netconf.diagnostics import error
from netconf.network import Configuration
from netconf.plan import Plan
from netconf.plan.inference import infer
from netconf.shapes import Convolutional, Convolutional3D, FeedForward, InputType, Recurrent
from netconf_runtime.archive.entries import LARGEST_VECTOR
from netconf_runtime.backend import Array, BackendName
from netconf_runtime.draft.graph import IDENTITY, Draft
from netconf_runtime.draft.tensors import T
from netconf_runtime.layers.parameters import draw_into, view
from netconf_runtime.layers.random import Generator
from netconf_runtime.network import Network

MOST_PARAMETERS = LARGEST_VECTOR // 4 - 1000
_IDLE: dict[type[InputType], layers.Layer] = {
    FeedForward: layers.ActivationLayer(activation=IDENTITY),
    Recurrent: layers.ZeroPadding1DLayer(),
    Convolutional: layers.ZeroPaddingLayer(),
    Convolutional3D: layers.ZeroPadding3DLayer(),
}


def network(draft: Draft[T], outputs: Sequence[str], settings: Settings, backend: BackendName, seeded: bool) -> Network:
    """If `seeded`, what no filling sets is drawn as in a new network."""
    config = _configuration(draft, settings, outputs)
    if _state_inputs(draft, config):
        config = _configuration(draft, settings, outputs)
    if config.parameter_count > MOST_PARAMETERS:
        message = f"the model has {config.parameter_count:,} parameters, and DL4J loads {MOST_PARAMETERS:,} at most"
        raise error("N803", message, help="import a smaller model")
    net = Network(config, backend, _parameters(draft, Plan.of(config), seeded))
    net.notes = draft.notes
    return net


def _configuration(draft: Draft[T], settings: Settings, outputs: Sequence[str]) -> Configuration:
    """A MultiLayerNetwork wherever the entries are layers in a row."""
    names = [*draft.inputs, *draft.entries]
    is_chain = len(draft.inputs) == len(outputs) == 1 and all(
        isinstance(entry.node, layers.Layer) and entry.inputs == (before,)
        for before, entry in zip(names, draft.entries.values(), strict=False)
    )
    if not is_chain:
        return assemble_graph(Assembly(settings, initialized=True), draft.inputs, draft.entries, outputs)
    entries, learns = [], False
    for name, entry in draft.entries.items():
        node = entry.node
        # DL4J fails to pass a gradient through a frozen batch normalization, so none is asked for without need.
        if isinstance(node, layers.FrozenLayerWithBackprop) and not learns:
            node = layers.FrozenLayer(layer=node.underlying)
        learns = learns or any(param.trained for param in node.params())
        entries.append(replace(entry, node=node.replace(name=name)))
    return Assembly(settings, initialized=True).chain(entries, *draft.inputs.values())


def _state_inputs(draft: Draft[T], config: Configuration) -> bool:
    """DL4J's files do not hold the kind of an input. Where no layer shows it, a layer that pads by nothing does."""
    guessed = infer(config.links(), config.input_names).types
    pairs = zip(draft.inputs.items(), config.input_names, strict=True)
    unclear = {name: kind for (name, kind), own in pairs if type(guessed[own]) is not type(kind)}
    for name, kind in unclear.items():
        stated = draft.helper_name(name, "stated")
        draft.rewire({name: stated})
        draft.entries = {stated: Entry(_IDLE[type(kind)], (name,), None), **draft.entries}
    return bool(unclear)


def _parameters(draft: Draft[T], plan: Plan, seeded: bool) -> Array:
    flat = np.zeros(plan.size, plan.dtype)
    if seeded:
        draw_into(flat, plan, Generator.seeded(plan.seed))
    for step in plan.steps:
        name, params = vars(step.node).get("name", ""), {param.name: view(flat, param) for param in step.params}
        for fill in draft.fillings[name]:
            fill(params)
        if name in draft.flattened:
            params["W"][...] = params["W"][draft.flattened[name].flat_order()]
    return flat
