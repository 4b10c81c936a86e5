"""The compiled kernels against the plain NumPy definitions that they replace."""

import gc
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import netconf_runtime
from netconf_runtime.backend import Backend
from netconf_runtime.backend.cpu import CompiledBackend
from netconf_runtime.backend.cpu.vectors import IS_X86
from netconf_runtime.formulas.activations import softmax
from netconf_runtime.formulas.expression import Level, exp, expm1, log1p, masked, row_max, tanh
from netconf_runtime.formulas.program import Formula, Recorder
from support import small

COMPILED, PLAIN = CompiledBackend("float32"), Backend("float32")
lengths = st.one_of(st.integers(1, 30), st.sampled_from([48, 97, 257, 530]))
seeds = st.integers(0, 2**32)


def matrix(rng, rows, columns):
    """In any layout: by rows, by columns, a window of a larger one, reversed, or with gaps."""
    whole = np.asarray(rng.normal(size=(2 * rows, 2 * columns)), np.float32, order=rng.choice(["C", "F"]))
    views = [whole[:rows, :columns], whole[rows:, columns:][::-1], whole[::2, ::2]]
    return views[rng.integers(3)] if rng.random() < 0.5 else views[0].copy(order="K")


@given(lengths, lengths, lengths, st.booleans(), st.booleans(), seeds)
def test_matmul(rows, depth, columns, has_bias, accumulate, seed):
    rng = np.random.default_rng(seed)
    a, b, out = matrix(rng, rows, depth), matrix(rng, depth, columns), matrix(rng, rows, columns)
    bias = rng.normal(size=columns).astype(np.float32) if has_bias else None
    expected = a.astype(float) @ b + (bias if has_bias else 0) + (out if accumulate else 0)
    COMPILED.matmul(a, b, out, bias=bias, accumulate=accumulate)
    np.testing.assert_allclose(out, expected, atol=2e-5 * depth**0.5)


@given(lengths, lengths, seeds)
def test_matmul_writes_nothing_outside_its_result(rows, columns, seed):
    rng = np.random.default_rng(seed)
    frame = np.full((rows + 2, columns + 40), 7, np.float32)
    COMPILED.matmul(matrix(rng, rows, 5), matrix(rng, 5, columns), frame[1:-1, 20:-20])
    frame[1:-1, 20:-20] = 7
    assert (frame == 7).all()


