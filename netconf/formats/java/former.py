"""The settings of a layer under releases up to 1.0.0-beta3, which held numbers where there are now objects."""

from typing import Any

from netconf.builder.settings import Settings
from netconf.distributions import NormalDistribution
from netconf.formats.java.api import OLD_LAYER_CALLS
from netconf.formats.java.objects import Draft, Objects
from netconf.formats.releases import Release
from netconf.formats.upgrade import upgrade
from netconf.layers.base import Weighted
from netconf.updaters import Sgd, Updater

_INHERITED_KEYS = {*OLD_LAYER_CALLS.values(), "l1", "l2", "l1Bias", "l2Bias", "dropOut", "weightInit", "dist"}
_INHERITED_KEYS -= {"learningRatePolicy"}
# The key of each of an updater's fields on a layer of 0.9.
_UPDATER_KEYS = {
    "learning_rate": "learningRate",
    "momentum": "momentum",
    "rho": "rho",
    "rms_decay": "rmsDecay",
    "epsilon": "epsilon",
    "beta1": "adamMeanDecay",
    "beta2": "adamVarDecay",
}
_UNWEIGHTED_KEYS = ("dropOut", "l1", "l2", "l1Bias", "l2Bias")
_STANDARD_NORMAL = NormalDistribution().to_data()


def former_fields(draft: Draft, fields: dict[str, Any], network: Draft, objects: Objects) -> dict[str, Any]:
    """Writes what an old release's JSON would hold of this layer, and reads that as from a file."""
    schema, release = draft.schema, objects.release
    keys = {key: value for key, value in network.former.items() if key in _INHERITED_KEYS} | draft.former
    settings = {key: value for key, value in network.former.items() if key not in {*_INHERITED_KEYS, "numIterations"}}
    keys.pop("learningRatePolicy", None)  # a layer's builder takes one, and drops it
    if not issubclass(schema, Weighted):
        keys = {key: value for key, value in keys.items() if key in _UNWEIGHTED_KEYS}
    else:
        keys = {"l1": 0.0, "l2": 0.0, "weightInit": "XAVIER"} | keys
        if keys["weightInit"] == "DISTRIBUTION":
            keys.setdefault("dist", _STANDARD_NORMAL)
        elif place := draft.places.get("dist"):
            objects.warn(place, "the distribution is not used", "add `.weightInit(WeightInit.DISTRIBUTION)`")
    if release <= Release.V0_9:
        settings = {"useRegularization": False, "learningRatePolicy": "None"} | settings
        if issubclass(schema, Weighted):
            keys |= _updater(keys, draft, network, objects)
        if not settings["useRegularization"] and (key := next((k for k in ("l1", "l2") if keys.get(k)), None)):
            place = (network.places | draft.places)[key]
            objects.warn(place, f"`{key}` has no effect in DL4J {release.label}", "add `.regularization(true)`")
    sizes = {key: size for key in ("nin", "nout") if isinstance(size := fields.get("n_" + key[1:]), int)}
    tables = {key: {str(at): x for at, x in value.items()} for key, value in keys.items() if isinstance(value, dict)}
    written = {"confs": [settings | {"layer": {"@class": schema.java_class, **sizes, **keys, **tables}}]}
    data, _, changes = upgrade(written, release)
    for change in changes:
        if change.severity != "note":
            place = (network.places | draft.places).get(str(change.path[-1]), draft.node)
            objects.problems.append(place.diagnostic(change.code, change.message, change.help or "", change.severity))
    read = {schema.field_of(key): value for key, value in data["confs"][0]["layer"].items() if key not in sizes}
    if release > Release.V0_9:
        read.pop("has_bias", None)
    return {name: value for name, value in read.items() if name in schema.__pydantic_fields__}


def _updater(keys: dict[str, Any], draft: Draft, network: Draft, objects: Objects) -> dict[str, Any]:
    """Up to 0.9, the numbers on the layer and on the network overrule those in the updater."""
    owner = draft if "updater" in draft.fields else network
    settings = objects.build(Draft(Settings, owner.node, {"updater": owner.fields.get("updater", "sgd")}))
    updater: Updater = (settings and settings.updater) or Sgd()
    rate = keys.get("learningRate", 0.1)
    if vars(updater).get("learning_rate") not in (rate, vars(type(updater)()).get("learning_rate")):
        message = f"DL4J {objects.release.label} replaces the updater's rate with {rate}"
        objects.warn(owner.places["updater"], message, "set the rate with `learningRate`")
    stated = keys | {"learningRate": rate}
    own = {name: stated[key] for name, key in _UPDATER_KEYS.items() if key in stated and name in vars(updater)}
    if type(updater).__name__ == "Nadam":  # it takes only the rate
        own = {"learning_rate": rate}
    changed = objects.build(Draft(type(updater), owner.node, vars(updater) | own)) or updater
    return {"learningRate": rate, "updater": "", "iupdater": changed.to_data()}
