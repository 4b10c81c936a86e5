"""The DSL against DL4J's own builder."""

import pytest

from netconf import layers as nn
from netconf import vertices
from netconf.builder import Builder, connect
from netconf.constraints import MaxNormConstraint
from netconf.diagnostics.spelling import loose
from netconf.schema.field_names import spellings
from netconf.shapes import Convolutional, Convolutional3D, ConvolutionalFlat, FeedForward, Recurrent

pytestmark = pytest.mark.java

VECTORS, SEQUENCES = FeedForward(size=5), Recurrent(size=5, length=8)
IMAGES, FLAT = Convolutional(height=12, width=10, channels=2), ConvolutionalFlat(height=12, width=10, channels=2)
VOLUMES = Convolutional3D(depth=4, height=6, width=6, channels=2)


def java_type(j, kind):
    match kind:
        case FeedForward():
            return j.InputType.feedForward(kind.size)
        case Recurrent():
            return j.InputType.recurrent(kind.size, kind.length or -1, j.RNNFormat.valueOf(kind.format))
        case Convolutional():
            return j.InputType.convolutional(*kind.extent, kind.channels, j.CNN2DFormat.valueOf(kind.format))
        case ConvolutionalFlat():
            return j.InputType.convolutionalFlat(kind.height, kind.width, kind.channels)
    return j.InputType.convolutional3D(j.Convolution3D.DataFormat.NCDHW, *kind.extent, kind.channels)


def plain(name, **calls):
    """A layer as both builders make it. Each keyword is a Java method; and the field of that name."""

    def java(j):
        builder = getattr(j, name).Builder()
        for method, value in calls.items():
            builder = getattr(builder, method)(*value if isinstance(value, tuple) else (value,))
        return builder.build()

    fields = {spellings(getattr(nn, name))[loose(method)]: value for method, value in calls.items()}
    return getattr(nn, name)(**fields), java


def wrapped(name, field, inner):
    return getattr(nn, name)(**{field: inner[0]}), lambda j: getattr(j, name)(inner[1](j))


def built(layer, java):
    return layer, lambda j: java(j).build()


dense, lstm = plain("DenseLayer", nOut=4), plain("LSTM", nOut=4)
out, rnn_out = plain("OutputLayer", nOut=3), plain("RnnOutputLayer", nOut=3)
conv, pool = plain("ConvolutionLayer", nOut=3, kernelSize=(3, 3)), plain("GlobalPoolingLayer")
CHAINS = {
    "dense": (
        VECTORS,
        dense,
        plain("BatchNormalization"),
        plain("ActivationLayer"),
        plain("DropoutLayer", dropOut=0.8),
        out,
    ),
    "loss": (VECTORS, dense, plain("LossLayer")),
    "center_loss": (VECTORS, plain("AutoEncoder", nOut=4), plain("CenterLossOutputLayer", nOut=3)),
    "vae": (VECTORS, plain("VariationalAutoencoder", nOut=2), out),
    "embedding": (VECTORS, plain("EmbeddingLayer", nOut=4), plain("ElementWiseMultiplicationLayer", nOut=4), out),
    "repeat": (
        VECTORS,
        dense,
        built(nn.RepeatVector(n=3), lambda j: j.RepeatVector.Builder().repetitionFactor(3)),
        rnn_out,
    ),
    "recurrent": (SEQUENCES, lstm, plain("GravesLSTM", nOut=3), plain("SimpleRnn", nOut=2), dense, rnn_out),
    "nwc": (Recurrent(size=5, format="NWC"), lstm, dense, rnn_out),
    "bidirectional": (
        SEQUENCES,
        wrapped("Bidirectional", "fwd", lstm),
        plain("GravesBidirectionalLSTM", nOut=2),
        rnn_out,
    ),
    "last_step": (SEQUENCES, wrapped("LastTimeStep", "underlying", lstm), out),
    "time_distributed": (SEQUENCES, wrapped("TimeDistributed", "underlying", dense), rnn_out),
    "frozen": (
        VECTORS,
        wrapped("FrozenLayer", "layer", dense),
        wrapped("FrozenLayerWithBackprop", "underlying", dense),
        out,
    ),
    "pooled_sequence": (SEQUENCES, lstm, pool, out),
    "conv1d": (
        SEQUENCES,
        plain("Convolution1DLayer", nOut=3, kernelSize=3, stride=2),
        plain("Subsampling1DLayer", kernelSize=2),
        rnn_out,
    ),
    "conv1d_defaults": (
        SEQUENCES,
        plain("Convolution1DLayer", nOut=3, kernelSize=1),
        plain("Subsampling1DLayer"),
        plain("Upsampling1D", size=2),
        rnn_out,
    ),
    "local1d": (SEQUENCES, plain("LocallyConnected1D", nOut=3), rnn_out),
    "attention": (
        SEQUENCES,
        plain("SelfAttentionLayer", nOut=4, nHeads=2, projectInput=True),
        plain("RecurrentAttentionLayer", nOut=4, nHeads=2),
        rnn_out,
    ),
    "lenet": (
        FLAT,
        plain("ConvolutionLayer", nOut=3),
        plain("SubsamplingLayer"),
        plain("BatchNormalization"),
        dense,
        out,
    ),
    "nhwc": (IMAGES.replace(format="NHWC"), conv, plain("SubsamplingLayer", kernelSize=(2, 2)), out),
    "pooled_image": (IMAGES, conv, plain("LocalResponseNormalization"), plain("Upsampling2D", size=2), pool, out),
    "other_convolutions": (
        IMAGES,
        plain("Deconvolution2D", nOut=3),
        plain("SeparableConvolution2D", nOut=2),
        plain("DepthwiseConvolution2D", depthMultiplier=2),
        out,
    ),
    "local2d": (IMAGES, plain("LocallyConnected2D", nOut=2), out),
    "pixel_loss": (IMAGES, conv, plain("CnnLossLayer")),
    "video": (IMAGES, conv, lstm, rnn_out),
    "volumes": (VOLUMES, plain("Convolution3D", nOut=3), plain("Subsampling3DLayer"), out),
}


