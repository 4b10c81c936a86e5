"""Two whole training runs of real DL4J, followed from the seed alone."""

import numpy as np

import netconf
from netconf_runtime import Network
from support import golden


def tutorial(name):
    folder = golden.folder("tutorials")
    return Network(netconf.load(folder / f"{name}.json")), np.load(folder / f"{name}.npz")


def test_the_control_charts_follow_dl4j_through_the_first_epoch(shared):
    net, record = tutorial("uci")
    rows = record["train_rows"]
    series = np.loadtxt(shared / "data" / "synthetic_control.data")[rows]
    x = (series[:, None] - record["mean"]) / record["std"]
    scores = net.fit(x, np.eye(6)[rows // 100], batch_size=10).scores
    np.testing.assert_allclose(scores, record["scores"][:45], rtol=0, atol=1e-4)


def test_the_character_network_starts_as_in_dl4j():
    net, record = tutorial("char")
    for step in net.plan.steps:
        np.testing.assert_allclose(net.params[step.slice][:64], record[step.name], atol=1e-6)
    x = (record["characters"][:, None] == list(str(record["sentence"])))[None]
    # Rounding alone moves the fourth score visibly.
    np.testing.assert_allclose(net.fit(x, np.roll(x, -1, axis=2), epochs=3).scores, record["scores"][:3], rtol=1e-4)
