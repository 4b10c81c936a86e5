"""Compares a model's behaviour with a recording of real DL4J."""

import numpy as np

from netconf_runtime import Network


def numbered(record, prefix):
    """The arrays `x0`, `x1`... as the network takes them: alone, or as a list."""
    arrays = [record[key] for index in range(len(record)) if (key := f"{prefix}{index}") in record]
    return arrays[0] if len(arrays) == 1 else arrays


def masks(record):
    return {name: record.get(name) for name in ("feature_mask", "label_mask")}


def assert_as_recorded(record, name, value):
    """Within a share of the largest recorded value. Outputs at padded steps mean nothing."""
    expected = record[name]
    is_exact = record["y0"].dtype == np.float64 and name != "init"
    share = 1e-5 if is_exact else 2e-3 if name.endswith("_after") else 2e-4
    value = np.asarray(value)
    assert value.shape == expected.shape, name
    if value.ndim == 3 and "feature_mask" in record:
        value, expected = (array * record["feature_mask"][:, None] for array in (value, expected))
    scale = max(np.abs(expected).max(initial=0), 1e-3)
    np.testing.assert_allclose(value, expected, rtol=0, atol=share * scale, err_msg=name, equal_nan=False)


def assert_predicts_as_recorded(net, record):
    x = numbered(record, "x")
    outputs = net.output(x, feature_mask=record.get("feature_mask"))
    for index, y in enumerate(outputs if isinstance(outputs, list) else [outputs]):
        assert_as_recorded(record, f"y{index}", y)
    if "streamed" in record:
        pieces = [net.rnn_time_step(x[..., span]) for span in (slice(0, 1), slice(1, 4), slice(4, None))]
        assert_as_recorded(record, "streamed", np.concatenate(pieces, axis=-1))


def assert_learns_as_recorded(net, record):
    if "score" not in record:
        return
    batch = numbered(record, "x"), numbered(record, "labels")
    assert_as_recorded(record, "score", net.score(*batch, **masks(record)))
    if "gradient" in record:
        assert_as_recorded(record, "gradient", net.gradient(*batch, **masks(record)))
    if "fits" in record:
        scores = [score for _ in range(record["fits"]) for score in net.fit(*batch, **masks(record)).scores]
        observed = {"scores": scores, "params_after": net.params, "updater_after": net.updater_state}
        for name in observed.keys() & record.keys():
            assert_as_recorded(record, name, observed[name])


def load_recorded(model, backend="reference"):
    """The folder of an old release's recordings is named after it, which some zips of beta7 must be told."""
    return Network.load(model, backend, written_by="beta7" if model.parent.name == "1.0.0-beta7" else None)


def load(model, backend="reference"):
    """The network in a recorded zip, and its record."""
    return load_recorded(model, backend), dict(np.load(model.with_suffix(".npz")))
