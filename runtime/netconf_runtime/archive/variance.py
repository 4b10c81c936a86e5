"""DL4J ignores `useLogStd` in a file. It takes a batch normalization to store variances only if `variables` says so."""

from netconf.graph import ComputationGraphConfiguration
from netconf.layers import BatchNormalization
from netconf.network import Configuration, LayerConfiguration, MultiLayerConfiguration
from netconf.vertices import LayerVertex


def with_variances_listed(config: Configuration) -> Configuration:
    if isinstance(config, MultiLayerConfiguration):
        return config.replace(confs=tuple(map(_listed, config.confs)))
    assert isinstance(config, ComputationGraphConfiguration)
    vertices = {
        name: vertex.replace(layer_conf=_listed(vertex.layer_conf)) if isinstance(vertex, LayerVertex) else vertex
        for name, vertex in config.vertices.items()
    }
    return config.replace(vertices=vertices)


def _listed(conf: LayerConfiguration) -> LayerConfiguration:
    layer = conf.layer
    if isinstance(layer, BatchNormalization) and layer.use_log_std == ("var" in (conf.variables or ())):
        return conf.replace(variables=tuple(param.name for param in layer.params()))
    return conf
