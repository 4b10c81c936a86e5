"""Up to 0.9, max pooling took its padding for zeros. Today it leaves the padding out, so the zeros become a layer."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from netconf import activations, layers, preprocessors, vertices
from netconf.diagnostics import Diagnostic, NetconfError
from netconf.formats.releases import Release
from netconf.layers.base import Layer
from netconf.layers.configuration import LayerConfiguration
from netconf.layers.pooling import PlanarSubsampling
from netconf.layers.wrappers import innermost
from netconf.network import ComputationGraphConfiguration, Configuration, Link, MultiLayerConfiguration, Node
from netconf.network.soundness import has_shapes

_NEVER_NEGATIVE = (
    *(activations.ReLU, activations.Sigmoid, activations.HardSigmoid),
    *(activations.SoftPlus, activations.Softmax, activations.RectifiedTanh),
)
_ENDS_IN_ACTIVATION = (layers.ConvolutionLayer, layers.Convolution1DLayer, layers.DenseLayer, layers.ActivationLayer)
_KEEPS_SIGN = (
    *(PlanarSubsampling, layers.LocalResponseNormalization, layers.DropoutLayer, layers.ZeroPaddingLayer),
    *(vertices.MergeVertex, vertices.SubsetVertex, vertices.PoolHelperVertex),
    *(preprocessors.FeedForwardToCnnPreProcessor, preprocessors.FeedForwardToRnnPreProcessor),
)


class Padded(NamedTuple):
    config: Configuration
    notes: Sequence[Diagnostic] = ()
    # For each layer of a chain that has grown, the index of the one in the file that it stands for.
    file_indices: tuple[int, ...] = ()


def pad_with_zeros(config: Configuration) -> Padded:
    """The network with layers of zeros round each max pooling whose result they can change."""
    try:
        links = config.links()
    except NetconfError:  # the checks will say what is wrong
        return Padded(config)
    affected = list(_affected(links))
    if not affected:
        return Padded(config)
    taken = {*config.input_names, *(link.name for link in links)}
    groups = {link.position: _named(_replacement(link.node), link.name, taken) for link in affected}
    message = "max pooling gained a layer of zeros before it, as which its padding acted"
    notes = [Diagnostic("N303", "note", message, link.path) for link in affected]
    if isinstance(config, MultiLayerConfiguration):
        indices = tuple(index for index in range(len(config.confs)) for _ in groups.get(index, [None]))
        return Padded(_in_chain(config, groups), notes, indices)
    assert isinstance(config, ComputationGraphConfiguration)
    return Padded(_in_graph(config, groups, links), notes)


def without_zeros(config: Configuration, release: Release) -> tuple[Configuration, list[Diagnostic]]:
    """The reverse of `pad_with_zeros`, with a refusal for each max pooling that must leave its padding out."""
    links = {link.name: link for link in config.links()}
    groups: list[tuple[list[Link], Layer]] = []  # each with the pooling that it stands for
    for last in links.values():
        group = [last]
        while len(group) < 3 and not _is_zeros(group[0]) and group[0].inputs[0] in links:
            group.insert(0, links[group[0].inputs[0]])
        if len(group) > 1 and _is_zeros(group[0]) and (pooling := _original(group)):
            groups.append((group, pooling))
    merged = _merged(config, groups) if groups else config
    message = f"DL4J {release.label} has no max pooling that leaves its padding out: it pads with zeros"
    remedy = "put a ReLU before it, or name a later release"
    affected = (link for link in _affected(merged.links()) if link.node not in [pooling for _, pooling in groups])
    return merged, [Diagnostic("N302", "error", message, link.path, help=remedy) for link in affected]


def _is_zeros(link: Link) -> bool:
    return isinstance(link.node, layers.ZeroPaddingLayer | layers.ZeroPadding1DLayer) and "-zeros" in link.name


def _original(group: Sequence[Link]) -> Layer | None:
    """The pooling whose `_replacement` these layers are, if there is one."""
    zeros, pooling, *_ = found = [_inner(link.node) for link in group]
    if not (isinstance(pooling, PlanarSubsampling) and pooling.pooling_type == "MAX" and isinstance(found[-1], Layer)):
        return None
    original = pooling if pooling.window.pads_itself else pooling.replace(padding=vars(zeros)["padding"][::2])
    same = [each.replace(name=None) for each in found] == [each.replace(name=None) for each in _replacement(original)]
    return original.replace(name=group[-1].name) if same else None


def _merged(config: Configuration, groups: Sequence[tuple[list[Link], Layer]]) -> Configuration:
    """With each group's pooling in the place of its first layer, and without the others."""
    poolings = {group[0].position: pooling for group, pooling in groups}
    dropped = {link.position for group, _ in groups for link in group[1:]}
    if isinstance(config, MultiLayerConfiguration):
        kept = [index for index in range(len(config.confs)) if index not in dropped]
        confs = [config.confs[index].replace(layer=poolings.get(index, config.layers[index])) for index in kept]
        moved = {place: config.preprocessors[old] for place, old in enumerate(kept) if old in config.preprocessors}
        return config.replace(confs=confs, preprocessors=moved)
    assert isinstance(config, ComputationGraphConfiguration)
    shrunk, sources = dict[str, vertices.Vertex](), {}
    for position, (name, vertex) in enumerate(config.vertices.items()):
        if position in poolings and isinstance(vertex, vertices.LayerVertex):
            new_name = str(vars(poolings[position])["name"])
            shrunk[new_name] = vertex.replace(layer_conf=vertex.layer_conf.replace(layer=poolings[position]))
            sources[new_name] = config.vertex_inputs[name]
        elif position not in dropped:
            shrunk[name], sources[name] = vertex, config.vertex_inputs[name]
    order = [link.name for link in config.links() if link.name in shrunk]
    return config.replace(vertices=shrunk, vertex_inputs=sources).in_order(order)


