"""ONNX Runtime, on netconf's export, which uses its native operators."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from netconf_runtime.export import export
from workloads import Workload


def _opened(model: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    return onnxruntime.InferenceSession(model, options)


def _session(workload: Workload, streaming: bool) -> onnxruntime.InferenceSession:
    with tempfile.TemporaryDirectory() as folder:
        export(workload.net, Path(folder) / "model.onnx", streaming=streaming, check=False)
        return _opened(Path(folder) / "model.onnx")


def prediction(workload: Workload) -> Callable[[], object]:
    session = _session(workload, streaming=False)
    (port,) = session.get_inputs()
    x = workload.x if len(port.shape) == workload.x.ndim else workload.x[:, 0]  # indices have no axis of features
    feed = {port.name: x.astype(np.int64) if "int64" in port.type else x}
    return lambda: session.run(None, feed)[0]


def streamed_step(workload: Workload) -> Callable[[], object]:
    session = _session(workload, streaming=True)
    state = {port.name: np.zeros((1, *port.shape[1:]), np.float32) for port in session.get_inputs()[1:]}
    feed = {"input": workload.x[..., :1].copy()} | state

    def step() -> object:
        y, *following = session.run(None, feed)
        feed.update(zip(state, following, strict=True))
        return y

    return step


def product(square: np.ndarray) -> Callable[[], object]:
    text = '<ir_version: 8, opset_import: ["": 17]> square (float[N, N] x) => (float[N, N] y) { y = MatMul(x, x) }'
    session = _opened(onnx.parser.parse_model(text).SerializeToString())
    return lambda: session.run(None, {"x": square})
