"""The pages of runs in a browser."""

import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from netconf_runtime.data import read_data
from netconf_runtime.stats import StatsListener, read_run
from netconf_runtime.stats.storage import add_scores
from netconf_runtime.training import Listener, StopTraining
from netconf_runtime.training.session import Training
from netconf_runtime.ui import Server
from support import ROOT
from support.browser import cells, choose, open_report, tiles, wait_for_points, wait_for_state, wait_until
from support.datafiles import network, network_of, run, write, write_blobs, write_config
from support.recorded import HOSTILE_NAME, blobs, lengthen, record

pytestmark = pytest.mark.browser
EXAMPLES = ROOT / "examples"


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


@pytest.mark.parametrize(("width", "scheme"), [(1300, "light"), (320, "dark")])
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
    assert "snapshot" in page.locator("#snapshot").inner_text()
    wait_until(page.locator("#epochs"), "it.data?.length === 4")
    choose(page, "scaled")
    assert page.locator("#advice").inner_text() == ""
    for name, chart in (("Model", "update-histogram"), ("Evaluation", "precision"), ("System", "speed")):
        choose(page, name)
        page.locator(f"#{chart} .trace").first.wait_for(state="attached")
        assert page.locator("html").evaluate("it => it.scrollWidth") == width
    assert "NumPy" in page.locator("#versions").inner_text()
    assert sum(int(count) for row in cells(page, "confusion") for count in row[1:]) == 18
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


def test_the_axis_of_a_score_that_explodes_stays_readable_and_flattens_no_other_run(page):
    net, stats, _ = record("run")
    with stats.storage.transaction() as db:
        add_scores(db, net.iteration, [1e10, 1e30])
    stats.close()
    net, stats, _ = record("sound")
    open_report(page, "sound", "run")
    wait_until(page.locator("#score"), "it.layout?.yaxis.type === 'linear' && it.layout.yaxis.range[1] < 3")
    with stats.storage.transaction() as db:
        add_scores(db, net.iteration, [1e-4])
    stats.close()
    open_report(page, "sound", "run")
    wait_for_points(page, "score", net.iteration + 2)
    assert page.locator("#score").evaluate("it => it.layout.yaxis.range") == pytest.approx([-4.2, 0.3], abs=0.3)
    page.get_by_text("without the peaks of run").wait_for()
    page.locator("#score-legend").get_by_text("sound").click()
    wait_until(page.locator("#score"), "it.layout.yaxis.type === 'log' && it.layout.yaxis.range[1] > 30")
    assert 4 <= page.locator("#score .ytick").count() <= 9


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


def test_a_zoom_holds_when_the_scores_would_turn_the_axis_logarithmic(page):
    net, stats, _ = record()
    chart = page.locator("#score")
    with Server(stats, port=0) as server:
        page.goto(server.url)
        wait_for_points(page, "score", net.iteration)
        box = chart.bounding_box()
        page.mouse.move(box["x"] + 150, box["y"] + 40)
        page.mouse.down()
        page.mouse.move(box["x"] + 500, box["y"] + box["height"] - 70, steps=5)
        page.mouse.up()
        wait_until(chart, "it.layout.yaxis.autorange === false")
        axes = "it => [it.layout.yaxis.type, it.layout.yaxis.range, it.layout.xaxis.range]"
        zoomed = chart.evaluate(axes)
        for count, score in enumerate([1e-4, 1e-5]):
            with stats.storage.transaction() as db:
                add_scores(db, net.iteration + count, [score])
            wait_for_points(page, "score", net.iteration + count + 1)
            assert chart.evaluate(axes) == zoomed
        page.mouse.dblclick(box["x"] + 300, box["y"] + 100, delay=30)
        wait_until(
            chart, "it.layout.yaxis.type === 'log' && it.layout.yaxis.range[0] < -5 && it.layout.yaxis.range[1] < 1"
        )


