"""Layers, a file for each family."""

from netconf.layers.base import BaseLayer, FeedForwardLayer, Layer, NoParamLayer
from netconf.layers.dense import ActivationLayer, DenseLayer, DropoutLayer
from netconf.layers.output import LossLayer, OutputLayer, RnnLossLayer, RnnOutputLayer
from netconf.layers.recurrent import GRU, LSTM, GravesBidirectionalLSTM, GravesLSTM, SimpleRnn
from netconf.layers.wrappers import (
    Bidirectional,
    FrozenLayer,
    FrozenLayerWithBackprop,
    LastTimeStep,
    MaskZeroLayer,
    TimeDistributed,
    Wrapper,
)

__all__ = [
    "GRU",
    "LSTM",
    "ActivationLayer",
    "BaseLayer",
    "Bidirectional",
    "DenseLayer",
    "DropoutLayer",
    "FeedForwardLayer",
    "FrozenLayer",
    "FrozenLayerWithBackprop",
    "GravesBidirectionalLSTM",
    "GravesLSTM",
    "LastTimeStep",
    "Layer",
    "LossLayer",
    "MaskZeroLayer",
    "NoParamLayer",
    "OutputLayer",
    "RnnLossLayer",
    "RnnOutputLayer",
    "SimpleRnn",
    "TimeDistributed",
    "Wrapper",
]
