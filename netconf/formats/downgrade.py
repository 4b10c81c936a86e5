"""From M2.1's JSON data to that of 1.0.0-beta7 or 1.0.0-beta2. What a release cannot express is refused by name."""

from collections.abc import Callable
from typing import Any, NamedTuple

from netconf.diagnostics import Diagnostic
from netconf.formats import beta2
from netconf.formats.origin import source_release
from netconf.formats.releases import Release
from netconf.formats.tree import JsonObject, describe
from netconf.formats.variance import list_variances
from netconf.keras_preprocessors import FORMER_PACKAGE, PACKAGE
from netconf.network import Configuration
from netconf.schema.tagged import Unknown

# The first writable release that has each class.
_SINCE = {
    "AdaBelief": Release.M2_1,
    **dict.fromkeys(
        (
            *("SelfAttentionLayer", "LearnedSelfAttentionLayer", "RecurrentAttentionLayer", "AttentionVertex"),
            *("PrimaryCapsules", "CapsuleLayer", "CapsuleStrengthLayer"),
            *("TimeDistributed", "Cnn3DLossLayer", "Deconvolution3D"),
            *("ActivationGELU", "ActivationMish", "LossSparseMCXENT", "LossWasserstein", "RampSchedule"),
        ),
        Release.BETA7,
    ),
}
_LAYER_VERTEX = "org.deeplearning4j.nn.conf.graph.LayerVertex"
_CHANNELS_FIRST = (None, "NCHW", "NCW", "NCDHW")


class NewKey(NamedTuple):
    """A key that releases before `since` lack. They behave as if it had one of `neutral`; with none, any will do."""

    name: str
    since: Release
    neutral: tuple[object, ...] = ()
    applies: Callable[[JsonObject], bool] = lambda node: True


def _of(*kinds: str) -> Callable[[JsonObject], bool]:
    return lambda node: node.kind in kinds


def _averages_padding(node: JsonObject) -> bool:
    padded = node.fields["convolutionMode"] in ("Same", "Causal") or any(node.fields["padding"])
    return padded and node.fields["poolingType"] == "AVG"


_FORMAT_KEYS = ("format", "cnn2dDataFormat", "cnn2DFormat", "rnnDataFormat", "rnndataFormat", "outputFormat")
_NEW_KEYS = (
    NewKey("mergeAxis", Release.M2_1, (1,)),
    NewKey("modified", Release.M2_1),
    NewKey("format", Release.M2_1, _CHANNELS_FIRST, _of("Yolo2OutputLayer")),
    *(NewKey(key, Release.BETA7, _CHANNELS_FIRST) for key in _FORMAT_KEYS),
    NewKey(
        "dataFormat", Release.BETA7, _CHANNELS_FIRST, lambda node: not _of("Convolution3D", "SpaceToDepthLayer")(node)
    ),
    NewKey("cudnnAllowFallback", Release.BETA7, (), _of("BatchNormalization", "LocalResponseNormalization")),
    NewKey("avgPoolIncludePadInDivisor", Release.BETA7, (True,), _averages_padding),
    NewKey("hasLayerNorm", Release.BETA7, (False,)),
    NewKey("maskingValue", Release.BETA7),
    *(NewKey(key, Release.BETA7, (None,), _of("ActivationReLU")) for key in ("max", "negativeSlope", "threshold")),
    NewKey("paramWeightInit", Release.BETA7, (None, {})),
    *(NewKey(key, Release.BETA7) for key in ("paddingR", "paddingBr", "avgPoolIncludePadInDivisor")),
    *(NewKey(key, Release.BETA7) for key in ("helperAllowFallback", "useLogStd")),
)


def downgrade(
    config: Configuration, release: Release, allow_own: bool, verbatim: bool = False
) -> tuple[dict[str, Any], list[Diagnostic]]:
    """The data, with refusals and changes. `allow_own` lets netconf's own classes through.

    `verbatim` is for a file that goes back unedited to the release that wrote it, which will read it as it did before.
    """
    root = JsonObject(config.to_data())
    if not verbatim:
        list_variances(root)
    if release is Release.M2_1 and allow_own:
        return root.fields, root.log
    if release < Release.M2_1:
        _drop_idle_preprocessors(root)
    parts = dict(config.walk())
    for node in root.innermost_first():
        # Of a class without a schema, only the settings that every layer has can be rewritten.
        if isinstance(parts.get(node.path), Unknown) and node.is_layer:
            node.schema = None
        elif node.path not in parts or isinstance(parts[node.path], Unknown):
            continue
        if (node.is_own and not allow_own) or (node.schema and _SINCE.get(node.kind, release) > release):
            node.refuse("@class", node.kind, release, "replace it")
        elif release < Release.M2_1:
            if release is Release.BETA2 and source_release(config) is not release:
                beta2.refuse_faults(node)
            _drop_new_keys(node, release)
            _one_column(node)
            _one_direction(node)
            _former_package(node)
            (beta2.rewrite if release is Release.BETA2 else _rewrite_for_beta7)(node)
    return root.fields, root.log


def _drop_new_keys(node: JsonObject, release: Release) -> None:
    for key in _NEW_KEYS:
        if release < key.since and node.schema and key.name in node.fields and key.applies(node):
            value = node.fields.pop(key.name)
            if key.neutral and value not in key.neutral:
                is_format = key.neutral is _CHANNELS_FIRST
                change = "put the channels first" if is_format else f"set it to {describe(key.neutral[0])}"
                node.refuse(key.name, f"`{key.name}` {describe(value)} on {node.kind}", release, change)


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


def _rewrite_for_beta7(node: JsonObject) -> None:
    if node.kind == "Dropout" and node.schema:
        schedule = node.fields.pop("pschedule")
        node.fields.update(initializedHelper=False, pschedule=schedule)
