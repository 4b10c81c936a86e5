"""The pages in headless Chromium. An error or Plotly warning in its console, or a request elsewhere, fails a test."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from netconf_runtime.stats import StatsListener
from netconf_runtime.stats.storage import add_scores
from netconf_runtime.training import Listener
from netconf_runtime.ui import Server
from support import ROOT
from support.datafiles import network, network_of, run, write, write_blobs, write_config
from support.recorded import HOSTILE_NAME, blobs, lengthen, record

pytestmark = pytest.mark.browser
EXAMPLES = ROOT / "examples"
PATIENCE = 60_000  # milliseconds


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on PATH"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def page(browser):
    problems = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "trace") and problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda to: to.url.startswith(("file:", "http://127.0.0.1:")) or problems.append(to.url))
        yield page
    assert problems == []


def wait_until(locator, condition):
    """`condition` is JavaScript about the element `it`."""
    for _ in range(PATIENCE // 100):
        if locator.evaluate(f"it => Boolean({condition})"):
            return
        locator.page.wait_for_timeout(100)
    pytest.fail(f"never came true: {condition}")


def wait_for_points(page, chart, count):
    wait_until(page.locator(f"#{chart}"), f"it.data?.at(-1).x.length === {count} && it.querySelector('.trace')")


def choose(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def open_report(page, *runs):
    run("report", *runs, "-o", "report.html")
    page.context.set_offline(True)
    page.goto(Path("report.html").resolve().as_uri())


def test_the_charts_fill_during_a_run(page, monkeypatch):
    monkeypatch.setattr("netconf_runtime.stats.listener.WRITE_SECONDS", 0)
    stats = StatsListener(every=1)

    class Viewer(Listener):
        def epoch_done(self, net, history):
            for chart in ("score", "ratios", "activations", "gradients", "updates"):
                wait_for_points(page, chart, net.iteration)
            assert page.locator("#state").inner_text() == "Training"

    with Server(stats, port=0) as server:
        page.goto(server.url)
        page.get_by_text("Waiting for training to begin").wait_for()
        network(4, 3).fit(*blobs(), epochs=2, batch_size=32, listeners=[stats, Viewer()])
        page.get_by_text("Finished").wait_for()
        page.close()


def test_choosing_a_layer_of_a_graph_whose_names_stay_text(page):
    vertices = {
        HOSTILE_NAME: {"dense": {"n_out": 5, "activation": "relu", "updater": {"sgd": 1e-7}}},
        "wide": {"dense": 7, "inputs": "x"},
        "out": {"output": 3, "inputs": [HOSTILE_NAME, "wide", "x"]},
    }
    record("run", network_of({"inputs": {"x": {"feed_forward": 4}}, "vertices": vertices}), epochs=40)
    record("chain", epochs=1)
    open_report(page, "run", "chain")
    page.locator("#ratios-legend").get_by_text(HOSTILE_NAME[:25]).wait_for()
    page.locator("#ratios .trace").first.wait_for(state="attached")
    page.locator("#ratios").hover()
    page.locator("#ratios .hoverlayer").get_by_text(HOSTILE_NAME[:25]).wait_for()
    assert page.locator("#differences").evaluate("it => it.scrollWidth === it.clientWidth")
    assert HOSTILE_NAME in page.locator("#advice").inner_text()
    choose(page, "Model")
    for name, weights in (("wide", "4 \N{MULTIPLICATION SIGN} 7"), (HOSTILE_NAME, "4 \N{MULTIPLICATION SIGN} 5")):
        choose(page, name)
        assert page.locator("#layer-name span").inner_text() == name
        assert weights in page.locator("#settings").inner_text()
    wait_until(page.locator("#layer-rates"), "it.data?.[0].y[0] === 1e-7")
    page.locator("#update-histogram .bars").wait_for()
    page.locator("#layer-dead .trace").wait_for(state="attached")
    choose(page, "x")
    assert not page.locator("#layer-ratios").is_visible()
    assert page.locator("img, main a").count() == 0


@pytest.mark.parametrize(("width", "scheme"), [(1300, "light"), (380, "dark")])
def test_every_page_of_a_report_on_two_runs(page, width, scheme):
    command = f"fit {write_config(2, 3)} --data {write_blobs()} --label tree --validation 0.3 --epochs 5 -o m.zip"
    run(f"{command} --run raw")
    run(f"{command} --run scaled --normalize standardize --set learning_rate=0.02")
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    open_report(page, "raw", "scaled")
    assert "--normalize standardize" in page.locator("#advice code").all_inner_texts()
    assert page.locator("#differences tbody td").all_inner_texts()[:2] == ["0.05", "0.02"]
    assert page.locator("#differences").evaluate("it => it.scrollWidth === it.clientWidth")
    wait_until(page.locator("#epochs"), "it.data?.length === 4")
    choose(page, "scaled")
    assert page.locator("#advice").inner_text() == ""
    for name, chart in (("Model", "update-histogram"), ("Evaluation", "precision"), ("System", "speed")):
        choose(page, name)
        page.locator(f"#{chart} .trace").first.wait_for(state="attached")
        assert page.locator("html").evaluate("it => it.scrollWidth") == width
    assert "NumPy" in page.locator("#versions").inner_text()
    assert page.locator("#confusion").evaluate("it => it.data[0].text.flat().reduce((a, b) => a + b)") == 18
    assert page.locator("html").evaluate("it => getComputedStyle(it).colorScheme") == scheme


def test_a_run_that_falls_silent_is_called_unfinished(page, monkeypatch):
    monkeypatch.setattr(StatsListener, "training_ended", lambda *_: None)
    record("run")
    with Server("run", port=0) as server:
        page.goto(server.url)
        page.locator("#state").get_by_text("Training").wait_for()
        page.clock.set_fixed_time(datetime.now() + timedelta(minutes=3))
        page.locator("#state").get_by_text("Unfinished").wait_for()
        page.close()


def test_the_curves_of_a_deep_network_can_be_told_apart_and_hidden(page):
    layers = [*({"dense": 4} for _ in range(12)), {"output": 3}]
    record("run", network_of({"input": {"feed_forward": 4}, "layers": layers}), epochs=1)
    open_report(page, "run")
    chart, names = page.locator("#gradients"), page.locator("#gradients-legend button")
    wait_until(chart, "new Set(it.data?.map(({ line }) => line.color + line.dash)).size === 13")
    assert names.all_inner_texts() == [f"layer{index}" for index in range(13)]
    wait_until(chart, "[...it.querySelectorAll('.xtick')].map((tick) => tick.textContent).join() === '0,1'")
    for shown in (12, 13):
        names.first.click()
        wait_until(chart, f"it.querySelectorAll('.trace').length === {shown}")


def test_the_axis_of_a_score_that_explodes_stays_readable(page):
    net, stats, _ = record("run")
    with stats.storage.transaction() as db:
        add_scores(db, net.iteration, [1e10, 1e30])
    stats.close()
    record("sound")
    open_report(page, "sound", "run")
    wait_for_points(page, "score", net.iteration + 2)
    assert 4 <= page.locator("#score .ytick").count() <= 9
    page.locator("#score-legend").get_by_text("run").click()
    wait_until(page.locator("#score"), "it.layout.yaxis.type === 'linear' && it.querySelectorAll('.ytick').length > 3")


def test_among_many_runs_each_has_a_row_and_the_chosen_one_stands_out(page):
    rates = {f"run{number}": number / 100 for number in range(1, 6)}
    for name, rate in rates.items():
        record(name, network(4, 3, updater={"sgd": rate}), epochs=1)
    open_report(page, *rates)
    rows = [row.split() for row in page.locator("#differences tbody tr").all_inner_texts()]
    assert {name: float(rate) for name, rate, _ in rows} == rates
    choose(page, "run3")
    wait_until(page.locator("#score"), "it.data?.filter((one) => !one.opacity).map((one) => one.name).join() == 'run3'")


def test_a_run_of_a_million_iterations(page):
    lengthen(record("run")[1], 1_000_000)
    open_report(page, "run")
    wait_for_points(page, "score", 1000)
    assert "1,000,000" in page.locator("#figures").inner_text()


def test_the_notebook_goes_from_the_builder_to_a_live_chart_to_text(page):
    import nbformat
    from nbclient import NotebookClient

    updates = []

    class Client(NotebookClient):
        def process_message(self, message, cell, cell_index):
            if message["msg_type"] == "update_display_data":
                updates.append(message["content"]["data"]["text/html"])
            return super().process_message(message, cell, cell_index)

    shutil.copytree(EXAMPLES / "char_rnn", ".", dirs_exist_ok=True)
    cells = Client(nbformat.read("char_rnn.ipynb", as_version=4), timeout=170, coalesce_streams=True).execute().cells
    _, (frame, feed), (trained,), (written,) = [cell.outputs for cell in cells if cell.cell_type == "code"]
    assert written.text.strip() == Path("sentence.txt").read_text().strip()
    assert "no advice" in trained.text
    assert feed.data["text/html"] == updates[-1]

    outputs = f'<meta charset="utf-8">{frame.data["text/html"]}<div id="output">{updates[0]}</div>'
    page.goto(write("notebook.html", outputs).resolve().as_uri())
    inside = page.frame_locator("iframe")
    wait_until(inside.locator("#score"), "it.data?.at(-1).x.length < 1001")
    page.locator("#output").evaluate("(it, output) => it.innerHTML = output", updates[-1])
    wait_for_points(inside, "score", 1001)
