"""The model in Keras 3. This writes lstm.json; `model.save("lstm.keras")` would keep the weights too."""

from pathlib import Path

import keras
from keras import layers

model = keras.Sequential(
    [
        keras.Input((None, 100)),
        layers.LSTM(500),
        layers.Activation("tanh"),
        layers.Dropout(0.4),
        layers.Dense(100),
        layers.Activation("relu"),
    ]
)
model.compile(keras.optimizers.Adagrad(1e-4, clipnorm=0.5), "mean_squared_error")
Path(__file__).with_name("lstm.json").write_text(model.to_json(indent=1) + "\n")
