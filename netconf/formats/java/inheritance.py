"""What a layer takes from its network's builder, where DL4J's rules differ from netconf's or between releases."""

from typing import Any

from netconf.formats.java.api import CONSTRAINING, DROP_CONSTRAINTS, is_among
from netconf.formats.java.former import former_fields
from netconf.formats.java.objects import Draft, Objects
from netconf.formats.releases import Release
from netconf.layers.base import Layer, Weighted
from netconf.network.hashing import in_hash_order
from netconf.regularization import PENALTY_KEYWORDS, WeightDecay
from netconf.schema.tagged import Unknown

PENALTIES = ("regularization", "regularization_bias")
# The last release in which the builders of these classes leave the activation to the network.
_INHERITS_ACTIVATION = {
    **dict.fromkeys(("OutputLayer", "RnnOutputLayer", "CenterLossOutputLayer"), Release.BETA2),
    **dict.fromkeys(("EmbeddingLayer", "EmbeddingSequenceLayer"), Release.BETA6),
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
        fields |= former_fields(draft, fields, network, objects)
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
    if objects.release < Release.M1:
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
