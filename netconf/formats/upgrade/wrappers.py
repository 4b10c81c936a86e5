"""Up to 1.0.0-alpha a short name wraps an object's fields, as in {"dense": {...}}, where `@class` is now a field."""

import functools

from netconf.activations import Activation
from netconf.diagnostics.spelling import loose
from netconf.distributions import Distribution
from netconf.formats.releases import Release
from netconf.formats.tree import JsonObject
from netconf.layers import Layer
from netconf.layers.reconstruction import Reconstruction
from netconf.losses import Loss
from netconf.preprocessors import Preprocessor
from netconf.schema.tagged import Tagged
from netconf.vertices import Vertex

# By role: the family, and how a short name makes a class's name.
_ACTIVATION = Activation, ("Activation{}", "{}")
_LOSS = Loss, ("Loss{}", "{}")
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
# Reading is lenient about letter case, but DL4J is not.
_SHORT_NAMES = {
    "LossFunctionWrapper": "LossWrapper",
    **{f"{name}Layer": name.lower() for name in ("Dense", "Output", "RnnOutput", "Loss", "Activation", "Dropout")},
    **{f"{name}Layer": name.lower() for name in ("Convolution", "Convolution1D", "Subsampling", "Subsampling1D")},
    **{name: name[0].lower() + name[1:] for name in ("AutoEncoder", "GravesLSTM", "GravesBidirectionalLSTM")},
    **{name: name[0].lower() + name[1:] for name in ("BatchNormalization", "LocalResponseNormalization")},
    "EmbeddingLayer": "embedding",
    "GlobalPoolingLayer": "GlobalPooling",
    "ZeroPaddingLayer": "zeroPadding",
    "ZeroPadding1DLayer": "zeroPadding1d",
    "ElementWiseMultiplicationLayer": "ElementWiseMult",
    "ActivationHardTanH": "HardTanh",
}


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


def wrap(node: JsonObject, release: Release) -> None:
    """The reverse of `unwrap`, for one object. Updaters, schedules and the like always stated their class."""
    if "activation" not in node.role.lower() and node.role not in _ROLES:
        return
    if "@class" in node.fields:
        name = node.kind
        del node.fields["@class"]
    elif release <= Release.V0_8:
        name = node.fields.pop("type").rpartition(".")[2].removesuffix("Distribution").lower()
    else:
        return
    if name in _SHORT_NAMES:
        name = _SHORT_NAMES[name]
    elif name.endswith("PreProcessor") and not name.startswith("TensorFlow"):
        name = name[0].lower() + name[1:].removesuffix("PreProcessor")
    elif name not in ("ActivationSwish", "LossMixtureDensity", "LossMultiLabel"):
        name = name.removeprefix("Activation").removeprefix("Loss").removesuffix("ReconstructionDistribution")
    fields = node.fields.copy()
    node.fields.clear()
    node.fields[name] = fields


def _classes(family: type[Tagged]) -> dict[str, str]:
    """Java names by their last part. netconf's GRU is left out: it is not the one that 0.4 had."""
    names = [name for name in family.members if not name.startswith("netconf.")]
    return {loose(name.rpartition(".")[2]): name for name in names}
