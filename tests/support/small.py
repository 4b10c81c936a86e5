"""Small networks and batches for tests of the runtime."""

import numpy as np

from netconf.builder import Builder
from netconf.layers import LSTM, RnnOutputLayer
from netconf.shapes import FeedForward, Recurrent
from netconf.updaters import Adam
from netconf_runtime import Network


def network(*layers, input=None, backend="reference", **settings):
    """By default an LSTM that classifies each step of sequences with 3 features into 2 classes, in float64."""
    settings = {"seed": 5, "data_type": "DOUBLE", "activation": "tanh", "updater": Adam(learning_rate=0.02)} | settings
    layers = layers or (LSTM(n_out=4), RnnOutputLayer(n_out=2, activation="softmax"))
    return Network(Builder(**settings).chain(*layers, input=input or Recurrent(size=3)), backend)


def vectors(size=3):
    return FeedForward(size=size)


def batch(shape=(4, 3, 7), classes=2, seed=0):
    """Features, and one-hot labels of the same shape but for axis 1."""
    rng = np.random.default_rng(seed)
    scores = rng.random((shape[0], classes, *shape[2:]))
    return rng.normal(size=shape), (scores == scores.max(axis=1, keepdims=True)).astype(float)