def test_the_score_is_the_terminals_and_a_spike_stays_one(page):
    printed = run(
        f"fit {write_config(2, 3)} --data {write_blobs()} --label tree --epochs 9 --run short -o m.zip"
    ).stderr
    open_report(page, "short")
    assert f"score {tiles(page)['Score, mean of the latest epoch']}\n" in printed
    wait_for_points(page, "score", 18)
    assert page.locator("#score").evaluate("it => it.data[0].y") == pytest.approx(read_run("short").scores.mean, 1e-4)

    net, stats, _ = record("long")
    with stats.storage.transaction() as db:
        add_scores(db, net.iteration, [5 if at == 6000 else 0.25 for at in range(net.iteration, 12_000)])
    open_report(page, "long")
    wait_for_points(page, "score", 1200)
    _, high, middle = page.locator("#score").evaluate("it => it.data.map(({ y }) => y.slice(3))")
    assert (set(middle), high.count(5)) == ({0.25}, 1)
    page.get_by_text("a point is the median of 10 iterations").wait_for()


def test_progress_and_the_time_left(page, monkeypatch):
    monkeypatch.setattr("netconf_runtime.stats.listener.WRITE_SECONDS", 0)
    stats = StatsListener()

    class Viewer(Listener):
        def iteration_done(self, net, iteration, score):
            if iteration == 7:
                page.get_by_text("2 of 40").wait_for()
                wait_until(page.locator("#progress progress"), "Math.abs(it.value - 8 / 120) < 1e-9")
                assert "Time left" in tiles(page)
                raise StopTraining

    with Server(stats, port=0) as server:
        page.goto(server.url)
        network(4, 3).fit(*blobs(), epochs=40, batch_size=32, listeners=[stats, Viewer()])
        wait_for_state(page, "Finished")
    assert "Time left" not in tiles(page)
    assert "Ended early" in page.locator("#facts").inner_text()


def test_a_run_with_no_set_end_promises_none_and_is_not_finished_while_it_is_refitted(page, monkeypatch):
    monkeypatch.setattr("netconf_runtime.stats.listener.WRITE_SECONDS", 0)
    stats, net, seen = StatsListener(), network(2, 3), []
    training = Training(net=net, data=read_data(net, write_blobs(), label="tree"), epochs=None, patience=3)

    class Viewer(Listener):
        def batch_done(self, net, history):
            if (history.epoch, history.batch) == (1, 1):
                page.get_by_text("Time left, at least").wait_for()
                page.get_by_text("epoch 4", exact=True).wait_for()
                seen.append((tiles(page)["Epochs"], page.locator("progress").count()))

    class RefitViewer(Listener):
        def epoch_done(self, net, history):
            if history.epoch == 1:
                page.get_by_text(f"0 of {training.validator.best_epoch}").wait_for()
                page.get_by_text("Time left", exact=True).wait_for()
                seen.append((page.locator("#state").inner_text(), page.locator("progress").count()))

    with Server(stats, port=0) as server:
        page.goto(server.url)
        training.fit([stats, Viewer()], [RefitViewer()])
    wait_for_state(page, "Finished")
    assert seen == [("1", 0), ("Training", 1)]


def test_the_written_models_are_ranked_in_the_labels_own_units(page):
    x, y = blobs()
    np.savez("prices.npz", features=x, labels=100 * y)
    command = f"fit {write_config(4, 3, 'values')} --data prices.npz --validation 0.25 -o m.zip"
    options = {"short": "--epochs 1 --normalize minmax", "long": "--epochs 30 --normalize standardize --keep best"}
    printed = {name: run(f"{command} {each} --run runs/{name}").stdout for name, each in options.items()}
    open_report(page, "runs/short", "runs/long")
    rows = cells(page, "ranking")
    assert [(name, figure.startswith("best")) for name, _, figure, *_ in rows] == [("long", True), ("short", False)]
    for name, _, figure, *_ in rows:
        assert float(figure.split()[-1]) == pytest.approx(
            float(re.search(r"macro average +\S+ +\S+ +(\S+)", printed[name])[1]), 1e-3
        )
    assert int(rows[0][3]) == read_run("runs/long").epochs[:, 3].argmin() + 1
    assert page.locator("#ranking-warnings").inner_text() == ""
    assert page.evaluate("distinctly([0.123451, 0.123459]).map(({ text }) => text)") == ["0.12345", "0.12346"]
    run(f"{command} --seed 7 --run runs/resplit")
    open_report(page, "runs")
    assert "different validation data" in page.locator("#ranking-warnings").inner_text()
    assert page.locator("#ranking-warnings code").all_inner_texts() == ["--seed", "--validation", "--epochs"]


