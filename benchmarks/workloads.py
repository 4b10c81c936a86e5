"""The benchmark networks, each with one batch of random data."""

import json
import math
import os
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import netconf
import shapes
from netconf.layers import LSTM, DenseLayer, EmbeddingSequenceLayer, LastTimeStep, OutputLayer, RnnOutputLayer
from netconf.plan import Plan
from netconf.shapes import FeedForward, Recurrent
from netconf.updaters import RmsProp
from netconf_runtime import Network
from netconf_runtime.layers.parameters import view
from variety import VARIANTS, Variant, builder, vgg

FOLDER = Path(__file__).with_name("networks")
ZOO = Path(os.environ.get("NETCONF_ZOO", FOLDER.parents[2] / "shared/workloads/zoo.tar.xz"))
"""Configurations that DL4J's zoo builds, as NAME.json. They are not netconf's to distribute."""
BATCHES = {
    "char": (1, 23, 101),
    "uci": (10, 1, 60),
    "text": (32, 77, 50),
    "big": (32, 100, 50),
    "mlp": (64, 784),
    "lenet": (64, 1, 28, 28),
}


class Step(NamedTuple):
    """What a peer needs to build a layer of the same network."""

    name: str
    inputs: tuple[str, ...]
    config: Any
    params: dict[str, np.ndarray]


@dataclass
class Workload:
    net: Network
    x: np.ndarray
    y: np.ndarray
    mask: np.ndarray | None
    """The padding comes last, so a peer need only mask its loss."""

    @property
    def steps(self) -> list[Step]:
        values = self.net.params
        return [
            Step(step.name, step.inputs, step.node, {param.name: view(values, param).copy() for param in step.params})
            for step in self.net.plan.steps
        ]

    @property
    def updater(self) -> RmsProp:
        return self.net.plan.blocks[0].updater

    @property
    def divisor(self) -> int:
        return len(self.x) if self.net.plan.mini_batch else 1

    def operations(self, training: bool) -> int:
        """The floating-point operations in the products with weights, which no library can avoid."""
        (source,), total = self.net.plan.inputs, 0
        extent = self.x.shape[2:][: len(source.type.extent)]
        for step in Plan.of(self.net.config, [source.type.with_extent(extent)]).steps:
            if isinstance(step.node, EmbeddingSequenceLayer):
                continue
            kind = step.input_types[0] if isinstance(step.node, LastTimeStep) else step.output_type
            places = len(self.x) * math.prod(length or self.x.shape[-1] for length in kind.extent)
            for param in (param for param in step.params if param.role == "weight"):
                takes_input = param.name == "W" and source.name in step.inputs
                skipped = len(self.x) if param.name.endswith("RW") else 0  # the first state is zero
                total += 2 * (places - skipped) * param.size * (3 - takes_input if training else 1)
        return total


def _of_shape(name: str) -> Variant:
    """For a name from shapes.py."""
    kind, examples, inputs, width, depth, steps = shapes.parse(name)
    if kind == "dense":
        layers = *[DenseLayer(n_out=width, activation="relu")] * depth, OutputLayer(n_out=10)
        return Variant(builder().chain(*layers, input=FeedForward(size=inputs)), (examples, inputs))
    layers = *[LSTM(n_out=width)] * depth, RnnOutputLayer(n_out=10)
    return Variant(builder().chain(*layers, input=Recurrent(size=inputs)), (examples, inputs, steps))


def _resnet50() -> Variant:
    """Without penalties, which the peers do not apply, and with weights and a rate that keep its numbers in range."""
    changes = {
        "regularization": [],
        "learningRate": 1e-4,
        "weightInitFn": {"@class": "org.deeplearning4j.nn.weights.WeightInitXavierUniform"},
    }
    with tarfile.open(ZOO) as zoo:
        text = zoo.extractfile("./ResNet50.json").read()
    data = json.loads(text, object_hook=lambda found: {key: changes.get(key, value) for key, value in found.items()})
    return Variant(netconf.loads(json.dumps(data)), (32, 3, 224, 224))


def _variant(name: str) -> Variant:
    if for_a_gpu := {"ResNet50": _resnet50, "vgg": vgg}.get(name):
        return for_a_gpu()
    if name in BATCHES:
        return Variant(netconf.load(FOLDER / f"{name}.json"), BATCHES[name])
    return VARIANTS[name]() if name in VARIANTS else _of_shape(name)


def load(name: str, backend: str = "numpy", examples: int | None = None) -> Workload:
    config, (usual, *shape), is_masked = _variant(name)
    net, rng, examples = Network(config, backend), np.random.default_rng(0), examples or usual
    x, first = rng.standard_normal((examples, *shape), net.dtype), net.plan.steps[0].node
    if isinstance(first, EmbeddingSequenceLayer):
        x[...] = rng.integers(first.n_in, size=x.shape)
    scores = rng.random((examples, *net.output(x[:1]).shape[1:]))
    lengths = rng.integers(shape[-1] // 2, shape[-1], (examples, 1), endpoint=True)
    mask = (np.arange(shape[-1]) < lengths).astype(net.dtype) if is_masked else None
    return Workload(net, x, (scores == scores.max(axis=1, keepdims=True)).astype(net.dtype), mask)
