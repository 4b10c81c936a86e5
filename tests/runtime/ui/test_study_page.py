"""The page of a study agrees with `tune`."""

import json
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from optuna.distributions import FloatDistribution
from optuna.trial import create_trial

from netconf_runtime.tuning.standings import importance
from netconf_runtime.ui import Server
from netconf_runtime.ui.studies import dashboard
from support.browser import cells, choose, open_report, tiles, wait_for_state, wait_until
from support.datafiles import run, write_blobs, write_config
from support.recorded import blobs


def tune(options):
    """The rows of the table that the command prints."""
    start = f"tune {write_config(2, 3)} --data {write_blobs()} --label tree --normalize standardize -o m.zip"
    table = run(f"{start} --try lr=1e-5..0.1 --try batch_size=8,32 {options}").stdout.split("\n\n")[0]
    return [line.split() for line in table.splitlines()]


@pytest.mark.browser
def test_the_page_gains_trials_and_has_the_table_and_the_winner_of_tune(page):
    tune("--metric accuracy --trials 2")
    with Server("m.study", port=0) as server:
        page.goto(server.url)
        page.get_by_text("It needs six trials").wait_for()
        headings, *rows = tune("--metric accuracy --trials 12")
        wait_until(
            page.locator("#trials"),
            "it.querySelectorAll('tbody tr').length === 12 && !it.innerText.includes('running')",
        )
        assert page.locator("#trials thead th").all_inner_texts() == headings
        assert [[cell.removeprefix("best ") for cell in row] for row in cells(page, "trials")] == rows
        assert tiles(page, "study-figures")["Best trial"] == rows[0][0]
        assert {row[0] for row in cells(page, "importance")} == {"lr", "batch_size"}
        wait_until(
            page.locator("#effects-1"), "it.layout?.xaxis.type === 'log' && it.querySelectorAll('.point').length === 12"
        )
        choose(page, "lr")
        assert [row[4] for row in cells(page, "trials")] == sorted((row[4] for row in rows), key=float)
        page.set_viewport_size({"width": 320, "height": 700})
        wait_until(page.locator("html"), "it.scrollWidth === 320")
        pruned = next(number for number, outcome, *_ in rows if outcome == "pruned")
        choose(page, pruned)
        wait_for_state(page, "Pruned")
        assert not page.locator("#ranking").is_visible()
    open_report(page, f"m.study/trial-{pruned:0>3}")
    wait_for_state(page, "Pruned")


@pytest.mark.browser
@pytest.mark.filterwarnings("ignore:overflow", "ignore:invalid value")
def test_trials_that_explode_flatten_no_chart(page):
    x, y = blobs()
    np.savez("values.npz", features=x, labels=y)
    start = f"tune {write_config(4, 3, 'values', updater={'sgd': 0.1})} --data values.npz -o m.zip"
    run(f"{start} --try lr=0.01,0.03,0.1,0.2,20,1e9 --trials 6 --epochs 2 --no-prune")
    open_report(page, "m.study")
    *_, exploded, diverged = cells(page, "trials")
    assert float(exploded[2].replace(",", "")) > 1000
    assert (diverged[1], diverged[-1][:4]) == ("diverged", "N407")
    wait_until(page.locator("#effects-1"), "it.querySelectorAll('.point').length === 6 && it.layout.yaxis.range[1] < 2")
    choose(page, "Overview")
    for chart in ("score", "epochs"):
        wait_until(page.locator(f"#{chart}"), "it.layout?.yaxis.type === 'linear' && it.layout.yaxis.range[1] < 2")


@pytest.mark.slow
def test_a_study_in_another_storage_needs_its_url_and_is_only_read():
    rows = tune("--trials 2 --epochs 1 --storage sqlite:///shared.db")
    data = json.loads(dashboard(["m.study"]).to_json())
    assert (len(data["runs"]), data["studies"], data["problems"][0]["code"]) == (2, [], "N745")
    assert json.loads(dashboard(["m.study"], "sqlite:///missing.db").to_json())["problems"][0]["code"] == "N752"
    assert not Path("missing.db").exists()
    before = Path("shared.db").read_bytes()
    (study,) = json.loads(dashboard(["m.study"], "sqlite:///shared.db").to_json())["studies"]
    assert [trial["cells"][0] for trial in study["trials"]] == [row[0] for row in rows[1:]]
    assert Path("shared.db").read_bytes() == before


@pytest.mark.slow
def test_without_optuna_the_trials_are_plain_runs(monkeypatch):
    tune("--trials 2 --epochs 1")
    for name in [name for name in sys.modules if name.startswith("netconf_runtime.tuning")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "optuna", None)
    data = json.loads(dashboard(["m.study"]).to_json())
    assert (len(data["runs"]), data["problems"][0]["code"]) == (2, "N721")


@pytest.mark.parametrize("seed", range(5))
def test_the_setting_that_decides_is_the_most_important_even_in_a_small_study(seed):
    ranges = dict.fromkeys(("idle", "decisive", "spare"), FloatDistribution(0, 1))
    draws = sorted(np.random.default_rng(seed).random((16, 3)).tolist(), key=lambda values: values[1])
    trials = [
        create_trial(params=dict(zip(ranges, each, strict=True)), distributions=ranges, value=0) for each in draws
    ]
    assert next(iter(importance(trials))) == "decisive"


@pytest.mark.browser
def test_an_interrupted_search_gives_the_terminals_remedy(page, monkeypatch):
    monkeypatch.setattr("netconf_runtime.tuning.search.clear_deaths", lambda trial: signal.raise_signal(signal.SIGTERM))
    start = f"tune {write_config(2, 3)} --data {write_blobs()} --label tree -o m.zip"
    assert "repeat the command to go on" in run(f"{start} --try lr=0.01,0.1", status=128 + signal.SIGTERM).stderr
    with Server("m.study", port=0) as server:
        page.goto(server.url)
        page.locator("#study-notices").get_by_text("repeat the command to go on").wait_for()
        assert cells(page, "trials")[0][:2] == ["0", "unfinished"]
        wait_for_state(page, "Idle")
