"""Activations, losses and initializers that older releases name by a word."""

from typing import Any, TypeVar

from netconf.activations import Activation, LReLU
from netconf.diagnostics.spelling import loose, nearest
from netconf.formats.limits import MAX_VALUES
from netconf.formats.tree import JsonObject
from netconf.losses import Loss
from netconf.schema.tagged import Tagged

Family = TypeVar("Family", bound=Tagged)

_WEIGHTS = "org.deeplearning4j.nn.weights.WeightInit"
_FANS = [f"VAR_SCALING_{kind}_FAN_{fan}" for kind in ("NORMAL", "UNIFORM") for fan in ("IN", "OUT", "AVG")]
_SAME_NAME = ("XAVIER", "XAVIER_UNIFORM", "XAVIER_LEGACY", "RELU", "RELU_UNIFORM", "SIGMOID_UNIFORM", "UNIFORM")
# DL4J's WeightInit enum, as 1.0.0-beta2 has it. The first name for a class is the one to write.
INITIALIZERS: dict[str, dict[str, Any]] = {
    **{name: {"@class": _WEIGHTS + name.title().replace("_", "")} for name in (*_SAME_NAME, "LECUN_UNIFORM")},
    **{name: {"@class": _WEIGHTS + name.title().replace("_", ""), "scale": None} for name in (*_FANS, "IDENTITY")},
    **{name: {"@class": _WEIGHTS + "Normal"} for name in ("NORMAL", "LECUN_NORMAL", "XAVIER_FAN_IN")},
    "ZERO": {"@class": _WEIGHTS + "Constant", "value": 0.0},
    "ONES": {"@class": _WEIGHTS + "Constant", "value": 1.0},
}
FROM_DISTRIBUTION = _WEIGHTS + "Distribution"
_RETIRED_INITIALIZERS = {"VI": "XAVIER_UNIFORM", "SIZE": "SIGMOID_UNIFORM"}
_RETIRED_LOSSES = {"SQUARED_LOSS": "L2", "EXPLL": "Poisson", "RMSE_XENT": "L1", "RECONSTRUCTION_CROSSENTROPY": "xent"}


def activation_by_name(node: JsonObject) -> None:
    """Up to 0.7.1, a layer names its activation by a word."""
    if not node.is_layer or "activationFunction" not in node.fields or _is_recent(node):
        return
    if node.fields.get("activationFn") is None and node.fields["activationFunction"] is not None:
        activation = _named(node, "activationFunction", Activation)
        slope = node.settings.number("leakyreluAlpha")
        if node.kind == "DenseLayer" and isinstance(activation, LReLU) and slope is not None:
            # Only dense layers read the slope, which the builder always left at 0.
            activation = LReLU(alpha=slope)
        if node.put("activationFn", activation.to_data()):
            node.note("activationFn", f"`activationFunction` became {activation.java_class}")
    node.drop("activationFunction")


def loss_by_name(node: JsonObject) -> None:
    """Up to 0.5 a loss is a word, which stays beside the class up to 0.9. Autoencoders still use the word."""
    if not node.owns("lossFn") or "lossFunction" not in node.fields or _is_recent(node):
        return
    name = node.fields["lossFunction"]
    if node.fields.get("lossFn") is None:
        node.fields["lossFunction"] = _RETIRED_LOSSES.get(str(name), name)
        loss = _named(node, "lossFunction", Loss)
        node.put("lossFn", loss.to_data())
        node.note("lossFn", f"`lossFunction` {name} became {loss.java_class}")
        outputs = node.number("nout") or 0
        if name == "MSE" and outputs > 0:
            node.make_room(int(min(outputs, MAX_VALUES + 1)))
            node.fields["lossFn"]["weights"] = [outputs / 2] * int(outputs)
            node.note("lossFn", "MSE was half the sum of squares and not their mean, so it gained weights of nout / 2")
        elif name in _RETIRED_LOSSES:
            message = f"DL4J's gradient for {name} was not that of its score; netconf trains on {loss.java_class}"
            node.warn("lossFn", message, "predictions are the same; choose the loss before you train")
    node.drop("lossFunction", "customLossFunction")


def initializer_by_name(node: JsonObject) -> None:
    """Up to 1.0.0-beta3, a layer names its initializer by a word."""
    if not node.is_layer or node.owns("weightInit") or "weightInitFn" in node.fields:
        return
    for suffix in ("", "Recurrent"):
        if isinstance(name := node.fields.get("weightInit" + suffix), str):
            initializer = _initializer(node, name.upper(), suffix)
            if node.put("weightInitFn" + suffix, initializer):
                node.note("weightInitFn" + suffix, f"`weightInit{suffix}` {name} became {initializer['@class']}")
        if not isinstance(name, dict):
            node.drop("weightInit" + suffix, "dist" + suffix)


def _initializer(node: JsonObject, name: str, suffix: str) -> dict[str, Any]:
    if name == "DISTRIBUTION":
        standard = {"type": "org.deeplearning4j.nn.conf.distribution.NormalDistribution", "mean": 1e-3, "std": 1.0}
        return {"@class": FROM_DISTRIBUTION, "distribution": node.fields.get("dist" + suffix) or standard}
    if name == "NORMALIZED":
        reach = 0.5 / (node.number("nin") or 1)
        uniform = "org.deeplearning4j.nn.conf.distribution.UniformDistribution"
        return {"@class": FROM_DISTRIBUTION, "distribution": {"type": uniform, "lower": -reach, "upper": reach}}
    known = INITIALIZERS.get(_RETIRED_INITIALIZERS.get(name, name))
    if known is None:
        raise _unknown(node, "weightInit" + suffix, [*INITIALIZERS, "DISTRIBUTION"])
    return dict(known)


def _named(node: JsonObject, key: str, family: type[Family]) -> Family:
    members = {loose(name): member for name, member in family.names().items()}
    try:
        return members[loose(str(node.fields[key]))]()
    except (KeyError, ValueError):
        raise _unknown(node, key, list(family.names())) from None


def _unknown(node: JsonObject, key: str, names: list[str]) -> Exception:
    guess = nearest(str(node.fields[key]), names)
    return node.wrong(key, f"a name that netconf knows, such as `{guess or names[0]}`")


def _is_recent(node: JsonObject) -> bool:
    """Whether beta4 or later wrote the layer. An old key there is a mistake, or belongs to a custom class."""
    return "weightInitFn" in node.fields
