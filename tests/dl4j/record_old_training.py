"""Records how an old DL4J release trains a small network, for tests/golden/old_training.tar.xz.

PYTHONPATH=../shared/oracle python tests/dl4j/record_old_training.py 0.9.1 old_training/0.9.1.json
"""

import json
import sys
from pathlib import Path

import numpy as np
from jpype import JClass, JInt

import dl4j

RELEASE = sys.argv[1]
NAMES_UPDATERS = RELEASE < "1"
j = dl4j.start(RELEASE)
Loss = JClass("org.nd4j.linalg.lossfunctions.LossFunctions$LossFunction")


def activation(name):
    return name if RELEASE < "0.7.2" else getattr(JClass("org.nd4j.linalg.activations.Activation"), name.upper())


def table(values):
    result = JClass("java.util.HashMap")()
    for iteration, value in values.items():
        result.put(JClass("java.lang.Integer")(iteration), JClass("java.lang.Double")(value))
    return result


def trained_by(name="Sgd"):
    builder = j.NeuralNetConfiguration.Builder().seed(JInt(1))
    builder.optimizationAlgo(j.OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT)
    if NAMES_UPDATERS:
        return builder.iterations(1).updater(getattr(j.Updater, name.upper())).learningRate(0.05)
    return builder.updater(j.Nesterovs(0.05, 0.9) if name == "Nesterovs" else getattr(j, name)(0.05))


def penalized(name="Sgd"):
    return trained_by(name).regularization(True) if NAMES_UPDATERS else trained_by(name)


def builders():
    clip = j.GradientNormalization.ClipElementWiseAbsoluteValue
    yield from ((name.lower(), trained_by(name)) for name in ("Sgd", "Nesterovs", "Adam", "AdaGrad", "RmsProp"))
    yield "l1", penalized().l1(0.02)
    yield "l2", penalized().l2(0.1)
    yield "adam_l1_l2", penalized("Adam").l1(0.01).l2(0.05)
    yield "clipped", trained_by().gradientNormalization(clip).gradientNormalizationThreshold(0.3)
    yield "whole_batch", penalized().l1(0.01).l2(0.05).miniBatch(False)
    yield "mse", trained_by()
    yield "leaky", trained_by()
    if NAMES_UPDATERS:
        by_table = trained_by().learningRateDecayPolicy(j.LearningRatePolicy.Schedule)
        yield "l2_off", trained_by().l2(0.1)
        yield "bias_rate", trained_by("Nesterovs").biasLearningRate(0.3)
        yield "rate_table", by_table.learningRateSchedule(table({1: 0.2, 3: 0.01}))
        yield "momentum_table", trained_by("Nesterovs").momentum(0.5).momentumAfter(table({2: 0.95}))


def record(name, builder, x, labels, params):
    loss, last = (Loss.MSE, "tanh") if name == "mse" else (Loss.MCXENT, "softmax")
    dense = j.DenseLayer.Builder().nIn(4).nOut(5).activation(activation("leakyrelu" if name == "leaky" else "tanh"))
    output = j.OutputLayer.Builder(loss).nIn(5).nOut(3).activation(activation(last))
    config = builder.list().layer(0, dense.build()).layer(1, output.build()).pretrain(False).backprop(True).build()
    result = {"json": config.toJson(), "yaml": config.toYaml(), "scores": []}
    net = j.MultiLayerNetwork(config)
    net.init()
    net.setParams(dl4j.to_nd(params[None]))
    result["output"] = dl4j.to_numpy(net.output(dl4j.to_nd(x))).tolist()
    for _ in range(4):
        net.fit(j.DataSet(dl4j.to_nd(x), dl4j.to_nd(labels)))
        result["scores"].append(float(net.score()))
    return result | {"params_after": dl4j.to_numpy(net.params()).ravel().tolist()}


random = np.random.default_rng(0)
arrays = {
    "x": random.normal(size=(6, 4)).astype("f"),
    "labels": np.eye(3, dtype="f")[random.integers(3, size=6)],
    "params": random.normal(scale=0.5, size=43).astype("f"),
}
cases = {name: record(name, builder, **arrays) for name, builder in builders()}
with Path(sys.argv[2]).open("w") as file:
    json.dump({name: array.tolist() for name, array in arrays.items()} | {"cases": cases}, file)
