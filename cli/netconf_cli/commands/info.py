"""`netconf info`."""

import contextlib
import platform

import typer

from netconf.diagnostics import NetconfError

_PACKAGES = ("netconf-dl4j", "pydantic", "numpy", "numba", "llvmlite", "duckdb", "cupy-cuda12x", "cupy-cuda13x")


def info() -> None:
    """Print versions, devices and threads, for a bug report."""
    from importlib import metadata

    from netconf_runtime.backend import require_numba
    from netconf_runtime.backend.gpu import describe_gpus

    rows = [("python", platform.python_version()), ("system", platform.platform())]
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            rows.append((package, metadata.version(package)))
    for device, describe in ("cpu", lambda: [require_numba().describe_cpu()]), ("gpu", describe_gpus):
        try:
            rows += [(device, each) for each in describe()]
        except NetconfError as absence:
            rows.append((device, f"none: {absence.diagnostics[0].message}"))
    for name, value in rows:
        typer.echo(f"{name:<14}{value}")
