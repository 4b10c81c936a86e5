"""Recordings of real DL4J, unpacked on first use from tests/golden."""

import atexit
import functools
import shutil
import tarfile
import tempfile
from pathlib import Path

ARCHIVES = Path(__file__).parents[1] / "golden"


def unpack(path, home):
    with tarfile.open(path) as packed:
        packed.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python has no filters
        packed.extractall(home)


@functools.cache
def _unpacked(archive):
    home = Path(tempfile.mkdtemp(prefix="netconf-golden-"))
    atexit.register(shutil.rmtree, home)
    unpack(ARCHIVES / f"{archive}.tar.xz", home)
    return home


def folder(name):
    """A folder of recordings, such as "core" or "releases/0.9.1"."""
    return _unpacked(name.partition("/")[0]) / name


def models(*names):
    """The model zips in these folders. Each has its record beside it, as NAME.npz."""
    return [path for name in names for path in sorted(folder(name).glob("*.zip"))]
