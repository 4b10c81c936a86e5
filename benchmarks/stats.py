"""Times what recording adds to training, and the opening of a long run. Prints Markdown tables.

    uv run --group browser benchmarks/stats.py [WORKLOAD...] [--no-browser]

The overhead is the time spent in the listener and in sampling, over the rest of the same run: two runs side by side
differ by more than that on a shared machine. It includes describing the network, and the advice at the end.
"""

import argparse
import gc
import math
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import workloads
from netconf_runtime.engine.loop import run_epochs
from netconf_runtime.stats import StatsListener
from netconf_runtime.stats.dashboard import Dashboard
from netconf_runtime.ui import Server, write_report

# Epochs, and batches in each, as in the examples. Of `text`, a single epoch.
LENGTHS = {"char": (1001, 1), "text": (1, 700), "uci": (100, 45)}
VISITS = 7
WHEN_DRAWN = """window.drawn = new Promise((resolve) => {
  const painted = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  const isDrawn = () => document.querySelector("#updates .trace");
  new MutationObserver(() => isDrawn() && painted()).observe(document, { childList: true, subtree: true });
})"""


def overhead(name: str, folder: Path) -> tuple[float, float, int]:
    """Seconds of bare training, seconds added, and samples taken."""
    load = workloads.load(name)
    net, spent = load.net, 0.0
    for _ in range(3):  # compiles
        net.fit(load.x, load.y, listeners=[StatsListener()])
    gc.collect()  # the compiler's garbage, which would otherwise be charged to whatever allocates next

    def timed(function):
        def call(*arguments):
            nonlocal spent
            start = time.perf_counter()
            result = function(*arguments)
            spent += time.perf_counter() - start
            return timed(result) if callable(result) else result

        return call

    start = time.perf_counter()
    stats = timed(StatsListener)(folder)
    for event in ("training_began", "iteration_done", "epoch_done", "training_ended"):
        setattr(stats, event, timed(getattr(stats, event)))

    def step(*batch):
        observers = net.engine.observers
        net.engine.observers = list(map(timed, observers))
        scores = net.step(*batch)
        net.engine.observers = observers
        return scores

    epochs, batches = LENGTHS[name]
    run_epochs(net, lambda _: [(load.x, load.y)] * batches, epochs, [stats], step=step)
    timed(stats.advice)()
    total = time.perf_counter() - start
    return total - spent, spent, len(stats.read().sampled)


def opening(folder: Path, in_browser: bool) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from support.recorded import lengthen

    load, stats = workloads.load("char"), StatsListener(folder)
    load.net.fit(load.x, load.y, epochs=2, listeners=[stats])
    lengthen(stats, 1_000_000)
    start = time.perf_counter()
    size = len(Dashboard([folder]).to_json())
    print("\n| A million iterations and epochs | Seconds |\n|---|---|")
    print(f"| Read, advise and encode ({size / 1000:.0f} kB) | {time.perf_counter() - start:.3f} |")
    if not in_browser:
        return
    from playwright.sync_api import sync_playwright

    write_report(report := folder / "report.html", folder)
    with sync_playwright() as playwright, Server(folder, port=0) as server:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for what, url in (("Served", server.url), ("As a report", report.as_uri())):
            seconds = [drawing_time(browser, url) for _ in range(VISITS)]
            spread = f"{statistics.median(seconds):.2f} ({min(seconds):.2f} to {max(seconds):.2f})"
            print(f"| {what}, until Chromium has drawn every chart | {spread} |")


def drawing_time(browser, url: str) -> float:
    """Seconds from the request, with an empty cache. The page keeps the time, since polling it adds half a second."""
    with browser.new_context() as context:
        page = context.new_page()
        page.add_init_script(WHEN_DRAWN)
        page.goto(url, wait_until="commit")
        return page.evaluate("drawn") / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workloads", nargs="*", default=list(LENGTHS))
    parser.add_argument("--no-browser", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print("| Workload | Iterations | Samples | Training, s | Recording, s | Added |\n" + "|---" * 6 + "|")
        for name in args.workloads:
            bare, added, samples = overhead(name, Path(folder, name))
            figures = f"{math.prod(LENGTHS[name])} | {samples} | {bare:.2f} | {added:.3f} | {added / bare:.1%}"
            print(f"| `{name}` | {figures} |", flush=True)
        opening(Path(folder, "long"), not args.no_browser)


if __name__ == "__main__":
    main()
