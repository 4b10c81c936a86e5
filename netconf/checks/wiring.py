"""Parts of a network that nothing uses, and vertices that name an input that is not there."""

from collections.abc import Iterator, Sequence

from netconf.diagnostics import Diagnostic
from netconf.layers.base import NamedLayer
from netconf.network import Configuration, Link, MultiLayerConfiguration


def check(config: Configuration, links: Sequence[Link]) -> Iterator[Diagnostic]:
    if isinstance(config, MultiLayerConfiguration):
        for index in config.preprocessors.keys() - range(len(config.confs)):
            message = f"there is a preprocessor for layer {index}, but no such layer"
            remedy = "count layers from 0, or remove the preprocessor"
            yield Diagnostic("N215", "warning", message, ("inputPreProcessors", str(index)), help=remedy)
        return
    used = {*config.output_names, *(name for link in links for name in link.inputs)}
    for link in links:
        if isinstance(link.node, NamedLayer) and link.node.name != link.name:
            message = f"{link.label} has the name `{link.node.name}`, but DL4J finds a layer's inputs by its name"
            yield Diagnostic(
                "N216", "error", message, (*link.path, "layerName"), help=f"set `layerName` to {link.name}"
            )
        for field in ("mask_input", "input_name"):
            if (name := vars(link.node).get(field)) is None:
                continue
            used.add(name)
            if name not in config.input_names:
                message = f"{link.label} names `{name}`, which is no input of the network"
                remedy = f"the inputs are {', '.join(config.input_names)}"
                yield Diagnostic("N208", "error", message, (*link.path, link.node.key_of(field)), help=remedy)
    remedy = "connect it to a vertex, list it in `networkOutputs`, or remove it"
    for link in links:
        if link.name not in used:
            yield Diagnostic("N214", "error", f"nothing reads {link.label}", link.path[:2], help=remedy)
    for index, name in enumerate(config.input_names):
        if name not in used:
            remedy = "connect it to a vertex, or remove it"
            yield Diagnostic("N215", "warning", f"nothing reads input `{name}`", ("networkInputs", index), help=remedy)
