"""Random networks for property tests, and one specimen of every class."""

from hypothesis import strategies as st

from netconf import layers as nn
from netconf import vertices
from netconf.builder import Builder, connect
from netconf.shapes import Convolutional, ConvolutionalFlat, FeedForward, Recurrent

# The values of required fields, by name.
_REQUIRED = {
    **{key: {"lstm": {"n_in": 3, "n_out": 4}} for key in ("fwd", "underlying", "layer")},
    **{key: {"normal": 0.5} for key in ("distribution",)},
    **dict.fromkeys(("base_schedule", "coefficient"), 0.5),
    "layer_conf": {"layer": {"dense": {"n_in": 3, "n_out": 4}}},
    "preprocessor": "rnn_to_feed_forward",
    "preprocessors": ["rnn_to_feed_forward"],
    "values": {0: 0.1, 5: 0.01},
    "bounding_boxes": [[1.0, 1.0], [2.0, 1.5]],
    "input_name": "in",
    **dict.fromkeys(("source_shape", "target_shape", "permutation_indices"), (2, 1)),
    "new_shape": [-1, 4],
    "loss": "mse",
    "sizes": [2, 1],
    "distributions": ["gaussian", "bernoulli"],
    "cycle_length": 10,
    "upper": 3,
}


def specimen(member):
    """An object of this class, with plausible required fields and sizes."""
    fields = member.model_fields
    given = {name: _REQUIRED.get(name, 2) for name, field in fields.items() if field.is_required()}
    if member.__name__ == "FrozenVertex":
        given["underlying"] = "merge"
    sizes = ("n_in", "n_out", "head_size", "feature_dim", "output_size", "input_size", "input_channels")
    sizes += ("input_capsules", "input_capsule_dimensions", "n_in_keys", "n_in_queries", "n_in_values")
    return member.model_validate({name: 4 for name in sizes if name in fields and not fields[name].default} | given)


sizes = st.integers(1, 6)
shares = st.floats(0.5, 1)
rates = st.floats(1e-6, 0.5)
schedules = st.one_of(
    st.builds(lambda v: {"exponential": {"initial_value": v, "gamma": 0.9}}, rates),
    st.builds(lambda v: {"map": {"values": {0: v, 3: v / 2}, "schedule_type": "EPOCH"}}, rates),
    st.builds(lambda v: {"step": {"initial_value": v, "decay_rate": 0.5, "step": 2}}, rates),
)
updaters = st.builds(
    lambda name, fields: {name: fields},
    st.sampled_from(["sgd", "adam", "nesterovs", "rmsprop", "adagrad", "amsgrad"]),
    st.fixed_dictionaries({}, optional={"learning_rate": rates, "learning_rate_schedule": schedules}),
)
INHERITED = {
    "activation": st.sampled_from(["relu", "tanh", "sigmoid", "identity", {"leaky_relu": 0.2}, {"relu": {"max": 6}}]),
    "weight_init": st.sampled_from(["xavier", "relu", "uniform", 0.1, {"distribution": {"normal": 0.1}}]),
    "updater": updaters,
    "bias_updater": st.none() | updaters,
    "dropout": st.none() | shares | st.just({"gaussian_noise": 0.1}),
    "l1": rates,
    "l2": rates | schedules,
    "weight_decay": rates,
    "bias_init": st.floats(-1, 1),
    "gradient_normalization": st.sampled_from(["None", "ClipL2PerLayer"]),
    "constraints": st.just([{"max_norm": {"max_norm": 2, "dimensions": [1]}}]),
}
names = st.text(max_size=6) | st.sampled_from(["1e3", "null", "No", "a: b", "layer0", "007"])
options = st.lists(st.sampled_from(sorted(INHERITED)), max_size=2, unique=True).flatmap(
    lambda keys: st.fixed_dictionaries({key: INHERITED[key] for key in keys}, optional={"name": names})
)
NETWORK = {
    "seed": st.integers(-(2**63), 2**63 - 1),
    "data_type": st.sampled_from(["FLOAT", "DOUBLE"]),
    "mini_batch": st.booleans(),
    "convolution_mode": st.sampled_from(["Same", "Truncate"]),
}
builders = st.fixed_dictionaries({}, optional=INHERITED | NETWORK).map(Builder.model_validate)


