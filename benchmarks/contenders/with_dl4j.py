"""Real DL4J 1.0.0-M2.1, through the bridge in ../shared/oracle."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path

from workloads import Workload

sys.path.append(str(Path(__file__).parents[3] / "shared" / "oracle"))
sys.dont_write_bytecode = True
dl4j = importlib.import_module("dl4j")


def _network(workload: Workload):
    java = dl4j.start()
    net = java.MultiLayerNetwork(java.MultiLayerConfiguration.fromJson(workload.net.config.to_json()))
    net.init()
    return net


def training_step(workload: Workload) -> Callable[[], float]:
    net = _network(workload)
    x, y = dl4j.to_nd(workload.x), dl4j.to_nd(workload.y)

    def step() -> float:
        net.fit(x, y)
        return float(net.score())

    return step


def prediction(workload: Workload) -> Callable[[], object]:
    net, x = _network(workload), dl4j.to_nd(workload.x)
    return lambda: dl4j.to_numpy(net.output(x))


def streamed_step(workload: Workload) -> Callable[[], object]:
    net, x = _network(workload), dl4j.to_nd(workload.x[..., :1])
    return lambda: dl4j.to_numpy(net.rnnTimeStep(x))
