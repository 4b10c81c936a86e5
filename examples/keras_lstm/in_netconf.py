"""The same model with netconf's builder. It learns the mean of a sequence, and so do two variants of it."""

import numpy as np

from netconf.builder import Builder
from netconf.layers import (
    GRU,
    LSTM,
    ActivationLayer,
    Bidirectional,
    DenseLayer,
    DropoutLayer,
    LastTimeStep,
    Layer,
    LossLayer,
)
from netconf.network import Configuration
from netconf.shapes import Recurrent
from netconf.updaters import AdaGrad
from netconf_runtime import Network

VARIANTS = {
    "LSTM": LastTimeStep(underlying=LSTM(n_out=500, activation="tanh")),
    "GRU": LastTimeStep(underlying=GRU(n_out=500)),
    "bidirectional": Bidirectional(fwd=LastTimeStep(underlying=LSTM(n_out=500, activation="tanh"))),
}


def model(recurrent: Layer) -> Configuration:
    builder = Builder(
        updater=AdaGrad(learning_rate=1e-4, epsilon=1e-7),
        gradient_normalization="ClipL2PerParamType",  # Keras's clipnorm
        gradient_normalization_threshold=0.5,
    )
    return builder.chain(
        recurrent,
        ActivationLayer(activation="tanh"),
        DropoutLayer(dropout=0.6),  # the share that is kept
        DenseLayer(n_out=100, activation="identity"),
        LossLayer(activation="relu", loss="mse"),
        input=Recurrent(size=100),
    )


def train(net: Network, steps: int) -> tuple[float, float]:
    """The score before and after."""
    x = np.random.default_rng(0).random((16, 100, 5))
    y = x.mean(axis=2)
    before = net.score(x, y)
    net.fit(x, y, epochs=steps)
    return before, net.score(x, y)


if __name__ == "__main__":
    print(model(VARIANTS["LSTM"]).summary())
    for name, recurrent in VARIANTS.items():
        before, after = train(Network(model(recurrent)), steps=50)
        print(f"{name}: the score falls from {before:.2f} to {after:.2f}")
