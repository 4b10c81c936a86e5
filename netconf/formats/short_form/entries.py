"""Each layer or vertex as an entry of the short form. It is built again, and only what would differ is written."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from netconf.builder.assembly import Assembly, Entry, Flow, Placed
from netconf.builder.graphs import placed
from netconf.formats.short_form.condensing import condensed, tagged
from netconf.layers.base import Layer
from netconf.layers.configuration import LayerConfiguration
from netconf.layers.wrappers import Bidirectional
from netconf.network import ComputationGraphConfiguration, Configuration, MultiLayerConfiguration
from netconf.network.topology import building_order
from netconf.preprocessors import Preprocessor
from netconf.schema import Schema, plain, same
from netconf.schema.tagged import Unknown
from netconf.shapes import InputType
from netconf.vertices.base import Vertex
from netconf.vertices.wrappers import LayerVertex

Part = TypeVar("Part", bound=Layer | Vertex)


def chain_entries(config: MultiLayerConfiguration, assembly: Assembly, input: InputType | None) -> list[Any]:
    flow, entries = Flow(input), []
    for index, conf in enumerate(config.confs):
        entry, flow = _layer_entry(assembly, conf, config.preprocessors.get(index), f"layer{index}", flow)
        entries.append(entry)
    return entries


def graph_entries(config: Configuration, assembly: Assembly, inputs: dict[str, InputType | None]) -> dict[str, Any]:
    assert isinstance(config, ComputationGraphConfiguration)
    sources = {name: config.vertex_inputs.get(name, ()) for name in config.vertices}
    flows = {name: Flow(kind) for name, kind in inputs.items()}
    entries = {}
    for name in building_order(list(inputs), sources):
        received = [flows.get(source, Flow(None, faulty=True)) for source in sources[name]]
        entries[name], flows[name] = _vertex_entry(assembly, config.vertices[name], name, received)
    vertices, before = {}, config.network_inputs
    for name, reads in sources.items():
        named = {} if reads == before else {"inputs": reads[0] if len(reads) == 1 else list(reads)}
        vertices[name], before = _with_keys(entries[name], named), (name,)
    return {"vertices": vertices, "outputs": list(config.network_outputs)}


def _vertex_entry(assembly: Assembly, vertex: Vertex, name: str, flows: list[Flow]) -> tuple[Any, Flow]:
    if isinstance(vertex, LayerVertex) and len(flows) == 1 and not vertex.output_vertex:
        return _layer_entry(assembly, vertex.layer_conf, vertex.preprocessor, name, flows[0])
    given = _minimal(vertex, lambda trial: placed(assembly, Entry(trial), name, flows)[0])
    return _written(given), placed(assembly, Entry(given), name, flows)[1]


def _layer_entry(
    assembly: Assembly, conf: LayerConfiguration, preprocessor: Preprocessor | None, name: str, flow: Flow
) -> tuple[Any, Flow]:
    beside: dict[str, Any] = {}

    def build(layer: Layer) -> Placed:
        return assembly.layer(Entry(layer, preprocessor=preprocessor), name, flow)

    layer = _minimal(conf.layer, lambda trial: build(trial).conf.layer)
    if not same(assembly.layer(Entry(layer), name, flow)[:2], build(layer)[:2]):
        beside["preprocessor"] = condensed(preprocessor)
    built = build(layer)
    if differences := differing_fields(conf, built.conf):
        beside["conf"] = differences
    return _with_keys(_written(layer), beside), built.flow


def differing_fields(wanted: Schema, built: Schema) -> dict[str, Any]:
    return {field: plain(value) for field, value in vars(wanted).items() if not same(value, getattr(built, field))}


def _with_keys(entry: Any, beside: dict[str, Any]) -> Any:
    return entry if not beside else ({entry: {}} if isinstance(entry, str) else entry) | beside


def _bare(part: Part) -> Part:
    """The layer or vertex with only what must be given."""
    if isinstance(part, Unknown):
        return part
    required = {name: getattr(part, name) for name, field in part.__pydantic_fields__.items() if field.is_required()}
    inner = part.inner_layers() if isinstance(part, Layer) else {}
    return cast(Part, part.model_validate(required | {field: _bare(layer) for field, layer in inner.items()}))


def _minimal(target: Part, build: Callable[[Part], Part]) -> Part:
    """The part with as few fields set as `build` needs to make `target` of it."""
    trial = _bare(target)
    for _ in range(len(target.__pydantic_fields__) + 1):
        if (built := build(trial)) == target:
            break
        trial = _corrected(trial, built, target)
    return trial


def _corrected(trial: Part, built: Part, target: Part) -> Part:
    if isinstance(target, Unknown):
        return trial
    inner = target.inner_layers() if isinstance(target, Layer) else {}
    wrong = [
        name for name, value in vars(target).items() if name not in inner and not same(value, getattr(built, name))
    ]
    # What the builder infers can depend on the other fields, so those go first.
    untouched = [name for name in wrong if name not in built.model_fields_set]
    changes = {name: getattr(target, name) for name in untouched or wrong}
    for field, layer in inner.items():
        changes[field] = _corrected(getattr(trial, field), getattr(built, field), layer)
    return cast(Part, trial.replace(**changes))


def _written(part: Layer | Vertex) -> Any:
    """The part as short-form data, with only the fields that were set."""
    if isinstance(part, Unknown):
        return part.to_data()
    inner = part.inner_layers() if isinstance(part, Layer) else {}
    names = sorted(
        (name for name in part.__pydantic_fields__ if name in part.model_fields_set),
        key=lambda name: name != part.main(),
    )
    fields = {name: _written(inner[name]) if name in inner else getattr(part, name) for name in names}
    if isinstance(part, Bidirectional) and fields["bwd"] == fields["fwd"]:
        del fields["bwd"]
    return tagged(type(part), fields)
