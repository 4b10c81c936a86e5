"""What 0.9 and earlier write otherwise than 1.0.0-alpha: updaters, schedules, dropout and activations as bare keys.

These steps take a layer as `beta3.rewrite` leaves it.
"""

from typing import Any

from netconf.activations import Activation
from netconf.formats.releases import Release
from netconf.formats.tree import JsonObject
from netconf.formats.upgrade.updaters import BY_NAME

_UPDATER_WORDS = {kind: (word, keys) for word, (kind, keys) in BY_NAME.items()}
_RATES = ("learningRate", "learningRateSchedule")
# For each schedule that was a policy, the policy's key for each of its settings.
_POLICIES = {
    "Exponential": {"gamma": "lrPolicyDecayRate"},
    "Inverse": {"gamma": "lrPolicyDecayRate", "power": "lrPolicyPower"},
    "Step": {"decayRate": "lrPolicyDecayRate", "step": "lrPolicySteps"},
    "Sigmoid": {"gamma": "lrPolicyDecayRate", "stepSize": "lrPolicySteps"},
}
_LOSS_WORDS = {"MCXENT": "MCXENT", "NegativeLogLikelihood": "NEGATIVELOGLIKELIHOOD", "BinaryXENT": "XENT", "MSE": "MSE"}
# The losses that stand for words of 0.5 when it is read.
_FORMER_LOSS_WORDS = {"L2": "SQUARED_LOSS", "Poisson": "EXPLL", "L1": "RMSE_XENT"}


def rewrite_settings(node: JsonObject) -> None:
    defaults = {"numIterations": 1, "useRegularization": True, "useDropConnect": False, "learningRatePolicy": "None"}
    node.fields.update(defaults | node.fields)


def rewrite_layer(node: JsonObject, release: Release) -> None:
    _dropout(node, release)
    if node.fields.get("iupdater"):
        _updater(node, release)
    node.fields.pop("biasUpdater", None)
    if release <= Release.V0_8:
        node.fields.pop("iupdater", None)
        node.fields.setdefault("updater", "NONE")  # even a pooling layer has one
    if release <= Release.V0_7:
        _activation(node, release)
        if "lossFn" in node.fields:
            _loss(node, release)
        if (node.fields.pop("l1Bias", 0), node.fields.pop("l2Bias", 0)) != (0, 0):
            node.refuse("regularizationBias", "penalty on biases", release, "remove it")


def _dropout(node: JsonObject, release: Release) -> None:
    """One number serves both Dropout and DropConnect."""
    dropout, noise = node.fields.pop("idropout", None) or {}, node.fields.pop("weightNoise", None) or {}
    node.fields["dropOut"] = dropout.get("p") or noise.get("weightRetainProb") or 0.0
    if noise:
        node.settings.fields["useDropConnect"] = True
    if dropout and noise:
        node.refuse("weightNoise", "layer with both Dropout and DropConnect", release, "keep one of the two")
    if dropout.get("pschedule") or noise.get("weightRetainProbSchedule") or noise.get("applyToBiases"):
        key = "idropout" if dropout else "weightNoise"
        node.refuse(key, "dropout with a schedule or on biases", release, "give it only a fixed value")


def _updater(node: JsonObject, release: Release) -> None:
    updater = node.fields["iupdater"]
    bias_updater = node.fields.get("biasUpdater") or updater
    if (kind := JsonObject(updater).kind) not in _UPDATER_WORDS:
        return  # refused as a class
    (rate, policy), (bias_rate, bias_policy) = (_rate(node, each, release) for each in (updater, bias_updater))
    differences = {key for key in updater | bias_updater if updater.get(key) != bias_updater.get(key)}
    if differences - set(_RATES) or policy != bias_policy:
        node.refuse("biasUpdater", "updater for biases that differs in more than its rate", release, "remove it")
    node.fields["learningRateSchedule"] = policy.pop("learningRateSchedule", None)
    node.settings.fields.update(policy)
    if kind == "Nesterovs":
        node.fields["momentumSchedule"] = {}
    if momenta := updater.pop("momentumISchedule", None):
        updater["momentum"], node.fields["momentumSchedule"] = _table(node, momenta, release)
    updater.pop("learningRateSchedule", None)
    if "learningRate" in updater:
        updater["learningRate"] = rate
    word, keys = _UPDATER_WORDS[kind]
    node.fields.update({old: updater[key] for key, old in keys.items()})
    node.fields.update(updater=word, learningRate=rate, biasLearningRate=bias_rate)
    node.note("iupdater", f"{kind} became `updater` {word} and its settings")