def sized(*classes, **fields):
    return st.builds(
        lambda kind, n, more, own: kind(n_out=n, **more, **own),
        st.sampled_from(classes),
        sizes,
        options,
        st.fixed_dictionaries(fields),
    )


cells = sized(nn.LSTM, nn.GravesLSTM, nn.SimpleRnn)
anywhere = st.sampled_from([nn.ActivationLayer(), nn.DropoutLayer(dropout=0.8)])
for_vectors = sized(nn.DenseLayer, nn.AutoEncoder) | anywhere | st.just(nn.BatchNormalization())
for_sequences = st.one_of(
    cells,
    st.builds(nn.Bidirectional, fwd=cells, mode=st.sampled_from(["CONCAT", "ADD"])),
    st.builds(nn.TimeDistributed, underlying=sized(nn.DenseLayer)),
    st.builds(nn.FrozenLayer, layer=cells),
    sized(nn.Convolution1DLayer, kernel_size=st.integers(1, 2), convolution_mode=st.just("Causal")),
    anywhere,
)
for_images = st.one_of(
    sized(nn.ConvolutionLayer, nn.SeparableConvolution2D, nn.Deconvolution2D, kernel_size=st.integers(1, 2)),
    st.builds(nn.SubsamplingLayer, kernel_size=st.just(2), stride=st.just(1)),
    st.builds(nn.ZeroPaddingLayer, padding=st.integers(0, 1)),
    st.builds(nn.Upsampling2D, size=st.integers(1, 2)),
    st.just(nn.BatchNormalization()),
)
heads = st.sampled_from([("softmax", "mcxent"), ("sigmoid", "xent"), ("identity", "mse"), ("softmax", "mse")]).map(
    lambda pair: {"n_out": 3, "activation": pair[0], "loss": pair[1]}
)


@st.composite
def chain_parts(draw):
    """An input type, and layers that fit it."""
    kind = draw(st.sampled_from(["vectors", "sequences", "images", "flat"]))
    if kind == "vectors":
        input, layers = FeedForward(size=draw(sizes)), []
    elif kind == "sequences":
        input, layers = Recurrent(size=draw(sizes)), draw(st.lists(for_sequences, max_size=3))
        if draw(st.booleans()):
            dense = draw(st.lists(sized(nn.DenseLayer), max_size=1))
            return input, [*layers, *dense, nn.RnnOutputLayer(**draw(heads))]
        layers.append(draw(st.builds(nn.LastTimeStep, underlying=cells) | st.just(nn.GlobalPoolingLayer())))
    else:
        image = ConvolutionalFlat if kind == "flat" else Convolutional
        input, layers = image(height=6, width=5, channels=draw(sizes)), draw(st.lists(for_images, max_size=3))
        layers.append(draw(sized(nn.DenseLayer)))
    return input, [*layers, *draw(st.lists(for_vectors, max_size=2)), nn.OutputLayer(**draw(heads))]


@st.composite
def chains(draw):
    input, layers = draw(chain_parts())
    return draw(builders).chain(*layers, input=input)


@st.composite
def graphs(draw):
    """Dense layers that each read any earlier ones, with a residual sum and a recurrent branch."""
    nodes = {"cell": connect(draw(cells), "series"), "last": vertices.LastTimeStepVertex(mask_input="series")}
    available = ["table", "last"]
    for index in range(draw(st.integers(0, 3))):
        sources = draw(st.lists(st.sampled_from(available), min_size=1, max_size=2, unique=True))
        nodes[f"d{index}"] = connect(draw(sized(nn.DenseLayer)), *sources)
        available.append(f"d{index}")
    nodes["scaled"] = connect(vertices.ScaleVertex(scale_factor=draw(rates)), available[-1])
    nodes["sum"] = connect(
        vertices.ElementWiseVertex(op=draw(st.sampled_from(["Add", "Max"]))), available[-1], "scaled"
    )
    nodes["out"] = connect(nn.OutputLayer(**draw(heads)), "sum", *available)
    return draw(builders).graph({"table": FeedForward(size=draw(sizes)), "series": Recurrent(size=2)}, nodes)


networks = chains() | graphs()
