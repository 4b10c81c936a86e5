"""Ctrl-C and forks leave a network whole and usable."""

import itertools
import multiprocessing
import signal
import sys
import threading

import numpy as np
import pytest

from netconf import constraints
from netconf_runtime.engine.interrupts import uninterrupted
from netconf_runtime.training.signals import StopRequest
from support import small


def interrupt_at(line_count, function):
    """Calls the function with Ctrl-C at that one of the lines that it runs, and says if it got so far."""
    lines = itertools.count()

    def trace(frame, event, _):
        if event == "line" and next(lines) == line_count:
            signal.raise_signal(signal.SIGINT)
        return trace

    before = sys.gettrace()
    try:
        sys.settrace(trace)
        function()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


def test_ctrl_c_at_any_line_leaves_the_network_of_its_iteration():
    limit = constraints.MaxNormConstraint(max_norm=0.5, params=["W"], dimensions=[0])
    net, unbroken = (small.network(dropout=0.9, constraints=[limit]) for _ in range(2))
    batch, handler = small.batch((2, 3, 1)), signal.getsignal(signal.SIGINT)
    net.step(*batch)  # the first runs many more lines
    for line_count in itertools.count(0, 17):
        was_interrupted = interrupt_at(line_count, lambda: net.fit(*batch))
        while unbroken.iteration < net.iteration:
            unbroken.step(*batch)
        np.testing.assert_equal([net.params, net.updater_state], [unbroken.params, unbroken.updater_state])
        assert signal.getsignal(signal.SIGINT) is handler
        if not was_interrupted:
            break
    assert net.iteration > 10


def test_a_second_ctrl_c_does_not_wait():
    reached = []

    def work():
        for count in range(3):
            signal.raise_signal(signal.SIGINT)
            reached.append(count)

    with pytest.raises(KeyboardInterrupt):
        uninterrupted(work)
    assert reached == [0]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_that_is_forked_during_another_threads_step_can_train():
    net, inside, forked = small.network(), threading.Event(), threading.Event()

    def hold(*_):
        net.engine.observers.clear()
        inside.set()
        forked.wait()

    net.engine.observers.append(hold)
    thread = threading.Thread(target=net.step, args=small.batch())
    thread.start()
    inside.wait()
    child = multiprocessing.get_context("fork").Process(target=net.step, args=small.batch(), daemon=True)
    child.start()
    forked.set()
    thread.join()
    child.join(30)
    assert child.exitcode == 0


def exit_code_of_child(target, *arguments):
    child = multiprocessing.get_context("fork").Process(target=target, args=arguments, daemon=True)
    child.start()
    child.join(30)
    child.kill()
    return child.exitcode


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_put_signals_off():
    with StopRequest().catching_signals():
        assert uninterrupted(exit_code_of_child, signal.raise_signal, signal.SIGTERM) == -signal.SIGTERM
