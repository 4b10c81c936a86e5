"""Penalties and dropout that older releases give as bare numbers."""

from netconf.formats.tree import JsonObject

_REGULARIZATION = "org.nd4j.linalg.learning.regularization."
_CONF = "org.deeplearning4j.nn.conf."
FIXED = "org.nd4j.linalg.schedule.FixedSchedule"


def coefficients(node: JsonObject) -> None:
    """Up to 1.0.0-beta3. `l2` was added after the updater, with no learning rate: today's name for that is decay."""
    if not node.is_layer or "regularization" in node.fields or not {"l1", "l2"} & node.fields.keys():
        return
    in_force = node.settings.fields.get("useRegularization", True)
    for suffix in ("", "Bias"):
        key = "regularization" + suffix
        l1, l2 = node.number("l1" + suffix) or 0, node.number("l2" + suffix) or 0
        penalties: list[dict[str, object]] = []
        if not node.put(key, penalties):
            continue
        if not in_force and (l1 or l2):
            node.note(key, f"`l1{suffix}` and `l2{suffix}` were dropped: `useRegularization` was off")
            continue
        if l1:
            penalties.append({"@class": _REGULARIZATION + "L1Regularization", "l1": {"@class": FIXED, "value": l1}})
            node.note(key, f"`l1{suffix}` became L1Regularization")
        if l2:
            coefficient = {"@class": FIXED, "value": l2}
            penalties.append({"@class": _REGULARIZATION + "WeightDecay", "applyLR": False, "coeff": coefficient})
            node.note(key, f"`l2{suffix}` became WeightDecay without the learning rate, as which it acted")
    node.drop("l1", "l2", "l1Bias", "l2Bias", "biasL1", "biasL2")


def dropout_number(node: JsonObject) -> None:
    """Up to 0.9. The number is the share kept, except that 0 turns dropout off."""
    if not node.is_layer or "dropOut" not in node.fields or node.fields.get("idropout") is not None:
        return
    kept = node.number("dropOut")
    del node.fields["dropOut"]
    if not kept:
        return
    if not node.settings.fields.get("useDropConnect"):
        node.put("idropout", {"@class": _CONF + "dropout.Dropout", "p": kept})
        node.note("idropout", "`dropOut` became Dropout")
    elif node.put("weightNoise", {"@class": _CONF + "weightnoise.DropConnect", "weightRetainProb": kept}):
        node.note("idropout", "`dropOut` with `useDropConnect` became DropConnect")
