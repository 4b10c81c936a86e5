"""Freezing layers and changing the head."""

import numpy as np
import pytest

from netconf import NetconfError
from netconf import layers as nn
from netconf_runtime import Network
from netconf_runtime.normalizers import Normalizer, Scaling
from support import cases, small
from support.cases import DENSE, OUT
from support.slopes import labels_for


def kept(source, net):
    """The layers with parameters that hold what the source's layer of that name holds."""
    old = {step.name: source.params[step.slice] for step in source.plan.steps if step.params}
    return [step.name for step in net.plan.steps if np.array_equal(old.get(step.name), net.params[step.slice])]


@pytest.mark.parametrize(
    ("name", "change", "before", "after", "width"),
    [
        ("element_wise", {"freeze": 0}, ["layer0", "layer1", "layer2"], ["layer0"], 3),
        ("element_wise", {"freeze": -2, "outputs": 5}, ["layer0", "layer1"], ["layer0", "layer1"], 5),
        ("element_wise", {"outputs": 3}, ["layer0", "layer1"], [], 3),
        ("element_wise", {"freeze": "layer0", "head": [DENSE, OUT]}, ["layer0", "layer1"], ["layer0"], 3),
        ("merged_images", {"freeze": "b", "outputs": 2}, ["a", "b"], ["b"], 2),
        ("merged_images", {"freeze": "vertex", "head": [cases.MEAN, DENSE, OUT]}, ["a", "b"], ["a", "b"], 3),
        ("attention_vertex_heads", {"freeze": "attention"}, [*"qkv", "attention", "out"], [*"qkv", "attention"], 3),
    ],
)
def test_the_other_weights_are_kept_and_frozen_ones_stay(name, change, before, after, width, tmp_path):
    source = cases.network(name)
    original, x = source.params.copy(), cases.features(source)
    net = source.transfer(**change)
    assert kept(source, net) == before
    net.save(tmp_path / "model.zip")
    net = Network.load(tmp_path / "model.zip", "reference")
    net.fit(x, labels_for(net, x))
    assert kept(source, net) == after
    assert net.output(x).shape == (len(x), width)
    np.testing.assert_array_equal(source.params, original)


def test_a_wider_layer_gets_new_weights_and_so_does_the_next():
    source = small.network(DENSE, DENSE, DENSE, OUT, input=small.vectors())
    net = source.transfer(source.config.with_layer(1, n_out=6))
    assert kept(source, net) == ["layer0", "layer3"]
    assert net.notes[0].message == "new weights were drawn for layer 1, layer 2"


def test_a_head_follows_a_pretrained_encoder_and_inherits_its_updater():
    source = small.network(nn.AutoEncoder(n_out=2), input=small.vectors())
    net = source.transfer(freeze=0, head=[OUT])
    assert kept(source, net) == ["layer0"]
    assert net.config.layers[1].updater == source.config.layers[0].updater


def test_the_scaling_of_features_is_kept_but_not_that_of_the_old_labels_or_the_counts():
    source = small.network(DENSE, nn.OutputLayer(n_out=2, activation="identity", loss="mse"), input=small.vectors())
    source.fit(*small.batch((4, 3)), epochs=2)
    source.normalizer = Normalizer((Scaling.of_pixels(),), (Scaling.of_pixels(),))
    net = source.transfer(outputs=1)
    assert (net.normalizer.features, net.normalizer.labels) == (source.normalizer.features, ())
    assert (net.iteration, net.epoch, net.updater_state.any()) == (0, 0, False)
    assert source.transfer(freeze=0).normalizer.labels


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("element_wise", {"freeze": -1}, "leaves nothing to train"),
        ("element_wise", {"freeze": "hidden"}, "there is no layer 'hidden'"),
        ("element_wise", {"head": []}, "has no layers"),
        ("output_that_is_read", {"outputs": 2}, "has 2 outputs"),
        ("capsules_same", {"outputs": 2}, "no `nout` to change"),
    ],
)
def test_an_impossible_change_is_explained(name, change, message):
    with pytest.raises(NetconfError, match=message):
        cases.network(name).transfer(**change)
