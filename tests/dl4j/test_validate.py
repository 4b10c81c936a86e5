"""`validate` accepts a network exactly when real DL4J runs it."""

import json

import numpy as np
import pytest
from hypothesis import assume, event, given, settings
from hypothesis import strategies as st

import netconf
from netconf.builder.editing import replace_at
from netconf.layers import Layer, SeparableConvolution2D
from netconf.network import MultiLayerConfiguration
from netconf.shapes import as_array
from support.networks import networks

pytestmark = pytest.mark.java

CHANGES = {
    "n_in": st.sampled_from([*range(7, 0, -1), 0]),
    "n_out": st.sampled_from([*range(7, 0, -1), 0]),
    "kernel_size": st.sampled_from([*range(9, 0, -1), 0]),
    "stride": st.sampled_from([*range(4, 0, -1), 0]),
    "convolution_mode": st.sampled_from(["Strict", "Truncate", "Same"]),
    "activation": st.sampled_from(["softmax", "sigmoid", "tanh"]),
    "loss": st.sampled_from(["mcxent", "xent", "mse"]),
}


@st.composite
def damaged(draw):
    """A sound network with one thing changed, which may or may not break it."""
    sound = draw(networks)
    layers = [
        (path, part)
        for path, part in sound.walk()
        if isinstance(part, Layer) and "bwd" not in path and "fwd" not in path
    ]
    places = [(path, part, field) for path, part in layers for field in CHANGES if field in type(part).model_fields]
    harm = draw(st.sampled_from(["field", "field", "field", "field", "structure", "none"]))
    config = sound
    if harm == "field":
        path, part, field = draw(st.sampled_from(places))
        config = replace_at(sound, path, part.replace(**{field: draw(CHANGES[field])}))
    elif harm == "structure" and isinstance(sound, MultiLayerConfiguration):
        dropped = draw(st.integers(0, len(sound.confs) - 1))
        config = sound.replace(preprocessors={key: each for key, each in sound.preprocessors.items() if key != dropped})
    elif harm == "structure":
        name = draw(st.sampled_from(list(sound.vertices)))
        inputs = [*sound.vertex_inputs[name][:-1], draw(st.sampled_from([*sound.vertices, "table", "missing"]))]
        config = sound.replace(vertex_inputs=sound.vertex_inputs | {name: inputs})
    return config.with_input_types(sound.input_types)


def run(dl4j, config):
    """Makes the checks that DL4J's builder makes, and then predicts and takes a step."""
    j, random = dl4j.start(), np.random.default_rng(0)
    shapes = [[3, *(length or 7 for length in as_array(kind).shape)] for kind in config.input_types]
    inputs = [
        dl4j.to_nd(random.random(shape, np.float64 if config.data_type == "DOUBLE" else np.float32)) for shape in shapes
    ]
    if isinstance(config, MultiLayerConfiguration):
        net = j.MultiLayerNetwork(j.MultiLayerConfiguration.fromJson(json.dumps(config.to_data())))
    else:
        graph = j.ComputationGraphConfiguration.fromJson(json.dumps(config.to_data()))
        graph.validate()
        net = j.ComputationGraph(graph)
    net.init()
    for layer in net.getLayers():
        j.OutputLayerUtil.validateOutputLayer("", layer.conf().getLayer())
    if isinstance(config, MultiLayerConfiguration):
        net.fit(inputs[0], net.output(inputs[0]).dup())
    else:
        net.fit(inputs, [output.dup() for output in net.output(*inputs)])


def is_a_fault_of_dl4j(config, failure):
    """Sound networks on which M2.1 fails, and which netconf runs."""
    separates_one_channel = any(
        isinstance(layer, SeparableConvolution2D) and layer.n_in == 1 for layer in config.layers
    )
    # Without `miniBatch`, its preprocessors take every batch to be one example.
    miscounts_batch = not config.settings.mini_batch and bool(getattr(config, "preprocessors", None))
    return (
        (separates_one_channel and "sconv2d" in failure)
        or (miscounts_batch and "shape" in failure.lower())
        or "workspace validation failed" in failure  # a DropoutLayer after an ActivationLayer
    )


@settings(max_examples=200)
@given(config=damaged())
def test_validate_accepts_what_dl4j_runs(dl4j, config):
    errors = [str(problem) for problem in netconf.validate(config) if problem.severity == "error"]
    event("refused" if errors else "accepted")
    failure = None
    try:
        run(dl4j, config)
    except dl4j.jpype.JException as raised:
        failure = str(raised)[:300]
    assume(errors or not (failure and is_a_fault_of_dl4j(config, failure)))
    assert bool(errors) == bool(failure), f"netconf: {errors}\nDL4J: {failure}\n{config.to_short()}"
