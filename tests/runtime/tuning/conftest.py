import pytest

from support.datafiles import write_blobs, write_config


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NETCONF_STORAGE", raising=False)
    write_config(2, 3)
    write_blobs()
