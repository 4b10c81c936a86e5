"""The back end `reference`, which is the way out where numba fails."""

import copy
import subprocess
import sys

import pytest

from netconf_runtime import DivergenceError
from support import datafiles, small

WITHOUT_NUMBA = "import sys; sys.modules['numba'] = None; from netconf_cli.main import main; main()"


def test_the_command_trains_without_numba_once_it_is_told_how(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    datafiles.write_blobs()
    datafiles.write_config(2, 3)

    def run(words):
        return subprocess.run([sys.executable, "-c", WITHOUT_NUMBA, *words.split()], capture_output=True, text=True)

    fit = "fit net.json --epochs 1 --data blobs.csv --label tree --validation 0.2 -o m.zip"
    refused = run(fit)
    assert refused.returncode == 1
    assert "error[N401]: numba cannot be loaded" in refused.stderr
    assert "the back end `reference`" in refused.stderr
    trained = run(f"{fit} --backend reference --run run")
    assert trained.returncode == 0, trained.stderr
    assert "none: numba cannot be loaded" in run("info").stdout


def test_networks_made_from_one_keep_its_back_end():
    net = small.network(backend="reference")
    assert [each.backend.name for each in (copy.deepcopy(net), net.transfer(outputs=3))] == ["reference"] * 2


@pytest.mark.filterwarnings("error")
def test_overflow_is_told_as_divergence_and_not_by_numpy():
    layer = small.RnnOutputLayer(n_out=2, activation="identity", loss="mse")
    net, (x, y) = small.network(layer, backend="reference", data_type="FLOAT"), small.batch()
    net.params = net.params * 1e30
    with pytest.raises(DivergenceError):
        net.step(x * 1e30, y)
