"""Small changes between releases, and keys that no longer mean anything."""

from netconf.formats.tree import JsonObject
from netconf.keras_preprocessors import FORMATS, FORMER_PACKAGE, PACKAGE
from netconf.preprocessors import Preprocessor

_POOLING = ("SubsamplingLayer", "Subsampling1DLayer", "Pooling1D", "Pooling2D")
_COUNTS_PADDING = "avgPoolIncludePadInDivisor"
# What a class did before it had the key. DL4J reads a missing key so, though its builder now defaults otherwise.
FORMER_BEHAVIOUR = {
    "BatchNormalization": ("useLogStd", False),
    "EmbeddingLayer": ("hasBias", True),
    **dict.fromkeys(_POOLING, (_COUNTS_PADDING, True)),
}
_UPSAMPLING_AXES = {"Upsampling1D": 2, "Upsampling2D": 2, "Upsampling3D": 3}

_RETIRED_NETWORK_KEYS = ("backprop", "pretrain", "legacyBatchScaledL2", "dampingFactor", "redistributeParams")
_RETIRED_SETTINGS = (
    *("pretrain", "numIterations", "timeSeriesLength", "extraArgs", "leakyreluAlpha"),
    *("useRegularization", "useDropConnect", "useSchedules", "l1ByParam", "l2ByParam", "learningRateByParam"),
    *("learningRatePolicy", "lrPolicyDecayRate", "lrPolicyPower", "lrPolicySteps"),
)
_RETIRED_LAYER_KEYS = ("pretrain", "legacyBatchScaledL2", "convolutionType", "preTrainIterations", "useBatchMean")
# Up to 0.8 even a pooling layer has these.
_KEYS_OF_ANY_OLD_LAYER = ("activationFn", "biasInit", "nin", "nout")
# Getters that Jackson took for settings.
_ACCIDENTS = (
    *("configProperties", "numOutputs", "gradientViewArray", "parametersViewArray", "initializedHelper", "outputType"),
)


def keras_package(node: JsonObject) -> None:
    """Up to 1.0.0-beta7, Keras's preprocessors are in another package. Before it, channels always came first."""
    if node.fields.get("@class") != FORMER_PACKAGE + node.kind or PACKAGE + node.kind not in Preprocessor.members:
        return
    node.fields["@class"] = PACKAGE + node.kind
    node.note("@class", f"{node.kind} moved to the package {PACKAGE.rstrip('.')}")
    shape = node.fields.get("targetShape")
    if "format" not in node.fields and isinstance(shape, list):
        rank = len(shape) - (node.fields.get("hasMiniBatchDimension") is True)
        node.fields["format"] = FORMATS[rank][0] if rank in FORMATS else None


def former_behaviour(node: JsonObject) -> None:
    if node.kind in FORMER_BEHAVIOUR and node.schema:
        key, value = FORMER_BEHAVIOUR[node.kind]
        if key not in node.fields:
            node.put(key, value)
            node.note(key, f"`{key}` was set to {str(value).lower()}, as {node.kind} behaved before it had the key")


def beta4_averages(network: JsonObject) -> None:
    """1.0.0-beta4 lacks the key too, but pools through MKL-DNN, which leaves padding out of an average."""
    for node in network.outermost_first():
        if node.kind in _POOLING and node.schema and _COUNTS_PADDING not in node.fields:
            node.put(_COUNTS_PADDING, False)
            node.note(_COUNTS_PADDING, f"`{_COUNTS_PADDING}` was set to false, as 1.0.0-beta4 behaved")


def upsampling_size(node: JsonObject) -> None:
    if node.kind in _UPSAMPLING_AXES and isinstance(size := node.fields.get("size"), int):
        node.put("size", [size] * _UPSAMPLING_AXES[node.kind])
        node.note("size", "`size` became a list")


def time_axis(node: JsonObject) -> None:
    """1.0.0-beta6 states the order of a TimeDistributed's axes as `timeAxis`."""
    if node.kind == "TimeDistributed" and "timeAxis" in node.fields:
        node.put("rnnDataFormat", "NWC" if node.fields.pop("timeAxis") == 1 else "NCW")
        node.note("rnnDataFormat", "`timeAxis` became `rnnDataFormat`")


def raw_array(node: JsonObject) -> None:
    """Up to 1.0.0-beta3, YOLO's boxes are written as they lie in memory."""
    if node.role != "boundingBoxes" or "dataBuffer" not in node.fields:
        return
    try:
        (rows, columns), (down, across) = node.fields["shapeField"], node.fields["strideField"]
        numbers = node.fields["dataBuffer"]
        places = (divmod(index, columns) for index in range(len(numbers)))
        data = [numbers[row * down + column * across] for row, column in places]
    except (ArithmeticError, LookupError, TypeError, ValueError):
        raise node.wrong("dataBuffer", "a list that fits `shapeField` and `strideField`") from None
    node.fields.clear()
    node.fields.update(shape=[rows, columns], data=data)
    node.note("data", "the boxes became an array in today's form")


def training_modes(node: JsonObject) -> None:
    """What `fit` did by itself in older releases."""
    if node.is_settings and (repeats := node.number("numIterations") or 1) > 1:
        message = f"DL4J made {repeats:g} updates on each batch, by `numIterations`; netconf makes one"
        node.warn("numIterations", message, f"train for {repeats:g} times as many epochs")
    if node.parent is None and node.fields.get("pretrain") is True:
        node.note("pretrain", "`pretrain` was dropped: pretraining is now asked for apart from the configuration")
    if node.parent is None and node.fields.get("backprop") is False:
        node.note("backprop", "`backprop` was dropped: training always uses backpropagation")


def retired_keys(node: JsonObject) -> None:
    if node.parent is None:
        node.drop(*_RETIRED_NETWORK_KEYS)
    elif node.is_settings:
        node.drop(*_RETIRED_SETTINGS)
    elif node.schema is None:
        return
    elif not node.is_layer:
        node.drop(*_ACCIDENTS)
    else:
        node.drop(*_RETIRED_LAYER_KEYS)
        if node.kind == "OCNNOutputLayer" and "activationFn" in node.fields:
            node.drop("activation")
        if "learningRatePolicy" in node.settings.fields or "useRegularization" in node.settings.fields:
            node.drop(*_KEYS_OF_ANY_OLD_LAYER)
