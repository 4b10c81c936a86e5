"""Small networks with the layers and settings that the recordings lack. One table feeds several tests."""

import functools

import numpy as np

from netconf import keras_preprocessors as keras
from netconf import layers as nn
from netconf import vertices as v
from netconf.builder import Builder, connect
from netconf.layers.embedding import BaseEmbedding
from netconf.preprocessors import (
    CnnToFeedForwardPreProcessor,
    FeedForwardToCnn3DPreProcessor,
    FeedForwardToCnnPreProcessor,
)
from netconf.shapes import Convolutional, FeedForward, Recurrent
from netconf_runtime import Network

VECTOR, SERIES, IMAGE = FeedForward(size=4), Recurrent(size=3), Convolutional(height=5, width=5, channels=2)
BUILDER = Builder(seed=3, data_type="DOUBLE", activation="tanh", updater={"sgd": 0.05})
OUT = nn.OutputLayer(n_out=3, activation="softmax")
STEPS_OUT = nn.RnnOutputLayer(n_out=3, activation="softmax")
DENSE, CELL, MEAN = nn.DenseLayer(n_out=4), nn.SimpleRnn(n_out=4), nn.GlobalPoolingLayer(pooling_type="AVG")
CONVOLUTION = nn.ConvolutionLayer(n_out=2, kernel_size=2)


def chain(input, *layers):
    return functools.partial(BUILDER.chain, *layers, input=input)


def graph(inputs, outputs=None, **nodes):
    return functools.partial(BUILDER.graph, inputs, nodes, outputs)


def through(input, first, vertex, *rest):
    """A vertex with one input, between layers."""
    later = {f"after{index}": layer for index, layer in enumerate(rest)}
    return graph({"in": input}, first=first, vertex=vertex, **later)


def joining(input, branch, vertex, *rest):
    """A vertex that joins two branches."""
    later = {f"after{index}": layer for index, layer in enumerate(rest)}
    branches = {name: connect(branch, "in") for name in "ab"}
    return graph({"in": input}, **branches, vertex=connect(vertex, "a", "b"), **later)


def attending(**settings):
    sources = {name: connect(CELL, "in") for name in "qkv"}
    attention = connect(v.AttentionVertex(**settings), "q", "k", "v")
    return graph({"in": SERIES}, **sources, attention=attention, mean=MEAN, out=OUT)


def pooled(*layers):
    return chain(SERIES, CELL, *layers, MEAN, OUT)


def variational(distribution, **settings):
    sizes = {"encoder_layer_sizes": [5, 3], "decoder_layer_sizes": [3, 5]}
    layer = nn.VariationalAutoencoder(n_out=2, output_distribution=distribution, **sizes, **settings)
    return chain(VECTOR, layer, OUT)


def primary(**settings):
    return nn.PrimaryCapsules(capsule_dimensions=3, channels=2, **{"kernel_size": 3, "stride": 2} | settings)


STRENGTHS = nn.CapsuleStrengthLayer(), nn.LossLayer(activation="softmax")
SQUARE = {"input_height": 2, "input_width": 2}
PLAIN_LOSS = {"loss_function": {"activation": "tanh", "loss": "mse"}}