def _rate(node: JsonObject, updater: dict[str, Any], release: Release) -> tuple[float, dict[str, Any]]:
    """The starting rate, and the keys of the policy that changes it."""
    if not (schedule := updater.get("learningRateSchedule")):
        return updater.get("learningRate", 0.1), {}
    policy = JsonObject(schedule).kind.removesuffix("Schedule")
    if policy not in _POLICIES or schedule["scheduleType"] != "ITERATION":
        rate, table = _table(node, schedule, release)
        return rate, {"learningRatePolicy": "Schedule", "learningRateSchedule": table} if table else {}
    message = f"DL4J {release.label} applies the {policy} policy to the last step's rate, which soon vanishes"
    node.warn("iupdater", message, "predictions are the same; use a MapSchedule if you train there")
    settings = {old: schedule[key] for key, old in _POLICIES[policy].items()}
    return schedule["initialValue"], {"learningRatePolicy": policy, **settings}


def _table(node: JsonObject, schedule: dict[str, Any], release: Release) -> tuple[float, dict[str, float]]:
    """A MapSchedule's first value, and its later ones."""
    kind, counted = JsonObject(schedule).kind, str(schedule.get("scheduleType", "iteration")).lower()
    if kind != "MapSchedule" or counted != "iteration":
        node.refuse("iupdater", f"{kind} by {counted} here", release, "use a MapSchedule by iteration")
    later = dict(schedule.get("values", {}))
    return later.pop("0", 0.0), later


def _activation(node: JsonObject, release: Release) -> None:
    gate = node.fields.pop("gateActivationFn", None)
    if gate and JsonObject(gate).kind != "ActivationSigmoid":
        node.refuse("gateActivationFn", "gate activation but the sigmoid", release, "use that")
    if not (data := node.fields.pop("activationFn", None)):
        node.fields["activationFunction"] = "sigmoid"  # which a pooling layer ignores
        return
    activation = JsonObject(data)
    word = activation.kind.removeprefix("Activation").lower().replace("lrelu", "leakyrelu")
    node.fields["activationFunction"] = word
    if word == "leakyrelu" and node.kind == "DenseLayer":
        node.settings.fields["leakyreluAlpha"] = data["alpha"]
    elif not (activation.schema and Activation.model_validate(data).is_default):
        node.refuse("activationFn", f"{activation.kind} with settings of its own", release, "use its defaults")


def _loss(node: JsonObject, release: Release) -> None:
    loss = JsonObject(node.fields["lossFn"])
    name = loss.kind.removeprefix("Loss")
    if release is Release.V0_6 and loss.fields.get("weights"):
        node.refuse("lossFn", f"{loss.kind} with weights", release, "remove them")
    if release > Release.V0_5:
        node.fields["lossFunction"] = _LOSS_WORDS.get(name)
        return
    del node.fields["lossFn"]
    node.fields["lossFunction"] = word = (_LOSS_WORDS | _FORMER_LOSS_WORDS).get(name)
    # Its MSE is half the sum of squares.
    weights = [node.fields["nout"] / 2] * node.fields["nout"] if name == "MSE" else None
    if word is None or loss.fields.get("weights") != weights:
        node.refuse("lossFn", f"{loss.kind} with these weights" if word else loss.kind, release, "replace it")
