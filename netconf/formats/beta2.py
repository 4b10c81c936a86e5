"""What 1.0.0-beta2 writes otherwise than later releases: initializers by name, penalties as numbers, bare arrays."""

from netconf.formats.releases import Release
from netconf.formats.tree import JsonObject
from netconf.formats.upgrade.functions import FROM_DISTRIBUTION, INITIALIZERS
from netconf.formats.upgrade.penalties import FIXED

_CONSTANT = "org.deeplearning4j.nn.conf.distribution.ConstantDistribution"
_MAP_SCHEDULE = "org.nd4j.linalg.schedule.MapSchedule"
# beta2 has these classes, but cannot read them from a file, or computes them otherwise.
_UNREADABLE = ("MaskZeroLayer", "ReshapePreprocessor", "PermutePreprocessor", "KerasFlattenRnnPreprocessor")
_FAULTY = ("SpaceToBatchLayer", "SpaceToDepthLayer", "LocallyConnected1D", "LocallyConnected2D")
_NEW_WORDS = {"convolutionMode": ("Causal",), "activation": ("GELU", "MISH"), "cm": ("Same", "Causal")}
# These losses write their own settings before the two that all have.
_OWN_KEYS_FIRST = ("LossMCXENT", "LossBinaryXENT", "LossMixtureDensity")


def rewrite(node: JsonObject) -> None:
    if node.parent is None or node.is_settings:
        _settings(node)
    elif node.is_layer:
        _layer(node)
    elif node.kind.startswith("Loss") and node.schema and node.kind != "LossFunctionWrapper":
        _loss(node)
    elif node.role == "boundingBoxes":
        _boxes(node)
    elif node.fields.get("@class") == FIXED and node.role not in ("l1", "l2", "coeff"):
        value = node.fields.pop("value")
        node.fields.update({"@class": _MAP_SCHEDULE, "scheduleType": "ITERATION", "values": {"0": value}})
        node.note("@class", "FixedSchedule became a MapSchedule of one value")


def refuse_faults(node: JsonObject) -> None:
    if node.schema and node.kind in (*_FAULTY, *_UNREADABLE):
        node.refuse("@class", f"working {node.kind}", Release.BETA2, "replace it")
    if node.kind == "RnnLossLayer" and JsonObject(node.fields.get("activationFn") or {}).kind == "ActivationSoftmax":
        node.refuse("activationFn", "working softmax in an RnnLossLayer", Release.BETA2, "use an RnnOutputLayer")
    if node.kind == "Deconvolution2D" and node.fields.get("convolutionMode") == "Same":
        node.refuse("convolutionMode", "Deconvolution2D with `convolutionMode` Same", Release.BETA2, "choose another")


def _settings(node: JsonObject) -> None:
    data_type = node.fields.pop("dataType")
    node.fields["pretrain"] = False
    if node.parent is None:
        del node.fields["validateOutputLayerConfig"]
        node.fields["backprop"] = True
        if data_type != "FLOAT":
            node.note("dataType", f"`dataType` was dropped: in beta2, call Nd4j.setDataType to run in {data_type}")
    _sort(node)


def _layer(node: JsonObject) -> None:
    for key, words in _NEW_WORDS.items():
        if node.schema and node.fields.get(key) in words:
            node.refuse(key, f"{node.kind} with `{key}` {node.fields[key]}", Release.BETA2, "choose another")
    for suffix in ("", "Recurrent"):
        if "weightInitFn" + suffix in node.fields:
            _initializer(node, suffix)
    for suffix in ("", "Bias"):
        if "regularization" + suffix in node.fields:
            _penalties(node, suffix)
    node.fields.pop("gainInit", None)
    node.fields.pop("timeDistributedFormat", None)
    if node.kind not in ("AutoEncoder", "VariationalAutoencoder"):
        node.fields["pretrain"] = False
    _sort(node)


def _initializer(node: JsonObject, suffix: str) -> None:
    initializer = node.fields.pop("weightInitFn" + suffix)
    name = next((name for name, known in INITIALIZERS.items() if known == initializer), None)
    distribution = None
    if isinstance(initializer, dict) and name is None:
        name, kind = "DISTRIBUTION", JsonObject(initializer).kind
        if initializer.get("@class") == FROM_DISTRIBUTION:
            distribution = initializer.get("distribution")
        elif kind == "WeightInitConstant":
            distribution = {"type": _CONSTANT, "value": initializer.get("value")}
        else:
            what = f"{kind} with a scale" if initializer.get("scale") is not None else kind
            node.refuse("weightInitFn" + suffix, what, Release.BETA2, "choose another initializer")
    node.fields.update({"weightInit" + suffix: name, "dist" + suffix: distribution})
    if name:
        node.note("weightInitFn" + suffix, f"`weightInitFn{suffix}` became `weightInit{suffix}` {name}")


def _penalties(node: JsonObject, suffix: str) -> None:
    key = "regularization" + suffix
    node.fields.update({"l1" + suffix: 0.0, "l2" + suffix: 0.0})
    listed = node.fields.pop(key)
    if not isinstance(listed, list):
        return
    for penalty in (JsonObject(item) for item in listed if isinstance(item, dict)):
        number = "l1" if penalty.kind == "L1Regularization" else "l2"
        coefficient = penalty.fields.get("coeff" if penalty.kind == "WeightDecay" else number)
        if penalty.fields.get("applyLR"):
            node.refuse(key, "WeightDecay with `applyLR`", Release.BETA2, "set `applyLR` to false")
        elif not isinstance(coefficient, dict) or coefficient.get("@class") != FIXED:
            node.refuse(key, f"{penalty.kind} with a schedule", Release.BETA2, "give it a fixed value")
        elif node.fields[number + suffix]:
            node.refuse(key, f"second `{number}` for {penalty.kind}", Release.BETA2, "keep one of the two penalties")
        else:
            node.fields[number + suffix] = coefficient.get("value")
            node.note(key, f"{penalty.kind} became `{number}{suffix}`")
        if penalty.kind == "L2Regularization":
            message = "beta2 applies `l2` as weight decay, after the updater and without the learning rate"
            node.warn(key, message, "predictions are the same; tune `l2` again if you train there")


def _loss(node: JsonObject) -> None:
    if "weights" in node.fields:
        node.fields["weights"] = node.fields["weights"]["data"]
    node.fields.update(configProperties=False, numOutputs=-1)
    if node.kind not in _OWN_KEYS_FIRST:
        _sort(node)


def _boxes(node: JsonObject) -> None:
    shape, numbers = node.fields["shape"], node.fields["data"]
    node.fields.clear()
    node.fields.update(dataBuffer=numbers, shapeField=shape, strideField=[*shape[1:], 1], offsetField=0)
    node.fields.update(rankField=len(shape), numElements=len(numbers), orderingField="c")


def _sort(node: JsonObject) -> None:
    """Jackson's order: the class, the constructor's keys, then the rest by the alphabet."""
    leading = ["@class", *(node.schema.leading_keys if node.schema else ())]
    for key in [*leading, *sorted(node.fields.keys() - leading)]:
        if key in node.fields:
            node.fields[key] = node.fields.pop(key)
