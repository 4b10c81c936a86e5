"""Real DL4J 1.0.0-M2.1 loads netconf's saved copy of each recorded model, and predicts the record."""

import numpy as np
import pytest

from support import golden, records
from support.java import Twin

pytestmark = pytest.mark.java

# DL4J lets padding leak into these, so their records are not its own outputs.
LEAKS = ("last_label", "lstm_bidirectional_", "graves_bidirectional_concat", "conv1d_masked")
FOLDERS = ("core", "layers", "graph", "releases/0.9.1", "releases/1.0.0-beta2", "releases/1.0.0-beta7")
CANNOT_RUN = ("learned_self_attention",)
MODELS = [model for model in golden.models(*FOLDERS) if model.stem not in CANNOT_RUN]


def assert_copy_predicts(dl4j, model, record, folder):
    net = records.load_recorded(model)
    x = records.numbered(record, "x")
    for index, y in enumerate(Twin(dl4j, net, folder).outputs(x, record.get("feature_mask"))):
        if "feature_mask" not in record or not any(part in model.stem for part in LEAKS):
            records.assert_as_recorded(record, f"y{index}", y)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: f"{model.parent.name}/{model.stem}")
def test_a_recorded_model(model, dl4j, tmp_path):
    assert_copy_predicts(dl4j, model, dict(np.load(model.with_suffix(".npz"))), tmp_path)


def test_the_corpus(shared, dl4j, tmp_path, subtests):
    for path in sorted((shared / "corpus/expected").glob("*.npz")):
        with subtests.test(path.stem):
            assert_copy_predicts(dl4j, shared / "corpus/models" / path.stem, dict(np.load(path)), tmp_path)
