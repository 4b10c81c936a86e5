"""A replayed pass gives what a fresh one gives, on new data and new parameters."""

import numpy as np
import pytest

from netconf_runtime import replay
from support import golden, records, small

MODELS = [
    model for model in golden.models("core", "layers", "graph") if "labels0" in np.load(model.with_suffix(".npz"))
]


def history(model):
    net, record = records.load(model)
    x, labels = (records.numbered(record, prefix) for prefix in ("x", "labels"))
    given = [x, labels, *records.masks(record).values()]
    seen = []
    for shift in range(3):
        batch = [_rolled(part, shift) for part in given]
        seen += [net.step(*batch), net.output(batch[0], batch[2]), net.params.copy()]
        if "streamed" in record:
            seen.append(net.rnn_time_step(batch[0][..., :2]))
    return seen


def _rolled(part, shift):
    if isinstance(part, list):
        return [_rolled(array, shift) for array in part]
    return None if part is None else np.roll(part, shift, axis=0)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.stem)
@pytest.mark.usefixtures("plain_numpy")
def test_replay_changes_nothing(model, monkeypatch):
    replayed = history(model)
    monkeypatch.setattr(replay, "_MOST_COPIED", -1)
    np.testing.assert_equal(replayed, history(model))


@pytest.mark.usefixtures("plain_numpy")
def test_more_shapes_than_recordings(monkeypatch):
    def trained():
        net = small.network()
        for steps in (*range(1, 12), 11, 11, 1, 2):
            net.step(*small.batch((2, 3, steps), seed=net.iteration))
        return net.params

    replayed = trained()
    monkeypatch.setattr(replay, "_MOST_COPIED", -1)
    np.testing.assert_array_equal(replayed, trained())