# Each takes sequences of any length, and gives one vector for each.
SEQUENCES = {
    "gru": pooled(nn.GRU(n_out=2)),
    "bidirectional_gru": pooled(nn.Bidirectional(fwd=nn.GRU(n_out=2))),
    "graves_bidirectional": pooled(nn.GravesBidirectionalLSTM(n_out=2)),
    "time_distributed": pooled(nn.TimeDistributed(underlying=DENSE), CELL),
    "mask_layer": pooled(nn.MaskLayer()),
    "mask_zero": pooled(nn.MaskZeroLayer(underlying=CELL, masking_value=7)),
    "frozen_cell": pooled(nn.FrozenLayerWithBackprop(underlying=CELL)),
    "self_attention_heads": pooled(nn.SelfAttentionLayer(n_out=4, n_heads=2, head_size=3)),
    "self_attention_unprojected": pooled(nn.SelfAttentionLayer(project_input=False)),
    "learned_attention": pooled(nn.LearnedSelfAttentionLayer(n_out=4, n_heads=2, n_queries=3)),
    "learned_attention_unprojected": pooled(nn.LearnedSelfAttentionLayer(n_queries=2, project_input=False)),
    "recurrent_attention_heads": pooled(nn.RecurrentAttentionLayer(n_out=6, n_heads=2, activation="softsign")),
    "recurrent_attention_bare": pooled(nn.RecurrentAttentionLayer(n_out=4, project_input=False, has_bias=False)),
    "attention_vertex_heads": attending(n_out=5, n_heads=2, head_size=3),
    "attention_vertex_unprojected": attending(project_input=False),
    "embedded_series": chain(Recurrent(size=1), nn.EmbeddingSequenceLayer(n_in=6, n_out=3, has_bias=True), MEAN, OUT),
    "embedded_rows": chain(FeedForward(), nn.EmbeddingSequenceLayer(n_in=6, n_out=3, activation="tanh"), MEAN, OUT),
    "last_step_vertex": through(SERIES, CELL, v.LastTimeStepVertex(mask_input="in"), OUT),
    "reversed": through(SERIES, CELL, v.ReverseTimeSeriesVertex(mask_input="in"), CELL, MEAN, OUT),
    "reversed_unnamed": through(SERIES, CELL, v.ReverseTimeSeriesVertex(), CELL, MEAN, OUT),
    "shifted_series": through(SERIES, CELL, v.ShiftVertex(shift_factor=2), CELL, MEAN, OUT),
    "subset_of_series": through(SERIES, CELL, v.SubsetVertex(from_=1, to=2), CELL, MEAN, OUT),
    "normalized_series": through(SERIES, CELL, v.L2NormalizeVertex(), MEAN, OUT),
    "normalized_steps": through(SERIES, CELL, v.L2NormalizeVertex(dimension=[1]), MEAN, OUT),
    "merged_series": joining(SERIES, CELL, v.MergeVertex(), CELL, MEAN, OUT),
    "merged_in_time": joining(SERIES, CELL, v.MergeVertex(merge_axis=2, modified=True), CELL, MEAN, OUT),
    "product_of_series": joining(SERIES, CELL, v.ElementWiseVertex(op="Product"), CELL, MEAN, OUT),
    "distance_of_series": joining(SERIES, CELL, v.L2Vertex(), OUT),
    "stacked_series": joining(SERIES, CELL, v.StackVertex(), CELL, v.UnstackVertex(from_=1, stack_size=2), MEAN, OUT),
    "duplicated": through(
        SERIES, nn.LastTimeStep(underlying=CELL), v.DuplicateToTimeSeriesVertex(input_name="in"), CELL, MEAN, OUT
    ),
}
AUTOENCODERS = {
    "autoencoder": chain(VECTOR, nn.AutoEncoder(n_out=3, activation="sigmoid"), OUT),
    "sparse_autoencoder": chain(VECTOR, DENSE, nn.AutoEncoder(n_out=3, loss_function="MSE", sparsity=0.1), OUT),
    "gaussian": variational({"gaussian": {"activation": "tanh"}}, num_samples=3, pzx_activation="tanh"),
    "bernoulli": variational("bernoulli"),
    "bernoulli_hard": variational({"bernoulli": {"activation": "hardsigmoid"}}),
    "exponential": variational({"exponential": {"activation": "tanh"}}),
    "plain_loss": variational(PLAIN_LOSS),
    "composite": variational(
        {"composite": {"sizes": [2, 1, 1], "distributions": ["gaussian", "bernoulli", "exponential"]}}
    ),
    "composite_losses": variational({"composite": {"sizes": [3, 1], "distributions": [PLAIN_LOSS] * 2}}),
}
CASES = {
    **SEQUENCES,
    **AUTOENCODERS,
    "embedding_with_bias": chain(FeedForward(size=1), nn.EmbeddingLayer(n_in=6, n_out=3, has_bias=True), OUT),
    "embedded_channels_last": chain(
        Recurrent(size=1), nn.EmbeddingSequenceLayer(n_in=6, n_out=3, output_format="NWC"), CELL, STEPS_OUT
    ),
    "element_wise": chain(VECTOR, DENSE, nn.ElementWiseMultiplicationLayer(activation="softmax"), OUT),
    "repeated_channels_last": chain(VECTOR, DENSE, nn.RepeatVector(n=2, data_format="NWC"), CELL, STEPS_OUT),
    "frozen_normalization": chain(VECTOR, DENSE, nn.FrozenLayerWithBackprop(underlying=nn.BatchNormalization()), OUT),
    "frozen_output": chain(VECTOR, DENSE, nn.FrozenLayerWithBackprop(underlying=OUT)),
    "center_loss": chain(VECTOR, DENSE, nn.CenterLossOutputLayer(n_out=3, activation="softmax", lambda_=0.5)),
    "one_class": chain(VECTOR, nn.OCNNOutputLayer(hidden_size=3, nu=0.3, activation="sigmoid", configure_r=False)),
    "deep_one_class": chain(VECTOR, DENSE, nn.OCNNOutputLayer(hidden_size=3, nu=0.3)),
    "capsules_with_bias": chain(
        IMAGE,
        CONVOLUTION,
        primary(kernel_size=2, use_relu=True, leak=0.1),
        nn.CapsuleLayer(capsules=3, capsule_dimensions=2, has_bias=True, routings=4),
        *STRENGTHS,
    ),
    "capsules_same": chain(
        IMAGE,
        primary(convolution_mode="Same", has_bias=False, use_relu=True),
        nn.CapsuleLayer(capsules=3, capsule_dimensions=2, routings=1),
        *STRENGTHS,
    ),
    "dense_between_cells": chain(
        SERIES, CELL, nn.Convolution1D(n_out=2, kernel_size=2), DENSE, nn.RnnLossLayer(activation="softmax")
    ),
    "aliases": chain(IMAGE, nn.Convolution2D(n_out=2, kernel_size=2), nn.Pooling2D(kernel_size=2), OUT),
    "alias_for_series": chain(SERIES, CELL, nn.Pooling1D(kernel_size=2), MEAN, OUT),
    "row_as_volume": chain(
        VECTOR,
        DENSE,
        FeedForwardToCnn3DPreProcessor(input_depth=1, input_height=2, input_width=2),
        nn.Convolution3D(n_out=2, kernel_size=1),
        OUT,
    ),
    "composed_preprocessors": chain(
        VECTOR, DENSE, FeedForwardToCnnPreProcessor(**SQUARE), CnnToFeedForwardPreProcessor(**SQUARE), OUT
    ),
    "keras_reshapes": chain(
        VECTOR,
        nn.DenseLayer(n_out=12),
        keras.ReshapePreprocessor(source_shape=[12], target_shape=[2, 3, 2]),
        nn.ConvolutionLayer(n_out=3, kernel_size=(1, 2)),
        keras.ReshapePreprocessor(source_shape=[2, 2, 3], target_shape=[4, 3]),
        CELL,
        keras.KerasFlattenRnnPreprocessor(depth=4, ts_length=4),
        OUT,
    ),
    "keras_permute": chain(
        IMAGE,
        CONVOLUTION,
        keras.PermutePreprocessor(permutation_indices=[2, 1, 3]),
        CONVOLUTION,
        keras.TensorFlowCnnToFeedForwardPreProcessor(input_height=1, input_width=3, num_channels=2),
        OUT,
    ),
    "merged_images": joining(IMAGE, CONVOLUTION, v.MergeVertex(), OUT),
    "stacked_images": joining(IMAGE, CONVOLUTION, v.StackVertex(), v.UnstackVertex(from_=0, stack_size=2), OUT),
    "distance_of_images": joining(IMAGE, CONVOLUTION, v.L2Vertex(), OUT),
    "subset_of_images": through(IMAGE, CONVOLUTION, v.SubsetVertex(from_=1, to=1), OUT),
    "normalized_images": through(IMAGE, CONVOLUTION, v.L2NormalizeVertex(), OUT),
    "pool_helper": through(IMAGE, CONVOLUTION, v.PoolHelperVertex(), MEAN, OUT),
    "reshaped_to_series": through(VECTOR, DENSE, v.ReshapeVertex(new_shape=[-1, 2, 2]), CELL, STEPS_OUT),
    "reshaped_by_columns": through(IMAGE, CONVOLUTION, v.ReshapeVertex(new_shape=[-1, 32], reshape_order="f"), OUT),
    "frozen_vertex": graph(
        {"in": SERIES},
        cell=CELL,
        attention=connect(
            v.FrozenVertex(
                underlying=v.AttentionVertex(n_in_queries=4, n_in_keys=4, n_in_values=4, n_out=2, head_size=2)
            ),
            *["cell"] * 3,
        ),
        out=STEPS_OUT,
    ),
    "squeeze_and_excite": graph(
        {"in": IMAGE},
        convolution=CONVOLUTION,
        squeezed=nn.GlobalPoolingLayer(collapse_dimensions=False),
        scaled=connect(v.ElementWiseVertex(op="Product"), "convolution", "squeezed"),
        out=OUT,
    ),
    "output_that_is_read": graph(
        {"in": VECTOR}, ["first", "second"], dense=DENSE, first=OUT, second=connect(OUT, "first", "dense")
    ),
}


def network(name, backend="reference", **settings):
    """With weights that are moved from their start, where biases are zero."""
    net = Network(CASES[name]().replace(**settings), backend)
    net.params = net.params + np.random.default_rng(1).uniform(0, 0.3, net.plan.size)
    return net


def features(net, examples=3, steps=5):
    """Values from 0 to 1, which every reconstruction distribution takes, or indices."""
    rng, (source,) = np.random.default_rng(2), net.plan.inputs
    x = rng.random((examples, *(length or steps for length in source.type.shape)))
    first = net.plan.steps[0].node
    return np.floor(x * first.n_in) if isinstance(first, BaseEmbedding) else x
