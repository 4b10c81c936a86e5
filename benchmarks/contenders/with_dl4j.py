"""Real DL4J 1.0.0-M2.1, through the bridge in ../shared/oracle."""

import sys
from collections.abc import Callable
from pathlib import Path

from workloads import Workload

sys.path.append(str(Path(__file__).parents[3] / "shared" / "oracle"))
sys.dont_write_bytecode = True

import dl4j


def training_step(workload: Workload) -> Callable[[], float]:
    java = dl4j.start()
    net = java.MultiLayerNetwork(java.MultiLayerConfiguration.fromJson(workload.path.read_text()))
    net.init()
    x, y = dl4j.to_nd(workload.x), dl4j.to_nd(workload.y)

    def step() -> float:
        net.fit(x, y)
        return float(net.score())

    return step
