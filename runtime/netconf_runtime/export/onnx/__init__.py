"""A network as an ONNX model in float32, with arrays in DL4J's axes and any size of batch."""

import json
from importlib.metadata import version
from pathlib import Path

import onnx
from onnx import helper

from netconf.diagnostics import error
from netconf.network import MultiLayerConfiguration
from netconf.plan import Input
from netconf.shapes import InputType, Recurrent
from netconf_runtime.export.job import Job
from netconf_runtime.export.lowering import lower_network
from netconf_runtime.export.onnx import attention, images, vertices  # noqa: F401
from netconf_runtime.export.onnx.graph import OnnxGraph
from netconf_runtime.export.onnx.machine import Onnx
from netconf_runtime.export.onnx.running import run
from netconf_runtime.export.onnx.tensors import Masked, from_dl4j, to_dl4j

__all__ = ["run", "write"]

OPSET, _IR_VERSION = 19, 9  # the first in which average pooling can be dilated
MAX_PARAMETERS = 500_000_000  # a protocol buffer holds 2 GiB


def write(job: Job, path: Path) -> None:
    if job.plan.size > MAX_PARAMETERS:
        message = f"cannot export to ONNX: {job.plan.size:,} parameters are more than a file holds"
        raise error("N323", message, help=f"the limit is {MAX_PARAMETERS:,}; safetensors has none")
    model = helper.make_model(
        _graph(job),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="netconf",
        producer_version=version("netconf-dl4j"),
    )
    if job.class_names:
        helper.set_model_props(model, {"class_names": json.dumps(job.class_names)})
    path.write_bytes(model.SerializeToString())


def _graph(job: Job) -> onnx.GraphProto:
    plan, is_chain = job.plan, isinstance(job.config, MultiLayerConfiguration)
    graph = OnnxGraph(source.name for source in plan.inputs)
    names = [graph.unique("output" if is_chain else name) for name in plan.outputs]
    arrays = [graph.input(source.name, _input_shape(job, source)) for source in plan.inputs]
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
    return graph.finished()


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
