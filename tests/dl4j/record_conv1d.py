"""Records Conv1D models of the releases whose zips look alike, for tests/golden/conv1d.tar.xz.

PYTHONPATH=../shared/oracle python tests/dl4j/record_conv1d.py M1.1 conv1d/M1.1
"""

import sys
from pathlib import Path

import numpy as np
from jpype import JClass

import dl4j

j = dl4j.start(f"1.0.0-{sys.argv[1]}")
MSE = JClass("org.nd4j.linalg.lossfunctions.LossFunctions$LossFunction").MSE
SEQUENCES = j.InputType.recurrent(3, 9)


def settings():
    return j.NeuralNetConfiguration.Builder().seed(1).activation(j.Activation.TANH)


def convolution():
    return j.Convolution1DLayer.Builder().kernelSize(2).nIn(3).nOut(4).convolutionMode(j.ConvolutionMode.Same)


def output():
    return j.RnnOutputLayer.Builder(MSE).nIn(4).nOut(2).build()


def chain(*layers, input_type=SEQUENCES):
    builder = settings().list()
    for layer in (*layers, output()):
        builder.layer(layer)
    return j.MultiLayerNetwork(builder.setInputType(input_type).build())


def merging():
    graph = settings().graphBuilder().addInputs("x").setInputTypes(SEQUENCES).addLayer("c", convolution().build(), "x")
    last = j.RnnOutputLayer.Builder(MSE).nOut(2).build()
    return j.ComputationGraph(graph.addLayer("y", last, "c", "x").setOutputs("y").build())


networks = {
    "plain": chain(convolution().build()),
    "no_input_type": chain(convolution().build(), input_type=None),
    "dropout": chain(convolution().dropOut(0.5).build()),
    "bidirectional": chain(convolution().build(), j.Bidirectional(j.LSTM.Builder().nOut(2).build())),
    "merge": merging(),
}
if sys.argv[1] == "M1":  # which cannot run it
    del networks["bidirectional"]
x = np.random.default_rng(0).normal(size=(2, 3, 9)).astype("f")
for name, net in networks.items():
    net.init()
    y = net.outputSingle(dl4j.to_nd(x)) if name == "merge" else net.output(dl4j.to_nd(x))
    j.ModelSerializer.writeModel(net, str(Path(sys.argv[2], f"{name}.zip")), True)
    np.savez(Path(sys.argv[2], f"{name}.npz"), x0=x, y0=dl4j.to_numpy(y))
