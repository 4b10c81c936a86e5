"""Up to 0.9 a layer names its updater by a word, holds the settings of all of them, and has its schedule outside."""

import math
from typing import Any

from netconf.formats.order import order_of
from netconf.formats.releases import Release
from netconf.formats.tree import JsonObject
from netconf.network.base import ORDER_KEY

_UPDATERS = "org.nd4j.linalg.learning.config."
_SCHEDULES = "org.nd4j.linalg.schedule."
_ADAM = {"beta1": "adamMeanDecay", "beta2": "adamVarDecay", "epsilon": "epsilon"}
# By the old word: the class, and the old key for each of its settings.
BY_NAME = {
    "SGD": ("Sgd", {}),
    "NONE": ("NoOp", {}),
    "NESTEROVS": ("Nesterovs", {"momentum": "momentum"}),
    "ADAGRAD": ("AdaGrad", {"epsilon": "epsilon"}),
    "ADADELTA": ("AdaDelta", {"rho": "rho", "epsilon": "epsilon"}),
    "RMSPROP": ("RmsProp", {"rmsDecay": "rmsDecay", "epsilon": "epsilon"}),
    "ADAM": ("Adam", _ADAM),
    "ADAMAX": ("AdaMax", _ADAM),
    "NADAM": ("Nadam", _ADAM),
}
_OLD_KEYS = (
    *("updater", "learningRate", "biasLearningRate", "momentum", "rho", "rmsDecay", *_ADAM.values()),
    *("learningRateSchedule", "learningRateAfter", "momentumSchedule", "momentumAfter", "lrScoreBasedDecay"),
)
# The most entries in a table that stands for a curve.
_TABLE_LENGTH = 1000


def state_order(network: JsonObject, release: Release) -> None:
    """Record the order of update of a file up to 1.0.0-beta3. That release keeps beta2's for files from beta2."""
    if release <= Release.BETA3 and network.fields.get(ORDER_KEY) is None:
        divides_last = network.fields.get("legacyBatchScaledL2") is True
        network.fields[ORDER_KEY] = order_of(Release.BETA2 if divides_last else release)


def updater_by_name(node: JsonObject) -> None:
    fields = node.fields
    named = isinstance(fields.get("updater"), str) and "iupdater" not in fields
    # 0.9 states both kinds. In a later file the old keys are slips, which the schemas report.
    is_old = "iupdater" not in fields or "learningRatePolicy" in node.settings.fields
    has_rate = is_old and {"updater", "learningRate"} <= fields.keys()
    if not node.is_layer or node.owns("updater") or not (named or has_rate):
        return
    try:
        if node.schema is None or node.owns("iupdater"):
            _convert(node)
    finally:
        node.drop(*_OLD_KEYS)


def _convert(node: JsonObject) -> None:
    stated = node.fields.get("iupdater")
    updater = dict(stated) if isinstance(stated, dict) else _from_word(node)
    node.put("iupdater", updater)
    kind = JsonObject(updater).kind
    if kind in ("NoOp", "AdaDelta"):
        return
    inner = JsonObject(updater, (*node.path, "iupdater"))
    momenta = _table(node, "momentumSchedule", "momentumAfter") or _table(inner, "momentumSchedule")
    if kind == "Nesterovs" and momenta:
        updater.pop("momentumSchedule", None)
        updater["momentumISchedule"] = _map_schedule({0: updater.get("momentum", 0.9)} | momenta)
        node.note("iupdater", "the table of momenta became a MapSchedule")
    # 0.9 states the rate twice, and resets the updater's from the layer's only where a schedule might apply.
    resets = kind == "Nesterovs" or _policy(node) != "None"
    rate, bias_rate = node.number("learningRate"), node.number("biasLearningRate")
    if rate is None:
        return
    if resets or "learningRate" not in updater:
        updater |= _rate(node, rate)
    if bias_rate is not None and bias_rate != rate:
        node.put("biasUpdater", updater | _rate(node, bias_rate))
        node.note("biasUpdater", "`biasLearningRate` became an updater for the biases")
        if stated and not resets:
            message = f"DL4J 0.9 passed over `biasLearningRate` under {kind}; netconf applies it"
            node.warn("biasUpdater", message, "to train as 0.9 did, make it equal to `learningRate`")


def _from_word(node: JsonObject) -> dict[str, Any]:
    word = str(node.fields["updater"] or "SGD").upper()
    if word not in BY_NAME:
        raise node.wrong("updater", f"one of {', '.join(BY_NAME)}")
    kind, keys = BY_NAME[word]
    node.note("iupdater", f"`updater` {word} and its settings became {_UPDATERS}{kind}")
    values = {key: node.number(old) for key, old in keys.items()}
    if kind == "AdaDelta" and "epsilon" not in node.fields:
        values["epsilon"] = 1e-5  # fixed, up to 0.5
    return {"@class": _UPDATERS + kind} | {key: value for key, value in values.items() if value is not None}


