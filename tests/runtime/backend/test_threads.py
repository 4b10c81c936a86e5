"""The thread pool runs each part once, whatever becomes of its workers, and uses no more of them than help."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from netconf_runtime.backend.cpu import throttle
from netconf_runtime.backend.cpu.jobs import compile_kernel, share
from netconf_runtime.backend.cpu.threads import _AWAKE, ThreadPool


def _advance(part, parts, source, target):
    """Reads what other parts wrote in the job before."""
    first, last = share(part, parts, len(target), 1)
    for i in range(first, last):
        target[i] += source[len(source) - 1 - i] % 7 + 1


@pytest.fixture(scope="module")
def check():
    job_for = compile_kernel(_advance, (np.zeros(1, np.int64),) * 2)

    def run(pool, seed, threads):
        rng = np.random.default_rng(seed)
        arrays = rng.integers(100, size=(2, 5000))
        expected, parts = arrays.copy(), rng.integers(1, 20, 10).tolist()
        tape = [job_for(count, (arrays[turn % 2], arrays[1 - turn % 2])) for turn, count in enumerate(parts)]
        pool.run(np.concatenate(tape), threads, arrays)
        for turn in range(len(parts)):
            expected[1 - turn % 2] += expected[turn % 2][::-1] % 7 + 1
        np.testing.assert_array_equal(arrays, expected)

    return run


@pytest.mark.parametrize("size", [1, 2, 16])
def test_each_part_runs_once_and_in_order_for_several_callers(size, check, monkeypatch):
    monkeypatch.setattr(throttle.Throttle, "review", lambda *_: None)
    pool = ThreadPool(size)
    with ThreadPoolExecutor(3) as callers:
        list(callers.map(lambda seed: check(pool, seed, 1 + seed % size), range(150)))


def test_only_wanted_workers_start_and_they_sleep_when_work_stops(check):
    pool = ThreadPool(16)
    for seed in range(2):
        check(pool, seed, 3)
        assert set(pool._alarms) == {1, 2}
        deadline = time.monotonic() + 60
        while len(pool._asleep) < 15:
            assert time.monotonic() < deadline
            time.sleep(0.001)


def test_workers_that_get_no_core_are_dropped(check, monkeypatch):
    monkeypatch.setattr(ThreadPool, "_wake", lambda pool, rank: None)
    pool = ThreadPool(16)
    pool._board[1:, _AWAKE] = 1
    check(pool, 0, 16)
    pool._throttle.next_review = 0
    assert pool._gather(16) == 1


def limits_over_time(control, free_cores, seconds):
    """A simulated machine. Gives each limit with the time for which it held."""
    end, seen = control.next_review + seconds, []
    while (now := control.next_review) < end:
        working = min(control.limit, free_cores)
        control.review(now, taken=100 * (working - 1), missed=100 * (control.limit - working))
        seen.append((control.limit, control.next_review - now))
    return np.array(seen).T


@pytest.mark.parametrize(("size", "free_cores"), [(2, 1), (64, 1), (64, 2), (16, 8), (16, 16)])
def test_the_pool_keeps_to_the_free_cores_and_soon_takes_up_more(size, free_cores):
    control = throttle.Throttle(size)
    limits, durations = limits_over_time(control, free_cores, 20)
    assert free_cores <= np.average(limits, weights=durations) <= 1.4 * free_cores
    limits_over_time(control, size, 0.3)
    assert control.limit == size
