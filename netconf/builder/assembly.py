"""Putting a network together, one layer or vertex after another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from netconf.builder.fitting import fitted, is_global_pooling, preprocessor_for
from netconf.builder.settings import Settings, with_constraint_targets
from netconf.layers.base import Layer
from netconf.layers.configuration import REPEATED, LayerConfiguration
from netconf.layers.shape_errors import ShapeError
from netconf.layers.wrappers import LastTimeStep, MaskZeroLayer, TimeDistributed
from netconf.network import MultiLayerConfiguration, Node
from netconf.network.base import NetworkSettings
from netconf.network.hashing import in_hash_order
from netconf.network.soundness import has_shapes
from netconf.plan.inference import output_if_satisfied, output_of
from netconf.preprocessors import Preprocessor, RnnToFeedForwardPreProcessor
from netconf.shapes import FeedForward, InputType, Recurrent, as_array
from netconf.vertices.base import Vertex

# Ends the name of the vertex that merges the inputs of a layer with several.
MERGE = "-merge"


@dataclass(frozen=True)
class Entry:
    """A layer or a vertex as the user gave it, with its inputs, its preprocessor and its own settings."""

    node: Layer | Vertex
    # None stands for the entry before.
    inputs: tuple[str, ...] | None = None
    preprocessor: Preprocessor | Literal["auto"] | None = "auto"
    # Fields of the layer's NeuralNetConfiguration that differ from the network's.
    conf: Mapping[str, Any] = field(default_factory=dict)


class Flow(NamedTuple):
    """The type of an entry's output, from which the next entry's sizes are inferred."""

    type: InputType | None
    # After a fault, unknown lengths are made 1, so that the layers that follow raise no errors of their own.
    faulty: bool = False
    # DL4J's builder takes a pooled sequence for a sequence still, and adds an idle preprocessor after it.
    pooled: Recurrent | None = None


class Placed(NamedTuple):
    preprocessor: Preprocessor | None
    conf: LayerConfiguration
    flow: Flow


@dataclass(frozen=True)
class Assembly:
    settings: Settings
    # Whether to record what DL4J's `init()` does: the names of the parameters, and a graph's order.
    initialized: bool = False
    # Whether sizes and preprocessors follow from the input. DL4J's builder infers none unless it knows that.
    infers: bool = True

    def chain(self, entries: Sequence[Entry], input: InputType | None) -> MultiLayerConfiguration:
        flow, confs, preprocessors = Flow(input), [], {}
        for index, entry in enumerate(entries):
            preprocessor, conf, flow = self.layer(entry, f"layer{index}", flow)
            confs.append(conf)
            if preprocessor:
                preprocessors[index] = preprocessor
        preprocessors = {index: preprocessors[index] for index in in_hash_order(preprocessors)}
        config = MultiLayerConfiguration(confs=tuple(confs), preprocessors=preprocessors, **self.network_fields())
        return config.with_input_types([input] if input else None)

    def network_fields(self) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in NetworkSettings.__pydantic_fields__}

    def conf_fields(self) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in REPEATED}

    def layer(self, entry: Entry, name: str, flow: Flow) -> Placed:
        assert isinstance(entry.node, Layer)
        layer = self.settings.inherited_by(entry.node, name)
        first = entry.preprocessor if isinstance(entry.preprocessor, Preprocessor) else layer
        if not self.infers:
            flow = Flow(None)
        elif flow.type is None and has_shapes(first):
            flow = _flow(first.required_input(None), flow.faulty)
        preprocessor = entry.preprocessor if entry.preprocessor != "auto" else _automatic(layer, flow)
        if isinstance(preprocessor, RnnToFeedForwardPreProcessor) and flow.pooled:
            flow = Flow(flow.pooled, flow.faulty)
        if preprocessor:
            flow = passed(preprocessor, [flow])
        if self.infers and flow.type and has_shapes(layer):
            layer = fitted(layer, as_array(flow.type))
        layer = with_constraint_targets(layer) if has_shapes(layer) else layer
        # DL4J takes a batch normalization to store variances only if they are listed.
        is_listed = self.initialized or vars(layer).get("use_log_std") is False
        variables = _variables(layer) if is_listed and has_shapes(layer) else []
        fields = {**self.conf_fields(), "variables": variables, **entry.conf, "layer": layer}
        output = passed(layer, [flow])
        if isinstance(flow.type, Recurrent) and isinstance(output.type, FeedForward) and is_global_pooling(layer):
            output = output._replace(pooled=flow.type)
        return Placed(preprocessor, LayerConfiguration.model_validate(fields), output)


def _variables(layer: Layer) -> list[str]:
    """DL4J lists a convolution's bias last, though it stores it first, and leaves out those inside most wrappers."""
    if isinstance(layer, LastTimeStep | MaskZeroLayer | TimeDistributed):
        return []
    names = [param.name for param in layer.params()]
    return [*names[1:], "b"] if names[:1] == ["b"] else names


def _automatic(layer: Layer, flow: Flow) -> Preprocessor | None:
    if flow.type is None or not has_shapes(layer):
        return None
    return preprocessor_for(layer, flow.pooled if flow.pooled and layer.takes is FeedForward else flow.type)


def passed(node: Node, flows: Sequence[Flow]) -> Flow:
    """The node's output type for these inputs, marked as faulty if they do not fit."""
    if not has_shapes(node):
        return Flow(None, faulty=True)
    faulty = any(flow.faulty for flow in flows)
    received = [flow.type and as_array(flow.type) for flow in flows]
    try:
        output = output_of(node, received)
    except ShapeError:
        return _flow(output_if_satisfied(node), faulty=True)
    # A flattened image stays one through layers that keep their input's shape.
    unchanged = len(flows) == 1 and output is received[0]
    return Flow(flows[0].type, faulty) if unchanged else _flow(output, faulty)


def _flow(kind: InputType | None, faulty: bool) -> Flow:
    if kind and faulty:
        kind = kind.with_shape([length or 1 for length in kind.shape])
    return Flow(kind, faulty)
