"""Records what a DL4J release predicts with random networks of its own making, for tests/golden/random.tar.xz.

PYTHONPATH=../shared/oracle python tests/dl4j/record_random.py 0.9.1 random/0.9.1 300

A network that the release cannot build, save, restore or run is left out.
"""

import random
import sys
from pathlib import Path

import numpy as np
from jpype import JArray, JClass, JException, JInt

import dl4j

RELEASE, FOLDER, COUNT = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
j = dl4j.start(RELEASE)
Loss = JClass("org.nd4j.linalg.lossfunctions.LossFunctions$LossFunction")
ACTIVATIONS = (
    *("identity", "tanh", "sigmoid", "relu", "leakyrelu", "elu", "softplus", "softsign", "hardtanh", "hardsigmoid"),
    *("cube", "softmax", "rationaltanh", "rectifiedtanh", "selu", "swish", "relu6", "rrelu", "thresholdedrelu"),
    *("gelu", "mish"),
)
pick, between = random.choice, random.randint


def activation(name):
    return name if RELEASE < "0.7.2" else getattr(JClass("org.nd4j.linalg.activations.Activation"), name.upper())


def ints(count, low, high):
    return JArray(JInt)([between(low, high) for _ in range(count)])


def weighted(builder, names=("identity", "tanh", "tanh", "relu")):
    return builder.nOut(between(2, 4)).activation(activation(pick(names)))


def window(builder, rank):
    """The second of a sequence's two lengths is not the user's to set."""
    lengths = (lambda low, high: between(low, high)) if rank == 1 else (lambda low, high: ints(rank, low, high))
    builder.kernelSize(lengths(1, 4)).stride(lengths(1, 3))
    mode = pick(["Truncate", "Same"]) if RELEASE >= "0.7" else None
    if mode:
        builder.convolutionMode(getattr(j.ConvolutionMode, mode))
    if mode != "Same" or random.random() < 0.2:
        builder.padding(lengths(0, 2))
    if RELEASE > "1" and random.random() < 0.25:
        builder.dilation(lengths(1, 2))
    return builder


def pooling(layer, rank):
    kind = pick(["MAX", "MAX", "AVG", "PNORM", "SUM"])
    family = j.Subsampling3DLayer if rank == 3 else j.SubsamplingLayer
    builder = window(layer.Builder(getattr(family.PoolingType, kind)), rank)
    return builder.pnorm(between(1, 3)) if kind == "PNORM" else builder


def any_activation():
    return j.ActivationLayer.Builder().activation(activation(pick([*ACTIVATIONS, *["softmax"] * 3])))


def local_image():
    """Before 1.0.0-M1 only a square output runs, which this stride gives for most images."""
    return weighted(j.LocallyConnected2D.Builder().kernelSize(ints(2, 1, 3)).stride(5, 5))


def global_pooling():
    return j.GlobalPoolingLayer.Builder(getattr(j.PoolingType, pick(["MAX", "AVG", "SUM", "PNORM"])))


def batch_norm():
    builder = j.BatchNormalization.Builder().eps(pick([1e-5, 0.1]))
    return builder.lockGammaBeta(True).gamma(pick([1.0, 2.0])).beta(pick([0.0, 0.5])) if between(0, 3) == 0 else builder


def recurrent(layer):
    builder = weighted(layer.Builder(), ("tanh", "softsign", "identity"))
    return builder.gateActivationFunction("hardsigmoid") if between(0, 3) == 0 else builder


def bidirectional():
    mode = getattr(j.Bidirectional.Mode, pick(["ADD", "MUL", "AVERAGE", "CONCAT"]))
    return j.Bidirectional(mode, weighted(pick([j.LSTM, j.SimpleRnn]).Builder()).build())


