"""Putting a graph together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from netconf.builder.assembly import MERGE, Assembly, Entry, Flow, passed
from netconf.builder.fitting import fitted
from netconf.layers.base import Layer
from netconf.layers.configuration import NeuralNetConfiguration
from netconf.network import ComputationGraphConfiguration
from netconf.network.graph import unwrapped
from netconf.network.soundness import has_shapes
from netconf.network.topology import building_order, is_wired, topological_order
from netconf.shapes import InputType, as_array
from netconf.vertices.base import Vertex
from netconf.vertices.joining import MergeVertex
from netconf.vertices.wrappers import LayerVertex


def assemble_graph(
    assembly: Assembly,
    inputs: Mapping[str, InputType | None],
    entries: Mapping[str, Entry],
    outputs: Sequence[str] | None = None,
) -> ComputationGraphConfiguration:
    """The outputs are by default the vertices that nothing reads."""
    entries = dict(_wired(list(inputs), entries))
    sources = {name: entry.inputs or () for name, entry in entries.items()}
    if outputs is None:
        read = {source for each in sources.values() for source in each}
        outputs = [name for name in entries if name not in read]
    flows = {name: Flow(kind) for name, kind in inputs.items()}
    vertices = {}
    for name in building_order(list(inputs), sources):
        received = [flows.get(source, Flow(None, faulty=True)) for source in sources[name]]
        vertices[name], flows[name] = placed(assembly, entries[name], name, received)
    # DL4J lists the inputs of a merge that it adds before those of the layer that needs it.
    listed = (key for name in entries for key in (name + MERGE, name) if key in sources)
    config = ComputationGraphConfiguration(
        network_inputs=tuple(inputs),
        network_outputs=tuple(outputs),
        vertices={name: vertices[name] for name in entries},
        vertex_inputs={name: sources[name] for name in listed},
        default_configuration=NeuralNetConfiguration(**assembly.conf_fields()),
        **assembly.network_fields(),
    )
    if assembly.initialized and is_wired(list(inputs), sources):
        config = _as_initialized(config, sources)
    known = [kind for kind in inputs.values() if kind]
    return config.with_input_types(known if len(known) == len(inputs) else None)


def placed(assembly: Assembly, entry: Entry, name: str, flows: Sequence[Flow]) -> tuple[Vertex, Flow]:
    if isinstance(entry.node, Layer):
        preprocessor, conf, flow = assembly.layer(entry, name, flows[0] if flows else Flow(None))
        return LayerVertex(layer_conf=conf, preprocessor=preprocessor), flow
    vertex = assembly.settings.inherited_by(entry.node, name)
    known = [as_array(flow.type) for flow in flows if flow.type]
    if assembly.infers and known and len(known) == len(flows) and has_shapes(vertex):
        vertex = fitted(vertex, *known)
    return vertex, passed(unwrapped(vertex), flows)


def _wired(inputs: Sequence[str], entries: Mapping[str, Entry]) -> Iterator[tuple[str, Entry]]:
    """Every entry with its inputs named, and a merge for each layer that has several."""
    before = tuple(inputs)
    for name, entry in entries.items():
        sources = before if entry.inputs is None else entry.inputs
        if isinstance(entry.node, Layer) and len(sources) > 1 and name + MERGE not in entries:
            yield name, replace(entry, inputs=(name + MERGE,))
            yield name + MERGE, Entry(MergeVertex(), sources)
        else:
            yield name, replace(entry, inputs=sources)
        before = (name,)


def _as_initialized(
    config: ComputationGraphConfiguration, sources: Mapping[str, Sequence[str]]
) -> ComputationGraphConfiguration:
    variables = [
        f"{name}_{variable}"
        for name, vertex in config.vertices.items()
        if isinstance(vertex, LayerVertex)
        for variable in vertex.layer_conf.variables or ()
    ]
    listed = config.replace(default_configuration=config.default_configuration.replace(variables=variables))
    return listed.in_order(topological_order(config.network_inputs, sources))
