"""Steps that the tests of the UI take in a browser."""

from pathlib import Path

import pytest

from support.datafiles import run

PATIENCE = 60_000  # milliseconds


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


def cells(page, table):
    """The texts of a table's body, by row."""
    texts = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    return page.locator(f"#{table} tbody tr").evaluate_all(texts)


def tiles(page, group="figures"):
    return dict(text.split("\n") for text in page.locator(f"#{group} .card").all_inner_texts())


def wait_for_state(page, state):
    page.locator("#state").get_by_text(state).wait_for()