LAYERS = {
    "vector": {
        "dense": lambda: weighted(j.DenseLayer.Builder(), ACTIVATIONS),
        "dense_too": lambda: weighted(j.DenseLayer.Builder(), ACTIVATIONS),
        "activation": any_activation,
        "dropout": lambda: weighted(j.DenseLayer.Builder()).dropOut(0.7),
        "autoencoder": lambda: weighted(j.AutoEncoder.Builder()),
        "variational": lambda: weighted(j.VariationalAutoencoder.Builder()).encoderLayerSizes(3).decoderLayerSizes(2),
        "batch_norm": batch_norm,
        "dropout_layer": lambda: j.DropoutLayer.Builder(0.7),
        "prelu": lambda: j.PReLULayer.Builder(),
        "multiplication": lambda: j.ElementWiseMultiplicationLayer.Builder().activation(activation("tanh")),
    },
    "sequence": {
        "graves": lambda: recurrent(j.GravesLSTM),
        "graves_bidirectional": lambda: recurrent(j.GravesBidirectionalLSTM),
        "lstm": lambda: recurrent(j.LSTM),
        "activation": any_activation,
        "simple_rnn": lambda: weighted(j.SimpleRnn.Builder()),
        "bidirectional": bidirectional,
        "dense": lambda: weighted(j.DenseLayer.Builder()),
        "conv": lambda: weighted(window(j.Convolution1DLayer.Builder(), 1)),
        "pool": lambda: pooling(j.Subsampling1DLayer, 1),
        "pool_too": lambda: pooling(j.Subsampling1DLayer, 1),
        "padding": lambda: j.ZeroPadding1DLayer.Builder(ints(2, 0, 2)),
        "cropping": lambda: j.Cropping1D.Builder(ints(2, 0, 2)),
        "upsampling": lambda: j.Upsampling1D.Builder(between(1, 3)),
        "local": lambda: weighted(window(j.LocallyConnected1D.Builder(), 1)),
    },
    "image": {
        "conv": lambda: weighted(window(j.ConvolutionLayer.Builder(), 2)),
        "conv_activation": lambda: weighted(j.ConvolutionLayer.Builder(2, 2), ACTIVATIONS),
        "pool": lambda: pooling(j.SubsamplingLayer, 2),
        "pool_too": lambda: pooling(j.SubsamplingLayer, 2),
        "batch_norm": batch_norm,
        "activation": any_activation,
        "local_response": lambda: j.LocalResponseNormalization.Builder().n(between(1, 5)).k(1.5).alpha(0.3),
        "padding": lambda: j.ZeroPaddingLayer.Builder(ints(4, 0, 2)),
        "cropping": lambda: j.Cropping2D.Builder(ints(4, 0, 2)),
        "upsampling": lambda: j.Upsampling2D.Builder(between(1, 3)),
        "deconv": lambda: weighted(window(j.Deconvolution2D.Builder(), 2)),
        "depthwise": lambda: weighted(window(j.DepthwiseConvolution2D.Builder(), 2).depthMultiplier(between(1, 2))),
        "separable": lambda: weighted(window(j.SeparableConvolution2D.Builder(), 2).depthMultiplier(between(1, 2))),
        "space_to_depth": lambda: j.SpaceToDepthLayer.Builder(2, j.SpaceToDepthLayer.DataFormat.NCHW),
        "space_to_batch": lambda: j.SpaceToBatchLayer.Builder(ints(2, 1, 2)),
        "local": lambda: weighted(window(j.LocallyConnected2D.Builder(), 2)),
        "local_too": local_image,
    },
    "volume": {
        "conv": lambda: weighted(window(j.Convolution3D.Builder(), 3)),
        "pool": lambda: pooling(j.Subsampling3DLayer, 3),
        "padding": lambda: j.ZeroPadding3DLayer.Builder(ints(6, 0, 1)),
        "cropping": lambda: j.Cropping3D.Builder(ints(6, 0, 1)),
        "upsampling": lambda: j.Upsampling3D.Builder(2),
    },
}


def built(layer):
    return layer.build() if hasattr(layer, "build") else layer


def source(kind):
    """The input's type, and the shape of an example."""
    channels, rows, columns = between(2, 4), between(6, 10), between(6, 10)
    if kind == "vector":
        return j.InputType.feedForward(rows), (rows,)
    if kind == "sequence":
        lengths = (channels, rows) if RELEASE >= "0.9" else (channels,)
        return j.InputType.recurrent(*lengths), (channels, rows)
    if kind == "image":
        return j.InputType.convolutional(rows, columns, channels), (channels, rows, columns)
    return j.InputType.convolutional3D(5, rows, columns, channels), (channels, 5, rows, columns)


def head(kind):
    ending = pick(["plain", "plain", "plain", "pooled", "loss"]) if kind != "vector" else "plain"
    name, loss = pick([("identity", Loss.MSE), ("softmax", Loss.MCXENT), ("sigmoid", Loss.XENT)])
    last = activation(name)
    if ending == "loss":
        return [(j.RnnLossLayer if kind == "sequence" else j.CnnLossLayer).Builder(loss).activation(last)]
    output = j.RnnOutputLayer if (kind, ending) == ("sequence", "plain") else j.OutputLayer
    return [*([global_pooling()] if ending == "pooled" else []), output.Builder(loss).nOut(3).activation(last)]


