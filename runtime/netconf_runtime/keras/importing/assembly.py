"""From the finished draft to a configuration with its parameters."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from netconf import layers, updaters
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
from netconf_runtime.keras.correspondence.training import CLIPPING, updater_from_keras
from netconf_runtime.keras.importing.draft import Draft
from netconf_runtime.keras.importing.elementwise import IDENTITY
from netconf_runtime.keras.model import Config, named
from netconf_runtime.layers.parameters import initial_values, view
from netconf_runtime.layers.random import Generator
from netconf_runtime.network import Network

MOST_PARAMETERS = LARGEST_VECTOR // 4 - 1000
_KERAS_DEFAULT = {"class_name": "RMSprop", "config": {"learning_rate": 1e-3, "rho": 0.9, "epsilon": 1e-7}}
_IDLE: dict[type[InputType], layers.Layer] = {
    FeedForward: layers.ActivationLayer(activation=IDENTITY),
    Recurrent: layers.ZeroPadding1DLayer(),
    Convolutional: layers.ZeroPaddingLayer(),
    Convolutional3D: layers.ZeroPadding3DLayer(),
}
_LEFT_OUT = "use_ema", "centered", "gradient_accumulation_steps"


def network(draft: Draft, outputs: Sequence[str], backend: BackendName) -> Network:
    name, optimizer = _optimizer(draft)
    settings = _settings(draft, name, optimizer)
    config = _configuration(draft, settings, outputs)
    if _state_inputs(draft, config):
        config = _configuration(draft, settings, outputs)
    if config.parameter_count > MOST_PARAMETERS:
        message = f"the model has {config.parameter_count:,} parameters, and DL4J loads {MOST_PARAMETERS:,} at most"
        raise error("N803", message, help="import a smaller model")
    net = Network(config, backend, _parameters(draft, Plan.of(config)))
    if name == "Adagrad":
        net.updater_state = np.full(net.plan.state_size, optimizer.get("initial_accumulator_value", 0.0))
    net.notes = draft.notes
    return net


def _optimizer(draft: Draft) -> tuple[str, Config]:
    training = draft.model.training
    stored = training.get("optimizer") or training.get("optimizer_config")
    if not isinstance(stored, dict):
        draft.remark("N815", "note", "the file states no optimizer, so it is Keras's default, RMSprop at 0.001")
        stored = _KERAS_DEFAULT
    name, config = named(stored)
    if "inner_optimizer" in config:  # mixed precision
        name, config = named(config["inner_optimizer"])
    return name.removeprefix("Custom>"), config  # as Keras 2.11 to 2.15 register their own


def _settings(draft: Draft, name: str, optimizer: Config) -> Settings:
    updater = updater_from_keras(name, optimizer, draft.trains_differently)
    if updater is None:
        draft.trains_differently(f"DL4J has no optimizer like {name}, so Adam at 0.001 takes its place")
    fields: dict[str, Any] = {"updater": updater or updaters.Adam(), "data_type": _data_type(draft)}
    for key, normalization in CLIPPING.items():
        if optimizer.get(key):
            fields |= {"gradient_normalization": normalization, "gradient_normalization_threshold": optimizer[key]}
    if optimizer.get("global_clipnorm"):
        draft.trains_differently("`global_clipnorm` becomes the same limit on each layer")
    if decay := optimizer.get("weight_decay"):
        fields |= {"weight_decay": decay, "weight_decay_bias": decay}
    for key in (*_LEFT_OUT, *["momentum"] * (name == "RMSprop")):
        if optimizer.get(key):
            draft.trains_differently(f"DL4J has nothing like the optimizer's `{key}`")
    return Settings(**fields)


def _data_type(draft: Draft) -> str:
    return "DOUBLE" if all("float64" in str(call.config.get("dtype")) for call in draft.model.calls) else "FLOAT"


def _configuration(draft: Draft, settings: Settings, outputs: Sequence[str]) -> Configuration:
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


def _state_inputs(draft: Draft, config: Configuration) -> bool:
    """DL4J's files do not hold the kind of an input. Where no layer shows it, a layer that pads by nothing does."""
    guessed = infer(config.links(), config.input_names).types
    pairs = zip(draft.inputs.items(), config.input_names, strict=True)
    unclear = {name: kind for (name, kind), own in pairs if type(guessed[own]) is not type(kind)}
    for name, kind in unclear.items():
        stated = draft.helper_name(name, "stated")
        rewired = {
            key: replace(entry, inputs=tuple(stated if each == name else each for each in entry.inputs or ()))
            for key, entry in draft.entries.items()
        }
        draft.entries = {stated: Entry(_IDLE[type(kind)], (name,), None), **rewired}
    return bool(unclear)


def _parameters(draft: Draft, plan: Plan) -> Array:
    if draft.weights:
        flat = np.zeros(plan.size, plan.dtype)
    else:
        draft.remark("N815", "note", "the file holds no weights, so the network starts from random ones")
        flat = initial_values(plan, np.dtype(plan.dtype), Generator.seeded(plan.seed))
    for step in plan.steps:
        for fill in draft.fillings[vars(step.node).get("name", "")]:
            fill({param.name: view(flat, param) for param in step.params})
    return flat
