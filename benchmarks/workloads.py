"""The benchmark networks, each with one batch of random data."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import netconf
import shapes
from netconf.builder import Builder
from netconf.layers import LSTM, DenseLayer, OutputLayer, RnnOutputLayer
from netconf.shapes import FeedForward, Recurrent
from netconf.updaters import RmsProp
from netconf_runtime import Network
from netconf_runtime.parameters import view

FOLDER = Path(__file__).with_name("networks")
BATCHES = {
    "char": (1, 23, 101),
    "uci": (10, 1, 60),
    "text": (32, 77, 50),
    "big": (32, 100, 50),
    "mlp": (64, 784),
    "lenet": (64, 1, 28, 28),
}


@dataclass
class Workload:
    net: Network
    x: np.ndarray
    y: np.ndarray

    @property
    def layers(self) -> list[tuple[str, dict[str, np.ndarray]]]:
        """Each step's class name and initial parameters, for a peer to build the same network from."""
        return [
            (type(step.node).__name__, {param.name: view(self.net.params, param).copy() for param in step.params})
            for step in self.net.plan.steps
        ]

    @property
    def updater(self) -> RmsProp:
        return self.net.plan.blocks[0].updater

    @property
    def divisor(self) -> int:
        return len(self.x) if self.net.plan.mini_batch else 1


def _of_shape(name: str) -> tuple[netconf.Configuration, tuple[int, ...]]:
    """For a name from shapes.py."""
    kind, examples, inputs, width, depth, steps = shapes.parse(name)
    builder = Builder(updater=RmsProp(learning_rate=1e-4))
    if kind == "dense":
        layers = *[DenseLayer(n_out=width, activation="relu")] * depth, OutputLayer(n_out=10)
        return builder.chain(*layers, input=FeedForward(size=inputs)), (examples, inputs)
    layers = *[LSTM(n_out=width, activation="tanh")] * depth, RnnOutputLayer(n_out=10)
    return builder.chain(*layers, input=Recurrent(size=inputs)), (examples, inputs, steps)


def load(name: str, backend: str = "numpy", examples: int | None = None) -> Workload:
    config, (usual, *shape) = (
        (netconf.load(FOLDER / f"{name}.json"), BATCHES[name]) if name in BATCHES else _of_shape(name)
    )
    net = Network(config, backend)
    rng = np.random.default_rng(0)
    x = rng.standard_normal((examples or usual, *shape), np.float32)
    scores = rng.random(net.output(x).shape)
    return Workload(net, x, (scores == scores.max(axis=1, keepdims=True)).astype(np.float32))
