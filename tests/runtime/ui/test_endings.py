"""However a run ends, an open page hears of it."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from netconf_runtime import DivergenceError
from netconf_runtime.stats import StatsListener
from netconf_runtime.ui import Server
from support.browser import choose, wait_for_state
from support.datafiles import network, run, write_blobs, write_config
from support.recorded import blobs

pytestmark = pytest.mark.browser


@contextmanager
def endless_fit():
    """The process, and the address of its page."""
    options = f"{write_config(2, 3)} --data {write_blobs()} --label tree --epochs 10000000 --run run -o m.zip"
    command = [sys.executable, "-c", "from netconf_cli.main import main; main()", "fit", *options.split()]
    with subprocess.Popen([*command, "--ui", "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line.split()[-1] for line in process.stderr if "the run is at" in line)
        finally:
            process.kill()


def test_ctrl_c_reaches_every_tab_with_the_terminals_words_even_if_their_timers_sleep(page):
    tabs = [page, page.context.new_page()]
    with endless_fit() as (process, url):
        for tab in tabs:
            tab.goto(url)
            wait_for_state(tab, "Training")
            tab.evaluate("() => { window.fetch = () => new Promise(() => {}) }")  # it never polls again
        process.send_signal(signal.SIGINT)
        reason, remedy = re.search(r"N702\]: (.*)\n.*\n.*help: (.*)", process.stderr.read()).groups()
        assert process.wait() == 130
    for tab in tabs:
        wait_for_state(tab, "Stopped")
        assert reason in tab.locator("#notices").text_content()
        assert remedy.replace("`", "") in tab.locator("#notices").text_content()


def test_a_killed_run_is_not_called_training(page):
    watcher = page.context.new_page()
    with endless_fit() as (process, url):
        page.goto(url)
        wait_for_state(page, "Training")
        run("report run -o report.html")
        watcher.goto(Path("report.html").resolve().as_uri())
        wait_for_state(watcher, "Unfinished")
        with Server("run", port=0) as server:
            watcher.goto(server.url)
            wait_for_state(watcher, "Training")
            process.kill()
            process.wait()
            wait_for_state(page, "Disconnected")
            watcher.get_by_text("the process has ended without a word").wait_for()


def test_a_run_that_diverges_at_once_says_why_on_every_page(page):
    stats, (x, y) = StatsListener(), blobs()
    with Server(stats, port=0) as server:
        page.goto(server.url)
        page.get_by_text("waiting for training to begin").wait_for()
        page.wait_for_function("() => window.Plotly")
        with pytest.raises(DivergenceError):
            network(4, 3).fit(np.nan * x, y, listeners=[stats])
    wait_for_state(page, "Stopped")
    for name in ("Model", "Evaluation", "System", "Overview"):
        choose(page, name)
        assert page.locator(f"#{name.lower()} .card:visible").count()
        assert re.search(r"N407.*NaN.*fill in the missing values", page.locator("#notices").text_content())
