"""Runs the `netconf fit` commands on the lines of a file in one MPI job, which spares the start-up of each.

It leaves out the compiled kernels, and stores each command's exit code and output under the name of its model.
"""

import json
import sys
from pathlib import Path

from typer.testing import CliRunner

from netconf_cli.main import app
from netconf_runtime import mpi

mpi.join()
for line in Path(sys.argv[1]).read_text().splitlines():
    result = CliRunner().invoke(app, [*line.split(), "--mpi", "--backend", "reference"], catch_exceptions=False)
    Path(line.split()[-1]).with_suffix(".json").write_text(json.dumps([result.exit_code, result.stdout, result.stderr]))
