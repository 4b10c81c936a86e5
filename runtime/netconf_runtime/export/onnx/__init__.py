"""A network as an ONNX model in float32, with raw columns or arrays in DL4J's axes, and any size of batch."""

import json
from importlib.metadata import version
from pathlib import Path

import onnx
from onnx import helper

from netconf.diagnostics import error
from netconf.network import MultiLayerConfiguration
from netconf.plan import Input
from netconf.shapes import InputType, Recurrent
from netconf_runtime.export.encoding import Encoding
from netconf_runtime.export.job import Job
from netconf_runtime.export.lowering import lower_network
from netconf_runtime.export.onnx import attention, images, text, vertices  # noqa: F401
from netconf_runtime.export.onnx.columns import encoded_inputs
from netconf_runtime.export.onnx.graph import OnnxGraph
from netconf_runtime.export.onnx.machine import Onnx
from netconf_runtime.export.onnx.running import COLUMNS, run, run_columns
from netconf_runtime.export.onnx.tensors import Masked, from_dl4j, to_dl4j

__all__ = ["run", "run_columns", "write"]

OPSET, _IR_VERSION = 19, 9  # the first in which average pooling can be dilated
_TEXT_OPSET = 20  # the first with regular expressions
MAX_PARAMETERS = 500_000_000  # a protocol buffer holds 2 GiB


def write(job: Job, path: Path) -> None:
    if job.plan.size > MAX_PARAMETERS:
        message = f"cannot export to ONNX: {job.plan.size:,} parameters are more than a file holds"
        raise error("N323", message, help=f"the limit is {MAX_PARAMETERS:,}; safetensors has none")
    model = onnx.ModelProto(ir_version=_IR_VERSION, producer_name="netconf", producer_version=version("netconf-dl4j"))
    _graph(job).finish(model.graph)  # in place, since a message that is put into another is copied
    model.opset_import.extend(_opsets(model.graph))
    facts = {"class_names": job.class_names, "picture": job.picture, COLUMNS: job.encoding and _columns(job.encoding)}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in facts.items() if value})
    path.write_bytes(model.SerializeToString())


def _opsets(graph: onnx.GraphProto) -> list[onnx.OperatorSetIdProto]:
    matches_text = any(node.op_type == "RegexFullMatch" for node in graph.node)
    versions = {"": _TEXT_OPSET if matches_text else OPSET, text.ML: 2, text.MICROSOFT: 1}
    used = {"", *(node.domain for node in graph.node)}
    return [helper.make_opsetid(domain, number) for domain, number in versions.items() if domain in used]


def _columns(encoding: Encoding) -> list[dict[str, object]]:
    """Enough of each column to read its cells."""
    kept = "name", "kind", "categories", "day_first"
    return [{key: value for key, value in each.to_data().items() if key in kept} for each in encoding.columns]


def _graph(job: Job) -> OnnxGraph:
    plan, is_chain = job.plan, isinstance(job.config, MultiLayerConfiguration)
    graph = OnnxGraph(each.name for each in (job.encoding.columns if job.encoding else plan.inputs))
    names = [graph.unique("output" if is_chain else name) for name in plan.outputs]
    if job.encoding:
        port = job.encoding.sequence
        steps = _input_shape(job, plan.inputs[0])[port.time_axis] if port else 1
        arrays, job = encoded_inputs(graph, job.encoding, steps), job.after_encoding()
    else:
        meaning = str(job.picture["description"]) if job.picture else ""
        arrays = [graph.input(source.name, _input_shape(job, source), meaning=meaning) for source in plan.inputs]
    sources = {}
    for source, x in zip(plan.inputs, arrays, strict=True):
        mask = None
        if job.masks and job.is_sequence(source):
            name = graph.unique("mask" if is_chain else f"{source.name}_mask")
            mask = graph.input(name, ["batch", _time_name(job, source)]).transpose(1, 0).unsqueeze(2)
        is_index_row = job.is_sequence(source) and not source.type.extent
        x = x.transpose(1, 0).unsqueeze(2) if is_index_row else from_dl4j(x, source.type)
        sources[source.name] = Masked(x, mask)
    machine = Onnx(graph, list(sources.values()), arrays[0].length(0), job.streaming)
    for name, step, y in zip(names, map(plan.step, plan.outputs), lower_network(job, machine, sources), strict=True):
        kind = _unfixed(job, step.output_type)
        graph.outputs.append(graph.output(name, to_dl4j(y.values, kind), [None, *kind.shape]))
    graph.outputs += machine.next_states
    return graph


def _unfixed(job: Job, kind: InputType) -> InputType:
    """The input type, with the number of steps left open if the export streams."""
    return kind.with_extent([None]) if job.streaming and isinstance(kind, Recurrent) else kind


def _time_name(job: Job, source: Input) -> str:
    return "steps" if len(job.plan.inputs) == 1 else f"{source.name}_steps"


def _input_shape(job: Job, source: Input) -> list[int | str]:
    kind = _unfixed(job, source.type)
    if job.is_sequence(source) and not kind.extent:
        return ["batch", _time_name(job, source) if job.streaming or kind.features is None else kind.features]
    prefix = "" if len(job.plan.inputs) == 1 else f"{source.name}_"
    extent = ["steps"] if isinstance(kind, Recurrent) else kind.extent_fields
    names = (*extent, "features") if kind.channels_last else ("features", *extent)
    return ["batch", *(length or prefix + name for length, name in zip(kind.shape, names, strict=True))]
