"""From M2.1's JSON data to that of an older release. What a release cannot express is refused by name."""

import json
from typing import Any

from netconf.diagnostics import Diagnostic, JsonPath
from netconf.formats import beta3, history, v09
from netconf.formats.releases import Release
from netconf.formats.tree import JsonObject, describe
from netconf.formats.upgrade.wrappers import wrap
from netconf.formats.variance import list_variances
from netconf.keras_preprocessors import FORMER_PACKAGE, PACKAGE
from netconf.network import ComputationGraphConfiguration, Configuration
from netconf.schema import Schema
from netconf.schema.tagged import Unknown

_LAYER_VERTEX = "org.deeplearning4j.nn.conf.graph.LayerVertex"


def downgrade(
    config: Configuration, release: Release, allow_own: bool, allow_faults: bool, verbatim: bool
) -> tuple[dict[str, Any], list[Diagnostic]]:
    """The data, with refusals and changes.

    `allow_own` lets netconf's own classes through, and `allow_faults` the layers that the release computes wrongly.
    `verbatim` is for a file that goes back unedited to the release that wrote it, which will read it as it did before.
    """
    log: list[Diagnostic] = []
    if release <= Release.V0_9:
        from netconf.formats.upgrade.pooling import without_zeros  # it imports most of the layers

        config, log = without_zeros(config, release)
    root = JsonObject(config.to_data(), log=log)
    for node in root.outermost_first() if release <= Release.BETA3 else ():
        if node.owns("useLogStd"):
            node.fields["useLogStd"] = False  # the archive converts the stored values
    if not verbatim:
        list_variances(root)
    if release is Release.M2_1 and allow_own:
        return root.fields, root.log
    if release < Release.M2_1:
        _drop_idle_preprocessors(root)
    if release < Release.BETA and isinstance(config, ComputationGraphConfiguration):
        _refuse_stated_order(root, config, release)
    parts = dict(config.walk())
    nodes = [node for node in root.innermost_first() if _is_understood(node, parts)]
    for node in nodes:
        _refuse_missing(node, release, allow_own, allow_faults)
    for node in nodes:
        _drop_new_keys(node, release)
        if release < Release.M2:
            _one_column(node)
            _former_package(node)
        if Release.BETA2 <= release <= Release.M2:
            _one_direction(node)
        if Release.BETA4 <= release <= Release.BETA7:
            _dropout_helper(node)
        if release <= Release.BETA6:
            _as_in_beta6(node, release)
        if release <= Release.BETA3:
            beta3.rewrite(node, release, divides_last=config.update_order == "1.0.0-beta2")
        if release <= Release.V0_9 and node.is_layer:
            v09.rewrite_layer(node, release)
        if release <= Release.BETA and node.is_settings:
            _tables_by_parameter(node, release)
    if release <= Release.ALPHA:
        for node in list(root.innermost_first()):
            wrap(node, release)
    return root.fields, root.log


def _is_understood(node: JsonObject, parts: dict[JsonPath, Schema]) -> bool:
    """Of a class without a schema, only the settings that every layer has can be rewritten."""
    if isinstance(parts.get(node.path), Unknown):
        node.schema = None
        return node.is_layer
    return node.path in parts


def _refuse_missing(node: JsonObject, release: Release, allow_own: bool, allow_faults: bool) -> None:
    kind = node.kind or str(node.fields.get("type", "")).rpartition(".")[2]  # distributions have a tag of their own
    is_known = node.schema or not node.kind
    if (node.is_own and not allow_own) or (is_known and history.SINCE.get(kind, release) > release):
        node.refuse("@class", kind, release, "replace it")
    elif node.schema:
        for (key, word), since in history.NEW_WORDS.items():
            if release < since and node.fields.get(key) == word:
                node.refuse(key, f"{kind} with `{key}` {word}", release, "choose another")
        for fault in () if allow_faults else history.faults_of(node, release, release)[:1]:
            node.refuse("@class", f"working {fault.what}", release, "replace it")


def _drop_new_keys(node: JsonObject, release: Release) -> None:
    for key in history.NEW_KEYS:
        if release < key.since and (node.schema or not node.kind) and key.name in node.fields and key.applies(node):
            value = node.fields.pop(key.name)
            if key.neutral and value not in key.neutral:
                is_format = key.neutral is history.CHANNELS_FIRST
                change = "put the channels first" if is_format else f"set it to {json.dumps(key.neutral[0])}"
                node.refuse(key.name, f"`{key.name}` {describe(value)} on {node.kind}", release, change)