def test_findings_with_one_remedy_share_a_card(page):
    record("run", network(4, 3, updater={"adam": 1e-6}), epochs=40)
    open_report(page, "run")
    assert page.locator("#advice .card small").all_inner_texts() == ["N735", "N737"]
    assert page.locator("#advice .card").count() == page.locator("#advice code").count() == 1


def test_a_wide_graph_of_wrapped_layers_can_be_read_and_zoomed(page):
    branch = {"frozen": {"dense": {"n_out": 4, "activation": "softsign"}}, "inputs": "x"}
    vertices = {f"branch{number}": branch for number in range(4)}
    vertices["out"] = {"output": 3, "inputs": list(vertices)}
    record("run", network_of({"inputs": {"x": {"feed_forward": 4}}, "vertices": vertices}), epochs=1)
    open_report(page, "run")
    choose(page, "Model")
    box = page.locator("#diagram rect").first
    assert box.bounding_box()["width"] >= 175
    assert page.locator("#diagram").evaluate("it => it.scrollWidth === it.clientWidth")
    choose(page, "Zoom in")
    assert box.bounding_box()["width"] > 210
    page.set_viewport_size({"width": 320, "height": 700})
    choose(page, "Fit")
    wait_until(page.locator("#diagram"), "it.scrollWidth === it.clientWidth")
    assert "updater" in dict(cells(page, "settings"))
    choose(page, "branch2")
    settings = dict(cells(page, "settings"))
    assert (settings["wraps"], settings["activation"], settings["n_out"]) == ("DenseLayer", "SoftSign", "4")
    wait_until(page.locator("#update-histogram"), "it.data?.[0].width < 0.1")
    assert page.locator("#update-histogram .xtick").all_text_contents() == ["0"]


def test_the_address_holds_the_choices_and_a_renamed_folder_blanks_nothing(page):
    record("first"), record("second & more")
    with Server("first", "second & more", port=0) as server:
        page.goto(server.url)
        for name in ("second & more", "Model", "layer1"):
            choose(page, name)
        page.reload()
        page.locator("#layer-name").get_by_text("layer1").wait_for()
        assert page.locator("#runs [aria-pressed=true]").inner_text() == "second & more"
        page.go_back()
        page.locator("#layer-name").get_by_text("layer0").wait_for()
        Path("first").rename("renamed")
        page.locator("#notices").get_by_text("cannot read first").wait_for()
        page.reload()
        page.locator("#layer-name").get_by_text("layer0").wait_for()
        assert page.locator("#runs button").count() == 2


def test_colours_swipes_and_focus(page):
    record("first"), record("second")
    page.set_viewport_size({"width": 320, "height": 700})
    open_report(page, "first", "second")
    wait_until(page.locator("#updates"), "it.data")
    colours = "it => it.data.map(({ line }) => line.color)"
    assert not {*page.locator("#score").evaluate(colours)} & {*page.locator("#activations").evaluate(colours)}
    assert page.locator("html").evaluate("it => it.scrollWidth") == 320

    page.locator("#score").evaluate("it => it.scrollIntoView({ block: 'center' })")
    top, device = page.evaluate("scrollY"), page.context.new_cdp_session(page)
    for kind, y in [("touchStart", 450), *(("touchMove", y) for y in range(430, 280, -20)), ("touchEnd", 0)]:
        device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": 180, "y": y}] if y else []})
    wait_until(page.locator("html"), f"scrollY > {top + 80}")

    choose(page, "Model")
    page.keyboard.press("Tab")
    layer = page.locator("#diagram [aria-pressed=true]")
    stroke = "it => getComputedStyle(it.querySelector('rect')).stroke"
    plain = layer.evaluate(stroke)
    layer.focus()
    assert layer.evaluate(stroke) != plain
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert (
        page.evaluate("document.activeElement.ariaLabel") == page.locator("#layer-name span").inner_text() == "layer1"
    )
