"""The benchmark networks, each with one batch of random data."""

import json
import math
import os
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import kinds
import netconf
import shapes
from netconf.activations import ReLU
from netconf.layers import (
    LSTM,
    BatchNormalization,
    Convolution1DLayer,
    Deconvolution2D,
    DenseLayer,
    EmbeddingSequenceLayer,
    LastTimeStep,
    OutputLayer,
    RnnOutputLayer,
)
from netconf.network import Configuration
from netconf.plan import Plan
from netconf.shapes import FeedForward, Recurrent
from netconf.updaters import Adam, RmsProp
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
PICTURES = {
    "ResNet50": (1, 3, 224, 224),
    "TinyYOLO": (1, 3, 416, 416),
    "SqueezeNet": (1, 3, 227, 227),
    "Xception": (1, 3, 299, 299),
    "VGG16": (1, 3 * 224 * 224),
    "UNet": (1, 3, 256, 256),
}


class Step(NamedTuple):
    """What a peer needs to build a layer of the same network."""

    name: str
    inputs: tuple[str, ...]
    config: Any
    params: dict[str, np.ndarray]


def is_rectified(config: Any) -> bool:
    """Batch normalization inherits an activation, but applies none."""
    ignores = isinstance(config, BatchNormalization)
    return isinstance(getattr(config, "activation", None), ReLU) and not ignores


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
    def updater(self) -> Adam | RmsProp:
        return self.net.plan.blocks[0].updater

    @property
    def is_time_major(self) -> bool:
        """Whether the peers hold its sequences as [step, example, feature]."""
        return self.x.ndim == 3 and not isinstance(self.net.plan.steps[0].node, Convolution1DLayer)

    @property
    def divisor(self) -> int:
        return len(self.x) if self.net.plan.mini_batch else 1

    def operations(self, training: bool) -> int:
        """The floating-point operations in the products with weights, as their definitions count them."""
        (source,), total = self.net.plan.inputs, 0
        extent = self.x.shape[2:][: len(source.type.extent)]
        for step in Plan.of(self.net.config, [source.type.with_extent(extent)]).steps:
            if isinstance(step.node, EmbeddingSequenceLayer):
                continue
            kind = step.input_types[0] if isinstance(step.node, LastTimeStep | Deconvolution2D) else step.output_type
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


def _from_zoo(name: str) -> bytes:
    with tarfile.open(ZOO) as zoo:
        return zoo.extractfile(f"./{name}.json").read()


def _resnet50() -> Variant:
    """Without penalties, which the peers do not apply, and with weights and a rate that keep its numbers in range."""
    changes = {
        "regularization": [],
        "learningRate": 1e-4,
        "weightInitFn": {"@class": "org.deeplearning4j.nn.weights.WeightInitXavierUniform"},
    }
    text = _from_zoo("ResNet50")
    data = json.loads(text, object_hook=lambda found: {key: changes.get(key, value) for key, value in found.items()})
    return Variant(netconf.loads(json.dumps(data)), (32, 3, 224, 224))


def _variant(name: str) -> Variant:
    if for_a_gpu := {"ResNet50": _resnet50, "vgg": vgg}.get(name):
        return for_a_gpu()
    if name in BATCHES:
        return Variant(netconf.load(FOLDER / f"{name}.json"), BATCHES[name])
    return VARIANTS[name]() if name in VARIANTS else _of_shape(name)


def _as_if_trained(config: Configuration) -> np.ndarray:
    """Weights that keep the signals in range at any depth, with biases and statistics that all have an effect."""
    plan = Plan.of(config)
    values = np.random.default_rng(1).random(plan.size, np.float32)
    values -= 0.5
    for step in plan.steps:
        for param in step.params:
            if param.role == "weight":
                summed = 1 if isinstance(step.node, EmbeddingSequenceLayer) else param.size / step.output_type.features
                values[param.slice] *= math.sqrt(12 / summed)  # a variance of 1 / summed
            else:
                values[param.slice] = 0.3 * values[param.slice] + (param.name == "gamma")
    return values


def load(name: str, backend: str = "numpy", examples: int | None = None, seed: int | None = None) -> Workload:
    """`seed` draws the sizes of a kind. `zoo_NAME` is one picture through a configuration of the zoo."""
    if name in kinds.KINDS:
        variant = kinds.KINDS[name](**kinds.sizes(name, seed))
    elif (model := name.removeprefix("zoo_")) != name:
        variant = Variant(netconf.loads(_from_zoo(model).decode()), PICTURES[model])
    else:
        return _with_data(_variant(name), None, backend, examples)
    return _with_data(variant, _as_if_trained(variant.config), backend, examples)


def _with_data(variant: Variant, params: np.ndarray | None, backend: str, examples: int | None) -> Workload:
    config, (usual, *shape), is_masked, density = variant
    net, rng, examples = Network(config, backend, params), np.random.default_rng(0), examples or usual
    x, first = rng.standard_normal((examples, *shape), net.dtype), net.plan.steps[0].node
    if isinstance(first, EmbeddingSequenceLayer):
        x[...] = rng.integers(first.n_in, size=x.shape)
    if density < 1:
        x[rng.random(x.shape) > density] = 0
    scores = rng.random((examples, *net.output(x[:1]).shape[1:]))
    lengths = rng.integers(shape[-1] // 2, shape[-1], (examples, 1), endpoint=True)
    mask = (np.arange(shape[-1]) < lengths).astype(net.dtype) if is_masked else None
    return Workload(net, x, (scores == scores.max(axis=1, keepdims=True)).astype(net.dtype), mask)
