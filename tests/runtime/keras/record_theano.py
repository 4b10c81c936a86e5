"""Records fixtures/theano. It needs Python 3.7, Keras 2.2.4, Theano 1.0.5 and KERAS_BACKEND=theano."""

from pathlib import Path

import numpy as np

if __name__ == "__main__":
    from keras import Sequential, layers

    random, path = np.random.RandomState(0), Path(__file__).parent / "fixtures" / "theano" / "convolutions.h5"
    model = Sequential(
        [
            layers.Conv2D(2, (2, 3), strides=2, padding="same", input_shape=(8, 6, 2)),
            layers.DepthwiseConv2D(2, padding="same"),
            layers.SeparableConv2D(2, 3, padding="same"),
            layers.MaxPooling2D(3, 1, "same"),
            layers.Conv2DTranspose(2, 3),
        ]
    )
    model.set_weights([random.uniform(-0.5, 0.5, weight.shape) for weight in model.get_weights()])
    model.save(str(path))
    x = random.randn(2, 8, 6, 2).astype("float32")
    np.savez(path.with_suffix(".npz"), x0=np.moveaxis(x, -1, 1), y0=np.moveaxis(model.predict(x), -1, 1))
