"""Small Keras models that between them use all that netconf imports. They build in Keras 2 and in Keras 3."""

import importlib

import keras
import numpy as np
from keras import layers as L

IS_KERAS_3 = keras.__version__.startswith("3")
VOCABULARY = 12
STEPS = 8
MODELS = {}


def sequential(name, shape, loss, layers):
    MODELS[name] = lambda: (keras.Sequential([keras.Input(shape), *layers()]), loss)


def functional(build):
    MODELS[build.__name__] = build


def classes(count=3):
    return L.Dense(count, activation="softmax")


CROSS, BINARY = "categorical_crossentropy", "binary_crossentropy"
IMAGE, SERIES, PADDED, VOLUME = (9, 8, 3), (STEPS, 3), (None, 3), (5, 6, 4, 2)
FUNCTIONS = "relu", "elu", "selu", "softplus", "softsign", "swish", "mish", "tanh", "sigmoid", "hard_sigmoid"

sequential("mlp", (4,), CROSS, lambda: [L.Dense(6, activation="relu"), L.Dropout(0.2), classes()])
sequential("activations", (4,), "mse", lambda: [L.Dense(7, activation=name) for name in FUNCTIONS])
sequential(
    "activation_layers",
    (4,),
    CROSS,
    lambda: [
        *(L.Dense(6), L.LeakyReLU(0.15), L.Dense(6), L.ELU(0.7), L.Dense(6), L.ReLU(0.6, 0.1, 0.2)),
        *(L.Dense(6, use_bias=False), L.PReLU(), L.Dense(6), L.ReLU(6.0), L.Dense(3), L.Softmax()),
    ],
)
sequential(
    "noises",
    (4,),
    BINARY,
    lambda: [L.GaussianNoise(0.1), L.Dense(5), L.GaussianDropout(0.1), L.Dense(3, activation="sigmoid")],
)
sequential(
    "normalized",
    (4,),
    "mae",
    lambda: [
        *(L.Normalization(mean=[1, 0, -1, 2], variance=[4, 1, 2, 3]), L.Dense(6), L.BatchNormalization(momentum=0.5)),
        *(L.Dense(5), L.LayerNormalization(), L.BatchNormalization(momentum=0.5, scale=False), L.Dense(2)),
    ],
)
sequential("rows_of_pixels", (4, 5), CROSS, lambda: [L.Rescaling(0.5, 1), L.Flatten(), L.Dense(5), classes()])
sequential(
    "lenet",
    (14, 12, 3),
    CROSS,
    lambda: [
        *(L.Rescaling(0.5), L.Conv2D(4, 3, activation="relu"), L.MaxPooling2D(), L.Conv2D(5, (2, 3))),
        *(L.AveragePooling2D(2, 1), L.Flatten(), L.Dropout(0.3), L.Dense(6, activation="tanh"), classes()),
    ],
)
sequential(
    "same_padding",
    IMAGE,
    CROSS,
    lambda: [
        *(L.Conv2D(4, 2, strides=2, padding="same"), L.BatchNormalization(momentum=0.5), L.PReLU(shared_axes=[1, 2])),
        *(L.MaxPooling2D(3, 2, "same"), L.AveragePooling2D(2, 1, "same"), L.SpatialDropout2D(0.1)),
        *(L.GlobalAveragePooling2D(), classes()),
    ],
)
sequential(
    "depthwise",
    IMAGE,
    "mse",
    lambda: [
        *(L.DepthwiseConv2D(3, depth_multiplier=2, padding="same"), L.SeparableConv2D(4, (2, 3), depth_multiplier=2)),
        *(L.Conv2D(3, 2, dilation_rate=2, use_bias=False), L.GlobalMaxPooling2D(), L.Dense(2)),
    ],
)
sequential(
    "resizing",
    IMAGE,
    "mse",
    lambda: [
        *(L.ZeroPadding2D(((1, 0), (2, 3))), L.Conv2D(2, 2), L.Cropping2D(((0, 2), (3, 1))), L.UpSampling2D((2, 1))),
        *(L.Flatten(), L.BatchNormalization(momentum=0.5), L.Dense(2)),
    ],
)
sequential(
    "decoder",
    (4,),
    BINARY,
    lambda: [
        *(L.Dense(18), L.Reshape((2, 3, 3)), L.Conv2DTranspose(4, 3, strides=2, padding="same", activation="relu")),
        *(L.Conv2DTranspose(3, 4, strides=2, padding="same"), L.Conv2DTranspose(2, (3, 2), strides=(2, 1))),
        L.Activation("sigmoid"),
    ],
)
sequential("segmentation", IMAGE, CROSS, lambda: [L.Conv2D(4, 3, padding="same"), L.Conv2D(3, 1, activation="softmax")])
sequential(
    "volumes",
    VOLUME,
    CROSS,
    lambda: [
        *(L.ZeroPadding3D(((1, 0), (0, 1), (2, 1))), L.Conv3D(3, (2, 3, 2), activation="tanh"), L.MaxPooling3D()),
        *(L.UpSampling3D((2, 1, 1)), L.Cropping3D(((1, 0), (0, 0), (0, 1))), L.Flatten(), classes()),
    ],
)
sequential(
    "conv1d",
    SERIES,
    CROSS,
    lambda: [L.Conv1D(4, 3, activation="relu"), L.MaxPooling1D(), L.Flatten(), L.Dense(5), classes()],
)
sequential(
    "causal",
    SERIES,
    "mse",
    lambda: [
        *(L.Conv1D(4, 2, padding="causal", dilation_rate=2), L.BatchNormalization(momentum=0.5)),
        *(L.Conv1D(3, 2, strides=2, padding="same"), L.AveragePooling1D(2, 1), L.GlobalMaxPooling1D(), L.Dense(2)),
    ],
)
sequential(
    "resizing1d",
    SERIES,
    "mse",
    lambda: [L.ZeroPadding1D((2, 1)), L.Conv1D(4, 2), L.Cropping1D((1, 3)), L.UpSampling1D(2), L.Dense(2)],
)
sequential("flat_series", SERIES, "mse", lambda: [L.BatchNormalization(momentum=0.5), L.Flatten(), L.Dense(2)])
sequential(
    "lstm",
    SERIES,
    "mse",
    lambda: [L.LSTM(5), L.Activation("tanh"), L.Dropout(0.4), L.Dense(3), L.Activation("relu")],
)
sequential(
    "stacked",
    SERIES,
    CROSS,
    lambda: [
        *(L.LSTM(4, return_sequences=True, recurrent_activation="hard_sigmoid"), L.LayerNormalization()),
        *(L.SimpleRNN(5, return_sequences=True, use_bias=False), L.TimeDistributed(classes())),
    ],
)
sequential("backwards", SERIES, "mse", lambda: [L.LSTM(4, go_backwards=True, return_sequences=True), L.Dense(2)])
sequential(
    "bidirectional",
    SERIES,
    CROSS,
    lambda: [
        L.Bidirectional(L.LSTM(4, return_sequences=True), merge_mode="ave"),
        L.Bidirectional(L.SimpleRNN(3, return_sequences=True), merge_mode="mul"),
        *(L.Bidirectional(L.LSTM(3)), classes()),
    ],
)
sequential(
    "repeated",
    SERIES,
    CROSS,
    lambda: [L.LSTM(4), L.RepeatVector(5), L.LSTM(4, return_sequences=True), L.Dense(3), L.Activation("softmax")],
)
sequential("gru", SERIES, "mse", lambda: [L.Bidirectional(L.GRU(4, return_sequences=True)), L.GRU(3), L.Dense(2)])
sequential("words", (STEPS,), CROSS, lambda: [L.Embedding(VOCABULARY, 4), L.Flatten(), classes()])
sequential(
    "words_conv",
    (None,),
    CROSS,
    lambda: [L.Embedding(VOCABULARY, 4), L.SpatialDropout1D(0.1), L.Conv1D(4, 3), L.GlobalMaxPooling1D(), classes()],
)
sequential("masked_lstm", PADDED, CROSS, lambda: [L.Masking(), L.LSTM(5), classes()])
sequential(
    "masked_by_value",
    PADDED,
    "mse",
    lambda: [L.Masking(-1.0), L.LSTM(4, return_sequences=True, dropout=0.1), L.Dropout(0.1), L.LSTM(3), L.Dense(2)],
)
sequential("masked_both_ways", PADDED, CROSS, lambda: [L.Masking(), L.Bidirectional(L.LSTM(4)), classes()])
sequential("masked_backwards", PADDED, "mse", lambda: [L.Masking(), L.LSTM(4, go_backwards=True), L.Dense(2)])
sequential(
    "masked_stack",
    PADDED,
    "mse",
    lambda: [L.Masking(), L.Bidirectional(L.LSTM(3, return_sequences=True)), L.Bidirectional(L.SimpleRNN(3))],
)
sequential(
    "masked_tagger",
    PADDED,
    CROSS,
    lambda: [L.Masking(), L.Bidirectional(L.LSTM(3, return_sequences=True), merge_mode="sum"), classes()],
)
sequential(
    "masked_through_dense",
    PADDED,
    "mse",
    lambda: [
        *(L.Masking(2.0), L.Dense(4), L.SimpleRNN(2, activation="relu", return_sequences=True)),
        *(L.BatchNormalization(momentum=0.5), L.LSTM(3), L.Dense(2)),
    ],
)
sequential(
    "masked_maximum",
    PADDED,
    "mse",
    lambda: [L.Masking(-1.0), L.LSTM(4, return_sequences=True), L.GlobalMaxPooling1D(), L.Dense(2)],
)
sequential("masked_steps", PADDED, CROSS, lambda: [L.Masking(), L.LSTM(4, return_sequences=True), classes()])
sequential("masked_conv", PADDED, "mse", lambda: [L.Masking(-1.0), L.Conv1D(3, 2), L.LSTM(2)])
sequential("masked_gru", PADDED, "mse", lambda: [L.Masking(), L.GRU(4, return_sequences=True), L.GRU(2)])
sequential(
    "masked_words",
    (None,),
    BINARY,
    lambda: [L.Embedding(VOCABULARY, 4, mask_zero=True), L.LSTM(4), L.Dense(1, activation="sigmoid")],
)
sequential(
    "masked_average",
    (None,),
    CROSS,
    lambda: [L.Embedding(VOCABULARY, 4, mask_zero=True), L.Dropout(0.1), L.GlobalAveragePooling1D(), classes()],
)

