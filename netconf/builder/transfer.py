"""The changes that fit a trained network's configuration to a new task."""

from collections.abc import Sequence

from netconf.builder.assembly import Assembly, Entry, Flow
from netconf.builder.editing import find_layer, replace_at
from netconf.builder.settings import Settings
from netconf.checks import validate
from netconf.diagnostics import error, override, raise_errors
from netconf.layers import FrozenLayer, FrozenLayerWithBackprop, Layer
from netconf.layers.configuration import REPEATED
from netconf.layers.wrappers import innermost
from netconf.network import ComputationGraphConfiguration, Configuration, Link, MultiLayerConfiguration
from netconf.network.base import Edited
from netconf.network.links import preprocessor_name
from netconf.plan.inference import infer
from netconf.vertices import FrozenVertex, LayerVertex, Vertex

_INHERITED = ("updater", "bias_updater", "regularization", "regularization_bias", "weight_init")
_CLIPPING = ("gradient_normalization", "gradient_normalization_threshold")


def frozen_through(config: Edited, layer: int | str) -> Edited:
    """A copy in which this layer, and all that leads to it, is frozen."""
    target = next((link for link in config.links() if link.name == layer), None) or find_layer(config, layer)
    wanted, edited = {target.name}, config
    for link in reversed(config.links()):
        if link.name in wanted:
            wanted.update(link.inputs)
            edited = replace_at(edited, link.path, _frozen(link))
    if not any(param.trained for link in edited.links() for param in link.specs()):
        message = f"freezing up to {target.label} leaves nothing to train"
        raise error("N445", message, help="name an earlier layer: -2 is the one before the last")
    return edited.with_input_types(config.input_types)


def _frozen(link: Link) -> object:
    node = link.node
    if link.frozen or isinstance(node, FrozenLayer | FrozenLayerWithBackprop):
        return node
    if isinstance(node, Layer):
        name = vars(node).get("name")
        if innermost(node).is_output:  # DL4J refuses an output layer inside a FrozenLayer
            return FrozenLayerWithBackprop(underlying=node, name=name)
        return FrozenLayer(layer=node, name=name)
    return FrozenVertex(underlying=node) if isinstance(node, Vertex) and node.params() else node


def with_outputs(config: Edited, count: int) -> Edited:
    """A copy with this many outputs. Where a loss layer ends the network, the last layer with weights is resized."""
    return config.with_layer(head_of(config).name, n_out=count)


def head_of(config: Configuration) -> Link:
    """The last layer with parameters on the way to the output."""
    links = {link.name: link for link in config.links()}
    link = links[_only_output(config)]
    while not link.specs() and len(link.inputs) == 1 and link.inputs[0] in links:
        link = links[link.inputs[0]]
    if not isinstance(link.node, Layer) or "n_out" not in vars(innermost(link.node)) or not link.specs():
        raise error("N445", f"{link.label} has no `nout` to change", help="replace the head with new layers")
    return link


def with_head(config: Edited, layers: Sequence[Layer]) -> Edited:
    """A copy with these layers in place of the output layer, whose training settings they inherit.

    Their sizes and preprocessors are inferred. A network that has no output layer gets them after its last layer.
    """
    if not layers:
        raise error("N445", "the new head has no layers", help="give at least an output layer")
    links = {link.name: link for link in config.links()}
    old = links[_only_output(config)]
    replaces = isinstance(old.node, Layer) and innermost(old.node).is_output
    source = links.get(preprocessor_name(old.name), old).inputs[0] if replaces else old.name
    flow = Flow(infer(config.links(), config.input_names, config.input_types).types.get(source))
    assembly = Assembly(_settings(config, old))
    names = _unused("head", len(layers) - replaces, [*links, *config.input_names]) + [old.name] * replaces
    vertices: dict[str, LayerVertex] = {}
    for name, layer in zip(names, layers, strict=True):
        preprocessor, conf, flow = assembly.layer(Entry(Layer.parse(layer)), name, flow)
        vertices[name] = LayerVertex(layer_conf=conf, preprocessor=preprocessor)
    edited = config.replace(**_joined(config, source, vertices, replaces)).with_input_types(config.input_types)
    raise_errors(validate(edited))
    return edited


def _only_output(config: Configuration) -> str:
    if len(config.output_names) != 1:
        remedy = f"resize one by its name, as in {override('NAME.n_out=3')}"
        raise error("N445", f"the network has {len(config.output_names)} outputs", help=remedy)
    return config.output_names[0]


def _settings(config: Configuration, old: Link) -> Settings:
    """The training settings of the old head or, if it had no parameters, of the last layer that has any."""
    trained = [link.node for link in (*config.links(), old) if link.specs() and isinstance(link.node, Layer)]
    own = vars(innermost(trained[-1])) if trained else {}
    inherited = {name: own[name] for name in (*_INHERITED, *_CLIPPING) if own.get(name) is not None}
    return Settings(**inherited, **{name: getattr(config.settings, name) for name in REPEATED})


def _unused(prefix: str, count: int, taken: Sequence[str]) -> list[str]:
    return [name for number in range(count + len(taken)) if (name := f"{prefix}{number}") not in taken][:count]


def _joined(config: Configuration, source: str, head: dict[str, LayerVertex], replaces: bool) -> dict[str, object]:
    """The fields that change when the head follows `source`."""
    if isinstance(config, MultiLayerConfiguration):
        start = len(config.confs) - replaces
        preprocessors = {index: each for index, each in config.preprocessors.items() if index < start}
        preprocessors |= {index: v.preprocessor for index, v in enumerate(head.values(), start) if v.preprocessor}
        confs = (*config.confs[:start], *(vertex.layer_conf for vertex in head.values()))
        return {"confs": confs, "preprocessors": preprocessors}
    assert isinstance(config, ComputationGraphConfiguration)
    inputs = {name: (before,) for name, before in zip(head, (source, *head), strict=False)}
    return {
        "vertices": config.vertices | head,
        "vertex_inputs": config.vertex_inputs | inputs,
        "network_outputs": [*head][-1:],
        "topological_order": None,
        "topological_order_str": None,
    }
