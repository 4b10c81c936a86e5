"""The CuPy back end, on a GPU or on the strict stand-in for one."""

import numpy as np
import pytest

from netconf import NetconfError, noise
from netconf.layers import GRU, LSTM, Bidirectional, DenseLayer, OutputLayer, RnnOutputLayer, SimpleRnn
from netconf_runtime import DivergenceError, Network
from netconf_runtime.normalizers import Normalizer, Scaling
from support import cases, datafiles, golden, images, records, replays, small

MODELS = golden.models("core", "layers", "graph")
STEPS = RnnOutputLayer(n_out=2, activation="softmax")
UNRECORDED = {
    "dropout": {"dropout": 0.7},
    "gaussian noise": {"dropout": noise.GaussianNoise(stddev=0.1), "data_type": "FLOAT"},
    "drop connect": {"weight_noise": noise.DropConnect(weight_retain_prob=0.8)},
    "gru": {"layers": (Bidirectional(fwd=GRU(n_out=5)), STEPS)},
    "layer norm in a cell": {"layers": (SimpleRnn(n_out=40, has_layer_norm=True), STEPS)},
    "too large for one kernel": {"layers": (LSTM(n_out=620), STEPS), "data_type": "FLOAT", "updater": "sgd"},
}


def on_both(*layers, **settings):
    host = small.network(*layers, **settings)
    return host, Network(host.config, backend="cupy")


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.stem)
def test_the_record_is_reproduced(model, cupy):
    net, record = records.load(model, "cupy")
    records.assert_predicts_as_recorded(net, record)
    records.assert_learns_as_recorded(net, record)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.stem)
def test_an_update_makes_the_host_wait_once(model, double):
    waits, (net, record) = double.waits, records.load(model, "cupy")
    x = records.numbered(record, "x")
    labels = records.numbered(record, "labels") if "labels0" in record else net.output(x)
    if model.stem == "yolo2":  # each cell's box, and one of two classes
        labels = np.ones((3, 1, 3, 3)) * np.array([0, 0, 1, 1, 1, 0])[:, None, None]
    waits.clear()
    scores = net.step(x, labels, **records.masks(record))
    assert set(waits) == {"synchronize"}
    assert len(waits) <= len(scores)


@pytest.mark.parametrize("name", UNRECORDED)
def test_training_follows_the_cpu(name, cupy):
    settings = dict(UNRECORDED[name])
    host, device = on_both(*settings.pop("layers", ()), **settings)
    mask = np.arange(7) < np.array([[7], [4], [2], [6]])
    for seed in range(2):
        assert device.step(*small.batch(seed=seed), mask) == pytest.approx(
            host.step(*small.batch(seed=seed), mask), 1e-5
        )
    np.testing.assert_allclose(device.params, host.params, atol=1e-5)


def test_device_arrays_go_in_and_come_out(cupy):
    host, device = on_both(DenseLayer(n_out=3), OutputLayer(n_out=2, activation="softmax"), input=small.vectors())
    host.normalizer = device.normalizer = Normalizer((Scaling("standardize", np.ones(3), np.full(3, 2.0)),))
    x, y = small.batch((4, 3))
    on_device = cupy.asarray(x)
    assert device.backend.asarray(on_device) is on_device
    assert isinstance(device.output(x), np.ndarray)
    np.testing.assert_allclose(device.predict(on_device).get(), host.predict(x))
    assert device.fit(on_device, cupy.asarray(y), batch_size=2).scores[0] == pytest.approx(host.score(x[:2], y[:2]))


def test_a_checkpoint_moves_between_back_ends(cupy, tmp_path):
    (unbroken, net), batch = on_both(dropout=0.8), small.batch()
    for backend in ("reference", "cupy", "reference"):
        net.fit(*batch)
        net.save(tmp_path / "model.zip")
        net = Network.load(tmp_path / "model.zip", backend)
    unbroken.fit(*batch, epochs=3)
    np.testing.assert_allclose(net.params, unbroken.params, atol=1e-10)


def test_bad_data_stops_training_before_the_update(cupy):
    (_, net), (x, y) = on_both(), small.batch()
    before = net.params
    with pytest.raises(DivergenceError, match="features hold NaN"):
        net.step(x * np.nan, y)
    with pytest.raises(NetconfError, match=r"example 1 .* masked at every step"):
        net.step(x, y, np.ones((4, 7)) * [[1], [0], [1], [1]])
    np.testing.assert_array_equal(net.params, before)


def test_running_out_of_memory_is_explained(cupy, monkeypatch):
    _, net = on_both()
    monkeypatch.setattr(cupy, "empty", lambda *_: (_ for _ in ()).throw(MemoryError("Out of memory")))
    with pytest.raises(NetconfError, match="smaller batches"):
        net.fit(*small.batch())