@given(lengths, lengths, seeds)
def test_sums_and_norms(rows, columns, seed):
    values, sums = matrix(np.random.default_rng(seed), rows, columns), np.empty(columns, np.float32)
    COMPILED.sum_rows(values, sums)
    np.testing.assert_allclose(sums, values.sum(axis=0, dtype=float), atol=1e-4)
    flat, bounds = values.ravel(), np.array([[0, values.size], [values.size // 2, values.size]])
    np.testing.assert_allclose(COMPILED.norms(flat, bounds), PLAIN.norms(flat, bounds), rtol=1e-5)


MASKED_SOFTMAX = Formula(lambda z, bias, mask: masked(softmax(z + bias), mask), Level.ELEMENT, Level.ELEMENT, Level.ROW)


@given(lengths, lengths, seeds)
def test_a_row_wise_program(rows, columns, seed):
    rng = np.random.default_rng(seed)
    inputs = matrix(rng, rows, columns), matrix(rng, 1, columns)[0], (matrix(rng, rows, 1) > 0).astype(np.float32)
    for program, arrays in (MASKED_SOFTMAX.forward, inputs), (MASKED_SOFTMAX.backward, (*inputs, inputs[0])):
        np.testing.assert_allclose(COMPILED.apply(program, *arrays), PLAIN.apply(program, *arrays), atol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_arithmetic_rounds_as_numpy_does(dtype):
    """With a product fused into a sum, the largest of `a * b - row_max(a * b)` would not be zero."""
    recorder = Recorder()
    a, b, c = recorder.arrays(3)
    program = recorder.program([a * b - row_max(a * b), a * b + c, c - a * b, a * b - c * a])
    arrays = np.random.default_rng(0).normal(0, 1e10, (3, 7, 21)).astype(dtype)
    np.testing.assert_array_equal(
        CompiledBackend(dtype).apply(program, *arrays), Backend(dtype).apply(program, *arrays)
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_elementary_functions_are_exact_to_a_few_roundings(dtype):
    recorder, info = Recorder(), np.finfo(dtype)
    x = recorder.array()
    program = recorder.program([exp(x), expm1(x), tanh(x), log1p(abs(x))])
    sizes = np.concatenate([np.geomspace(1e-20, 0.98 * np.log(info.max), 5000), [0, 1e30, np.inf, np.nan]])
    values = np.concatenate([sizes, -sizes]).astype(dtype)
    expected = Backend("float64").apply(program, values.astype(float))
    np.testing.assert_allclose(CompiledBackend(dtype).apply(program, values), expected, 4 * info.eps, 4 * info.tiny)


@given(st.integers(0, 2**32 - 1), st.integers(0, 2**32 - 1))
def test_random_draws(root, node):
    positions = np.append(np.arange(40), [2**31, 2**32 - 3]).astype(np.uint32)
    np.testing.assert_array_equal(COMPILED.uniform((root, node), positions), PLAIN.uniform((root, node), positions))


def test_memory_is_used_again_only_after_its_last_view_is_gone():
    backend = CompiledBackend("float32")
    view = backend.empty((300, 300))[5:].T
    address = view.base.ctypes.data
    assert not np.shares_memory(backend.empty((300, 300)), view)
    del view
    gc.collect()
    assert backend.empty((290, 300)).ctypes.data == address


@given(st.integers(1, 9), st.integers(1, 12), st.sampled_from([1, 5, 8, 30]), seeds)
def test_training_follows_plain_numpy(examples, steps, units, seed):
    layers = small.LSTM(n_out=units), small.RnnOutputLayer(n_out=2, activation="softmax")
    compiled, plain = (small.network(*layers, data_type="FLOAT", backend=name) for name in ("numpy", "reference"))
    for index in range(2):
        batch = small.batch((examples, 3, steps), seed=seed + index)
        assert compiled.step(*batch) == pytest.approx(plain.step(*batch), rel=1e-4)
    np.testing.assert_allclose(compiled.gradient(*batch), plain.gradient(*batch), atol=1e-3)


def test_threads_can_share_a_network_for_prediction():
    layers = small.LSTM(n_out=60), small.RnnOutputLayer(n_out=2, activation="softmax")
    net = small.network(*layers, data_type="FLOAT", backend="numpy")
    net.fit(*small.batch())
    inputs = [small.batch((16, 3, 30), seed=seed)[0] for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(net.output, inputs)), [net.output(x) for x in inputs])


TRAIN_AND_FORK = """
import os, sys, numpy as np
from support import small
layers = small.LSTM(n_out=70), small.RnnOutputLayer(n_out=2, activation="softmax")
net = small.network(*layers, data_type="FLOAT", backend="numpy")
batch = small.batch((21, 3, 30))
net.fit(*batch, epochs=2)
if os.fork() == 0:
    net.fit(*batch, epochs=2)
    np.save(sys.argv[1], net.params)
    os._exit(0)
os.wait()
"""


def trained_in_a_process(folder, **environment):
    path = folder / "params.npy"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    subprocess.run([sys.executable, "-c", TRAIN_AND_FORK, path], env=environment, check=True, timeout=300)
    return np.load(path)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_any_number_of_threads_gives_the_same_bits_even_after_a_fork(tmp_path):
    one, three = (trained_in_a_process(tmp_path, NUMBA_NUM_THREADS=count) for count in "13")
    np.testing.assert_array_equal(one, three)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_kernels_need_no_particular_instruction_set(tmp_path):
    generic = trained_in_a_process(tmp_path, NUMBA_CPU_NAME="generic")
    np.testing.assert_allclose(generic, trained_in_a_process(tmp_path), atol=1e-3)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_training_needs_nowhere_to_keep_its_kernels(tmp_path):
    """Files stand where the folders of the cache would be made, since permissions do not hold for root."""
    package = tmp_path / "install" / "netconf_runtime"
    shutil.copytree(Path(netconf_runtime.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (blocked := package / "backend" / "cpu" / "__pycache__").touch()
    places = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    uncached = trained_in_a_process(tmp_path, PYTHONPATH=os.pathsep.join([str(package.parent), *sys.path]), **places)
    assert not [*tmp_path.rglob("*.nbc")]
    np.testing.assert_array_equal(uncached, trained_in_a_process(tmp_path))


ON_ONE_CORE = """
import os, threading, numpy, threadpoolctl
blas = threadpoolctl.threadpool_info()
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
from support import small
layers = small.LSTM(n_out=70), small.RnnOutputLayer(n_out=2, activation="softmax")
net = small.network(*layers, data_type="FLOAT", backend="numpy")
net.fit(*small.batch((21, 3, 30)), epochs=2)
assert all(library in threadpoolctl.threadpool_info() for library in blas)
print(threading.active_count())
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs a way to choose cores")
@pytest.mark.parametrize(("setting", "threads"), [({}, 1), ({"NUMBA_NUM_THREADS": "3"}, 3)])
def test_threads_follow_the_usable_cores_unless_set_and_blas_is_left_alone(setting, threads, monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | setting
    assert int(subprocess.check_output([sys.executable, "-c", ON_ONE_CORE], env=environment, timeout=300)) == threads


@pytest.mark.skipif(not IS_X86, reason="only x86's mode is changed")
def test_kernels_take_denormal_numbers_for_zero_and_restore_the_mode():
    tiny, huge = np.full((8, 8), 1e-40, np.float32), np.full((8, 8), 1e30, np.float32)
    assert not COMPILED.matmul(tiny, huge).any()
    assert (tiny * huge).all()


@given(lengths, lengths, seeds)
def test_stacks_of_products_and_lookups(rows, columns, seed):
    rng = np.random.default_rng(seed)
    a, b = (rng.normal(size=(2, 3, length, 5)).astype(np.float32) for length in (rows, columns))
    product = COMPILED.matmul_stacks(a, b.swapaxes(2, 3), np.empty((2, 3, rows, columns), np.float32))
    np.testing.assert_allclose(product, a @ b.swapaxes(2, 3), atol=1e-5)
    table, indices = matrix(rng, rows, columns), rng.integers(rows, size=20)
    np.testing.assert_array_equal(COMPILED.take_rows(table, indices), table[indices])
    picked = matrix(rng, 20, columns)
    COMPILED.sum_by_index(picked, indices, table)
    np.testing.assert_allclose(table, np.eye(rows)[indices].T @ picked, atol=1e-5)


@given(lengths, lengths, st.booleans(), seeds)
def test_products_of_broadcast_matrices(rows, columns, transposed, seed):
    a = np.broadcast_to(np.random.default_rng(seed).random(columns, np.float32), (rows, columns))
    a = a.T if transposed else a
    np.testing.assert_allclose(COMPILED.matmul(a, a.T), a.astype(float) @ a.T, rtol=1e-4)


def test_threads_that_ask_for_gradients_get_their_own():
    net, batches = (
        small.network(data_type="FLOAT", backend="numpy"),
        [small.batch((200, 3, 20), seed=seed) for seed in range(2)],
    )
    net.step(*batches[0])
    expected = [net.gradient(*batch) for batch in batches]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal([*pool.map(lambda batch: net.gradient(*batch), batches * 30)], expected * 30)


def test_changing_shapes_leave_nothing_for_the_garbage_collector():
    def back_ends():
        return sum(type(each) is CompiledBackend for each in gc.get_objects())

    net = small.network(data_type="FLOAT", backend="numpy")
    net.step(*small.batch())
    gc.collect()
    gc.disable()
    try:
        before = back_ends()
        for steps in range(1, 40):
            net.step(*small.batch((4, 3, steps)))
        assert back_ends() <= before + 8
    finally:
        gc.enable()


def test_predictions_move_to_the_kernels_once_numpy_has_cost_as_much_as_loading_them():
    net, (x, _) = small.network(data_type="FLOAT", backend="numpy"), small.batch((1, 3, 500))
    first = net.output(x)
    assert not isinstance(net.engine.device.current, CompiledBackend)
    *_, last = (net.output(x) for _ in range(10))
    assert isinstance(net.engine.device.current, CompiledBackend)
    np.testing.assert_allclose(last, first, atol=1e-6)
