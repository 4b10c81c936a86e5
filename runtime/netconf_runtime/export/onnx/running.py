"""Runs an exported model in ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from netconf_runtime.backend import Array
from netconf_runtime.export.job import Job, Probe
from netconf_runtime.export.probes import Unchecked, failure
from netconf_runtime.export.streams import joined, pieces
from netconf_runtime.extras import installation


def run(job: Job, path: Path, probes: Sequence[Probe]) -> list[list[Array]]:
    try:
        import onnxruntime
    except ModuleNotFoundError:
        raise Unchecked(f"ONNX Runtime is not installed; {installation('onnx')}") from None
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # what fails is raised as well
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        return [(_streamed if job.streaming else _whole)(job, session, probe) for probe in probes]
    except Exception as problem:  # its errors have no other base class
        raise failure("ONNX Runtime", problem) from problem


def _whole(job: Job, session: Any, probe: Probe, states: Sequence[Array] = ()) -> list[Array]:
    arrays = *probe.inputs, *(mask for mask in probe.masks if mask is not None), *states
    return list(session.run(None, {port.name: x for port, x in zip(session.get_inputs(), arrays, strict=True)}))


def _streamed(job: Job, session: Any, probe: Probe) -> list[Array]:
    count, examples = len(job.plan.outputs), len(probe.inputs[0])
    states = [np.zeros((examples, *port.shape[1:]), np.float32) for port in session.get_outputs()[count:]]
    results = []
    for piece in pieces(job, probe, cuts=(1, 4)):
        outputs = _whole(job, session, piece, states)
        results.append(outputs[:count])
        states = outputs[count:]
    return joined(job, results)