def _policy(node: JsonObject) -> str:
    settings = node.settings.fields
    return str(settings.get("learningRatePolicy") or ("Schedule" if settings.get("useSchedules") else "None"))


def _rate(node: JsonObject, rate: float) -> dict[str, Any]:
    """An updater's keys for this starting rate, under the layer's policy."""
    policy = _policy(node)
    if policy == "Score":
        node.settings.warn(
            "learningRatePolicy", "the rate no longer falls with the score", "give the updater a schedule"
        )
    if policy in ("None", "Score"):
        return {"learningRate": rate}
    try:
        schedule = _schedule(node, policy, rate)
    except ArithmeticError:
        raise node.settings.wrong("learningRatePolicy", "a policy whose settings give finite rates") from None
    node.note("iupdater", f"`learningRatePolicy` {policy} became {schedule['@class']}")
    if policy not in ("Schedule", "TorchStep"):
        message = f"DL4J applied the {policy} policy to the last step's rate, which soon vanished"
        node.settings.warn("learningRatePolicy", message, "netconf applies it to the starting rate, as DL4J documented")
    return {"learningRate": "NaN", "learningRateSchedule": schedule}


def _schedule(node: JsonObject, policy: str, rate: float) -> dict[str, Any]:
    def setting(key: str) -> float:
        value = node.settings.number(key)
        if value is None or not math.isfinite(value):
            raise node.settings.wrong(key, f"a number under the {policy} policy")
        return value

    def curve(**settings: float) -> dict[str, Any]:
        return {
            "@class": f"{_SCHEDULES}{policy}Schedule",
            "scheduleType": "ITERATION",
            "initialValue": rate,
            **settings,
        }

    match policy:
        case "Exponential":
            return curve(gamma=setting("lrPolicyDecayRate"))
        case "Inverse":
            return curve(gamma=setting("lrPolicyDecayRate"), power=setting("lrPolicyPower"))
        case "Step":
            return curve(decayRate=setting("lrPolicyDecayRate"), step=setting("lrPolicySteps"))
        case "Sigmoid":
            return curve(gamma=setting("lrPolicyDecayRate"), stepSize=round(setting("lrPolicySteps")))
        case "Schedule":
            return _map_schedule({0: rate} | _table(node, "learningRateSchedule", "learningRateAfter"))
        case "Poly":  # today's PolySchedule rises
            end, power = max(1, round(setting("numIterations"))), setting("lrPolicyPower")
            node.make_room(min(end, _TABLE_LENGTH))
            counts = [*range(0, end, math.ceil(end / _TABLE_LENGTH)), end]
            return _map_schedule({count: rate * (1 - count / end) ** power for count in counts})
        case "TorchStep":
            falls, decay = _divisors(round(setting("lrPolicySteps"))), setting("lrPolicyDecayRate")
            return _map_schedule({count: rate * decay**times for times, count in enumerate([0, *falls])})
    raise node.settings.wrong("learningRatePolicy", "None, Exponential, Inverse, Poly, Sigmoid, Step or Schedule")


def _divisors(number: int) -> list[int]:
    """The divisors above 1. The list is complete for numbers up to a million."""
    small = [factor for factor in range(1, _TABLE_LENGTH + 1) if number > 0 and number % factor == 0]
    return sorted({*small, *(number // factor for factor in small)} - {1})


def _table(node: JsonObject, *keys: str) -> dict[int, Any]:
    key = next((key for key in keys if node.fields.get(key)), None)
    try:
        return {int(count): value for count, value in node.fields[key].items()} if key else {}
    except (AttributeError, ValueError):
        raise node.wrong(str(key), "an object that maps iterations to values") from None


def _map_schedule(values: dict[int, Any]) -> dict[str, Any]:
    table = {str(count): values[count] for count in sorted(values)}
    return {"@class": _SCHEDULES + "MapSchedule", "scheduleType": "ITERATION", "values": table}


def momentum_table(node: JsonObject) -> None:
    """0.9's Nesterovs holds a table of momenta. Later releases still write the key, but do not read it."""
    for key in ("iupdater", "biasUpdater"):
        updater = node.fields.get(key)
        if isinstance(updater, dict) and JsonObject(updater).kind == "Nesterovs":
            table = updater.get("momentumSchedule")
            if table is None or (isinstance(table, dict) and "@class" not in table):
                updater.pop("momentumSchedule", None)
