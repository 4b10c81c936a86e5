"""Records fixtures/keras1. It needs Python 3.6, Keras 1.2.2, Theano 0.9 and KERAS_BACKEND=theano."""

from pathlib import Path

import numpy as np

if __name__ == "__main__":
    from keras import layers
    from keras.models import Sequential

    random, path = np.random.RandomState(0), Path(__file__).parent / "fixtures" / "keras1" / "mixed.h5"
    model = Sequential(
        [
            layers.Convolution2D(2, 2, 3, dim_ordering="th", input_shape=(3, 5, 4)),
            layers.Reshape((4, 4)),
            layers.Convolution1D(3, 2),
            layers.LSTM(2, return_sequences=True),
            layers.GRU(2),
            layers.Dense(2),
        ]
    )
    model.set_weights([random.uniform(-1, 1, weight.shape) for weight in model.get_weights()])
    model.save(str(path))
    x = random.randn(2, 3, 5, 4).astype("float32")
    np.savez(str(path.with_suffix(".npz")), x0=x, y0=model.predict(x))