def _inner(node: Node) -> Node:
    return innermost(node) if isinstance(node, Layer) else node


def _affected(links: Sequence[Link]) -> Iterator[Link]:
    """The max poolings that pad an input which may be negative. After a ReLU, say, zeros change no maximum."""
    never_negative: set[str] = set()
    for link in links:
        node, is_fed_so = _inner(link.node), never_negative.issuperset(link.inputs)
        is_sum = isinstance(node, vertices.ElementWiseVertex) and node.op != "Subtract"
        rectifies = isinstance(node, _ENDS_IN_ACTIVATION) and isinstance(node.activation, _NEVER_NEGATIVE)
        if rectifies or (is_fed_so and (is_sum or isinstance(node, _KEEPS_SIGN))):
            never_negative.add(link.name)
        elif isinstance(node, PlanarSubsampling) and node.pooling_type == "MAX" and _may_pad(node):
            yield link


def _may_pad(pooling: PlanarSubsampling) -> bool:
    if not has_shapes(pooling):
        return False
    return max(pooling.window.span) > 1 if pooling.window.pads_itself else any(pooling.window.padding)


def _replacement(old: Node) -> list[Layer]:
    """Same pads by the input's size, which no file states. So it gets whole strides of zeros, cut off afterwards."""
    pooling = _inner(old)
    assert isinstance(pooling, PlanarSubsampling)
    window, is_image = pooling.window, pooling.rank == 2
    pad = layers.ZeroPaddingLayer if is_image else layers.ZeroPadding1DLayer
    crop = layers.Cropping2D if is_image else layers.Cropping1D
    pooling = pooling.replace(padding=0)
    if not window.pads_itself:
        return [pad(padding=_on_both_sides(window.padding)), pooling]
    strides = [-(-(span // 2) // stride) for span, stride in zip(window.span, window.stride, strict=True)]
    zeros = [count * stride for count, stride in zip(strides, window.stride, strict=True)]
    return [pad(padding=_on_both_sides(zeros)), pooling, crop(cropping=_on_both_sides(strides))]


def _on_both_sides(lengths: Sequence[int]) -> tuple[int, ...]:
    return tuple(length for length in lengths for _ in range(2))


def _named(group: list[Layer], name: str, taken: set[str]) -> dict[str, Layer]:
    """The last layer keeps the old name, since it gives the old output."""
    names = [f"{name}-zeros", f"{name}-pooling"][: len(group) - 1]
    while taken.intersection(names):
        names = [f"{each}-" for each in names]
    return {each: layer.replace(name=each) for each, layer in zip([*names, name], group, strict=True)}


def _in_chain(config: MultiLayerConfiguration, groups: dict[int, dict[str, Layer]]) -> Configuration:
    confs: list[LayerConfiguration] = []
    starts = {}
    for index, conf in enumerate(config.confs):
        starts[index] = len(confs)
        confs += [conf.replace(layer=layer) for layer in groups[index].values()] if index in groups else [conf]
    added = len(confs) - len(config.confs)
    moved = {starts.get(index, index + added): each for index, each in config.preprocessors.items()}
    return config.replace(confs=confs, preprocessors=moved)


def _in_graph(
    config: ComputationGraphConfiguration, groups: dict[int, dict[str, Layer]], links: Sequence[Link]
) -> Configuration:
    """The old order is stated, since new vertices would change it, and with it the places of the parameters."""
    grown: dict[str, vertices.Vertex] = {}
    sources, names = dict(config.vertex_inputs), {name: [name] for name in config.vertices}
    for position, (name, vertex) in enumerate(config.vertices.items()):
        if position not in groups or not isinstance(vertex, vertices.LayerVertex):
            grown[name] = vertex
            continue
        names[name], inputs, preprocessor = list(groups[position]), sources[name], vertex.preprocessor
        for each, layer in groups[position].items():
            grown[each] = vertex.replace(layer_conf=vertex.layer_conf.replace(layer=layer), preprocessor=preprocessor)
            sources[each], inputs, preprocessor = inputs, (each,), None
    order = [each for link in links for each in names.get(link.name, ())]
    return config.replace(vertices=grown, vertex_inputs=sources).in_order(order)
