"""The vertices of a graph, in the short form."""

from typing import Any

from netconf.builder.assembly import Assembly, Entry, Flow
from netconf.builder.graphs import placed
from netconf.formats.short.writing import layer_entry, least, with_keys, written
from netconf.network import Configuration
from netconf.network.graph import ComputationGraphConfiguration
from netconf.network.topology import is_wired, topological_order
from netconf.shapes import InputType
from netconf.vertices.base import Vertex
from netconf.vertices.wrappers import LayerVertex


def graph_entries(config: Configuration, assembly: Assembly, inputs: dict[str, InputType | None]) -> dict[str, Any]:
    assert isinstance(config, ComputationGraphConfiguration)
    sources = {name: config.vertex_inputs.get(name, ()) for name in config.vertices}
    flows = {name: Flow(kind) for name, kind in inputs.items()}
    entries = {}
    for name in topological_order(list(inputs), sources) if is_wired(list(inputs), sources) else sources:
        received = [flows.get(source, Flow(None, faulty=True)) for source in sources[name]]
        entries[name], flows[name] = _entry(assembly, config.vertices[name], name, received)
    vertices, before = {}, config.network_inputs
    for name, reads in sources.items():
        named = {} if reads == before else {"inputs": reads[0] if len(reads) == 1 else list(reads)}
        vertices[name], before = with_keys(entries[name], named), (name,)
    return {"vertices": vertices, "outputs": list(config.network_outputs)}


def _entry(assembly: Assembly, vertex: Vertex, name: str, flows: list[Flow]) -> tuple[Any, Flow]:
    if isinstance(vertex, LayerVertex) and len(flows) == 1 and not vertex.output_vertex:
        return layer_entry(assembly, vertex.layer_conf, vertex.preprocessor, name, flows[0])
    given = least(vertex, lambda trial: placed(assembly, Entry(trial), name, flows)[0])
    return written(given), placed(assembly, Entry(given), name, flows)[1]
