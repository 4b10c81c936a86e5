"""Up to 1.0.0-alpha a short name wraps an object's fields, as in {"dense": {...}}, where `@class` is now a field."""

import functools

from netconf.activations import Activation
from netconf.diagnostics.spelling import loose
from netconf.distributions import Distribution
from netconf.formats.tree import JsonObject
from netconf.layers import Layer
from netconf.layers.reconstruction import Reconstruction
from netconf.losses import Loss
from netconf.preprocessors import Preprocessor
from netconf.schema.tagged import Tagged
from netconf.vertices import Vertex

# By role: the family, and how a short name makes a class's name.
_ACTIVATION = Activation, ("Activation{}",)
_LOSS = Loss, ("Loss{}",)
_DISTRIBUTION = Distribution, ("{}Distribution",)
_RECONSTRUCTION = Reconstruction, ("{}ReconstructionDistribution", "{}")
_ROLES: dict[str, tuple[type[Tagged], tuple[str, ...]]] = {
    "vertex": (Vertex, ("{}",)),
    "preProcessor": (Preprocessor, ("{}PreProcessor", "{}")),
    **dict.fromkeys(("layer", "fwd", "bwd", "underlying"), (Layer, ("{}Layer", "{}"))),
    **dict.fromkeys(("lossFn", "lossFunction", "lossPositionScale", "lossClassPredictions"), _LOSS),
    **dict.fromkeys(("dist", "distRecurrent", "distribution"), _DISTRIBUTION),
    **dict.fromkeys(("outputDistribution", "reconstructionDistributions"), _RECONSTRUCTION),
}
_IRREGULAR = {"ElementWiseMult": "ElementWiseMultiplication", "LossWrapper": "LossFunctionWrapper"}


def unwrap(root: JsonObject) -> None:
    classes = functools.cache(_classes)
    for node in root.outermost_first():
        role = _ACTIVATION if "activation" in node.role.lower() else _ROLES.get(node.role)
        if role is None or len(node.fields) != 1:
            continue
        ((name, fields),) = node.fields.items()
        if isinstance(fields, dict):
            family, patterns = role
            spellings = (loose(pattern.format(_IRREGULAR.get(name, name))) for pattern in patterns)
            tag = next(filter(None, map(classes(family).get, spellings)), name)
            node.fields.clear()
            node.fields.update({family.tag_key: tag, **fields})
            node.note(family.tag_key, f"the wrapper `{name}` became the class {tag}")


def _classes(family: type[Tagged]) -> dict[str, str]:
    """Java names by their last part. netconf's GRU is left out: it is not the one that 0.4 had."""
    names = [name for name in family.members if not name.startswith("netconf.")]
    return {loose(name.rpartition(".")[2]): name for name in names}