@pytest.mark.parametrize("name", ["self_attention_heads", "capsules_with_bias", "deep_one_class", "composite"])
def test_unrecorded_layers_follow_the_cpu(name, cupy):
    host = cases.network(name)
    device, x = Network(host.config, "cupy", host.params), cases.features(host)
    y = None if name == "deep_one_class" else host.output(x)[::-1]
    np.testing.assert_allclose(device.gradient(cupy.asarray(x), y), host.gradient(x, y), atol=1e-9)
    if name == "deep_one_class":
        np.testing.assert_allclose(device.anomaly_scores(cupy.asarray(x)), host.anomaly_scores(x))


@pytest.mark.parametrize(
    "name",
    [
        "reversed",
        "center_loss",
        "capsules_with_bias",
        "gaussian_noise",
        "drop_connect",
        "f_measure",
        "composite",
        "local2d",
        "conv1d",
        "yolo2",
    ],
)
def test_graphs_of_rarer_layers_follow_the_cpu(name, cupy):
    if name == "yolo2":
        config, x, *scored = images.HEADS[name](channels_last=False)
        batch = x, None, *scored
    elif name in images.LAYERS:
        config, x = images.draw(name, seed=0)
        batch = x, images.ragged_mask(x, channels_last=False)
    else:
        config = (cases.CASES | replays.VARIANTS)[name]()
        batch = cases.features(Network(config, "reference")), np.tri(3, 5, 2) if name in cases.SEQUENCES else None
    on_gpu, on_cpu = (
        replays.history(net, *batch, learner=net.autoencoder() if name in cases.AUTOENCODERS else None)
        for net in (Network(config, "cupy"), Network(config, "reference"))
    )
    for found, expected in zip(on_gpu, on_cpu, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_one_class_output_does_not_run_ahead(cupy):
    """It would remember the scores of the steps after a halt."""
    assert not Network(cases.CASES["one_class"](), "cupy").engine.executor.can_replay(training=True)


def test_the_commands_run_on_the_gpu_and_fit_says_so(cupy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    datafiles.write_blobs()
    small.network(OutputLayer(n_out=3, activation="softmax"), input=small.vectors(2)).save("start.zip")
    data = "--data blobs.csv --label tree"
    fitted = datafiles.run(f"fit start.zip {data} --normalize standardize --validation 0.2 --backend cupy -o model.zip")
    assert "on the GPU, with the back end cupy" in fitted.stderr
    on_gpu, on_cpu = (datafiles.run(f"evaluate model.zip {data} --backend {name}").stdout for name in ("cupy", "numpy"))
    assert on_gpu == on_cpu
    assert len(datafiles.rows_of(datafiles.run("predict model.zip --data blobs.csv --backend cupy"))) == 60


@pytest.mark.parametrize(
    ("options", "free", "device"),
    [("--batch-size 60", 2**30, "GPU"), ("--batch-size 9", 2**30, "CPU"), ("--batch-size 60", 2**12, "CPU")],
)
def test_auto_takes_the_gpu_for_large_steps_that_fit(options, free, device, cupy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("netconf_runtime.training.placement.LEAST_MULTIPLICATIONS", 500)
    monkeypatch.setitem(vars(cupy.cuda.runtime), "memGetInfo", lambda: (free, free))
    datafiles.write_blobs()
    small.network(OutputLayer(n_out=3, activation="softmax"), input=small.vectors(2), data_type="FLOAT").save(
        "start.zip"
    )
    fitted = datafiles.run(f"fit start.zip --data blobs.csv --label tree {options} -o model.zip")
    assert f"training on the {device}" in fitted.stderr


def test_the_stand_in_refuses_a_mix_of_host_and_device(cupy, double):
    host, device = np.ones(3), cupy.asarray(np.ones(3))
    for mix in (lambda: host + device, lambda: device * host, lambda: np.asarray(device), lambda: cupy.exp(host)):
        with pytest.raises(TypeError):
            mix()


@pytest.mark.parametrize("architecture", ["80", "90"])
def test_every_kernel_above_compiles_with_nvrtc(architecture, double):
    from cupy_backends.cuda.libs import nvrtc

    on_both()[1].fit(*small.batch())
    for source, options in double.sources:
        program = nvrtc.createProgram(source, "kernel.cu", (), ())
        try:
            nvrtc.compileProgram(program, [*options, f"-arch=sm_{architecture}"])
        except nvrtc.NVRTCError:
            pytest.fail(nvrtc.getProgramLog(program))
        assert nvrtc.getCUBIN(program)
        nvrtc.destroyProgram(program)