def _refuse_stated_order(root: JsonObject, graph: ComputationGraphConfiguration, release: Release) -> None:
    """Before 1.0.0-beta, DL4J always lays the parameters out in the order that it finds for the vertices."""
    unstated = graph.replace(topological_order=None, topological_order_str=None)
    stated, found = ([link.name for link in each.links() if link.specs()] for each in (graph, unstated))
    if stated != found:
        root.refuse("topologicalOrderStr", "way to state this order of the layers", release, "build the graph anew")


def _tables_by_parameter(node: JsonObject, release: Release) -> None:
    """Up to 1.0.0-beta, DL4J keeps tables of settings by parameter. It fills them for those that are not yet listed."""
    # Later releases need the list of a batch normalization, whose parameters have no penalties.
    names = node.fields["variables"] if "var" in (node.fields["variables"] or ()) else []
    node.fields.update(variables=names, l1ByParam=dict.fromkeys(names, 0.0), l2ByParam=dict.fromkeys(names, 0.0))
    if release <= Release.V0_9:
        rate = (node.fields["layer"] or {}).get("learningRate", 0.0)
        node.fields["learningRateByParam"] = {name: rate * (name in ("gamma", "beta")) for name in names}
        v09.rewrite_settings(node)


def _drop_idle_preprocessors(network: JsonObject) -> None:
    """M2.1's builder puts a preprocessor for sequences after global pooling. Older releases refuse its matrix."""

    def is_idle(preprocessor: dict[str, Any] | None, layer: dict[str, Any] | None) -> bool:
        pools = JsonObject(layer or {}).kind == "GlobalPoolingLayer" and bool(layer and layer.get("collapseDimensions"))
        return pools and JsonObject(preprocessor or {}).kind == "RnnToFeedForwardPreProcessor"

    note = "the RnnToFeedForwardPreProcessor after global pooling was dropped, since it does nothing"
    for index, conf in enumerate(network.fields.get("confs", ()), 1):
        if is_idle(network.fields["inputPreProcessors"].get(str(index)), conf["layer"]):
            del network.fields["inputPreProcessors"][str(index)]
            network.note("inputPreProcessors", note)
    vertices = {
        name: vertex for name, vertex in network.fields.get("vertices", {}).items() if vertex["@class"] == _LAYER_VERTEX
    }
    for name, vertex in vertices.items():
        sources = [vertices.get(source, {}) for source in network.fields["vertexInputs"].get(name, ())]
        layers = [source.get("layerConf", {}).get("layer") for source in sources]
        if layers and all(is_idle(vertex["preProcessor"], layer) for layer in layers):
            vertex["preProcessor"] = None
            network.note("vertices", note)


def _one_column(node: JsonObject) -> None:
    """Older releases run a 1D window as a 2D one over a single column, so they read the second lengths too."""
    if node.kind in ("Convolution1DLayer", "Convolution1D", "Subsampling1DLayer", "Pooling1D") and node.schema:
        for key, neutral in (("kernelSize", 1), ("padding", 0)):
            node.fields[key] = [node.fields[key][0], neutral]


def _one_direction(node: JsonObject) -> None:
    """Older releases state the size of one direction of a Bidirectional, and not of the two joined."""
    if node.kind == "Bidirectional" and node.schema:
        inner = (
            part.fields["nout"]
            for child in node.children()
            for part in child.innermost_first()
            if "nout" in part.fields
        )
        node.fields["nout"] = next(inner, 0)


def _former_package(node: JsonObject) -> None:
    if node.schema and node.fields["@class"].startswith(PACKAGE):
        node.fields["@class"] = FORMER_PACKAGE + node.kind


def _as_in_beta6(node: JsonObject, release: Release) -> None:
    """Up to beta6, YOLO's boxes are written as they lie in memory, and TimeDistributed names the axis of time."""
    if node.role == "boundingBoxes":
        shape, numbers = node.fields["shape"], node.fields["data"]
        node.fields.clear()
        node.fields.update(dataBuffer=numbers, shapeField=shape, strideField=[*shape[1:], 1], offsetField=0)
        node.fields.update(rankField=len(shape), numElements=len(numbers), orderingField="c")
        node.fields.update({"typeField": "real"} if release <= Release.BETA else {})
    elif node.kind == "TimeDistributed":
        node.fields["timeAxis"] = 2


def _dropout_helper(node: JsonObject) -> None:
    if node.kind == "Dropout" and node.schema:
        schedule = node.fields.pop("pschedule")
        node.fields.update(initializedHelper=False, pschedule=schedule)
