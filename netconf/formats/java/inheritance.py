"""What a layer takes from its network's builder, where DL4J's rules differ from netconf's or between releases."""

from typing import Any

from netconf.builder.settings import Settings
from netconf.formats.java.api import CONSTRAINING, DROP_CONSTRAINTS, OLD_LAYER_CALLS, is_among
from netconf.formats.java.objects import Draft, Objects
from netconf.formats.releases import Release
from netconf.formats.upgrade import upgrade
from netconf.layers.base import Layer, Weighted
from netconf.network.hashing import in_hash_order
from netconf.regularization import PENALTY_KEYWORDS, WeightDecay
from netconf.schema.tagged import Unknown
from netconf.updaters import Updater

PENALTIES = ("regularization", "regularization_bias")
# The last release in which the builders of these classes leave the activation to the network.
_INHERITS_ACTIVATION = {
    **dict.fromkeys(("OutputLayer", "RnnOutputLayer", "CenterLossOutputLayer"), Release.BETA2),
    **dict.fromkeys(("EmbeddingLayer", "EmbeddingSequenceLayer"), Release.BETA6),
}
_INHERITED_KEYS = {*OLD_LAYER_CALLS.values(), "l1", "l2", "l1Bias", "l2Bias", "dropOut", "weightInit", "dist"}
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


def finished(draft: Draft, network: Draft, objects: Objects, passes: int = 1) -> Layer | None:
    """The layer with all that netconf's own builder would not give it as DL4J's does.

    DL4J applies the network's settings in several `passes` to a frozen layer.
    """
    fields, schema, release = dict(draft.fields), draft.schema, objects.release
    for name, inner in draft.fields.items():
        if isinstance(inner, Draft):
            if not (built := finished(inner, network, objects, passes + schema.__name__.startswith("Frozen"))):
                return None
            fields[name], draft.places = built, inner.places | draft.places
    given_loss = schema.__name__ in ("CenterLossOutputLayer", "CnnLossLayer") and draft.places.get("loss") is draft.node
    if given_loss or release <= _INHERITS_ACTIVATION.get(schema.__name__, 0):
        fields.setdefault("activation", network.fields.get("activation", "sigmoid"))
    if release < Release.BETA7:  # nothing inferred them yet
        fields |= dict.fromkeys(
            {"time_distributed_format", "pooling_dimensions"} & schema.__pydantic_fields__.keys() - fields.keys()
        )
    if "dropout" in fields and fields["dropout"] is None:
        del fields["dropout"]
        if network.fields.get("dropout"):
            remedy = "set dropout on the layers that should have it, and not on the network"
            objects.warn(draft.places["dropout"], "this does not turn off the network's dropout", remedy)
    if release <= Release.BETA3:
        fields |= _former_fields(draft, fields, network, objects)
    elif "regularization" in schema.__pydantic_fields__:
        fields |= {name: _penalties(name, draft, network, objects, passes) for name in PENALTIES}
    layer = objects.build(Draft(schema, draft.node, fields, places=draft.places))
    return layer and _constrained(layer, draft, network, objects)


def _penalties(name: str, draft: Draft, network: Draft, objects: Objects, passes: int) -> tuple[Any, ...]:
    shared = network.fields.get(name) or ()
    own = draft.fields.get(name) or shared
    for keyword, (field, kind) in PENALTY_KEYWORDS.items():
        if field == name and keyword in draft.places and any(isinstance(each, kind) for each in shared):
            remedy = "set the penalty on the layers that should have it, and not on the network"
            objects.warn(draft.places[keyword], "this does not turn off the network's penalty", remedy)
    if not issubclass(draft.schema, Weighted):
        return tuple(own)
    if objects.release < Release.M2_1:
        if shared and own != shared:
            remedy = "set penalties either on the network or on its layers"
            objects.warn(draft.places[name], "DL4J replaces this layer's penalties with the network's", remedy)
        return tuple(shared or own)
    added = [each for each in shared if isinstance(each, WeightDecay) or type(each) not in map(type, own)]
    added += [each for each in shared if isinstance(each, WeightDecay)] * (passes - 1)
    if own is shared and added:
        remedy = "halve it, or set it on each layer"
        objects.warn(network.places[name], "DL4J gives each layer the network's weight decay twice", remedy)
    return (*own, *added)


