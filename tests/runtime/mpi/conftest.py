import subprocess
import sysconfig
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def mpiexec():
    """Runs `mpiexec` with these words, in which the programs of this environment are found by name."""
    scripts = Path(sysconfig.get_path("scripts"))

    def launch(*words, cwd=None):
        words = [scripts / word if word in ("netconf", "python") else word for word in words]
        command = [scripts / "mpiexec", *map(str, words)]
        return subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600)

    return launch
