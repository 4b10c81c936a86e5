"""Putting forms in the place of a network's layers."""

from collections.abc import Mapping

from netconf.layers.configuration import LayerConfiguration
from netconf.network import ComputationGraphConfiguration, Configuration, MultiLayerConfiguration
from netconf.padding.forms import Form, Piece
from netconf.preprocessors import Preprocessor
from netconf.vertices import LayerVertex
from netconf.vertices.base import Vertex


def spliced(config: Configuration, forms: Mapping[str, Form]) -> Configuration:
    """`forms` go by the names of the steps. The first piece of each takes over its step's preprocessor."""
    if isinstance(config, MultiLayerConfiguration):
        return _chain(config, forms)
    assert isinstance(config, ComputationGraphConfiguration)
    return _graph(config, forms)


def _holding(conf: LayerConfiguration, piece: Piece) -> LayerConfiguration:
    return conf.replace(layer=piece.node, variables=())


def _chain(config: MultiLayerConfiguration, forms: Mapping[str, Form]) -> Configuration:
    by_index = {link.position: forms[link.name] for link in config.links() if link.name in forms}
    confs: list[LayerConfiguration] = []
    preprocessors: dict[int, Preprocessor] = {}
    for index, conf in enumerate(config.confs):
        if index in config.preprocessors:
            preprocessors[len(confs)] = config.preprocessors[index]
        for piece in by_index.get(index, ()):
            if piece.preprocessor:
                preprocessors[len(confs)] = piece.preprocessor
            confs.append(_holding(conf, piece))
        if index not in by_index:
            confs.append(conf)
    return config.replace(confs=confs, preprocessors=preprocessors)


def _graph(config: ComputationGraphConfiguration, forms: Mapping[str, Form]) -> Configuration:
    """The last piece has the step's name, so that its readers stay as they are."""
    vertices: dict[str, object] = {}
    inputs, taken = dict(config.vertex_inputs), {*config.network_inputs, *config.vertices}
    for name, vertex in config.vertices.items():
        form, sources = forms.get(name, ()), inputs[name]
        for number, piece in enumerate(form, 1):
            own = name if number == len(form) else f"{name}_{number}"
            while own != name and own in taken:
                own += "_"
            taken.add(own)
            vertices[own], inputs[own], sources = _vertex(vertex, piece, own, number == 1), sources, (own,)
        vertices.setdefault(name, vertex)
    return config.replace(vertices=vertices, vertex_inputs=inputs, topological_order=None, topological_order_str=None)


def _vertex(old: Vertex, piece: Piece, name: str, is_first: bool) -> object:
    if not isinstance(old, LayerVertex):
        return piece.node
    conf = _holding(old.layer_conf, piece._replace(node=piece.node.replace(name=name)))
    return old.replace(layer_conf=conf, preprocessor=old.preprocessor if is_first else piece.preprocessor)
