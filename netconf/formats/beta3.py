"""What releases up to 1.0.0-beta3 write otherwise than later ones: initializers by name, and penalties as numbers."""

from netconf.formats.releases import Release
from netconf.formats.tree import JsonObject
from netconf.formats.upgrade.functions import FROM_DISTRIBUTION, INITIALIZERS
from netconf.formats.upgrade.penalties import FIXED

_CONSTANT = "org.deeplearning4j.nn.conf.distribution.ConstantDistribution"
_MAP_SCHEDULE = "org.nd4j.linalg.schedule.MapSchedule"
# These losses write their own settings before the two that all have.
_OWN_KEYS_FIRST = ("LossMCXENT", "LossBinaryXENT", "LossMixtureDensity")
_OUTPUT_LAYERS = ("OutputLayer", "RnnOutputLayer", "CenterLossOutputLayer", "OCNNOutputLayer")
_INITIALIZERS_OF_0_9 = (
    *("ZERO", "UNIFORM", "SIGMOID_UNIFORM", "RELU", "RELU_UNIFORM"),
    *("XAVIER", "XAVIER_UNIFORM", "XAVIER_FAN_IN", "XAVIER_LEGACY"),
)
_NAMES_OF_0_6 = {"XAVIER_UNIFORM": "VI", "SIGMOID_UNIFORM": "SIZE"} | dict.fromkeys(
    ("RELU_UNIFORM", "XAVIER_FAN_IN", "XAVIER_LEGACY")
)


def rewrite(node: JsonObject, release: Release, divides_last: bool) -> None:
    """`divides_last` asks beta3 to train in the order of beta2, which it can."""
    if release is Release.BETA3 and (node.parent is None or node.kind in _OUTPUT_LAYERS):
        node.fields["legacyBatchScaledL2"] = divides_last
    if node.parent is None or node.is_settings:
        _settings(node, release)
    elif node.is_layer:
        _layer(node, release)
    elif node.kind.startswith("Loss") and node.schema and node.kind != "LossFunctionWrapper":
        _loss(node, release)
    elif node.fields.get("@class") == FIXED and node.role not in ("l1", "l2", "coeff"):
        value = node.fields.pop("value")
        node.fields.update({"@class": _MAP_SCHEDULE, "scheduleType": "ITERATION", "values": {"0": value}})
        node.note("@class", "FixedSchedule became a MapSchedule of one value")


def _settings(node: JsonObject, release: Release) -> None:
    data_type = node.fields.pop("dataType")
    node.fields["pretrain"] = False
    if node.parent is None:
        del node.fields["validateOutputLayerConfig"]
        node.fields["backprop"] = True
        for key in ("trainingWorkspaceMode", "inferenceWorkspaceMode") if release <= Release.ALPHA else ():
            node.fields[key] = "SEPARATE" if node.fields[key] == "ENABLED" else node.fields[key]
        if data_type != "FLOAT":
            remedy = f"in {release.label}, call Nd4j.setDataType to run in {data_type}"
            node.note("dataType", f"`dataType` was dropped: {remedy}")
    sort_keys(node)


def _layer(node: JsonObject, release: Release) -> None:
    for suffix in ("", "Recurrent"):
        if "weightInitFn" + suffix in node.fields:
            _initializer(node, suffix, release)
    for suffix in ("", "Bias"):
        if "regularization" + suffix in node.fields:
            _penalties(node, suffix, release)
    node.fields.pop("gainInit", None)  # which a class without a schema still has
    node.fields.pop("timeDistributedFormat", None)
    if release >= Release.BETA2 and node.kind not in ("AutoEncoder", "VariationalAutoencoder"):
        node.fields["pretrain"] = False
    if release < Release.BETA and node.kind in ("Upsampling1D", "Upsampling2D"):
        node.fields["size"], *others = node.fields["size"]
        if node.kind == "Upsampling2D" and others != [node.fields["size"]]:
            node.refuse("size", "Upsampling2D with unequal factors", release, "make them equal")
    sort_keys(node)


def _initializer(node: JsonObject, suffix: str, release: Release) -> None:
    initializer = node.fields.pop("weightInitFn" + suffix)
    names = INITIALIZERS if release > Release.V0_9 else _INITIALIZERS_OF_0_9
    # By now it has lost its `scale`.
    name = next(
        (name for name in names if INITIALIZERS[name] in (initializer, (initializer or {}) | {"scale": None})), None
    )
    if release <= Release.V0_6:
        name = _NAMES_OF_0_6.get(str(name), name)
    distribution = None
    if isinstance(initializer, dict) and name is None:
        name, kind = "DISTRIBUTION", JsonObject(initializer).kind
        if initializer.get("@class") == FROM_DISTRIBUTION:
            distribution = initializer.get("distribution")
        elif kind == "WeightInitConstant" and release > Release.V0_9:
            distribution = {"type": _CONSTANT, "value": initializer.get("value")}
        else:
            node.refuse("weightInitFn" + suffix, kind, release, "choose another initializer")
    node.fields.update({"weightInit" + suffix: name, "dist" + suffix: distribution})
    if name:
        node.note("weightInitFn" + suffix, f"`weightInitFn{suffix}` became `weightInit{suffix}` {name}")


def _penalties(node: JsonObject, suffix: str, release: Release) -> None:
    key = "regularization" + suffix
    node.fields.update({"l1" + suffix: 0.0, "l2" + suffix: 0.0})
    listed = node.fields.pop(key)
    if not isinstance(listed, list):
        return
    for penalty in (JsonObject(item) for item in listed if isinstance(item, dict)):
        number = "l1" if penalty.kind == "L1Regularization" else "l2"
        coefficient = penalty.fields.get("coeff" if penalty.kind == "WeightDecay" else number)
        if penalty.fields.get("applyLR"):
            node.refuse(key, "WeightDecay with `applyLR`", release, "set `applyLR` to false")
        elif not isinstance(coefficient, dict) or coefficient.get("@class") != FIXED:
            node.refuse(key, f"{penalty.kind} with a schedule", release, "give it a fixed value")
        elif node.fields[number + suffix]:
            node.refuse(key, f"second `{number}` for {penalty.kind}", release, "keep one of the two penalties")
        else:
            node.fields[number + suffix] = coefficient.get("value")
            node.note(key, f"{penalty.kind} became `{number}{suffix}`")
        if penalty.kind == "L2Regularization":
            message = (
                f"DL4J {release.label} applies `l2` as weight decay, after the updater and without the learning rate"
            )
            node.warn(key, message, "predictions are the same; tune `l2` again if you train there")


def _loss(node: JsonObject, release: Release) -> None:
    if "weights" in node.fields:
        node.fields["weights"] = node.fields["weights"]["data"]
    if release >= Release.ALPHA:
        node.fields["configProperties"] = False
    if release >= Release.BETA2:
        node.fields["numOutputs"] = -1
    if node.kind not in _OWN_KEYS_FIRST:
        sort_keys(node)


def sort_keys(node: JsonObject) -> None:
    """Jackson's order: the class, the constructor's keys, then the rest by the alphabet."""
    leading = ["@class", *(node.schema.leading_keys if node.schema else ())]
    for key in [*leading, *sorted(node.fields.keys() - leading)]:
        if key in node.fields:
            node.fields[key] = node.fields.pop(key)