sequential(
    "gelu", SERIES, "mse", lambda: [L.Dense(6, activation="gelu"), L.Flatten(), L.Dense(3), L.Activation("gelu")]
)
sequential(
    "classic_gru",
    PADDED,
    "mse",
    lambda: [L.Masking(), L.Bidirectional(L.GRU(3, reset_after=False, recurrent_activation="hard_sigmoid"))],
)
sequential("cells", SERIES, "mse", lambda: [L.RNN(L.LSTMCell(4), return_sequences=True), L.RNN(L.SimpleRNNCell(3))])
sequential(
    "permuted",
    IMAGE,
    CROSS,
    lambda: [
        *(L.Conv2D(2, 3), L.Permute((2, 1, 3)), L.Dense(3, activation="softmax"), L.BatchNormalization(axis=1)),
        *(L.Reshape((6, 21)), L.Permute((2, 1)), L.LayerNormalization(), L.LSTM(3), classes()),
    ],
)
sequential(
    "resized",
    IMAGE,
    "mse",
    lambda: [
        *(L.Resizing(6, 11), L.Conv2D(2, 2), L.UpSampling2D(interpolation="bilinear")),
        *(L.Resizing(7, 9, interpolation="nearest"), L.CenterCrop(4, 6)),
    ],
)
sequential(
    "lifted",
    SERIES,
    "mse",
    lambda: [L.SeparableConv1D(4, 3, 2, "same"), L.DepthwiseConv1D(2), L.Conv1DTranspose(2, 3, 2, "same")],
)
sequential(
    "video",
    VOLUME,
    CROSS,
    lambda: [
        *map(L.TimeDistributed, [L.Conv2D(3, 2), L.BatchNormalization(momentum=0.5), L.MaxPooling2D(), L.Flatten()]),
        *(L.LSTM(3), classes()),
    ],
)
sequential(
    "distributed_model",
    IMAGE,
    "mse",
    lambda: [L.TimeDistributed(keras.Sequential([L.Conv1D(2, 3), L.BatchNormalization(), L.LSTM(3)])), L.Dense(2)],
)