def java_settings(j):
    builder = j.NeuralNetConfiguration.Builder().seed(7).activation(j.Activation.RELU).weightInit(j.WeightInit.RELU)
    return builder.updater(j.Adam(0.01)).biasUpdater(j.Sgd(0.1)).l1(1e-5).l2(1e-4).dropOut(0.9).biasInit(0.1)


SETTINGS = Builder(
    seed=7,
    activation="relu",
    weight_init="relu",
    updater={"adam": 0.01},
    bias_updater={"sgd": 0.1},
    l1=1e-5,
    l2=1e-4,
    dropout=0.9,
    bias_init=0.1,
)


def java_chain(j, settings, input, *layers):
    builder = settings.list()
    for _, make in layers:
        builder = builder.layer(make(j))
    return builder.setInputType(java_type(j, input))


@pytest.mark.parametrize("case", CHAINS)
def test_a_chain_has_dl4js_json(dl4j, case):
    j = dl4j.start()
    input, *layers = CHAINS[case]
    ours = SETTINGS.chain(*(layer for layer, _ in layers), input=input)
    assert ours.to_json() == java_chain(j, java_settings(j), input, *layers).build().toJson()


def test_truncated_bptt_constraints_and_a_layers_own_penalty(dl4j):
    j = dl4j.start()
    layers = plain("LSTM", nOut=4, l1=0.5), rnn_out
    settings = j.NeuralNetConfiguration.Builder().seed(123).l2(0.1).constrainWeights(j.MaxNormConstraint(2.0, 1))
    theirs = java_chain(j, settings, SEQUENCES, *layers).backpropType(j.BackpropType.TruncatedBPTT).tBPTTLength(5)
    ours = Builder(l2=0.1, tbptt=5, constraints=[MaxNormConstraint(max_norm=2, dimensions=[1])])
    assert ours.chain(*(layer for layer, _ in layers), input=SEQUENCES).to_json() == theirs.build().toJson()


def test_a_graph_has_dl4js_json(dl4j):
    j = dl4j.start()
    theirs = (
        java_settings(j)
        .graphBuilder()
        .addInputs("table", "series", "image")
        .setInputTypes(*(java_type(j, kind) for kind in (VECTORS, SEQUENCES, IMAGES)))
        .addLayer("cell", lstm[1](j), "series")
        .addVertex("last", j.LastTimeStepVertex("series"), "cell")
        .addLayer("conv", conv[1](j), "image")
        .addLayer("seen", dense[1](j), "conv")
        .addVertex("sum", j.ElementWiseVertex(j.ElementWiseVertex.Op.Add), "last", "seen")
        .addLayer("out", out[1](j), "sum", "table")
        .setOutputs("out")
    )
    ours = SETTINGS.graph(
        {"table": VECTORS, "series": SEQUENCES, "image": IMAGES},
        {
            "cell": connect(lstm[0], "series"),
            "last": vertices.LastTimeStepVertex(mask_input="series"),
            "conv": connect(conv[0], "image"),
            "seen": dense[0],
            "sum": connect(vertices.ElementWiseVertex(op="Add"), "last", "seen"),
            "out": connect(out[0], "sum", "table"),
        },
    )
    assert ours.to_json() == theirs.build().toJson()
