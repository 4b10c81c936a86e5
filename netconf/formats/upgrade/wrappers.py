"""Up to 1.0.0-alpha a short name wraps an object's fields, as in {"dense": {...}}, where today `@class` is one of them."""

from netconf.activations import Activation
from netconf.distributions import Distribution
from netconf.formats.tree import Node
from netconf.layers import Layer
from netconf.losses import Loss
from netconf.preprocessors import Preprocessor
from netconf.spelling import loose
from netconf.tagged import Tagged
from netconf.vertices import Vertex

# By role: the family, and how a short name makes a class's name.
_ACTIVATION = Activation, ("Activation{}",)
_LOSS = Loss, ("Loss{}",)
_DISTRIBUTION = Distribution, ("{}Distribution",)
_RECONSTRUCTION = Tagged, ("{}ReconstructionDistribution", "{}")
_ROLES: dict[str, tuple[type[Tagged], tuple[str, ...]]] = {
    "vertex": (Vertex, ("{}",)),
    "preProcessor": (Preprocessor, ("{}PreProcessor", "{}")),
    **dict.fromkeys(("layer", "fwd", "bwd", "underlying"), (Layer, ("{}Layer", "{}"))),
    **dict.fromkeys(("lossFn", "lossFunction", "lossPositionScale", "lossClassPredictions"), _LOSS),
    **dict.fromkeys(("dist", "distRecurrent", "distribution"), _DISTRIBUTION),
    **dict.fromkeys(("outputDistribution", "reconstructionDistributions"), _RECONSTRUCTION),
}
_IRREGULAR = {"ElementWiseMult": "ElementWiseMultiplication", "LossWrapper": "LossFunctionWrapper"}


def unwrap(node: Node) -> None:
    role = _ACTIVATION if "activation" in node.role.lower() else _ROLES.get(node.role)
    if role is None or len(node.fields) != 1:
        return
    ((name, fields),) = node.fields.items()
    if not isinstance(fields, dict):
        return
    family, patterns = role
    wanted = [pattern.format(_IRREGULAR.get(name, name)) for pattern in patterns]
    tag = _java_class(family, wanted) or name
    node.fields.clear()
    node.fields.update({family.tag_key: tag, **fields})
    node.note(family.tag_key, f"the wrapper `{name}` became the class {tag}")


def _java_class(family: type[Tagged], wanted: list[str]) -> str | None:
    families = Tagged.__subclasses__() if family is Tagged else [family]
    # netconf's GRU is not the one that 0.4 had.
    members = [name for family in families for name in family.members if not name.startswith("netconf.")]
    by_name = {loose(name.rpartition(".")[2]): name for name in members}
    return next((by_name[loose(name)] for name in wanted if loose(name) in by_name), None)
