from collections.abc import Callable

import numpy as np

from netconf_runtime.backend import open_device
from workloads import Workload


def training_step(workload: Workload) -> Callable[[], float]:
    x, y = map(workload.net.backend.asarray, (workload.x, workload.y))
    return lambda: workload.net.fit(x, y, workload.mask).scores[0]


def prediction(workload: Workload) -> Callable[[], object]:
    assert workload.net.engine.device.tuned  # as after a few seconds of use, so that these kernels are the ones checked
    return lambda: workload.net.output(workload.x)


def streamed_step(workload: Workload) -> Callable[[], object]:
    x = workload.x[..., 0].copy()
    return lambda: workload.net.rnn_time_step(x)


def product(square: np.ndarray) -> Callable[[], object]:
    backend = open_device("numpy", "float32").tuned
    return lambda: backend.matmul(square, square)
