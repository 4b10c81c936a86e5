"""Runs the file in ONNX Runtime, and holds the imported network against it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from onnx import ModelProto, NodeProto, helper

from netconf import activations
from netconf.activations import Activation
from netconf.diagnostics import NetconfError, error, option
from netconf_runtime.backend import Array
from netconf_runtime.importing.onnx.ports import TRIAL_LENGTH, Port, Source
from netconf_runtime.network import Network

TOLERANCE = 1e-4
"""Of the largest output, or of 1 if that is more."""
# A sensitive model is also allowed this many times what the last digits of its inputs change.
_ROUNDING = 8
_EXAMPLES = 2  # of each probe
_OTHER_LENGTHS = 65, 78, 99, 128  # with all remainders by the usual strides


class Probe(NamedTuple):
    """Inputs in DL4J's axes, and what ONNX Runtime gives for them, as they are and with their last digits changed."""

    inputs: list[Array]
    outputs: list[Array]
    nudged: list[Array]
    length: int

    def results(self, index: int, port: Port) -> list[Array]:
        """One output in DL4J's axes, as it is and nudged."""
        return [port.to_dl4j(ys[index].astype(float), len(self.inputs[0])) for ys in (self.outputs, self.nudged)]


def session(model: ModelProto) -> Any:
    onnxruntime.set_default_logger_severity(3)  # its operators warn past the options
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # what fails is raised as well
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"], enable_fallback=False
    )


def run_alone(node: NodeProto, arrays: Mapping[str, Array]) -> Array:
    """For an operator that ONNX's reference takes minutes to run."""
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in arrays.items()
    ]
    graph = helper.make_graph([node], "node", inputs, [helper.make_empty_tensor_value_info(node.output[0])])
    try:
        (y,) = session(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)).run(
            None, arrays
        )
    except Exception as problem:  # its errors have no other base class
        raise ValueError(problem) from None
    return np.asarray(y)


def probes(model: ModelProto, inputs: Sequence[tuple[Source, Port, int | None]], examples: int) -> Iterator[Probe]:
    """The first has the sizes that the nodes were followed with. The others have other sizes that the file takes.

    An input has a vocabulary if it holds indices.
    """
    random = np.random.default_rng(0)

    def probe(examples: int, length: int) -> Probe:
        feeds, nudged = {}, {}
        for source, port, vocabulary in inputs:
            shape = source.sizes(port.layout, examples, length)
            is_whole = vocabulary or source.dtype.kind != "f"
            x = random.integers(0, vocabulary or 100, shape) if is_whole else random.standard_normal(shape)
            feeds[source.name] = x.astype(source.dtype)
            nudged[source.name] = x.astype(source.dtype) if is_whole else np.nextafter(feeds[source.name], np.inf)
        arrays = [port.to_dl4j(feeds[source.name], examples) for source, port, _ in inputs]
        return Probe(arrays, runtime.run(None, feeds), runtime.run(None, nudged), length)

    try:
        runtime = session(model)
        first = probe(examples, TRIAL_LENGTH)
    except Exception as problem:
        remedy = "export the model again, with an opset that this ONNX Runtime knows"
        raise error("N620", "ONNX Runtime cannot run the file", notes=[str(problem)[:500]], help=remedy) from None
    yield first
    is_open = any(
        source.shape[axis] is None for source, port, _ in inputs for axis in port.layout[1:] if axis is not None
    )
    for length in _OTHER_LENGTHS if is_open else [TRIAL_LENGTH]:
        with suppress(Exception):  # a file may leave open what its nodes fix
            yield probe(2, length)


def largest_difference(net: Network, outputs: Sequence[tuple[Port, Activation]], probes: Sequence[Probe]) -> float:
    """Raises NetconfError if it is too large. Each output comes with the activation that the import added."""
    net, largest = Network(net.config, "reference", net.params), 0.0  # which waits for no compiler
    # Probes of one length make one batch, since the network takes several examples even if the file takes only one.
    for length, group in itertools.groupby(probes, lambda probe: probe.length):
        batch = list(group)
        inputs = [_joined(xs).astype(net.dtype) for xs in zip(*(probe.inputs for probe in batch), strict=True)]
        try:
            with np.errstate(all="ignore"):
                results = net.output(inputs if len(inputs) > 1 else inputs[0])
        except NetconfError as problem:
            raise _mismatch(length, problem.diagnostics[0].message) from None
        results = results if isinstance(results, list) else [results]
        for index, ((port, added), found) in enumerate(zip(outputs, results, strict=True)):
            with np.errstate(all="ignore"):
                pairs = (probe.results(index, port) for probe in batch)
                wanted, nudged = (_activated(added, _joined(ys)) for ys in zip(*pairs, strict=True))
                if found.shape != wanted.shape:
                    raise _mismatch(
                        length, f"`{port.name}` has the shape {list(found.shape)}, not {list(wanted.shape)}"
                    )
                gap = float(np.abs(found - wanted).max())
                allowed = TOLERANCE * max(1, np.abs(wanted).max()) + _ROUNDING * np.abs(nudged - wanted).max()
            if not gap <= allowed < np.inf:
                raise _mismatch(length, f"`{port.name}` is off by {gap:.2g}, where {allowed:.2g} is allowed")
            largest = max(largest, gap)
    return largest


def _joined(arrays: Sequence[Array]) -> Array:
    return np.concatenate([each[:_EXAMPLES] for each in arrays])


def _activated(added: Activation, z: Array) -> Array:
    if isinstance(added, activations.Softmax):
        return np.asarray(np.exp(z - np.logaddexp.reduce(z, 1, keepdims=True)))
    return np.asarray(1 / (1 + np.exp(-z))) if isinstance(added, activations.Sigmoid) else z


def _mismatch(length: int, detail: str) -> NetconfError:
    if length != TRIAL_LENGTH:
        message = "the file leaves lengths of its input open, but DL4J's layers for it need them fixed"
        return error(
            "N624", message, notes=[detail], help=f"state the shape of one example with {option('input_shapes')}"
        )
    remedy = "if the model's weights are finite and it treats each example by itself, please report this with the file"
    return error("N625", "the imported network differs from ONNX Runtime", notes=[detail], help=remedy)