@functional
def dots():
    series = keras.Input(SERIES)
    a, b = L.Dense(4)(series), L.Conv1D(4, 3)(series)
    u, v = L.GlobalAveragePooling1D()(a), L.GlobalMaxPooling1D()(b)
    ends = [L.Dot(1)([u, v]), L.Dot(1, normalize=True)([u, v]), L.Flatten()(L.Dot(2)([a, b])), L.Dot((2, 1))([a, v])]
    return keras.Model(series, L.Concatenate()([*ends, L.Minimum()([u, v])])), "mse"


@functional
def image_times_vector():
    image = keras.Input(IMAGE)
    x = L.Conv2D(4, 3)(image)
    gains = L.Dense(4, activation="sigmoid")(L.GlobalAveragePooling2D()(x))
    return keras.Model(image, L.Multiply()([x, gains])), "mse"


@functional
def transformer():
    series = keras.Input(SERIES)
    x = L.LayerNormalization()(L.Add()([series, L.MultiHeadAttention(2, 4)(series, series)]))
    memory = L.Conv1D(5, 3)(x)
    y = L.MultiHeadAttention(1, 2, 3, 0.1, use_bias=False, output_shape=5)(
        query=x, value=memory, key=L.Dense(2)(memory)
    )
    return keras.Model(series, L.Attention()([y, memory])), "mse"