def _constrained(layer: Layer, draft: Draft, network: Draft, objects: Objects) -> Layer:
    """The layer's own constraints, or else the network's, each with the names of the parameters that it limits."""
    if "constrainAllParameters" in network.constraints:
        place = network.places["constrainAllParameters"]
        objects.warn(place, "DL4J ignores this call on the network's builder", "make it on each layer")
    shared = {call: given for call, given in network.constraints.items() if call != "constrainAllParameters"}
    own = draft.constraints
    if own and is_among(layer, DROP_CONSTRAINTS):
        objects.warn(
            draft.places["constraints"], "DL4J ignores constraints on this layer's builder", "set them on the network"
        )
        own = {}
    for stated in () if vars(layer).get("constraints") else (own, shared):
        calls = sorted(stated, key=lambda call: (CONSTRAINING[call] != "all", list(CONSTRAINING).index(call)))
        constraints = [
            each.replace(params=names)
            for call in calls
            if isinstance(stated[call], tuple) and (names := constrained_by(call, layer))
            for each in stated[call]
            if hasattr(each, "params") and not isinstance(each, Unknown | Layer)
        ]
        if constraints and not type(layer).__name__.startswith("Frozen"):
            return layer.replace(constraints=constraints)
    return layer


def constrained_by(call: str, layer: Layer) -> tuple[str, ...]:
    target = CONSTRAINING[call]
    roles = {param.name: "weight" if param.name == "g" else param.role for param in layer.params()}
    return tuple(in_hash_order([name for name, role in roles.items() if target in ("all", name, role)]))


def _former_fields(draft: Draft, fields: dict[str, Any], network: Draft, objects: Objects) -> dict[str, Any]:
    """Writes what an old release's JSON would hold of this layer, and reads that as from a file."""
    schema, release = draft.schema, objects.release
    keys = {key: value for key, value in network.former.items() if key in _INHERITED_KEYS} | draft.former
    settings = {key: value for key, value in network.former.items() if key != "numIterations"}
    settings = {
        key: value for key, value in settings.items() if key not in _INHERITED_KEYS or key == "learningRatePolicy"
    }
    keys.pop("learningRatePolicy", None)
    if not issubclass(schema, Weighted):
        keys = {key: value for key, value in keys.items() if key in ("dropOut", "l1", "l2", "l1Bias", "l2Bias")}
    else:
        keys = {"l1": 0.0, "l2": 0.0, "weightInit": "XAVIER"} | keys
        if keys["weightInit"] == "DISTRIBUTION":
            keys.setdefault(
                "dist", {"type": "org.deeplearning4j.nn.conf.distribution.NormalDistribution", "mean": 0, "std": 1}
            )
        elif place := draft.places.get("dist"):
            objects.warn(place, "the distribution is not used", "add `.weightInit(WeightInit.DISTRIBUTION)`")
    if release <= Release.V0_9:
        settings = {"useRegularization": False, "learningRatePolicy": "None"} | settings
        if issubclass(schema, Weighted):
            keys |= _former_updater(keys, draft, network, objects)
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


def _former_updater(keys: dict[str, Any], draft: Draft, network: Draft, objects: Objects) -> dict[str, Any]:
    """Up to 0.9, the numbers on the layer and on the network overrule those in the updater."""
    owner = draft if "updater" in draft.fields else network
    settings = objects.build(Draft(Settings, owner.node, {"updater": owner.fields.get("updater", "sgd")}))
    updater: Updater = settings.updater if settings else Updater.parse("sgd")
    rate = keys.get("learningRate", 0.1)
    if "learning_rate" in updater.model_fields_set and vars(updater)["learning_rate"] != rate:
        message = f"DL4J {objects.release.label} replaces the updater's rate with {rate}"
        objects.warn(owner.places["updater"], message, "set the rate with `learningRate`")
    stated = keys | {"learningRate": rate}
    own = {name: stated[key] for name, key in _UPDATER_KEYS.items() if key in stated and name in vars(updater)}
    if type(updater).__name__ == "Nadam":  # it takes only the rate
        own = {"learning_rate": rate}
    changed = objects.build(Draft(type(updater), owner.node, vars(updater) | own)) or updater
    return {"learningRate": rate, "updater": "", "iupdater": changed.to_data()}
