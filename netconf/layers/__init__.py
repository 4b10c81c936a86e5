"""Layers, a file for each family."""

from typing import TYPE_CHECKING

from netconf.layers.base import BaseLayer, FeedForwardLayer, Layer, NoParamLayer
from netconf.schema.lazy import lazy_family

if TYPE_CHECKING:
    from netconf.layers.attention import LearnedSelfAttentionLayer, RecurrentAttentionLayer, SelfAttentionLayer
    from netconf.layers.autoencoders import AutoEncoder, VariationalAutoencoder
    from netconf.layers.capsules import CapsuleLayer, CapsuleStrengthLayer, PrimaryCapsules
    from netconf.layers.convolution import (
        Convolution1D,
        Convolution1DLayer,
        Convolution2D,
        Convolution3D,
        ConvolutionLayer,
        Deconvolution2D,
        Deconvolution3D,
        DepthwiseConvolution2D,
        SeparableConvolution2D,
    )
    from netconf.layers.dense import (
        ActivationLayer,
        DenseLayer,
        DropoutLayer,
        ElementWiseMultiplicationLayer,
        MaskLayer,
        PReLULayer,
    )
    from netconf.layers.embedding import EmbeddingLayer, EmbeddingSequenceLayer
    from netconf.layers.image_output import Cnn3DLossLayer, CnnLossLayer, Yolo2OutputLayer
    from netconf.layers.local import LocallyConnected1D, LocallyConnected2D
    from netconf.layers.normalization import BatchNormalization, LocalResponseNormalization
    from netconf.layers.output import (
        CenterLossOutputLayer,
        LossLayer,
        OCNNOutputLayer,
        OutputLayer,
        RnnLossLayer,
        RnnOutputLayer,
    )
    from netconf.layers.pooling import (
        GlobalPoolingLayer,
        Pooling1D,
        Pooling2D,
        Subsampling1DLayer,
        Subsampling3DLayer,
        SubsamplingLayer,
    )
    from netconf.layers.recurrent import GRU, LSTM, GravesBidirectionalLSTM, GravesLSTM, SimpleRnn
    from netconf.layers.resizing import (
        Cropping1D,
        Cropping2D,
        Cropping3D,
        RepeatVector,
        SpaceToBatchLayer,
        SpaceToDepthLayer,
        Upsampling1D,
        Upsampling2D,
        Upsampling3D,
        ZeroPadding1DLayer,
        ZeroPadding3DLayer,
        ZeroPaddingLayer,
    )
    from netconf.layers.wrappers import (
        Bidirectional,
        FrozenLayer,
        FrozenLayerWithBackprop,
        LastTimeStep,
        MaskZeroLayer,
        TimeDistributed,
        Wrapper,
    )
else:
    __getattr__ = lazy_family(
        Layer,
        __name__,
        (
            "dense",
            "output",
            "recurrent",
            "wrappers",
            "convolution",
            "pooling",
            "normalization",
            "embedding",
            "resizing",
            "autoencoders",
            "image_output",
            "attention",
            "local",
            "capsules",
        ),
        "org.deeplearning4j.nn.conf.ocnn.",
        "netconf.layers.",
    )

__all__ = [
    "GRU",
    "LSTM",
    "ActivationLayer",
    "AutoEncoder",
    "BaseLayer",
    "BatchNormalization",
    "Bidirectional",
    "CapsuleLayer",
    "CapsuleStrengthLayer",
    "CenterLossOutputLayer",
    "Cnn3DLossLayer",
    "CnnLossLayer",
    "Convolution1D",
    "Convolution1DLayer",
    "Convolution2D",
    "Convolution3D",
    "ConvolutionLayer",
    "Cropping1D",
    "Cropping2D",
    "Cropping3D",
    "Deconvolution2D",
    "Deconvolution3D",
    "DenseLayer",
    "DepthwiseConvolution2D",
    "DropoutLayer",
    "ElementWiseMultiplicationLayer",
    "EmbeddingLayer",
    "EmbeddingSequenceLayer",
    "FeedForwardLayer",
    "FrozenLayer",
    "FrozenLayerWithBackprop",
    "GlobalPoolingLayer",
    "GravesBidirectionalLSTM",
    "GravesLSTM",
    "LastTimeStep",
    "Layer",
    "LearnedSelfAttentionLayer",
    "LocalResponseNormalization",
    "LocallyConnected1D",
    "LocallyConnected2D",
    "LossLayer",
    "MaskLayer",
    "MaskZeroLayer",
    "NoParamLayer",
    "OCNNOutputLayer",
    "OutputLayer",
    "PReLULayer",
    "Pooling1D",
    "Pooling2D",
    "PrimaryCapsules",
    "RecurrentAttentionLayer",
    "RepeatVector",
    "RnnLossLayer",
    "RnnOutputLayer",
    "SelfAttentionLayer",
    "SeparableConvolution2D",
    "SimpleRnn",
    "SpaceToBatchLayer",
    "SpaceToDepthLayer",
    "Subsampling1DLayer",
    "Subsampling3DLayer",
    "SubsamplingLayer",
    "TimeDistributed",
    "Upsampling1D",
    "Upsampling2D",
    "Upsampling3D",
    "VariationalAutoencoder",
    "Wrapper",
    "Yolo2OutputLayer",
    "ZeroPadding1DLayer",
    "ZeroPadding3DLayer",
    "ZeroPaddingLayer",
]