@functional
def operators():
    ops = keras.ops if IS_KERAS_3 else importlib.import_module("tensorflow")
    mean, concatenate = (ops.mean, ops.concatenate) if IS_KERAS_3 else (ops.reduce_mean, ops.concat)
    image = keras.Input(IMAGE)
    x = L.Conv2D(4, 3)(keras.applications.resnet.preprocess_input(image) / 127.5 - 1)
    x = (1 - x) * x + ops.maximum(x, 0.1) - ops.transpose(ops.expand_dims(mean(x, axis=2), 1), [0, 2, 1, 3])
    row = concatenate([x[:, -1, 2, 1:3], ops.reshape(x[:, ::2, :1], [-1, 16])], axis=-1)
    return keras.Model(image, L.Dense(2)(row)), "mse"


@functional
def masked_branches():
    words = keras.Input((None,))
    vectors = L.Embedding(VOCABULARY, 4, mask_zero=True)(words)
    joined = L.Concatenate()([L.LSTM(3)(vectors), L.GlobalMaxPooling1D()(L.Conv1D(3, 2)(vectors))])
    return keras.Model(words, classes()(joined)), CROSS


@functional
def merges():
    x = keras.Input((4,))
    a, b = L.Dense(5, activation="tanh")(x), L.Dense(5)(x)
    joined = [merge()([a, b]) for merge in (L.Add, L.Subtract, L.Multiply, L.Average, L.Maximum)]
    return keras.Model(x, L.Dense(2)(L.Concatenate()(joined))), "mse"


@functional
def residual():
    image = keras.Input(IMAGE)
    x = L.Conv2D(4, 3, padding="same")(image)
    x = L.ReLU()(L.Add()([x, L.BatchNormalization(momentum=0.5)(L.Conv2D(4, 3, padding="same")(x))]))
    gains = L.Reshape((1, 1, 4))(L.Dense(4, activation="sigmoid")(L.GlobalAveragePooling2D()(x)))
    x = L.Concatenate()([L.Multiply()([x, gains]), image])
    return keras.Model(image, classes()(L.Flatten()(x))), CROSS