def chain(settings, kind, input_type):
    names = [pick(list(LAYERS[kind])) for _ in range(between(1, 2))]
    first = "dense" if kind == "vector" else "graves" if kind == "sequence" else "conv"
    names = [first, *names] if between(0, 2) == 0 else names
    builder = settings.list()
    for index, layer in enumerate([*(LAYERS[kind][name]() for name in names), *head(kind)]):
        builder.layer(index, built(layer))
    if RELEASE < "0.6" and kind == "image":
        builder.cnnInputSize(input_type.getHeight(), input_type.getWidth(), input_type.getDepth())
    else:
        builder.setInputType(input_type)
    return j.MultiLayerNetwork(builder.build())


def graph(settings, kind, input_type):
    """Two branches of unequal depth, since the order of a graph's parameters depends on its shape."""

    def alike():
        if kind == "image":
            return j.ConvolutionLayer.Builder(1, 1).nOut(4).activation(activation("tanh")).build()
        return (
            (j.DenseLayer if kind == "vector" else j.GravesLSTM)
            .Builder()
            .nOut(4)
            .activation(activation("tanh"))
            .build()
        )

    def element_wise():
        return j.ElementWiseVertex(pick(list(j.ElementWiseVertex.Op.values())))

    def pool():
        builder = j.SubsamplingLayer.Builder(ints(2, 1, 3), ints(2, 1, 1))
        return builder.convolutionMode(j.ConvolutionMode.Same).build()

    builder = settings.graphBuilder().addInputs("x").setInputTypes(input_type)
    ends = []
    for branch in "ab":
        before = "x"
        for depth in range(between(1, 3)):
            pools = kind == "image" and depth and RELEASE >= "0.7" and between(0, 1)
            builder.addLayer(f"{branch}{depth}", pool() if pools else alike(), before)
            before = f"{branch}{depth}"
        ends.append(before)
    builder.addVertex("joined", pick([j.MergeVertex, element_wise])(), *ends)
    vertices = [lambda: j.SubsetVertex(1, 2), lambda: j.ScaleVertex(-1.5), lambda: j.ShiftVertex(0.5)]
    builder.addVertex("changed", pick([*vertices, lambda: j.L2NormalizeVertex()])(), "joined")
    before = "changed"
    for index, layer in enumerate([pick(list(LAYERS[kind].values()))(), *head(kind)]):
        builder.addLayer(f"last{index}", built(layer), before)
        before = f"last{index}"
    return j.ComputationGraph(builder.setOutputs(before).build())


def record(seed):
    random.seed(seed)
    numbers = np.random.default_rng(seed)
    kind = pick(["vector", "vector", "sequence", "sequence", "sequence", *["image"] * 5, "volume"])
    input_type, shape = source(kind)
    is_graph = kind != "volume" and between(0, 4) == 0
    net = (graph if is_graph else chain)(j.NeuralNetConfiguration.Builder().seed(JInt(1)), kind, input_type)
    net.init()
    for name, values in dict(net.paramTable()).items():
        low = 0.5 if name.endswith("_var") else -0.8
        values.assign(dl4j.to_nd(numbers.uniform(low, 0.8, tuple(values.shape())).astype("f")))
    model, x = FOLDER / f"{kind}{seed}.zip", 2 * numbers.normal(size=(2, *shape)).astype("f")
    j.ModelSerializer.writeModel(net, JClass("java.io.File")(str(model)), False)
    restore = j.ModelSerializer.restoreComputationGraph if is_graph else j.ModelSerializer.restoreMultiLayerNetwork
    net = restore(JClass("java.io.File")(str(model)))
    y = net.output(False, dl4j.to_nd(x))[0] if is_graph else net.output(dl4j.to_nd(x), False)
    np.savez(model.with_suffix(".npz"), x0=x, y0=dl4j.to_numpy(y))


FOLDER.mkdir(parents=True, exist_ok=True)
for seed in range(COUNT):
    try:
        record(seed)
    except (AttributeError, TypeError, JException):  # a class, a method or a shape that this release lacks
        for left in FOLDER.glob(f"*[a-z]{seed}.zip"):
            left.unlink()
