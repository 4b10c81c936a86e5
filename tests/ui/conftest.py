import pytest


@pytest.fixture(autouse=True)
def _in_a_folder_and_without_compiling(tmp_path, monkeypatch, plain_numpy):
    monkeypatch.chdir(tmp_path)
