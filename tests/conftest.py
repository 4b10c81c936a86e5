import importlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI provides all that the tests need, so there a test that skips for want of something has failed."""
    report = yield
    if report.skipped and os.environ.get("NETCONF_TESTS_LACK_NOTHING") and isinstance(report.longrepr, tuple):
        reason = report.longrepr[-1]
        if reason.startswith(("Skipped: needs", "Skipped: could not import")):
            report.outcome, report.longrepr = "failed", f"{reason}; under .ci/run, that is a failure"
    return report


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs ../shared, which holds other people's files and the bridge to real DL4J")
    return SHARED


@pytest.fixture(scope="session")
def dl4j(shared):
    """The bridge to real DL4J 1.0.0-M2.1: `start()` gives its classes, `to_nd` and `to_numpy` convert arrays."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(shared / "oracle")
        patch.setattr("sys.dont_write_bytecode", True)
        return importlib.import_module("dl4j")


@pytest.fixture
def plain_numpy(monkeypatch):
    """Make `reference` the CPU's back end, for tests of commands and defaults that would wait for the compiler."""
    from netconf_runtime.backend import open_device

    def open_reference(name, dtype):
        return open_device("reference" if name in ("auto", "numpy") else name, dtype)

    monkeypatch.setattr("netconf_runtime.network.open_device", open_reference)


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
