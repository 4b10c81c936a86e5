"""Every gradient is the slope of the score, by central differences in float64."""

import pytest

from netconf_runtime import Network
from support import golden, records
from support.slopes import assert_gradient_is_slope, labels_for

FOLDERS = ("core", "layers", "graph")
# DL4J's slopes for these are themselves slightly off, and its recorded training follows those slopes.
FOLLOWS_DL4J = ("activation_gelu_precise", "local_response")
NO_LABELS_RECORDED = ("yolo2",)  # its slopes are tested on labels made for it
MODELS = [m for m in golden.models(*FOLDERS) if not m.stem.startswith(("init_", *FOLLOWS_DL4J, *NO_LABELS_RECORDED))]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.stem)
def test_gradient_is_the_slope_of_the_loss(model):
    stored, record = records.load(model)
    net = Network(stored.config.replace(data_type="DOUBLE"), "reference", params=stored.params)
    x = records.numbered(record, "x")
    labels = records.numbered(record, "labels") if "labels0" in record else labels_for(net, x)
    assert_gradient_is_slope(net, x, labels, **records.masks(record))
