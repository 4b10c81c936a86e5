"""A configuration without what changes no result: hints for cuDNN, counters, restated values and unused settings."""

from typing import Any

from netconf.diagnostics import NetconfError
from netconf.formats.short_form.condensing import condensed
from netconf.layers.base import Layer, Trainable
from netconf.layers.configuration import NeuralNetConfiguration
from netconf.network import ComputationGraphConfiguration, Configuration
from netconf.network.base import ORDER_KEY
from netconf.network.soundness import has_shapes
from netconf.plan.order import update_order
from netconf.schedules import FixedSchedule
from netconf.schema import Schema, plain
from netconf.schema.arrays import Array
from netconf.schema.tagged import Tagged, Unknown

CLASS = "@class"
_NEVER_USED = {
    *("cacheMode", "trainingWorkspaceMode", "inferenceWorkspaceMode", "helperAllowFallback", "cudnnAllowFallback"),
    *("cudnnAlgoMode", "cudnnFwdAlgo", "cudnnBwdDataAlgo", "cudnnBwdFilterAlgo", "timeDistributedFormat"),
    *("iterationCount", "epochCount", "variables", "topologicalOrder", "topologicalOrderStr", "modified"),
    "outputVertex",
}
_FOR_PARAMETERS = {
    *("iupdater", "updater", "biasUpdater", "regularization", "regularizationBias", "weightNoise", "constraints"),
    *("weightInitFn", "weightInit", "biasInit", "gradientNormalization", "gradientNormalizationThreshold"),
}
_CHANNELS_FIRST = ("NCW", "NCHW", "NCDHW")
_ONE_AXIS_KEYS = ("kernelSize", "stride", "padding", "dilation")


def network_meaning(config: Configuration) -> dict[str, Any]:
    """The settings of the whole network, and under "layers" a list of its layers or a map of its vertices."""
    network = {**meaning(config.settings), **meaning(config)}
    network.pop("layer", None)
    network.pop("defaultConfiguration", None)
    if not any(update_order(config)):
        del network[ORDER_KEY]
    if isinstance(config, ComputationGraphConfiguration):
        inputs = network.pop("vertexInputs", {})
        vertices = network.pop("vertices", {}).items()
        network["layers"] = {name: _vertex(name, vertex) | {"inputs": inputs.get(name)} for name, vertex in vertices}
    else:
        before = network.pop("inputPreProcessors", {})
        confs = enumerate(network.pop("confs", []))
        network["layers"] = [_layer(conf["layer"], f"layer{i}", before.get(str(i))) for i, conf in confs]
    return network | dict(condensed(config.recipe) if config.recipe else {})


def weight_orders(config: Configuration) -> dict[str, list[str]]:
    """A sound graph's vertices that have parameters: in the order of their initial draws, and of the flat vector."""
    if not isinstance(config, ComputationGraphConfiguration):
        return {}
    try:
        links = [link for link in config.links() if has_shapes(link.node) and link.specs()]
    except NetconfError:
        return {}
    drawn = sorted(links, key=lambda link: link.position)
    return {"vertices": [link.name for link in drawn], "topologicalOrderStr": [link.name for link in links]}


def _vertex(name: str, vertex: dict[str, Any]) -> dict[str, Any]:
    if vertex[CLASS] != "LayerVertex":
        return vertex
    return _layer(vertex["layerConf"]["layer"], name, vertex.get("preProcessor"))


def _layer(layer: dict[str, Any], default_name: str, preprocessor: object) -> dict[str, Any]:
    return _without_name(layer, default_name) | ({"preProcessor": preprocessor} if preprocessor else {})


def _without_name(layer: dict[str, Any], name: str) -> dict[str, Any]:
    fields = {key: value for key, value in layer.items() if (key, value) != ("layerName", name)}
    return {key: _without_name(value, name) if isinstance(value, dict) else value for key, value in fields.items()}


def meaning(value: object) -> Any:
    """JSON data with short class names. An unset value, an empty list and the usual order of axes are left out."""
    if isinstance(value, Unknown):
        return {CLASS: value.class_name} | value.to_data()
    if isinstance(value, FixedSchedule):
        return plain(value.value)
    if isinstance(value, Array):
        return plain(value.data)
    if isinstance(value, Schema):
        return _fields(value)
    if isinstance(value, dict):
        return {str(key): meaning(item) for key, item in value.items()}
    return [meaning(item) for item in value] if isinstance(value, tuple) else plain(value)


def _fields(node: Schema) -> dict[str, Any]:
    fields = {node.key_of(name): meaning(getattr(node, name)) for name in node.__pydantic_fields__}
    for key in ("learningRate", "momentum"):
        if isinstance(fields.get(key + "Schedule"), float):
            fields[key] = fields.pop(key + "Schedule")
    if "1D" in type(node).__name__ and "kernelSize" in fields:
        fields |= {key: fields[key][0] for key in _ONE_AXIS_KEYS}
    unused = _NEVER_USED | _unused(node, fields)
    kept = {
        key: value
        for key, value in fields.items()
        if key not in unused and value not in (None, [], {}) and not ("ormat" in key and value in _CHANNELS_FIRST)
    }
    return {CLASS: node.java_class.rpartition(".")[2], **kept} if isinstance(node, Tagged) else kept


def _unused(node: Schema, fields: dict[str, Any]) -> set[str]:
    """The keys that have no effect, given the object's other settings."""
    padded = fields.get("convolutionMode") in ("Same", "Causal") or fields.get("padding") not in (0, [0, 0])
    rules: list[tuple[bool, set[str]]] = [
        (_lacks_parameters(node), _FOR_PARAMETERS),
        (not fields.get("hasLayerNorm"), {"gainInit"}),
        (not str(fields.get("gradientNormalization")).startswith("Clip"), {"gradientNormalizationThreshold"}),
        (fields.get("gradientNormalization") == "None", {"gradientNormalization"}),
        (fields.get("backpropType") == "Standard", {"tbpttFwdLength", "tbpttBackLength"}),
        (fields.get("learningRateSchedule") is not None, {"learningRate"}),
        (fields.get("momentumISchedule") is not None, {"momentum"}),
        (fields.get("biasUpdater") == fields.get("iupdater"), {"biasUpdater"}),
        (fields.get("poolingType") != "AVG" or not padded, {"avgPoolIncludePadInDivisor"}),
        (fields.get("poolingType") not in (None, "PNORM"), {"pnorm", "eps"}),
        (
            isinstance(node, NeuralNetConfiguration) and node.optimization_algo == "STOCHASTIC_GRADIENT_DESCENT",
            {"maxNumLineSearchIterations", "stepFunction"},
        ),
    ]
    return {key for applies, keys in rules if applies for key in keys}


def _lacks_parameters(node: Schema) -> bool:
    return isinstance(node, Layer) and isinstance(node, Trainable) and has_shapes(node) and not node.params()