@functional
def several_ends():
    image, series = keras.Input(IMAGE), keras.Input(SERIES)
    joined = L.Concatenate()([L.Flatten()(L.Conv2D(2, 3, strides=3)(image)), L.LSTM(3)(series)])
    code = L.Dense(4, name="code")(joined)
    return keras.Model([image, series], [code, L.Dense(3, activation="softmax", name="class")(code)]), ["mse", CROSS]


@functional
def along_time():
    series = keras.Input(SERIES)
    joined = L.Concatenate(axis=1)([L.Conv1D(4, 3)(series), L.Conv1D(4, 5)(series)])
    return keras.Model(series, L.LSTM(2)(L.Reshape((-1, 5))(joined))), "mse"


@functional
def nested():
    x = keras.Input((4,))
    tower = keras.Model(x, L.Dense(3)(L.BatchNormalization(momentum=0.5)(L.Dense(5, activation="tanh")(x))))
    head = keras.Sequential([L.Dense(4, trainable=False), L.Dense(2)])
    left, right = keras.Input((4,)), keras.Input((4,))
    return keras.Model([left, right], head(L.Subtract()([tower(left), tower(right)]))), "mse"


@functional
def logits():
    series = keras.Input(SERIES)
    scores = L.Dense(3)(L.Flatten()(L.Conv1D(2, 3)(series)))
    return keras.Model(series, scores), keras.losses.CategoricalCrossentropy(from_logits=True)


def channels_first():
    """TensorFlow cannot train this on a CPU."""
    first = {"data_format": "channels_first"}
    layers = [L.Conv2D(4, 3, **first), L.BatchNormalization(axis=1), L.MaxPooling2D(**first), L.Flatten(**first)]
    return keras.Sequential([keras.Input((3, 9, 8)), *layers, classes()]), CROSS


if IS_KERAS_3:
    functional(channels_first)


def inputs_for(model, random):
    """Where the model masks, the examples are padded at the end, at the start, at both and at neither."""
    layers = {type(layer).__name__: layer for layer in model.layers}
    for source in model.inputs:
        shape = (4, *(length or STEPS for length in source.shape[1:]))
        x = random.integers(1, VOCABULARY, shape) if "Embedding" in layers else random.normal(size=shape)
        if "Masking" in layers or getattr(layers.get("Embedding"), "mask_zero", False):
            x[0, 5:] = x[1, :3] = x[2, :2] = x[2, 6:] = getattr(layers.get("Masking"), "mask_value", 0)
        yield x.astype("float32")


def listed(arrays):
    return [np.asarray(array) for array in (arrays if isinstance(arrays, list | tuple) else [arrays])]


def trained(name):
    """A model after some steps of training, with inputs and its outputs for them."""
    keras.utils.set_random_seed(1)
    random = np.random.default_rng(1)
    model, loss = MODELS[name]()
    model.compile(keras.optimizers.Adam(0.03), loss)
    inputs = list(inputs_for(model, random))
    x = inputs if len(inputs) > 1 else inputs[0]
    labels = [
        random.dirichlet(np.ones(y.shape[-1] + 1), y.shape[:-1])[..., 1:] for y in listed(model.predict_on_batch(x))
    ]
    for _ in range(6):
        model.train_on_batch(x, labels if len(labels) > 1 else labels[0])
    return model, inputs, listed(model.predict_on_batch(x))


def record(name, *paths):
    """Saves the trained model in each file, and beside the first its inputs and outputs in DL4J's axes."""
    model, inputs, outputs = trained(name)
    for path in paths:
        model.save(path)
    arrays = {f"{key}{index}": x for key, side in {"x": inputs, "y": outputs}.items() for index, x in enumerate(side)}
    if name != "channels_first":
        arrays = {key: np.moveaxis(array, -1, 1) for key, array in arrays.items()}
    if name == "rows_of_pixels":
        arrays["x0"] = inputs[0].reshape(4, -1)
    np.savez(paths[0].with_suffix(".npz"), **arrays)
    return model
