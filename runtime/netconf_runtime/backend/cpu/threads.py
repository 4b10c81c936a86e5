"""Worker threads that join a kernel within a microsecond.

A training step has dozens of parallel parts, some of 50 microseconds: waking a thread for each would cost all
the gain. So workers watch a small shared array, the board, without the GIL, and sleep only once work has stopped.
Parts that no worker claims fall to the others, so a kernel also completes after a fork or on a busy machine.

The board's first row describes the current job. Each worker has a row of its own, where its part is posted, so that
workers do not fight over a cache line, and each finds its part's data still in its core's cache.

A thread that waits offers its core to others every few microseconds. Workers that have no core then miss their
parts, and the pool uses fewer threads until they stop missing them.
"""

import functools
import os
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np
from numba import types

from netconf_runtime.backend.base import Array
from netconf_runtime.backend.cpu import jobs
from netconf_runtime.backend.cpu.jit import compile_function, jitted
from netconf_runtime.backend.cpu.jobs import call_entry
from netconf_runtime.backend.cpu.machine import (
    FLUSH_DENORMALS,
    compare_and_swap,
    load,
    pause,
    store,
    swap_mode,
    yield_core,
)
from netconf_runtime.backend.cpu.throttle import Throttle

_BOARD = types.int64[:, ::1]
_ROW_WORDS = 32  # keeps the rows' words on different cache lines, even on lines of 128 bytes
_THREADS, _ENTRY, _OPERANDS, _PARTS = range(4)  # the first row; `_THREADS` is zero while no caller has the pool
_STATE, _AWAKE, _TAKEN, _MISSED = range(4)  # a worker's row
_EMPTY, _POSTED, _RUNNING = range(3)

# A look at the board takes about 25 nanoseconds.
_WORKER_LOOKS = 200  # before a worker yields its core
_CALLER_LOOKS = 2000  # more, since all work stands still until the caller has its core back
_PATIENCE = 200  # yields before a worker that is not wanted sleeps: about a millisecond


@jitted
def _take_part(board: Array, part: int, rank: int) -> bool:
    """Run a part on the thread of this rank, if it is posted and no other thread has claimed it."""
    job, row = board[0], board[part]
    if load(row, _STATE) != _POSTED or not compare_and_swap(row, _STATE, _POSTED, _RUNNING):
        return False
    row[_TAKEN if part == rank else _MISSED] += load(row, _AWAKE)  # being slow to wake is no sign of a busy machine
    call_entry(job[_ENTRY], job[_OPERANDS], part, job[_PARTS])
    store(row, _STATE, _EMPTY)
    return True


@jitted
def _await_part(row: Array) -> None:
    looks = 0
    while load(row, _STATE) != _EMPTY:
        looks += 1
        if looks < _CALLER_LOOKS:
            pause()
        else:
            yield_core()


def _lead(board: Array, tape: Array, threads: int) -> None:
    """Run the jobs in turn on up to so many threads, or alone if another caller has the pool."""
    mode, job = swap_mode(-1, FLUSH_DENORMALS), board[0]
    has_pool = threads > 1 and compare_and_swap(job, _THREADS, 0, threads)
    while len(tape):
        entry, operands = tape[jobs.ENTRY], tape[jobs.OPERANDS :].ctypes.data
        parts = min(tape[jobs.PARTS], threads) if has_pool else 1
        if parts > 1:
            job[_ENTRY], job[_OPERANDS], job[_PARTS] = entry, operands, parts
        for part in range(1, parts):
            store(board[part], _STATE, _POSTED)
        call_entry(entry, operands, 0, parts)
        for part in range(parts - 1, 0, -1):
            _take_part(board, part, 0)
        for part in range(1, parts):
            _await_part(board[part])
        tape = tape[tape[jobs.LENGTH] :]
    if has_pool:
        store(job, _THREADS, 0)
    swap_mode(0, mode)


def _serve(board: Array, rank: int) -> None:
    """Run this worker's parts, and after each any unclaimed ones that follow it, until it is no longer wanted."""
    swap_mode(-1, FLUSH_DENORMALS)
    store(board[rank], _AWAKE, 1)
    idle = 0
    while idle < _PATIENCE:
        looks = 0
        while looks < _WORKER_LOOKS:
            part = rank
            while part < len(board) and _take_part(board, part, rank):
                part, looks, idle = part + 1, 0, 0
            looks += 1
            pause()
        yield_core()
        # Nobody can wake a worker in the middle of a tape, so it stays for as long as the tape may need it.
        idle = 0 if rank < load(board[0], _THREADS) else idle + 1
    store(board[rank], _AWAKE, 0)


class ThreadPool:
    """The calling thread and `size - 1` workers, each of which starts when it is first needed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def run(self, tape: Array, threads: int, memory: object) -> None:
        """Run jobs on at most so many threads. The tape points into `memory`, which a kept call must therefore hold."""
        if threads > 1:
            threads = self._gather(threads)
        self._lead(self._board, tape, threads)

    @functools.cached_property
    def _lead(self) -> Any:
        return compile_function(_lead, (_BOARD, jobs.WORDS, types.int64), nogil=True).entry_point

    @functools.cached_property
    def _serve(self) -> Any:
        return compile_function(_serve, (_BOARD, types.int64), nogil=True).entry_point

    def _reset(self) -> None:
        self._board = np.zeros((self.size, _ROW_WORDS), np.int64)
        self._alarms: dict[int, SimpleQueue[None]] = {}
        self._asleep = set(range(1, self.size))
        self._throttle = Throttle(self.size)

    def _gather(self, wanted: int) -> int:
        """Wake the workers that are wanted and likely to get a core. Gives the number of threads, with the caller."""
        if (now := time.monotonic()) >= self._throttle.next_review:
            counts = self._board[1:, _TAKEN : _MISSED + 1]
            self._throttle.review(now, *counts.sum(axis=0).tolist())
            counts[:] = 0
        threads = min(wanted, self._throttle.limit)
        if self._asleep:
            for rank in self._asleep.intersection(range(threads)):
                self._wake(rank)
        return threads

    def _wake(self, rank: int) -> None:
        """Needs no lock, which an interrupt could leave held: a worker that is woken twice only looks again."""
        if rank not in self._alarms:
            arguments = self._serve, rank, (alarm := SimpleQueue[None]())
            threading.Thread(target=self._work, args=arguments, name=f"netconf-{rank}", daemon=True).start()
            self._alarms[rank] = alarm
        self._asleep.discard(rank)
        self._alarms[rank].put(None)

    def _work(self, serve: Callable[[Array, int], None], rank: int, alarm: SimpleQueue[None]) -> None:
        while True:
            alarm.get()
            serve(self._board, rank)
            self._asleep.add(rank)
